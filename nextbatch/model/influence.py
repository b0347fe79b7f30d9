"""What a fitted surrogate says of each input: how fast it acts, and which way."""

import numpy as np
import torch
from torch.special import ndtr

from nextbatch.model.blocks import in_blocks
from nextbatch.model.likelihood import Likelihood
from nextbatch.model.records import Effect, LengthScale
from nextbatch.model.surrogate import Surrogate

_FLAT = 6.0
"""A length scale of this many ranges cannot be told from any longer one."""
_PROBE = 1.5
"""In standard deviations of the prior, which itself objects by half the square of this."""
_PROBED_ROWS = 400
_LOG_BEND = 8.0
_BACKGROUND = 24
"""Effects are averaged over this many recipes."""


def length_scales(surrogate: Surrogate) -> tuple[LengthScale, ...]:
    encoding = surrogate.encoding
    first = np.unique(encoding.owner.numpy(), return_index=True)[1]
    logs = -surrogate.draws.reach[:, 0, first].log().numpy()
    low, middle, high = np.exp(np.quantile(logs, [0.1, 0.5, 0.9], axis=0))
    shortest, longest = encoding.spec.model.length_scale_bounds
    free = (middle > 1.05 * shortest) & (middle < longest / 1.05) & (middle < _FLAT)
    bends = surrogate.draws.bend[:, 0].median(0).values.tolist()
    found = (
        LengthScale(
            name=each.label,
            value=middle[j],
            low=low[j],
            high=high[j],
            determined=bool(free[j] and _is_pinned(surrogate, j)),
            log=each.scale == "log" or (j < len(bends) and bends[j] > _LOG_BEND),
        )
        for j, each in enumerate(encoding.inputs)
    )
    return tuple(sorted(found, key=lambda scale: scale.value))


def _is_pinned(surrogate: Surrogate, place: int) -> bool:
    """Whether the results object both to a much shorter and to a much longer length scale."""
    rows, prior = surrogate.rows.at_most(_PROBED_ROWS), surrogate.problem.prior
    normals = surrogate.normals[: max(2, _PROBED_ROWS // len(rows.run))].repeat(3, 1, 1)
    normals[:, :, place] += normals.new_tensor([[0.0], [-_PROBE], [_PROBE]])
    likelihood = Likelihood(surrogate.kernel, in_blocks([rows])[0])
    here, longer, shorter = likelihood.log_density(prior(normals[:, :, None])).sum(-1).mean(1)
    return bool(here - (longer + shorter) / 2 > _PROBE**2 / 2 and here - longer > 0.5)


def effects(surrogate: Surrogate) -> tuple[Effect, ...]:
    """For each numeric variable, from the 10th to the 90th percentile of its settings, with the
    other variables as they were run. It acts through the features too."""
    runs = surrogate.encoding.filled(torch.from_numpy(surrogate.results.own.codes))
    background, found = runs[:: 1 + len(runs) // _BACKGROUND], []
    for j, (name, variable) in enumerate(surrogate.encoding.spec.variables.items()):
        if variable.choices or len(settings := torch.unique(runs[:, j])) < 2:
            continue
        ends = background.repeat(2, 1, 1)
        ends[:, :, j] = settings.quantile(settings.new_tensor([0.1, 0.9]))[:, None]
        ends = ends.flatten(0, 1)
        contrast = ends.new_tensor([-1.0, 1.0]).repeat_interleave(len(background)) / len(background)
        means = surrogate.moments(ends)[0]
        deviations = (
            (surrogate.covariance(ends, ends) @ contrast @ contrast).clamp_min(1e-12).sqrt()
        )
        rises = ndtr(surrogate.scale.sign * (means @ contrast) / deviations).mean()
        change = surrogate.to_lab(means).mean(0) @ contrast
        found.append(Effect(name=name, change=float(change), chance_rises=float(rises)))
    return tuple(found)
