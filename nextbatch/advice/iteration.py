"""The `advise` stage of each iteration."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from nextbatch.advice.measured import Measured
from nextbatch.advice.records import Advice, Progress
from nextbatch.advice.stopping import stop_for
from nextbatch.spec import Spec, columns

if TYPE_CHECKING:
    from nextbatch.model import Model


def advise(
    spec: Spec,
    table: pd.DataFrame,
    model: "Model | None",
    *,
    pool: pd.DataFrame | None = None,
    issued: pd.DataFrame | None = None,
    pending: pd.DataFrame | None = None,
    history: Sequence[Mapping[str, Any]] = (),
    overridden: Collection[str] = (),
) -> Advice:
    """The optimum, what its limits cost, and whether to stop."""
    measured = Measured(spec, table)
    best = measured.best()
    runs = len(
        {*measured.table[columns.RUN_ID], *(() if pending is None else pending[columns.RUN_ID])}
    )
    now = Progress(
        runs=runs,
        spent=spec.lab.run_cost and runs * spec.lab.run_cost,
        results=sum(map(len, measured.results.values())),
        best_measured={b.outcome: b.value for b in best},
        best_predicted={},
        chance_of_gain=None,
        expected_gain=None,
        front=measured.front(),
    )
    progress = (*(Progress(**h["progress"]) for h in history if "progress" in h), now)
    return Advice(
        best_measured=tuple(best),
        limits=None,
        no_optimum="There is no predicted optimum yet.",
        sweeps=(),
        stop=stop_for(measured, progress, overridden),
        history=progress,
        findings=(),
    )
