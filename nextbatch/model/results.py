"""One outcome's rows of the table, as arrays."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextbatch.spec import Spec, columns
from nextbatch.spec.recipes import Flags, Floats, to_codes

MIN_RESULTS = 5

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Results:
    """`n` results of one outcome, in the lab's units. See `spec.columns` for the meanings."""

    run_ids: NDArray[Any]
    codes: Floats
    values: Floats
    bound: Floats
    noise: Floats
    count: Floats
    spread: Floats
    source: Indices
    """0 for this campaign, and from 1 for related ones."""
    recipe: Indices
    """Equal for the repeats and ages of one recipe."""
    run: Indices
    """Equal for the ages of one run."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Indices | Flags) -> "Results":
        return Results(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def own(self) -> "Results":
        return self.take(self.source == 0) if self.source.any() else self


def results_of(spec: Spec, table: pd.DataFrame, outcome: str) -> Results:
    """The rows that hold a result for `outcome`."""
    values = _numbers(table, outcome)
    known = _numbers(table, columns.noise(outcome))
    return _results(
        spec,
        table,
        values=values,
        bound=np.nan_to_num(_numbers(table, columns.bound(outcome))),
        noise=np.where(np.isnan(known), spec.outcomes[outcome].noise or np.nan, known),
        count=_numbers(table, columns.count(outcome)),
        spread=_numbers(table, columns.spread(outcome)),
    ).take(np.isfinite(values))


def attempts(spec: Spec, table: pd.DataFrame) -> Results | None:
    """Each run tried here, as a hidden figure that is above zero if the run could be made."""
    failed = _numbers(table, columns.MADE) == 0
    if not failed.any():
        return None
    blank, bound = np.full(len(table), np.nan), np.where(failed, -1.0, 1.0)
    rows = _results(
        spec,
        table,
        values=np.zeros(len(table)),
        bound=bound,
        noise=blank,
        count=blank,
        spread=blank,
    )
    measured = np.isfinite([_numbers(table, name) for name in spec.measured]).any(axis=0)
    rows = rows.take((rows.source == 0) & (failed | measured))
    return rows.take(np.sort(np.unique(rows.run, return_index=True)[1]))


def can_fit(spec: Spec, table: pd.DataFrame) -> bool:
    """Whether there are results enough for every measured goal (with none, for any outcome)."""
    enough = {o: np.isfinite(_numbers(table, o)).sum() >= MIN_RESULTS for o in spec.measured}
    return any(enough.values()) and all(enough.get(goal, True) for goal in spec.goals)


def same_rows(keys: Floats) -> Indices:
    """Labels `n`, in order of first appearance, that are equal where rows of `keys` are."""
    labels: dict[bytes, int] = {}
    rows = np.nan_to_num(keys, nan=np.inf) + 0.0
    return np.array([labels.setdefault(row.tobytes(), len(labels)) for row in rows], dtype=np.intp)


def _results(spec: Spec, table: pd.DataFrame, **figures: Floats) -> Results:
    codes = to_codes(spec, table)
    ids = np.asarray(table.get(columns.RUN_ID, np.arange(1, len(table) + 1)), dtype=str)
    source = np.zeros(len(table), dtype=np.intp)
    if columns.SOURCE in table:
        names = table[columns.SOURCE].fillna("").to_numpy(dtype=str)
        source = np.unique(np.append(names, ""), return_inverse=True)[1][:-1]
    recipe = same_rows(codes[:, [name in spec.recipe_variables for name in spec.variables]])
    run = same_rows(np.column_stack([source, recipe, np.unique(ids, return_inverse=True)[1]]))
    return Results(run_ids=ids, codes=codes, source=source, recipe=recipe, run=run, **figures)


def _numbers(table: pd.DataFrame, name: str) -> Floats:
    if name not in table:
        return np.full(len(table), np.nan)
    return table[name].to_numpy(dtype=float, na_value=np.nan)
