"""What one more run might bring, whichever strategy chooses the batches."""

import numpy as np
import torch

from nextbatch.advice.optima import NEAR, Optima
from nextbatch.search.acquisition import Improvement
from nextbatch.search.climb import climb, values_at
from nextbatch.search.nearness import SAME, nearest

_SHORTLIST = 24


def prospects(optima: Optima) -> tuple[float, float] | None:
    """The largest probability of improvement, and the largest expected improvement.

    With a Pareto front, the improvement is how far a run clears it. None while no run is within
    the limits, or no new recipe is left.
    """
    aim, utility, region = optima.aim, optima.aim.utility, optima.today.region
    rivals = utility.rivals.numpy()
    codes = optima.codes[optima.settable(optima.today)]
    codes = codes[nearest(aim.spec, codes, utility.runs.numpy()) > SAME]
    if not len(rivals) or not len(codes):
        return None
    improvement = Improvement(utility, utility.runs[:0], utility.runs)
    hopeful = codes[np.argsort(-values_at(improvement.screen, codes), kind="stable")[:_SHORTLIST]]
    if region.pool is None:
        starts = region.space.inward(hopeful[: 2 * NEAR.starts])
        found, values = climb(region.space, improvement, starts, NEAR, optima.rng)
        found = region.space.outward(found[np.argsort(-values, kind="stable")[:4]])
        hopeful = np.vstack([hopeful, found])
    likely = codes[np.argsort(-values_at(aim.score, codes), kind="stable")[:_SHORTLIST]]
    # The surest gain is a short way from the best run towards a better recipe.
    towards = rivals[0] + np.linspace(0.1, 0.9, 6)[:, None] * (likely[0] - rivals[0])
    codes = np.vstack([hopeful, likely, region.snap(towards), rivals])
    worlds = aim.worlds(codes)
    scores = utility.scores(worlds)
    met = utility.meets(worlds).expand(-1, len(codes))
    new, old = slice(None, -len(rivals)), slice(-len(rivals), None)
    standing = torch.where(met[:, old, None], scores[:, old], scores[:, old].amin(1, True) - 1)
    clear = (scores[:, new, None] - standing[:, None]).amax(-1).amin(-1)
    gain = torch.where(met[:, new], clear, 0.0).relu() * aim.spread / scores.shape[-1]
    makeable = aim.model.makeable(torch.tensor(codes[new]))
    # A recipe a hair from the best has even odds of being a hair better, which is no news.
    least = aim.goal.smallest_difference if len(aim.spec.goals) == 1 else None
    chance = (gain > (least or 0.01 * aim.spread)).double().mean(0) * makeable
    return float(chance.max()), float((gain.mean(0) * makeable).max())
