"""Filling a batch one run at a time, each the best addition to those before it."""

import numpy as np
import torch

from nextbatch.search.acquisition import MOST_ANCHORS, Strategy
from nextbatch.search.climb import Effort, climb, values_at
from nextbatch.search.nearness import SAME, Rows, nearest
from nextbatch.search.request import Situation
from nextbatch.search.space import Space
from nextbatch.spec.recipes import Flags, Floats

_TOO_CLOSE = np.array([0.002, 0.005, 0.02])
"""To a made, a planned and a vetoed recipe, as a root-mean-square share of the variables' ranges.
Such a near-duplicate is taken only when nothing else is left, or from a pool."""
_LAST_RESORT = -1e12
EFFORT = Effort(starts=12, steps=7, neighbours=48, rounds=2, tolerance=1e-2)


def log_chances(situation: Situation, codes: Floats) -> Floats:
    """Of being makeable and within the limits on outcomes: all that counts in a blind search."""
    utility, model = situation.utility, situation.utility.model
    chances = values_at(lambda x: utility.log_within_limits(x) + model.makeable(x).log(), codes)
    # Squared, since the emptiest places are those that break the limits.
    return np.asarray(2 * chances.clip(-1e6))


class Filling:
    """New, feasible candidates `n x d` with what each is thought to be worth, and those chosen."""

    def __init__(self, situation: Situation, codes: Floats, worth: Floats) -> None:
        self.situation = situation
        self.codes, self.worth = codes[:0], worth[:0]
        self.chosen: list[int] = []
        self._open: Flags = np.empty(0, dtype=bool)
        self._crowded: Flags = np.empty(0, dtype=bool)
        searched = situation.region.grid.numeric.sum() * (situation.region.pool is None)
        self._too_close = _TOO_CLOSE * np.sqrt(searched)
        self._join(codes, worth)

    def by_strategy(self, n: int, strategy: Strategy, space: Space | None = None) -> None:
        """With a `space`, the best candidates for each run are first improved within it."""
        rng = self.situation.rng(2)
        for turn in range(min(n, MOST_ANCHORS)):
            if not self._open.any():
                return
            if turn:
                strategy.add(torch.tensor(self.codes[self.chosen[-1:]]))
            leaders = self._leaders(strategy, EFFORT.starts if space else 1)
            if space:
                before = len(self.codes)
                found, worth = climb(
                    space, strategy, space.inward(self.codes[leaders]), EFFORT, rng
                )
                self._join(space.outward(found), worth)
                leaders = np.concatenate([leaders, np.arange(before, len(self.codes))])
                leaders = leaders[self._open[leaders]]
            self._take(leaders[self._ranking()[leaders].argmax()])
        self.by_distance(n - len(self.chosen))

    def by_distance(self, n: int) -> None:
        """Each run is the farthest from all others, less where it may fail or break a limit."""
        if n <= 0:
            return
        situation, spec = self.situation, self.situation.spec
        chances = log_chances(situation, self.codes)
        others = np.vstack([situation.taken, self.codes[self.chosen]])
        gaps = nearest(spec, self.codes, others).clip(SAME, 1e6)
        for _ in range(n):
            if not self._open.any():
                return
            rows = np.flatnonzero(self._open)
            self._take(rows[(np.log(gaps) + chances)[rows].argmax()])
            gaps = np.minimum(
                gaps, nearest(spec, self.codes, self.codes[self.chosen[-1:]]).clip(SAME)
            )

    def _leaders(self, strategy: Strategy, count: int) -> Rows:
        """The best candidates now, valuing afresh only those that could be (Minoux 1978)."""
        fresh = ~self._open
        for size in (24, 48, 96, 192) if strategy.diminishing else (4096,):
            order = np.argsort(-self._ranking(), kind="stable")
            if fresh[order[0]]:
                break
            stale = order[~fresh[order]][:size]
            self.worth[stale] = values_at(strategy, self.codes[stale])
            fresh[stale] = True
        order = np.argsort(-self._ranking(), kind="stable")
        return order[(fresh & self._open)[order]][:count]

    def _ranking(self) -> Floats:
        worth = np.maximum(self.worth, 1e-3 * _LAST_RESORT) + _LAST_RESORT * self._crowded
        return np.where(self._open, worth, -np.inf)

    def _join(self, codes: Floats, worth: Floats) -> None:
        situation, spec = self.situation, self.situation.spec
        planned = np.vstack([situation.pending, situation.control, self.codes[self.chosen]])
        groups = (situation.made, planned, situation.vetoed)
        gaps = np.array([nearest(spec, codes, group) for group in groups]).T
        self.codes, self.worth = np.vstack([self.codes, codes]), np.append(self.worth, worth)
        self._open = np.append(self._open, gaps.min(axis=1) > SAME)
        self._crowded = np.append(self._crowded, (gaps < self._too_close).any(axis=1))

    def _take(self, row: int) -> None:
        situation = self.situation
        self.chosen.append(int(row))
        gaps = nearest(situation.spec, self.codes, self.codes[[row]])
        self._open &= gaps > SAME
        self._open &= (self.codes == self.codes[row])[:, situation.shared].all(axis=1)
        self._crowded |= gaps < self._too_close[1]
