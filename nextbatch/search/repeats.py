"""When a batch should spend runs on recipes that were made before."""

import numpy as np
import torch

from nextbatch.search.climb import values_at
from nextbatch.search.nearness import SAME, distances, nearest
from nextbatch.search.request import Situation
from nextbatch.spec import columns
from nextbatch.spec.recipes import Floats

_STALLED = 0.15
"""Below this chance that any one new run beats the best, the best is worth confirming."""


def repeats_for(situation: Situation, new: Floats) -> tuple[Floats, str]:
    """Recipes to make again in place of the last of the `new` ones, and the reason."""
    none = new[:0], ""
    if not situation.request.repeats or situation.model is None or situation.size < 2:
        return none
    if not len(new) or not situation.utility.goals:
        return none
    utility = situation.utility
    if situation.blind:
        runs = _repeatable(situation, utility.allowed.numpy(), new)
        looks = values_at(utility.expected, runs)
        order = np.lexsort((-looks, _times_made(situation, runs)))
        reason = "The repeats measure how much of the scatter is noise."
        chosen = runs[order[: max(situation.size // 3, 1)]]
        return (chosen, reason) if len(chosen) and situation.unlearnable else none
    best = utility.rivals[:1].numpy()
    if not len(_repeatable(situation, best, new)) or _times_made(situation, best)[0] > 1:
        return none
    if _reaches_targets(situation, best):
        return best, "The best recipe seems to reach the target on one run, so it is repeated."
    if utility.chance_to_beat_best(torch.tensor(new)).max() < _STALLED:
        return (
            best,
            "No new recipe is likely to beat the best, which has had one run and is repeated.",
        )
    return none


def _repeatable(situation: Situation, runs: Floats, new: Floats) -> Floats:
    """Those that can be set as they are in this batch, and are neither under way nor vetoed."""
    others = np.vstack([situation.pending, situation.vetoed, situation.control])
    fits = situation.region.allows(runs) & (nearest(situation.spec, runs, others) > SAME)
    return runs.compress(fits & (runs == new[0])[:, situation.shared].all(axis=1), axis=0)


def _times_made(situation: Situation, runs: Floats) -> Floats:
    made = situation.made
    if columns.RUN_ID in situation.table:
        made = made[~situation.table[columns.RUN_ID].duplicated().to_numpy()]
    return np.asarray((distances(situation.spec, runs, made) <= SAME).sum(axis=1))


def _reaches_targets(situation: Situation, run: Floats) -> bool:
    predicted = situation.utility.central(torch.tensor(run))
    reached = []
    for name, goal in situation.utility.goals.items():
        value = float(predicted[name])
        if goal.window:
            reached.append(goal.window[0] <= value <= goal.window[1])
        elif goal.target is not None and goal.goal != "match":
            reached.append(
                value >= goal.target if goal.goal == "maximize" else value <= goal.target
            )
    return bool(reached) and all(reached)
