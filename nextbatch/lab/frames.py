"""Results and recipes that pass by the ledger: a user's DataFrame, or a file that is only read."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nextbatch.errors import DataError
from nextbatch.lab.cells import UNMAKEABLE, size
from nextbatch.lab.fields import LAB_ID, Field, fields_of
from nextbatch.lab.files import MAX_RECIPES, MAX_ROWS, Grid, read_bytes, read_grid
from nextbatch.lab.report import Column, Report, read_report, unknown_choice
from nextbatch.lab.table import build_table, goal_age, meanings
from nextbatch.spec import Setting, Spec, columns


def as_table(spec: Spec, frame: pd.DataFrame) -> pd.DataFrame:
    """The table of a user's results, row for row. A table passes through unchanged."""
    report = read_report(frame_grid(frame, "results"), fields_of(spec), spec.lab.decimal)
    for key in frame.columns:
        if str(key).startswith("_"):
            report.values.setdefault(key, frame[key].to_numpy())
    return _table(spec, report)


def as_recipes(spec: Spec, frame: pd.DataFrame) -> pd.DataFrame:
    """A column for each variable. A missing age or observed variable is NaN, or its `value`."""
    report = read_report(frame_grid(frame, "recipes"), _variables(spec), spec.lab.decimal)
    return _recipes(spec, report).set_axis(frame.index)


def read_table(spec: Spec, path: str | PathLike[str]) -> pd.DataFrame:
    return _table(spec, _read(spec, Path(path), fields_of(spec), MAX_ROWS))


def read_recipes(spec: Spec, path: str | PathLike[str]) -> pd.DataFrame:
    return _recipes(spec, _read(spec, Path(path), _variables(spec), MAX_RECIPES))


def frame_grid(frame: pd.DataFrame, name: str) -> Grid:
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"{name} must be a pandas DataFrame, not {type(frame).__name__}.")
    cells: list[Any] = [column.to_numpy() for _, column in frame.items()]
    rows: Any = frame.index
    return Grid(name, [str(heading).strip() for heading in frame.columns], cells, rows)


def _read(spec: Spec, path: Path, fields: Mapping[str, Field], max_rows: int) -> Report:
    grid = read_grid(read_bytes(path), path.name, fields, max_rows=max_rows)
    return read_report(grid, fields, spec.lab.decimal)


def _variables(spec: Spec) -> dict[str, Field]:
    return {key: one for key, one in fields_of(spec).items() if key in spec.variables}


def _recipes(spec: Spec, report: Report) -> pd.DataFrame:
    found = {
        name: _settings(spec, report, name, v.value, needed=name in spec.recipe_variables)
        for name, v in spec.variables.items()
    }
    report.refuse_if_faulty()
    return pd.DataFrame(
        {k: pd.array(c, dtype="str") if c.dtype == object else c for k, c in found.items()}
    )


def _settings(
    spec: Spec, report: Report, name: str, absent: Setting | None, *, needed: bool
) -> Column:
    """A variable's column, filled with `absent` if there is none, and checked."""
    variable, one = spec.variables[name], report.fields[name]
    default = variable.blank if name in report.values else absent
    nothing = np.full(len(report), None if variable.choices else np.nan)
    column = report.values.get(name, nothing)
    blank = pd.isna(column)
    if default is not None:
        column[blank] = one.read(default)
    elif needed and blank.any() and name not in report.values:
        report.lacks(name)
    elif needed:
        report.fault(np.flatnonzero(blank), name, empty_cell(name))
    if variable.choices:
        for text in sorted(set(column[~blank]) - set(variable.choices)):
            report.fault(np.flatnonzero(column == text), name, unknown_choice(text, one))
    return column


def empty_cell(name: str) -> str:
    return f'the cell is empty. Fill it in, or say what that means, as "blank" under {name}.'


def _table(spec: Spec, report: Report) -> pd.DataFrame:
    values = dict(report.values)
    for name, v in spec.variables.items():
        defaults = (v.earlier, v.value, goal_age(spec) if name == spec.age else None)
        absent = next((default for default in defaults if default is not None), None)
        values[name] = _settings(spec, report, name, absent, needed=True)
    results = [one for one in report.fields.values() if one.kind == "result" and one.key in values]
    for name, outcome in spec.measured.items():
        if all(one.outcome != name for one in results):
            if len(report) and (outcome.goal or not results):
                report.lacks(name)
        elif outcome.blank is not None and name in values:
            values[name][pd.isna(values[name])] = outcome.blank
    _check_limits(spec, report)
    report.refuse_if_faulty()
    made = values.get(columns.MADE, np.ones(len(report))) != 0
    for one in results:
        coded = meanings(spec.outcomes[one.outcome or ""])
        if values[one.key].dtype == object or coded:
            made &= np.array([coded.get(c, c) != UNMAKEABLE for c in values[one.key]], bool)
    if columns.MADE in values or not made.all():
        values[columns.MADE] = made
    return build_table(spec, values | {columns.RUN_ID: _ids(spec, values, len(report))})


def limits_of(spec: Spec, one: Field) -> tuple[float, float] | None:
    """What is physically possible in a field."""
    if one.outcome:
        return spec.outcomes[one.outcome].limits if one.kind == "result" else (0.0, np.inf)
    return spec.variables[one.key].limits if one.key in spec.variables else None


def amounts_of(spec: Spec, one: Field, column: Column) -> Column:
    """The numbers in a column, without those that are codes for something else."""
    if not one.codes and column.dtype != object:
        return column
    coded = meanings(spec.outcomes[one.outcome]) if one.outcome else {}
    return np.array([np.nan if cell in coded else size(cell) for cell in column.tolist()], float)


def _check_limits(spec: Spec, report: Report) -> None:
    for key in report.places:
        if limits := limits_of(spec, report.fields[key]):
            amounts = amounts_of(spec, report.fields[key], report.values[key])
            for row in np.flatnonzero((amounts < limits[0]) | (amounts > limits[1])):
                report.fault([row], key, impossible(amounts[row], limits))


def impossible(amount: float, limits: tuple[float, float]) -> str:
    return f"{amount:.10g} is beyond the physical limits, {limits[0]:g} to {limits[1]:g}."


def _ids(spec: Spec, values: Mapping[str, Column], n: int) -> Column:
    """The ids given, else "row-1" and so on. A recipe's rows at different ages are one run."""
    first = np.arange(n)
    if spec.age and n and spec.recipe_variables:
        rows = pd.DataFrame({name: values[name] for name in [*spec.recipe_variables, spec.age]})
        rows["_repeat"] = rows.groupby(list(rows.columns)).cumcount()
        runs = rows.assign(_first=first).groupby([*spec.recipe_variables, "_repeat"])
        first = runs["_first"].transform("first").to_numpy()
    ids = np.array([f"row-{row + 1}" for row in first.tolist()], dtype=object)
    for key in (LAB_ID, columns.RUN_ID):
        if key in values:
            ids = np.where(pd.isna(values[key]), ids, values[key])
    return ids
