"""What a fitted surrogate says of each input: how fast it acts, and which way."""

import numpy as np
import torch
from torch.special import ndtr

from nextbatch.model.records import Effect, LengthScale
from nextbatch.model.surrogate import Surrogate

_FLAT = 8.0
"""A length scale of this many ranges cannot be told from any longer one."""
_LOG_BEND = 8.0
_BACKGROUND = 24
"""Effects are averaged over this many recipes."""


def length_scales(surrogate: Surrogate) -> tuple[LengthScale, ...]:
    encoding, prior = surrogate.encoding, surrogate.problem.prior
    first = np.unique(encoding.owner.numpy(), return_index=True)[1]
    logs = -surrogate.draws.reach[:, 0, first].log().numpy()
    centre, spread = prior.log_lengths.loc[first].numpy(), prior.log_lengths.scale[first].numpy()
    narrowing = logs.std(axis=0, ddof=1).clip(1e-3) / spread
    moved = (narrowing**2 + ((logs.mean(axis=0) - centre) / spread) ** 2 - 1) / 2 - np.log(
        narrowing
    )
    low, middle, high = np.exp(np.quantile(logs, [0.1, 0.5, 0.9], axis=0))
    shortest, longest = encoding.spec.model.length_scale_bounds
    free = (middle > 1.05 * shortest) & (middle < min(longest / 1.05, _FLAT))
    varied = np.bincount(encoding.owner, np.ptp(surrogate.rows.columns.numpy(), axis=0)) > 0
    bends = surrogate.draws.bend[:, 0].median(0).values.tolist()
    found = (
        LengthScale(
            name=each.label,
            value=middle[j],
            low=low[j],
            high=high[j],
            determined=bool(free[j] and varied[j] and moved[j] > 0.4),
            log=each.scale == "log" or (j < len(bends) and bends[j] > _LOG_BEND),
        )
        for j, each in enumerate(encoding.inputs)
    )
    return tuple(sorted(found, key=lambda scale: scale.value))


def effects(surrogate: Surrogate) -> tuple[Effect, ...]:
    """For each numeric variable, from the 10th to the 90th percentile of its settings, with the
    other variables as they were run. It acts through the features too."""
    runs = surrogate.encoding.filled(torch.from_numpy(surrogate.results.own.codes))
    background, found = runs[:: 1 + len(runs) // _BACKGROUND], []
    for j, (name, variable) in enumerate(surrogate.encoding.spec.variables.items()):
        if variable.choices or len(settings := runs[:, j].unique()) < 2:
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
