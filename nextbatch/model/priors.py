"""What is believed of the hyperparameters before any result.

Sizes are standard deviations on the working scale. The figures were set by predicting and
optimising many real and synthetic responses, on all of which they lie on a broad plateau.
"""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
import torch
from gpytorch.priors import LogNormalPrior
from torch import Tensor
from torch.nn.functional import softplus

from nextbatch.model.encoding import Encoding
from nextbatch.spec.recipes import Floats


def _about(median: float, log_deviation: float) -> LogNormalPrior:
    return LogNormalPrior(*torch.tensor([math.log(median), log_deviation], dtype=torch.float64))


_FACTORS = {
    # One for each input. Its relevance sets its length scale, its line and its curve together.
    "relevance": _about(1.0, 0.7),
    "alone": _about(1.0, 0.3),
    "bend": _about(0.6, 1.4),
    # One for all inputs.
    "reach": _about(1 / 0.6, 0.4),
    "trend": _about(2.0, 0.5),
    "curve": _about(1.4, 0.6),
    "signal": _about(1.1, 0.5),
    "noise": _about(0.26, 0.8),
    "run": _about(0.15, 0.8),
    "tails": _about(1.0, 1.0),
    # With related campaigns. A doubt of 0.11 is a correlation of 0.8.
    "own": _about(1.0, 1.0),
    "size": _about(1.0, 0.4),
    "doubt": _about(0.11, 1.8),
    # How unequal the relevances are. When it is large, a few inputs matter and the rest hardly do.
    "inequality": _about(1.0, 0.5),
}
_INEQUALITY = float(_FACTORS["inequality"].scale)
_KINDS = {
    "amount": (1.0, 1.0),
    "feature": (1.6, 2.4),
    "category": (1.1, 0.8),
    "descriptors": (1.4, 1.0),
}
"""Factors on an input's reach and on its size alone. A scientist declares what matters."""
_FINE = {"noise": 0.15, "reach": 3.6, "signal": 0.55}
"""Factors for a rival reading of the same results: what looks like noise is fine detail."""
_LOG_LIMIT, _LOG_BEND_LIMIT = 20.0, 8.0


class Draws(NamedTuple):
    """Hyperparameters, each `... x 1 x k`."""

    reach: Tensor
    """One over the length scale of each column."""
    trend: Tensor
    """The size of the slope along each column."""
    curve: Tensor
    """The size of the parabola in each numeric input."""
    bend: Tensor
    """Each numeric input `t` is seen as asinh(bend * t): linear when small, log when large."""
    signal: Tensor
    noise: Tensor
    run: Tensor
    """Variances: of the surface, of one result, and of what the ages of one run share."""
    tails: Tensor
    """The exponent of the rational quadratic kernel."""
    own: Tensor
    """The size of what this campaign shares with no related one."""
    size: Tensor
    """Of each source's response, against this campaign's."""
    doubt: Tensor
    """A source's correlation with this campaign is (1 - doubt) / (1 + doubt)."""


class Prior:
    """Maps `P` standard normals to hyperparameters.

    The first normals are the inputs' relevances, and the last stretches their low end; the logs of
    the hyperparameters are then linear in them. All inputs share one allowance of variance, so each
    starts weaker the more there are (Hvarfner, Hellsten and Nardi 2024).

    A stored model holds normals, so a change to this map needs a new format in `storage`.
    """

    def __init__(self, encoding: Encoding, columns: Tensor, sources: int) -> None:
        count, numeric, owner = len(encoding.inputs), len(encoding.numeric), encoding.owner.numpy()
        widths = dict.fromkeys(_FACTORS, 1) | {"relevance": count, "alone": count, "bend": numeric}
        widths |= {"own": int(sources > 1), "size": sources - 1, "doubt": sources - 1}
        self.size = sum(widths.values())
        # A log is a row of slopes on the normals, and then an offset: rows add as factors multiply.
        unit = np.eye(self.size + 1)
        offset, normals = unit[-1:], np.split(unit[:-1], np.cumsum([*widths.values()])[:-1])
        log = {
            name: float(factor.loc) * offset + float(factor.scale) * normal
            for (name, factor), normal in zip(_FACTORS.items(), normals, strict=True)
        }
        shifts = [math.log(_FINE.get(name, 1)) / float(f.scale) for name, f in _FACTORS.items()]
        self.fine = torch.from_numpy(np.repeat(shifts, [*widths.values()]))
        """The centre `P` of the normals under the rival reading."""
        kinds = np.log([_KINDS[each.kind] for each in encoding.inputs]) - math.log(count) / 2
        alone = log["relevance"] + log["alone"] + kinds[:, 1:] * offset
        declared = np.array([each.scale is not None for each in encoding.numeric])[:, None]
        bend = log["bend"] + _crowding(columns[:, :numeric].numpy())[:, None] * offset
        rows = [
            (log["relevance"] + log["reach"] + kinds[:, :1] * offset)[owner],
            (alone + log["trend"])[owner],
            (alone + log["curve"])[:numeric],
            np.where(declared, -5 * offset, bend),
            *(2 * log[name] for name in ("signal", "noise", "run")),
            log["tails"],
            log["own"] - math.log(count) / 2 * offset,
            np.vstack([0 * offset, log["size"]]),
            np.vstack([-_LOG_LIMIT * offset, log["doubt"]]),
        ]
        self._widths = [len(each) for each in rows]
        matrix = torch.from_numpy(np.vstack(rows).T.copy())
        self._slopes, self._offsets, self._inputs = matrix[:-1], matrix[-1], count
        self._limits = _limits(encoding, self._widths)

    @staticmethod
    def stacked(priors: Sequence["Prior"]) -> "Prior":
        """For normals `data sets x chains x blocks x P`. The priors differ only in offsets."""
        joint = copy(priors[0])
        joint._offsets = torch.stack([prior._offsets for prior in priors])[:, None, None, None]
        return joint

    def __call__(self, normals: Tensor) -> Draws:
        relevances, others = normals[..., None, :].tensor_split([self._inputs], -1)
        stretch = (_INEQUALITY * others[..., -1:]).exp()
        # Only the weaker inputs move, so that the few which matter keep their length scales.
        relevances = relevances + (1 - stretch) * softplus(1 - relevances, 2)
        logs = torch.cat([relevances, others], -1) @ self._slopes + self._offsets
        logs = logs.clamp(*self._limits)
        return Draws(*torch.split(logs.exp(), self._widths, -1))


def _crowding(shares: Floats) -> Floats:
    """Settings crowded at the low end (1, 3, 7, 28, 90 days) suggest a log scale."""
    mean = (shares.clip(0, 1).sum(axis=0) + 5) / (len(shares) + 10)
    return np.asarray(2.5 * np.log(0.5 / mean).clip(0))


def _limits(encoding: Encoding, widths: list[int]) -> tuple[Tensor, Tensor]:
    shortest, longest = encoding.spec.model.length_scale_bounds
    limits = dict.fromkeys(Draws._fields, (-_LOG_LIMIT, _LOG_LIMIT))
    limits["reach"] = (-math.log(longest), -math.log(shortest))
    limits["bend"] = (-_LOG_BEND_LIMIT, _LOG_BEND_LIMIT)
    low, high = torch.from_numpy(np.repeat([*limits.values()], widths, axis=0).T.copy())
    return low, high
