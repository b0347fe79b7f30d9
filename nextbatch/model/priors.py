"""What is believed of the hyperparameters before any result."""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
import torch
from gpytorch.priors import NormalPrior
from torch import Tensor

from nextbatch.model.encoding import Encoding
from nextbatch.model.knobs import X


class Draws(NamedTuple):
    """Hyperparameters, each `... x 1 x k`. Variances are on the working scale."""

    reach: Tensor
    """One over the length scale of each column."""
    trend: Tensor
    curve: Tensor
    bend: Tensor
    signal: Tensor
    noise: Tensor
    run: Tensor
    tails: Tensor
    size: Tensor
    own: Tensor
    tie: Tensor


class Prior:
    """Maps standard normal vectors `... x P` to hyperparameters, whose logs are linear in them."""

    def __init__(self, encoding: Encoding, sources: int, columns: Tensor) -> None:
        inputs, p, owner = encoding.inputs, len(encoding.numeric), encoding.owner.numpy()
        count = len(inputs)
        lift = np.array(
            [
                {"amount": 0, "feature": X.feature, "category": X.cat, "descriptors": X.desc}[
                    i.kind
                ]
                for i in inputs
            ]
        )
        main = np.array([X.catmain if i.kind in ("category", "descriptors") else 0 for i in inputs])
        free = np.array([i.scale is None for i in encoding.numeric], dtype=bool)
        shares = columns[:, :p].numpy().clip(0, 1)
        mean = (shares.sum(0) + 0.5 * X.skew_n) / (len(shares) + X.skew_n)
        skew = np.log(0.5 / mean).clip(0)
        spec = encoding.spec
        ratio = np.array(
            [
                (
                    v.bounds[1] / v.bounds[0]
                    if (v := spec.variables.get(i.name)) and v.bounds[0] > 0
                    else 1
                )
                for i in encoding.numeric
            ]
        )
        sizes = {
            "relevance": count,
            "trends": count,
            "bend": p,
            "size": sources - 1,
            "tie": sources - 1,
        }
        sizes |= dict.fromkeys(("reach", "trend", "curve", "signal", "noise", "run", "tails"), 1)
        sizes["own"] = int(sources > 1)
        self.size = sum(sizes.values())
        z = dict(
            zip(
                sizes,
                np.split(np.eye(self.size + 1)[:-1], np.cumsum([*sizes.values()])[:-1]),
                strict=True,
            )
        )
        one = np.eye(self.size + 1)[-1:]

        def c(v):
            return np.reshape(v, (-1, 1)) * one

        share = c(lift - 0.5 * math.log(count)) + X.len_sd * z["relevance"]
        alone = (
            c(lift + main - 0.5 * math.log(count))
            + X.tie * X.len_sd * z["relevance"]
            + X.dev_sd * z["trends"]
        )
        L = math.log
        logs = Draws(
            reach=(share - c(L(X.len)) + X.reach_sd * z["reach"])[owner],
            trend=(
                alone
                + c(L(X.trend * 3))
                + X.trend_sd * z["trend"]
                - c([0] * p + [L(2)] * (count - p))
            )[owner],
            curve=(alone + c(L(X.curve * 1.4)) + X.curve_sd * z["curve"])[:p],
            bend=c(
                np.where(
                    free,
                    X.bend
                    + X.skew * skew * (ratio > 1 if X.pos else 1)
                    + X.bend_log * np.log(np.clip(ratio, 1, 1000)),
                    -5,
                )
            )
            + X.bend_sd * free[:, None] * z["bend"],
            signal=2 * (c(L(X.signal)) + X.signal_sd * z["signal"]),
            noise=2 * (c(L(X.noise)) + X.noise_sd * z["noise"]),
            run=2 * (c(L(0.15)) + 0.8 * z["run"]),
            tails=z["tails"],
            size=np.vstack([0 * one, X.size_sd * z["size"]]),
            own=c(L(1.0 / count**0.5)) + 1.0 * z["own"],
            tie=np.vstack([-50 * one, c(X.rho) + X.rho_sd * z["tie"]]),
        )
        self._widths = [len(rows) for rows in logs]
        matrix = torch.from_numpy(np.vstack(logs).T.copy())
        self._slopes, self._offsets = matrix[:-1], matrix[-1]
        self._low, self._high = torch.full((2, matrix.shape[1]), 20.0, dtype=torch.float64).unbind()
        self._low = -self._low
        lengths = matrix[:, : len(owner)]
        self.log_lengths = NormalPrior(-lengths[-1], lengths[:-1].norm(dim=0))
        shortest, longest = encoding.spec.model.length_scale_bounds
        self._low[: len(owner)], self._high[: len(owner)] = -L(longest), -L(shortest)

    @staticmethod
    def stacked(priors: Sequence["Prior"]) -> "Prior":
        """For `data sets x chains x blocks x P`. The priors differ only in their centres."""
        joint = copy(priors[0])
        joint._offsets = torch.stack([prior._offsets for prior in priors])[:, None, None, None]
        return joint

    def __call__(self, normals: Tensor) -> Draws:
        logs = (normals[..., None, :] @ self._slopes + self._offsets).clamp(self._low, self._high)
        draws = Draws(*logs.exp().split(self._widths, -1))
        return (
            draws._replace(tie=(1 - draws.tie) / (1 + draws.tie)) if self._widths[-1] > 1 else draws
        )
