"""The search bounds that the optimum presses against."""

from collections.abc import Iterator

import numpy as np

from nextbatch.advice.optima import Optima
from nextbatch.advice.records import Bound
from nextbatch.spec import Spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import Floats, by_name, decided
from nextbatch.spec.words import amount


def pressed_bounds(optima: Optima, row: int) -> Iterator[tuple[Bound, bool]]:
    """The bounds at which the optimum lies, and whether stepping back would surely cost."""
    region, codes = optima.today.region, optima.codes[row]
    grid = region.grid
    shares = grid.shares(region.space.inward(codes[None]))[0]
    for j in np.flatnonzero(grid.numeric & (np.abs(shares - 0.5) >= 0.498)):
        upper, move = bool(shares[j] > 0.5), np.zeros(len(codes))
        move[j] = max(0.15 * grid.span[j], grid.step[j]) * (1 if upper else -1)
        optima.keep(region.snap((codes - move)[None]))
        inside = (codes[j] - optima.codes[:, j]) / move[j] > 0.4
        rows = np.flatnonzero(optima.allowed(optima.today) & inside)
        if len(rows):
            bound = _bound(optima.spec, list(optima.spec.variables)[j], upper, codes + move / 100)
            yield bound, optima.surely_better(row, int(rows[optima.scores[rows].argmax()]))


def _bound(spec: Spec, name: str, upper: bool, just_past: Floats) -> Bound:
    variable, past = spec.variables[name], by_name(spec, just_past)
    value = variable.bounds[upper]
    rules = [
        constraint
        for constraint, rule in decided(spec).items()
        if any(part.names == {name} and not evaluate(part, past) for part in rule.conjuncts)
    ]
    natural = value in (variable.limits or ()) or (value == 0 and not upper)
    end, further = ("upper", "higher") if upper else ("lower", "lower")
    summary = f"{name} is at its {end} bound, {amount(value, variable.unit, 6)}"
    action = (
        f"What stops it from going {further}? Declare that as a constraint, or widen its range."
    )
    if rules:
        summary, action = f"{summary}, where {rules[0]} ends too.", ""
    elif natural:
        summary, action = f"{summary}.", "If it can go further, widen its range."
    else:
        summary = f"{summary}, and no constraint explains that: one is probably missing."
    return Bound(
        name=name,
        side="max" if upper else "min",
        value=value,
        bare=not (rules or natural),
        summary=summary,
        action=action,
    )
