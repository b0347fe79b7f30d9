"""The `advise` stage of each iteration."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from nextbatch.advice.aim import Aim, NoOptimumError
from nextbatch.advice.costs import Lifting
from nextbatch.advice.measured import Measured
from nextbatch.advice.optima import QUICK, Optima
from nextbatch.advice.outlook import prospects
from nextbatch.advice.records import Advice, Limits, Progress, Stop, Sweep
from nextbatch.advice.stopping import idle_rules, stop_for
from nextbatch.advice.sweeps import Sweeping
from nextbatch.advice.words import at_doubtful_bounds
from nextbatch.errors import InfeasibleError
from nextbatch.model import MIN_RESULTS, Model
from nextbatch.spec import Finding, Spec, columns

_SWEPT, _POINTS = 3, 6
"""Each iteration sweeps the costliest constraints, coarsely; the `sweep` verb does the rest."""


class _Predicted(NamedTuple):
    limits: Limits | None = None
    sweeps: tuple[Sweep, ...] = ()
    chance: float | None = None
    gain: float | None = None
    why_not: str = ""


def advise(
    spec: Spec,
    table: pd.DataFrame,
    model: Model | None,
    *,
    pool: pd.DataFrame | None = None,
    pending: pd.DataFrame | None = None,
    history: Sequence[Mapping[str, Any]] = (),
    overridden: Collection[str] = (),
) -> Advice:
    """The optimum, what its limits cost, and whether to stop.

    `history` holds the `Advice.summary()` of each earlier iteration, and `overridden` the stopping
    rules that the user has set aside.
    """
    measured = Measured(spec, table)
    best, predicted = measured.best(), _predicted(model, measured, pool)
    limits = predicted.limits
    waiting = () if pending is None else pending.get(columns.RUN_ID, pending.index)
    runs = len({*measured.table[columns.RUN_ID], *waiting})
    expected = limits.optimum.predicted if limits else {}
    now = Progress(
        runs=runs,
        spent=spec.lab.run_cost and runs * spec.lab.run_cost,
        results=sum(map(len, measured.results.values())),
        best_measured={b.outcome: b.value for b in best},
        best_predicted={name: expected[name].mean for name in spec.goals if name in expected},
        chance_of_gain=predicted.chance,
        expected_gain=predicted.gain,
        front=measured.front(),
    )
    progress = (*(Progress(**h["progress"]) for h in history if "progress" in h), now)
    stop = stop_for(measured, progress, overridden, limits)
    return Advice(
        best_measured=tuple(best),
        limits=limits,
        no_optimum=predicted.why_not,
        sweeps=predicted.sweeps,
        stop=stop,
        history=progress,
        findings=tuple(_findings(spec, predicted, stop)),
    )


def _predicted(model: Model | None, measured: Measured, pool: pd.DataFrame | None) -> _Predicted:
    if model is None:
        return _Predicted(why_not=f"A predicted optimum needs {MIN_RESULTS} results for each goal.")
    try:
        optima = Optima(Aim(model), pool, QUICK)
        lifting = Lifting(optima, measured)
    except (NoOptimumError, InfeasibleError) as error:
        return _Predicted(why_not=str(error))
    costliest = sorted(lifting.steps, key=lambda name: -optima.gain(lifting.alone[name]))[:_SWEPT]
    dials = [lifting.steps[name][0].dial for name in costliest]
    sweepings = [Sweeping(optima, measured, [dial], points=_POINTS) for dial in dials]
    chance, gain = prospects(optima) or (None, None)
    return _Predicted(lifting.limits(), tuple(s.sweep() for s in sweepings), chance, gain)


def _findings(spec: Spec, predicted: _Predicted, stop: Stop) -> Iterator[Finding]:
    def finding(check: str, verdict: Any, summary: str, action: str = "") -> Finding:
        return Finding(
            check=check, stage="after optimising", verdict=verdict, summary=summary, action=action
        )

    if (limits := predicted.limits) is None:
        if spec.goals:
            yield finding("optimum", "not assessable", predicted.why_not)
    else:
        optimum = limits.optimum
        flagged = "not assessable" if optimum.tentative else "failed"
        bare = [bound for bound in limits.bounds if bound.bare]
        for bound in bare:
            yield finding("search_bound", flagged, f"At the optimum, {bound.summary}", bound.action)
        if limits.doubtful_bounds:
            yield finding(
                "search_bound", "not assessable", at_doubtful_bounds(limits.doubtful_bounds)
            )
        elif not bare:
            yield finding("search_bound", "passed", "No bare search bound holds the optimum back.")
        if limits.constraints:
            yield finding("binding_constraints", "passed", limits.summary)
        if optimum.beyond_data:
            summary = "The best predicted recipe lies beyond the data."
            yield finding("optimum_beyond_data", flagged, summary, "Make it before relying on it.")
    for sweep in predicted.sweeps:
        if sweep.false_plateau:
            yield finding("false_plateau", "not assessable", f"{sweep.name}: {sweep.summary}")
    for rule, action in idle_rules(spec):
        yield finding("stopping", "failed", f"The stopping rule {rule} can never fire.", action)
    if stop.advised:
        yield finding("stopping", "failed" if stop.rules else "passed", stop.summary)
