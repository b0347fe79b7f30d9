"""Reported values to the table that the model reads: codes, bounds, specimens and noise."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nextbatch.lab import cells
from nextbatch.lab.cells import Cell
from nextbatch.lab.fields import specimen
from nextbatch.lab.report import Column
from nextbatch.spec import Outcome, Spec, columns
from nextbatch.spec.recipes import Floats


def goal_age(spec: Spec, outcome: str | None = None) -> float | None:
    """The age that counts for an outcome; for one without, the age of the first goal."""
    own = [spec.outcomes[outcome]] if outcome else []
    ages = (o.at for o in [*own, *spec.goals.values(), *spec.outcomes.values()] if o.at)
    return next(iter(next(ages).values())) if spec.age else None


def meanings(outcome: Outcome) -> dict[Cell | None, Cell | None]:
    """`codes`, with both sides in the form that the ledger keeps."""

    def read(text: str) -> Cell | None:
        try:
            return cells.result(text, ".")
        except ValueError:
            return text.casefold()

    return {
        read(code) if read(code) is not None else code: read(meaning)
        for code, meaning in outcome.codes.items()
    }


def build_table(spec: Spec, values: Mapping[str, Column]) -> pd.DataFrame:
    """`values` holds run_id, every variable, and whichever other fields were reported."""
    table = {name: values[name] for name in (columns.RUN_ID, *spec.variables)}
    optional: dict[str, Column] = {}
    for name, outcome in spec.measured.items():
        figures = _figures(name, outcome, values)
        if spec.age and not outcome.at:
            _count_once(figures[name], table[columns.RUN_ID], table[spec.age], goal_age(spec))
        table[name] = figures.pop(name)
        optional |= figures
    optional |= {key: values[key] for key in (columns.MADE, columns.SOURCE) if key in values}
    texts = [columns.RUN_ID, *(name for name, v in spec.variables.items() if v.choices)]
    return pd.DataFrame(
        {
            key: pd.array(c, dtype="str") if key in texts else c
            for key, c in (table | optional).items()
        }
    )


def _numbers(column: Column, outcome: Outcome) -> tuple[Floats, Floats]:
    """Each result, and its side: -1 for "<", 1 for ">"."""
    if column.dtype != object and not outcome.codes:
        return column.astype(float), np.zeros(len(column))
    coded = meanings(outcome)
    meant = [coded.get(cell, cell) for cell in column.tolist()]
    sides = [{"<": -1, ">": 1}.get(cell[:1], 0) if isinstance(cell, str) else 0 for cell in meant]
    return np.array([cells.size(cell) for cell in meant], float), np.array(sides, float)


def _figures(name: str, outcome: Outcome, values: Mapping[str, Column]) -> dict[str, Floats]:
    blank = np.full(len(values[columns.RUN_ID]), np.nan)
    mean, side = _numbers(values.get(name, blank), outcome)
    given = (columns.noise(name), columns.count(name), columns.spread(name))
    figures = {key: values[key].astype(float) for key in given if key in values}
    keys = [specimen(name, i) for i in range(len(outcome.specimens))]
    if single := [_numbers(values[key], outcome) for key in keys if key in values]:
        results, sides = (pd.DataFrame(np.column_stack(part)) for part in zip(*single, strict=True))
        count, censored = results.count(axis=1).to_numpy(), sides.any(axis=1).to_numpy()
        # With one specimen below a limit, the mean that counts it at the limit is a bound too.
        own = np.isnan(mean) | (censored & (side == 0))
        mean = np.where(own, results.mean(axis=1), mean)
        side = np.where(own, np.sign(sides.sum(axis=1)), side)
        spread = np.where(censored, np.nan, results.std(axis=1))
        for key, found in ((columns.count(name), count), (columns.spread(name), spread)):
            figures[key] = np.where(count > 0, found, figures.get(key, blank))
    if columns.bound(name) in values:
        side = np.where(side == 0, np.nan_to_num(values[columns.bound(name)]), side)
    if columns.spread(name) in figures:
        figures[columns.spread(name)][side != 0] = np.nan
    figures = {key: np.where(np.isnan(mean), np.nan, found) for key, found in figures.items()}
    return {name: mean, **({columns.bound(name): side} if side.any() else {}), **figures}


def _count_once(results: Floats, runs: Column, ages: Floats, goal: float | None) -> None:
    """A slump that a sheet repeats on the row of every age was measured once."""
    order = np.argsort(np.abs(ages - (goal or 0.0)), kind="stable")
    again = pd.DataFrame({"run": runs[order], "result": results[order]}).duplicated()
    results[order[again.to_numpy()]] = np.nan
