"""What the limits cost, asked of a fitted model."""

from collections.abc import Sequence

import pandas as pd

from nextbatch.advice.aim import Aim
from nextbatch.advice.costs import Lifting
from nextbatch.advice.measured import Measured
from nextbatch.advice.optima import Optima
from nextbatch.advice.optimum import todays_optimum
from nextbatch.advice.records import Limits, Sweep
from nextbatch.advice.sweeps import Sweeping, dials_of
from nextbatch.errors import DataError
from nextbatch.model import Model


def constraints(
    model: Model, *, pool: pd.DataFrame | None = None, outcome: str | None = None
) -> Limits:
    """The optimum, the bounds that it presses against, and the cost of each constraint.

    `pool` lists the only recipes that can be made, and `outcome` picks one of several goals.
    """
    optima = Optima(Aim(model, outcome), pool)
    return Lifting(optima, Measured(model.spec, model.table)).limits()


def sweep(
    model: Model,
    name: str,
    values: Sequence[float] | None = None,
    *,
    side: str | None = None,
    pool: pd.DataFrame | None = None,
    outcome: str | None = None,
) -> Sweep:
    """The optimum at each of `values` for the limit of a constraint, or a variable's bound.

    Of two limits, `side` picks "min" or "max"; by default it is the one nearer to the optimum.
    """
    aim = Aim(model, outcome)
    dials = dials_of(aim.spec, name, side)
    unjudged = aim.spec.outcome_rules.keys() - aim.utility.limits.keys()
    for dial in dials:
        if dial.name in unjudged:
            raise DataError(f"{dial.name} cannot be swept until its outcome has more results.")
        if dial.name == aim.spec.age and not dial.around:
            aim.utility.keep_other_ages()
    optima = Optima(aim, pool)
    todays_optimum(optima)
    given = None if values is None else list(values)
    return Sweeping(optima, Measured(model.spec, model.table), dials, given).sweep()
