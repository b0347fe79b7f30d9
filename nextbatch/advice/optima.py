"""The optimum under several sets of limits.

Every search adds to one stock of recipes, and each optimum is the best of the stock that its
limits allow. So an optimum never falls as a limit is loosened, however the searches fare.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from nextbatch.advice.aim import Aim
from nextbatch.advice.measured import on_target
from nextbatch.advice.records import Estimate
from nextbatch.errors import InfeasibleError
from nextbatch.search import Region
from nextbatch.search.climb import Effort, climb, values_at
from nextbatch.search.goals import Values
from nextbatch.search.nearness import Rows, distinct, nearest
from nextbatch.spec import Setting, Spec
from nextbatch.spec.expression import Node
from nextbatch.spec.recipes import Flags, Floats

THOROUGH = Effort(starts=24, steps=40, neighbours=64, rounds=3, tolerance=1e-4)
QUICK = Effort(starts=8, steps=25, neighbours=48, rounds=3, tolerance=2e-3)
NEAR = Effort(starts=3, steps=15, neighbours=32, rounds=2, tolerance=2e-3)
_HILL = 0.15
"""Recipes nearer than this, as a root mean square share of the ranges, are on one hill."""
_LISTED = 2000
"""A space of no more recipes than this is listed, not searched."""
_WHOLE_POOL = 20_000


@dataclass(frozen=True, eq=False)
class Case:
    """One set of limits."""

    region: Region
    limits: list[Node]


class Optima:
    def __init__(self, aim: Aim, pool: pd.DataFrame | None, wide: Effort = THOROUGH) -> None:
        """`wide` is the effort of a search that looks everywhere, not just near known optima."""
        self.aim, self.pool, self.spec, self.wide = aim, pool, aim.spec, wide
        self.rng = np.random.default_rng(aim.spec.seed)
        self.codes: Floats = np.empty((0, len(aim.spec.variables)))
        self.scores: Floats = np.empty(0)
        self._central: dict[str, Tensor] = {}
        self._makeable = np.empty(0, dtype=bool)
        self._peaks: Rows = np.empty(0, dtype=np.intp)
        self.today = self.case(aim.spec)
        runs = aim.utility.runs.numpy()
        self.keep(np.where(np.isnan(runs), self.today.region.held, runs))
        self.search(self.today, wide)

    def case(self, spec: Spec, hold: Mapping[str, Setting] | None = None) -> Case:
        return Case(Region(spec, hold, self.pool), self.aim.limits(spec))

    def moved(self, spec: Spec, hold: Mapping[str, Setting] | None = None) -> Case | None:
        """None where no recipe meets the rules."""
        try:
            return self.case(spec, hold)
        except InfeasibleError:
            return None

    def keep(self, codes: Floats) -> None:
        rows = distinct(np.vstack([self.codes, codes]))[len(self.codes) :] - len(self.codes)
        if not len(rows):
            return
        points, utility = torch.tensor(codes[rows]), self.aim.utility
        self.codes = np.vstack([self.codes, codes[rows]])
        self.scores = np.append(self.scores, values_at(self.aim.score, codes[rows]))
        self._makeable = np.append(self._makeable, self.aim.model.makeable(points).numpy() >= 0.5)
        for name, values in utility.central(points).items() if utility.limits else ():
            before = self._central.get(name, points[:0, 0])
            self._central[name] = torch.cat([before, values.flatten()])

    def settable(self, case: Case) -> Flags:
        """Which of the stock meet the bounds and the rules on recipes."""
        region = case.region
        unset = np.isnan(self.codes[:, region.grid.unset]).all(axis=1)
        return np.asarray(region.allows(self.codes) & unset & np.isfinite(self.scores))

    def allowed(self, case: Case) -> Flags:
        """Which are also predicted to be makeable, and to meet the limits on outcomes."""
        return np.asarray(self.settable(case) & self._makeable & (self._shortfall(case) == 0))

    def best(self, case: Case | None) -> int | None:
        """The optimum's row in the stock; None if no recipe is predicted to meet the limits."""
        rows = np.flatnonzero(self.allowed(case)) if case else ()
        return int(rows[self.scores[rows].argmax()]) if len(rows) else None

    def search(self, case: Case, effort: Effort) -> None:
        region = case.region
        if region.pool is not None:
            return self._search_pool(case, region.pool)
        if region.grid.size <= _LISTED:
            return self.keep(region.space.outward(region.grid.everything()))
        if effort is self.wide or not self.settable(case).any():
            self.keep(region.sample(192, self.rng))
        starts = self._starts(case, effort.starts)
        if case.limits or not self._makeable.all():
            self._search_within_limits(case, starts, effort)
        else:
            found, _ = climb(region.space, self.aim.score, starts, effort, self.rng)
            self.keep(region.space.outward(found))
        self._peaks = np.append(self._peaks, self._leaders(case)[:1])
        return None

    def gain(self, case: Case, over: Case | None = None) -> float:
        """The expected gain of one optimum over another (today's); 0 if it is only numerical."""
        new, old = self.best(case), self.best(over or self.today)
        if new is None or old is None or (self._hits(old) and self._hits(new)):
            return 0.0
        gain = float(self.scores[new] - self.scores[old])
        return gain if abs(gain) > 2e-3 * self.aim.spread else 0.0

    def estimate(self, case: Case, looser: float = 1.0) -> Estimate:
        """The gain over today, with the interval of the true difference between the two optima.

        A looser case cannot truly lose, nor a tighter one (`looser` below zero) gain.
        """
        cases = (self.today, case)
        contenders = [self._contenders(each) for each in cases]
        rows = np.unique(np.concatenate(contenders))
        worlds = self.aim.worlds(self.codes[rows])
        worth, tops = self.aim.worth(worlds).numpy(), []
        for each, own in zip(cases, contenders, strict=True):
            mine = np.isin(rows, own)
            met = mine & (self._least_margin(each, worlds, len(rows)) >= 0)
            tops.append(np.where(met, worth, worth[:, mine].min(axis=1)[:, None]).max(axis=1))
        gain, (low, high) = self.gain(case), np.quantile(tops[1] - tops[0], [0.025, 0.975])
        low, high = max(low, 0.0) if looser > 0 else low, min(high, 0.0) if looser < 0 else high
        return Estimate(mean=gain, low=min(low, gain), high=max(high, gain))

    def surely_better(self, row: int, other: int) -> bool:
        """Whether a gain is large, or small but certain. A variable that does nothing still has
        some slope in the model, which would press it against whatever limits it."""
        gain = (self.scores[row] - self.scores[other]) / self.aim.spread
        if not 2e-3 < gain < 0.1:
            return bool(gain >= 0.1)
        worth = self.aim.worth(self.aim.worlds(self.codes[[row, other]]))
        return bool((worth[:, 0] > worth[:, 1]).double().mean() > 0.95)

    def _hits(self, row: int) -> bool:
        """Whether the one goal is to match, and this recipe does as far as anyone can tell."""
        aim = self.aim
        if aim.goal.goal != "match" or len(aim.spec.goals) > 1:
            return False
        drawn = aim.worlds(self.codes[[row]])[aim.name].numpy()
        met = on_target(aim.goal, drawn.mean(axis=0))
        if aim.goal.window or aim.goal.target is None or (met is not None and met.all()):
            return bool(np.all(met))
        return bool(abs(drawn.mean() - aim.goal.target) <= drawn.std())

    def _least_margin(self, case: Case, values: Values, n: int) -> Floats:
        margins = [m.numpy() for m in self.aim.margins(case.limits, values)]
        return np.asarray(np.min(np.broadcast_arrays(np.ones(n), *margins), axis=0))

    def _shortfall(self, case: Case) -> Floats:
        return np.maximum(-self._least_margin(case, self._central, len(self.codes)), 0.0)

    def _leaders(self, case: Case) -> Rows:
        """The stock by promise: a recipe a little outside a limit is still a good start."""
        rows = np.flatnonzero(self.settable(case))
        promise = self.scores / self.aim.spread - 5 * (self._shortfall(case) + ~self._makeable)
        return rows[np.argsort(-promise[rows], kind="stable")]

    def _starts(self, case: Case, n: int) -> Floats:
        """The leader, other cases' optima pulled within these limits, then the next best. None is
        on the same hill as one before."""
        peaks = self.codes[self._peaks[np.argsort(-self.scores[self._peaks], kind="stable")]]
        pulled = case.region.snap(self._apart(peaks, n - 1)) if len(peaks) else peaks
        self.keep(pulled)
        leaders = self.codes[self._leaders(case)[:300]]
        return case.region.space.inward(self._apart(np.vstack([leaders[:1], pulled, leaders]), n))

    def _apart(self, codes: Floats, n: int) -> Floats:
        picked = codes[:0]
        while len(codes) and len(picked) < n:
            picked = np.vstack([picked, codes[:1]])
            codes = codes[nearest(self.spec, codes, codes[:1]) > _HILL * len(codes[0]) ** 0.5]
        return picked

    def _search_pool(self, case: Case, pool: Floats) -> None:
        if len(pool) <= _WHOLE_POOL:
            return self.keep(pool)
        self.keep(case.region.sample(_LISTED, self.rng))
        for _ in range(2):
            gaps = nearest(self.spec, pool, self.codes[self._leaders(case)[:3]])
            self.keep(pool[np.argpartition(gaps, _LISTED)[:_LISTED]])
        return None

    def _search_within_limits(self, case: Case, starts: Floats, effort: Effort) -> None:
        """The method of multipliers (Nocedal and Wright 2006, section 17.4)."""
        aim, region = self.aim, case.region

        def margins(codes: Tensor) -> Tensor:
            values = aim.utility.central(codes) if case.limits else {}
            each = [*aim.margins(case.limits, values), 4 * (aim.model.makeable(codes) - 0.5)]
            return torch.stack([margin.flatten().expand(len(codes)) for margin in each], -1) - 1e-3

        def merit(codes: Tensor) -> Tensor:
            excess = (prices - stiffness * margins(codes)).relu().square().sum(-1)
            return aim.score(codes) / aim.spread - excess / (2 * stiffness)

        prices = torch.zeros(len(case.limits) + 1, dtype=torch.float64)
        for stiffness in (10.0, 30.0, 100.0, 1000.0):
            found, values = climb(region.space, merit, starts, effort, self.rng)
            if not len(found):
                break
            self.keep(region.space.outward(found))
            starts = found[np.argsort(-values, kind="stable")[:1]]
            room = margins(torch.tensor(region.space.outward(starts)))[0]
            prices, before = (prices - stiffness * room).relu(), prices
            if room.min() > -1e-3 and float((before * room).abs().max()) < 2e-3:
                break
        # Where a limit truly lies is uncertain, so the intervals need recipes on both sides of it.
        sizes = np.geomspace(1e-3, 0.2, 64)[:, None] * region.grid.span * region.grid.numeric
        around = starts[:1] + sizes * self.rng.normal(size=sizes.shape)
        self.keep(region.snap(region.space.outward(around)))

    def _contenders(self, case: Case) -> Rows:
        """The optimum, and the recipes that would replace it were the limits on outcomes truly
        somewhere else than predicted."""
        best = np.array([self.best(case)], dtype=np.intp)
        if not case.limits:
            return best
        utility, rows = self.aim.utility, self._leaders(case)[:160]
        points = torch.tensor(self.codes[rows])
        values = utility.values(points, utility.sampled(points, utility.limited))
        met = (self._least_margin(case, values, len(rows)) >= 0) & self._makeable[rows]
        winners = np.unique(rows[np.where(met, self.scores[rows], -np.inf).argmax(axis=1)])
        winners = winners[np.argsort(self.scores[winners], kind="stable")]
        return np.append(winners[np.linspace(0, len(winners) - 1, 16).round().astype(int)], best)
