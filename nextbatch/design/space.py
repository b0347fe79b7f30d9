"""The region that a design lies in, learned from a sample of its feasible recipes."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np
from numpy.typing import NDArray

from nextbatch.design.factors import Factor, find_mixtures, own_levels
from nextbatch.errors import InfeasibleError
from nextbatch.spec import Spec
from nextbatch.spec.recipes import Flags, Floats, by_name, feasible, planned

Sampler = Callable[[int, np.random.Generator], Floats]
"""Gives up to n different feasible recipes on their steps, as codes."""
Rows = NDArray[np.intp]


class Space:
    """The factors are the chosen variables that differ within `pool`; the rest stay as they are.

    Where the recipes are `listed`, as in a file of candidates, only the rows of `pool` may be used.
    """

    def __init__(self, spec: Spec, pool: Floats, listed: bool) -> None:
        self.spec, self.pool, self.listed = spec, pool, listed
        varies = (pool != pool[0]).any(axis=0) & np.isin([*spec.variables], spec.recipe_variables)
        values = by_name(spec, np.where(np.isnan(pool[0]), planned(spec), pool[0]))
        self.fixed = {name: values[name] for name, v in zip(values, varies, strict=True) if not v}
        self.factors: list[Factor] = []
        for j, (name, variable) in enumerate(spec.variables.items()):
            if varies[j]:
                levels = pool[:0, j] if listed else own_levels(spec, name, self.fixed)
                levels = levels if len(levels) > 1 else np.unique(pool[:, j])
                self.factors.append(Factor(name, j, variable, levels))
        self.columns = [factor.column for factor in self.factors]
        self.mixtures = find_mixtures(spec, self.factors, self.fixed)
        parts = {column for mixture in self.mixtures for column in mixture.columns}
        self.process = [factor for factor in self.factors if factor.column not in parts]
        """The factors that are no part of a mixture."""

    def narrowed(self, factors: list[Factor]) -> "Space":
        """The box between these factors' levels, by which a design within it is judged."""
        box = copy(self)
        box.factors, box.process, box.mixtures, box.pool = factors, factors, [], self.pool.copy()
        rng = np.random.default_rng(0)
        for own, factor in zip(self.factors, factors, strict=True):
            shares = rng.random(len(self.pool))
            between = factor.amounts(2 * shares - 1) if own.has_middle else factor.evenly(shares)
            box.pool[:, factor.column] = between
        return box

    def blank(self, n: int) -> Floats:
        """`n` recipes whose factors are still to be set."""
        return np.repeat(self.pool[:1], n, axis=0)

    def allows(self, codes: Floats) -> Flags:
        return feasible(self.spec, codes, steps=not self.listed)

    def rounded(self, wanted: Floats) -> Floats:
        """On the factors' levels, with each mixture's total kept. A rule may still be broken."""
        codes = wanted.copy()
        for factor in self.process:
            codes[:, factor.column] = factor.nearest(wanted[:, factor.column])
        for mixture in self.mixtures:
            codes[:, mixture.columns] = mixture.rounded(wanted[:, mixture.columns])
        return codes

    def unit(self, codes: Floats) -> Floats:
        """Codes `n x d` as `n x factors`: shares of the ranges, and a category as its code."""
        unit = codes[:, self.columns]
        for j, factor in enumerate(self.factors):
            if not factor.unordered:
                unit[:, j] = (factor.coded(unit[:, j]) + 1) / 2
        return unit

    def distances(self, first: Floats, second: Floats) -> Floats:
        """City-block distances `n x m` between rows of `unit`. Another category is one away."""
        apart = np.zeros((len(first), len(second)))
        for j, factor in enumerate(self.factors):
            gaps = np.abs(first[:, j, None] - second[:, j])
            apart += np.minimum(gaps, 1) if factor.unordered else gaps
        return apart

    def known(self, existing: Floats | None) -> Floats:
        """The existing runs that say what every factor was, in categories still allowed."""
        if existing is None:
            return self.pool[:0]
        for factor in (factor for factor in self.factors if factor.unordered):
            existing = existing[np.isin(existing[:, factor.column], factor.levels)]
        return existing[~np.isnan(existing[:, self.columns]).any(axis=1)]

    def comparable(self, existing: Floats) -> Floats:
        """The runs that were made with each held variable where it is held now."""
        names = [name for name in self.spec.recipe_variables if name in self.fixed]
        held = np.isin([*self.spec.variables], names)
        return np.asarray(existing[np.isclose(existing, self.pool[0])[:, held].all(axis=1)])

    def fresh(self, codes: Floats, existing: Floats) -> Flags:
        """Which rows repeat neither an earlier row nor an existing run."""
        chosen = np.isin([*self.spec.variables], self.spec.recipe_variables)
        first: dict[bytes, int] = {}
        keys = np.vstack([existing, codes])[:, chosen] + 0.0
        firsts = [first.setdefault(key.tobytes(), row) == row for row, key in enumerate(keys)]
        return np.array(firsts[len(existing) :], dtype=bool)

    def alike(self, recipe: Floats, columns: Sequence[int]) -> Floats:
        """Feasible recipes that agree with `recipe`, a row of the pool, in `columns`."""
        if self.listed:
            return np.asarray(self.pool[(self.pool[:, columns] == recipe[columns]).all(axis=1)])
        codes = self.pool.copy()
        codes[:, columns] = recipe[columns]
        for mixture in self.mixtures:
            free = ~np.isin(mixture.columns, columns)
            if free.any() and not free.all():  # The other parts make up the total, in proportion.
                shares = mixture.shares(codes[:, mixture.columns])
                room = 1 - shares[:, ~free].sum(axis=1, keepdims=True)
                shares[:, free] *= room / (shares[:, free].sum(axis=1, keepdims=True) + 1e-300)
                codes[:, mixture.columns] = mixture.rounded(mixture.amounts(shares))
        codes = np.vstack([recipe, codes])
        codes = codes[(codes[:, columns] == recipe[columns]).all(axis=1) & self.allows(codes)]
        return np.asarray(codes[self.fresh(codes, codes[:0])])

    def as_one_batch(self, n: int, existing: Floats) -> "Space":
        """With each `shared` variable at one setting that leaves room for `n` runs: far from
        those already tried, or else in the middle."""
        shared = [f.column for f in self.factors if f.variable.shared]
        if not shared:
            return self
        first = np.sort(np.unique(self.pool[:, shared], axis=0, return_index=True)[1])
        recipes = self.pool[first[: 500 if self.listed else 24]]
        groups = [self.alike(recipe, shared) for recipe in recipes]
        room = np.array([self.fresh(group, existing).sum() for group in groups])
        mask = np.isin(self.columns, shared)
        apart = self.distances(
            self.unit(recipes) * mask, self.unit(existing if len(existing) else recipes) * mask
        )
        merit = apart.min(axis=1) if len(existing) else -apart.mean(axis=1)
        enough = room >= min(room.max(), max(n, room.max() / 4))
        return Space(self.spec, groups[np.where(enough, merit, -np.inf).argmax()], self.listed)


def sampled(
    spec: Spec, n: int, sample: Sampler, rng: np.random.Generator, listed: bool = False
) -> Space:
    """The space of `sample`, with enough recipes to choose `n` from."""
    listed = listed or bool(spec.batch.candidates)
    # A list needs the larger sample, since no search can improve on its rows afterwards.
    pool = sample(max(10_000 if listed else 1000, 4 * n), rng)
    pool = pool[feasible(spec, pool, steps=False)]
    if not len(pool):
        raise InfeasibleError("No recipe meets all the rules. Loosen one, or widen the bounds.")
    # Only a list of candidates can hold recipes that are off their steps.
    return Space(spec, pool, listed or not feasible(spec, pool).all())
