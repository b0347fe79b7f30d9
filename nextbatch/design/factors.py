"""A variable as a design varies it, and the mixtures that variables form.

A **coded** setting runs from -1 at a factor's lowest level to 1 at its highest.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextbatch.spec import Spec, Variable
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node
from nextbatch.spec.linear import difference, linear_form
from nextbatch.spec.recipes import Floats, decided, tidy

_LEVELS = 2000
"""A range is cut into at least this many round amounts, unless its step is coarser."""


@dataclass(frozen=True)
class Factor:
    name: str
    column: int
    variable: Variable
    levels: Floats
    """In order: the settings that its own bounds and steps, and the rules on it alone, allow."""

    @property
    def unordered(self) -> bool:
        return bool(self.variable.choices)

    @property
    def has_middle(self) -> bool:
        return not self.unordered and len(self.levels) > 2

    def coded(self, amounts: Floats) -> Floats:
        low, high = self._scaled(self.levels[[0, -1]])
        return np.asarray(2 * (self._scaled(amounts) - low) / (high - low) - 1)

    def amounts(self, coded: Floats) -> Floats:
        low, high = self._scaled(self.levels[[0, -1]])
        scaled = low + (coded + 1) / 2 * (high - low)
        return np.asarray(np.exp(scaled) if self.variable.scale == "log" else scaled)

    def nearest(self, amounts: Floats) -> Floats:
        return self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, amounts)]

    def evenly(self, shares: Floats) -> Floats:
        """Settings from shares in [0, 1). Each of a few levels is equally likely."""
        if self.variable.values or self.unordered or len(self.levels) < 100:
            return self.levels.take((shares * len(self.levels)).astype(int))
        return self.nearest(self.amounts(2 * shares - 1))

    def spaced(self, count: int) -> Floats:
        """Up to `count` levels, evenly spaced."""
        if count >= len(self.levels):
            return self.levels
        return np.unique(self.nearest(self.amounts(np.linspace(-1, 1, count))))

    def _scaled(self, amounts: Floats) -> Floats:
        return np.log(np.maximum(amounts, 1e-300)) if self.variable.scale == "log" else amounts


@dataclass(frozen=True)
class Mixture:
    """Parts whose weighted amounts add up to a total."""

    parts: tuple[Factor, ...]
    weights: Floats
    total: float

    @property
    def columns(self) -> list[int]:
        return [part.column for part in self.parts]

    @property
    def bounds(self) -> Floats:
        """Each part's least and greatest level, `2 x q`."""
        return np.array([part.levels[[0, -1]] for part in self.parts]).T

    @property
    def steps(self) -> Floats:
        return np.array([np.median(np.diff(part.levels)) for part in self.parts])

    @property
    def floor(self) -> Floats:
        """Each part's least amount, given that the others have a greatest."""
        low, high = self.bounds
        return np.asarray(np.maximum(low, high + (self.total - high @ self.weights) / self.weights))

    def amounts(self, shares: Floats) -> Floats:
        """From shares `n x q` of what the floors leave (pseudo-components; Cornell 2002)."""
        return self.floor + shares * (self.total - self.floor @ self.weights) / self.weights

    def shares(self, amounts: Floats) -> Floats:
        return (amounts - self.floor) * self.weights / (self.total - self.floor @ self.weights)

    def rounded(self, wanted: Floats) -> Floats:
        """Amounts `n x q` on their steps that keep the total, by the largest remainder method."""
        (low, high), step = self.bounds, self.steps
        exact = np.array([not (p.variable.step or p.variable.values) for p in self.parts])
        amounts = self._nearest(wanted)
        # A part that is meant to be absent, or at a bound, is the last to take up a remainder.
        pinned = np.isclose(wanted, low) | np.isclose(wanted, high)
        rows = np.arange(len(wanted))
        for _ in self.parts:
            short = self.total - amounts[rows] @ self.weights
            off = np.abs(short) > 1e-11 * self.total
            rows, short = rows[off], short[off, None]
            if not len(rows):
                break
            now, lack = amounts[rows], short / self.weights
            moved = self._nearest(now + lack.clip(-step, step))
            moved = np.where(exact, tidy(now + lack).clip(low, high), moved)
            helps = np.abs(lack - (moved - now)) < np.abs(lack) * (1 - 1e-9)
            strain = np.abs(moved - wanted[rows]) / (high - low) + pinned[rows]
            best = np.arange(len(rows)), np.where(helps, strain, np.inf).argmin(axis=1)
            amounts[rows, best[1]] = np.where(helps, moved, now)[best]
        return amounts

    def _nearest(self, amounts: Floats) -> Floats:
        return np.column_stack([p.nearest(a) for p, a in zip(self.parts, amounts.T, strict=True)])


def conditions(spec: Spec) -> Iterator[Node]:
    """What the recipe alone must meet, with each "and" taken apart."""
    return (part for rule in decided(spec).values() for part in rule.conjuncts)


def own_levels(spec: Spec, name: str, fixed: Mapping[str, Any]) -> Floats:
    """The levels of a factor. `fixed` holds the variables that the design does not vary."""
    variable = spec.variables[name]
    levels = _settings(variable)
    if least := variable.min_nonzero:
        levels = levels[(levels == 0) | (levels >= least)]
    for rule in conditions(spec):
        if rule.names - fixed.keys() == {name}:
            levels = levels[evaluate(rule, {**fixed, name: levels})]
    return levels


def _settings(variable: Variable) -> Floats:
    low, high = variable.bounds
    if variable.values or variable.choices:
        return np.array(variable.values) if variable.values else np.arange(high + 1)
    if variable.scale == "log":
        amounts = tidy(np.geomspace(low, high, 10 * _LEVELS + 1), 4).clip(low, high)
    else:
        grain = 10.0 ** math.floor(math.log10((high - low) / _LEVELS))
        amounts = np.arange(math.ceil(low / grain), math.floor(high / grain) + 1) * grain
    amounts = np.append(amounts, [low, high, variable.min_nonzero or low]).clip(low, high)
    if step := variable.step:
        steps = np.rint((amounts - low) / step).clip(0, math.floor((high - low) / step + 1e-9))
        amounts = np.where(np.abs(low / step + steps) < 1e-9, 0.0, low + steps * step)
    return np.unique(tidy(amounts)) + 0.0


def plane(
    spec: Spec, rule: Node, factors: Sequence[Factor], fixed: Mapping[str, Any]
) -> Floats | None:
    """The slopes and then the constant of a comparison's left side less its right, if that is
    linear in `factors` and names no other variable but the `fixed`."""
    known = {factor.name for factor in factors} | fixed.keys()
    if rule.op not in ("<", "<=", "==", ">=", ">") or not rule.names <= known:
        return None
    form = linear_form(spec, difference(rule), fixed)
    return None if form is None else tidy(form[[*(factor.column for factor in factors), -1]])


def find_mixtures(spec: Spec, factors: Sequence[Factor], fixed: Mapping[str, Any]) -> list[Mixture]:
    """Each rule such as `a + b + c == 100` that shares no part with an earlier one."""
    found: list[Mixture] = []
    for rule in conditions(spec):
        parts = tuple(f for f in factors if f.name in rule.names)
        taken = any(part.column in other.columns for part in parts for other in found)
        if rule.op != "==" or len(parts) < 2 or taken:
            continue
        if (form := plane(spec, rule, parts, fixed)) is not None:
            form = form * np.sign(form[0])
            if (form[:-1] > 0).all() and form[-1] < 0:
                found.append(Mixture(parts, form[:-1], float(-form[-1])))
    return found
