"""What a simulated campaign has to reach."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nextbatch.advice.measured import merit, middle_of, on_target, with_targets
from nextbatch.advice.worlds import Outcomes
from nextbatch.errors import DataError, SpecError, did_you_mean
from nextbatch.spec import Outcome, Spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import Flags, Floats, by_name, feasible, planned
from nextbatch.spec.words import amount, figure, listed

SHARE = 0.015
"""Of the space, that meets the default target."""

Wanted = float | Mapping[str, float] | str | None
"""A value for the one goal or for each; "spec" for the spec's own targets; None for the default."""


@dataclass(frozen=True)
class Target:
    """`goals` carry the targets, or the windows, that a recipe within every limit must meet."""

    spec: Spec
    goals: dict[str, Outcome]

    def met(self, codes: Floats, truth: Outcomes) -> Flags:
        values, met = _judged(self.spec, codes, truth)
        for name, goal in self.goals.items():
            met &= np.asarray(on_target(goal, values[name]))
        return met

    def __str__(self) -> str:
        def words(name: str, goal: Outcome) -> str:
            if goal.window:
                low, high = goal.window
                return f"{name} from {figure(low, 4)} to {amount(high, goal.unit, 4)}"
            sign = {"maximize": ">=", "minimize": "<="}.get(goal.goal or "", "near")
            return f"{name} {sign} {amount(goal.target or 0.0, goal.unit, 4)}"

        return listed(words(name, goal) for name, goal in self.goals.items())


def target_for(spec: Spec, wanted: Wanted, codes: Floats, truth: Outcomes) -> Target:
    """`codes` and `truth` are a survey of the space. To match, a value is the miss allowed."""
    if not spec.goals:
        raise SpecError("No outcome has a goal, so there is no target. Give one in params.yaml.")
    if wanted is None:
        return _rare(spec, codes, truth)
    if isinstance(wanted, str):
        goals = with_targets(spec)
        if wanted != "spec" or not goals:
            raise SpecError(
                'A target is a number, NAME=VALUE, or "spec" for those in params.yaml, where a '
                "goal then needs a target (to match: a window, or a smallest_difference too)."
            )
        return Target(spec, goals)
    values = wanted if isinstance(wanted, Mapping) else {next(iter(spec.goals)): wanted}
    for name, value in values.items():
        if name not in spec.goals:
            raise SpecError(f'"{name}" is not a goal. {did_you_mean(name, spec.goals)}')
        if not math.isfinite(value):
            raise SpecError(f"The target for {name} must be a finite number.")
    return Target(spec, {name: _aimed(spec.goals[name], value) for name, value in values.items()})


def _aimed(goal: Outcome, value: float) -> Outcome:
    if goal.goal != "match":
        return goal.model_copy(update={"target": value})
    middle, miss = middle_of(goal), abs(value) * (1 + 1e-9)
    return goal.model_copy(update={"window": (middle - miss, middle + miss)})


def _rare(spec: Spec, codes: Floats, truth: Outcomes) -> Target:
    """Every goal at the same rank, the highest that leaves `SHARE` of the space."""
    values, within = _judged(spec, codes, truth)
    merits = np.array([merit(goal, values[name]) for name, goal in spec.goals.items()])
    merits = merits[:, within & np.isfinite(merits).all(axis=0)]
    if not merits.size:
        raise DataError("No recipe tried here has a result and meets the limits on outcomes.")
    ranks = np.array([np.searchsorted(np.sort(each), each) for each in merits]).min(axis=0)
    wanted = max(round(SHARE * len(codes)), math.ceil(0.01 * len(codes)))
    level = np.sort(ranks)[-min(wanted, len(ranks))]
    # Ties can take in far more than was wanted.
    if (ranks >= level).sum() > 0.03 * len(codes) and (ranks > level).any():
        level = ranks[ranks > level].min()
    least = merits[:, ranks >= level].min(axis=1)
    goals = zip(spec.goals.items(), least.tolist(), strict=True)
    return Target(spec, {n: _aimed(g, v if g.goal == "maximize" else -v) for (n, g), v in goals})


def _judged(spec: Spec, codes: Floats, truth: Outcomes) -> tuple[Outcomes, Flags]:
    """Every outcome of each recipe, and whether it is within all limits."""
    values = by_name(spec, np.where(np.isnan(codes), planned(spec), codes)) | truth
    within = feasible(spec, codes, steps=False)
    for rule in spec.outcome_rules.values():
        within &= evaluate(rule, values)
    for name in spec.goals.keys() - truth.keys():
        values[name] = evaluate(spec.formulas[name], values) + np.zeros(len(codes))
    return values, within
