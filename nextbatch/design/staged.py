"""A plan in stages for several factors, which spends its repeats on the smallest effects.

Every run of a two-level factorial informs every factor that it varies. So the first stage varies
all the factors, just often enough to settle the largest effect. Each later stage holds the settled
factors at their better level and adds runs on the rest, for which the earlier runs still count.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping

from nextbatch.design.basis import Sigma, Units, check_detectable, check_positive
from nextbatch.design.options import OptionError
from nextbatch.design.ttest import MAX_RUNS, Standard
from nextbatch.spec import Record
from nextbatch.spec.words import counted

MAX_FACTORS = 50


class Stage(Record):
    stage: int
    varies: tuple[str, ...]
    settles: tuple[str, ...]
    recipes: int
    """The size of a two-level design that keeps main effects clear of pairwise interactions."""
    repeats: int
    """How often each recipe is made."""
    runs: int
    cost: float | None


class FactorPlan(Record):
    name: str
    effect: float
    stage: int
    runs: int
    """The runs that have varied it by the end of its stage."""
    power: float
    runs_alone: int
    """What a comparison of its two levels would take by itself."""


class StagedPlan(Record):
    summary: str
    sigma: Sigma
    stages: tuple[Stage, ...]
    factors: tuple[FactorPlan, ...]
    total_runs: int
    cost: float | None
    interval: tuple[int, int] | None
    """`total_runs` across the 95% interval of a sigma from repeats."""
    full_factorial_runs: int
    """Every combination of two levels, repeated until the smallest effect is detected."""
    full_factorial_cost: float | None
    one_at_a_time_runs: int


def plan_stages(
    sigma: float | Sigma,
    effects: Mapping[str, float],
    standard: Standard | None = None,
    units: Units | None = None,
) -> StagedPlan:
    """`effects` holds each factor's expected change in the outcome, from low level to high."""
    noise, test, units = Sigma.of(sigma), standard or Standard(), units or Units()
    if not 1 <= len(effects) <= MAX_FACTORS:
        raise OptionError(f"A staged plan takes from 1 to {MAX_FACTORS} factors.")
    for name, effect in effects.items():
        check_positive(**{f"The effect of {name}": abs(effect)})
        check_detectable(abs(effect), noise.value)
    stages, factors = _stages(effects, noise.value, test, units)
    total, cells = factors[-1].runs, 2 ** len(effects)
    smallest = abs(factors[-1].effect) / noise.value
    full = cells * _repeats(test, smallest, cells, done=0, fitted=len(effects) + 1)
    alone = sum(factor.runs_alone for factor in factors)
    ends = [_stages(effects, sd, test, units)[1][-1].runs for sd in (noise.low, noise.high) if sd]
    summary = (
        f"{units.runs(total)} in {counted(len(stages), 'stage')} detect each effect with "
        f"{test.wanted} or more ({test}). The full factorial, which also shows every "
        f"interaction, takes {units.runs(full)}; one factor at a time takes {units.runs(alone)}. "
        + noise.words(units.unit)
        + (f" Across that interval the plan takes {ends[0]:,} to {ends[1]:,} runs." if ends else "")
    )
    return StagedPlan(
        summary=summary,
        sigma=noise,
        stages=tuple(stages),
        factors=tuple(factors),
        total_runs=total,
        cost=units.cost(total),
        interval=(ends[0], ends[1]) if ends else None,
        full_factorial_runs=full,
        full_factorial_cost=units.cost(full),
        one_at_a_time_runs=alone,
    )


def _stages(
    effects: Mapping[str, float], sigma: float, test: Standard, units: Units
) -> tuple[list[Stage], list[FactorPlan]]:
    waiting = {n: abs(effects[n]) / sigma for n in sorted(effects, key=lambda n: -abs(effects[n]))}
    stages: list[Stage] = []
    factors: list[FactorPlan] = []
    done = 0
    while waiting:
        number, varies = len(stages) + 1, tuple(waiting)
        fitted = len(effects) + number  # A mean for each stage absorbs drift between them.
        recipes = 2 ** math.ceil(math.log2(2 * len(varies)))  # The least for resolution IV.
        repeats = _repeats(test, waiting[varies[0]], recipes, done, fitted)
        done += recipes * repeats
        for name in varies:
            power = _chance(test, waiting[name], done, fitted)
            if power >= test.power or name == varies[0]:
                alone = 2 * test.group_size(waiting.pop(name))
                figures = {"stage": number, "runs": done, "power": power, "runs_alone": alone}
                factors.append(FactorPlan(name=name, effect=effects[name], **figures))
        stage = Stage(
            stage=number,
            varies=varies,
            settles=tuple(name for name in varies if name not in waiting),
            recipes=recipes,
            repeats=repeats,
            runs=recipes * repeats,
            cost=units.cost(recipes * repeats),
        )
        stages.append(stage)
    return stages, factors


def _chance(test: Standard, effect: float, runs: int, fitted: int) -> float:
    """Half the runs are at each level, and `fitted` parameters use up degrees of freedom."""
    return test.chance(effect * math.sqrt(runs) / 2, runs - fitted) if runs > fitted else 0.0


def _repeats(test: Standard, effect: float, recipes: int, done: int, fitted: int) -> int:
    return 1 + bisect_left(
        range(1, MAX_RUNS),
        test.power,
        key=lambda repeats: _chance(test, effect, done + recipes * repeats, fitted),
    )
