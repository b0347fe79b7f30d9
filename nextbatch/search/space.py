"""Finding recipes that meet a set of rules, without listing the space."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from nextbatch.search.grid import Grid
from nextbatch.search.repair import Leaps, onto_steps, project
from nextbatch.search.rules import Rules
from nextbatch.spec import Spec
from nextbatch.spec.expression import Node
from nextbatch.spec.recipes import Flags, Floats, checks, decided, passes_all

_CELLS = 4_000_000
"""The most numbers in one array while recipes are mended."""


class Space:
    """A grid under some of a spec's rules. Its codes hold zero where a variable is unset."""

    def __init__(self, spec: Spec, grid: Grid, rules: Mapping[str, Node]) -> None:
        self.spec, self.grid = spec, grid
        self.rules = Rules(spec, grid, rules.values())
        self._lifted = decided(spec).keys() - rules.keys()

    def outward(self, codes: Floats) -> Floats:
        return np.where(self.grid.unset, np.nan, codes)

    def inward(self, codes: Floats) -> Floats:
        return np.where(self.grid.free & ~np.isnan(codes), codes, self.grid.low)

    def allows(self, codes: Floats) -> Flags:
        passed = checks(self.spec, self.outward(codes))
        kept = (flags for name, flags in passed.items() if name not in self._lifted)
        return passes_all(kept, len(codes))

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """Up to `n` allowed recipes, perhaps with repeats, spread about evenly."""
        grid, rules = self.grid, self.rules
        found = grid.nearest(self._scattered(rng.random((n, len(grid.low))), rng))
        found = found[self.allows(found)]
        if len(found) == n:
            return found
        if len(found) >= max(n / 16, 2):  # Rejection is exactly even, and affordable here.
            tries = int(1.3 * (n - len(found)) * n / len(found)) + 8
            more = grid.nearest(self._scattered(rng.random((tries, len(grid.low))), rng))
            return np.vstack([found, more[self.allows(more)]])[:n]
        # Projection alone would pile recipes on the edges. So lean each variable towards where
        # the region lies, and change amounts in proportion: on a simplex that is a Dirichlet draw.
        pilot = grid.spread(rng.random((min(max(n, 32), 1024), len(grid.low))))
        pilot = project(grid, rules, pilot, grid.span**2)
        centre = np.where(rules.named & grid.numeric, grid.shares(pilot).mean(axis=0), 0.5)
        lean = np.minimum(centre, 1 - centre).clip(0.01)
        rate = 1 / lean - 4 * lean  # Gives an exponential, cut off at 1, about that mean.
        rate = rate.clip(1e-6)
        shares = -np.log1p(rng.random((n, len(grid.low))) * np.expm1(-rate)) / rate
        codes = self._scattered(np.where(centre > 0.5, 1 - shares, shares), rng)
        room = np.where(centre > 0.5, grid.high - codes, codes - grid.low) / grid.span
        room = (room + 1e-4) * grid.span**2
        codes = self.snap(project(grid, rules, codes, room), rng)
        return np.vstack([found, codes[self.allows(codes)]])[:n]

    def _scattered(self, shares: Floats, rng: np.random.Generator) -> Floats:
        """Left to chance, no amount would ever be zero, though rules may turn on just that."""
        codes = self.grid.spread(shares)
        if self.rules.switched.any():
            codes[self.rules.switched & (rng.random(codes.shape) < rng.random((len(codes), 1)))] = 0
        return codes

    def snap(self, codes: Floats, rng: np.random.Generator) -> Floats:
        """The allowed recipe near each of `codes`, where one is found."""
        size = max(_CELLS // (len(self.grid.low) + len(self.rules) + 8) ** 2, 1)
        parts = [self._snap(codes[i : i + size], rng) for i in range(0, len(codes), size)]
        return np.vstack([codes[:0], *parts])

    def _snap(self, codes: Floats, rng: np.random.Generator) -> Floats:
        grid, rules = self.grid, self.rules
        if not len(rules):
            return grid.nearest(codes)
        codes = np.where(grid.categorical, grid.nearest(codes), codes)
        exact = project(grid, rules, codes, grid.span**2)
        snapped = onto_steps(grid, rules, exact, rng)
        if (grid.stepless & rules.named).any() and (left := ~self.allows(snapped)).any():
            ease = grid.span**2 * (grid.stepless & rules.named & (snapped[left] != 0))
            snapped[left] = grid.exact(project(grid, rules, snapped[left], ease))
        if rules.balances.any() and (left := ~self.allows(snapped)).any():
            snapped[left] = self._leaps.mend(snapped[left])
        return snapped

    @cached_property
    def _leaps(self) -> Leaps:
        return Leaps(self.grid, self.rules)

    def witnesses(self, effort: int) -> Floats:
        """Some allowed recipes; none if `effort` rounds of ever wider search find none."""
        rng, grid = np.random.default_rng(0), self.grid
        for turn in range(effort):
            if turn and grid.size <= 20_000:
                everything = grid.everything()
                return everything[self.allows(everything)]
            if len(found := self.draw(16 * 4**turn, rng)):
                return found
        return found
