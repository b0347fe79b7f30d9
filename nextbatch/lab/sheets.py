"""The run sheet, as CSV and as a workbook. Either comes back through `add`."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from nextbatch.errors import DataError
from nextbatch.lab.batches import Batch, batch_name
from nextbatch.lab.book import Book
from nextbatch.lab.cells import plain, same, text_of, unmistakable
from nextbatch.lab.fields import LAB_ID, Field, fields_of, split_unit
from nextbatch.lab.files import read_grid
from nextbatch.lab.folder import Folder
from nextbatch.lab.ledger import write_whole
from nextbatch.lab.report import read_report
from nextbatch.lab.runs import VETOED, Run
from nextbatch.lab.weighing import weighed, weighing
from nextbatch.spec import Spec, columns

ORDER = "run_order"
MAX_AGES = 8
_PREDICTED = {"mean": "", "low": "_low", "high": "_high"}


@dataclass(frozen=True)
class SheetColumn:
    heading: str
    unit: str
    role: Literal["fixed", "amount", "blank", "estimate"]
    cells: list[Any]


def is_printed(spec: Spec, heading: str) -> bool:
    """Whether a column is one that nextbatch printed, and so no news when it comes back."""
    own = [ORDER, *columns.RESERVED]
    own += [f"predicted_{name}{end}" for name in spec.outcomes for end in _PREDICTED.values()]
    own += [f"{name}_{figure}" for name in spec.outcomes for figure in columns.PREDICTED]
    return heading in own or split_unit(heading)[0] in own


def write_sheets(folder: Folder, spec: Spec, batch: Batch) -> list[Path]:
    """The batch as it stands: with the lab's own recipes, and without those vetoed.

    A sheet may have been filled in where it lies, so none is ever overwritten. One that shows
    these runs is left alone, and any other is renamed.
    """
    from nextbatch.lab.workbook import workbook

    book = Book(folder, spec)
    book.issue(batch)
    runs = [r for r in book.runs.values() if r.iteration == batch.iteration and r.status != VETOED]
    runs.sort(key=lambda run: run.id)
    shuffled = np.random.default_rng([spec.seed, batch.iteration]).permutation(len(runs))
    table = _columns(book, batch, _grouped(spec, [runs[i] for i in shuffled]))
    title = f"{spec.name or 'Run sheet'}: batch {batch.iteration}, issued {batch.issued[:10]}"
    stem = folder.sheets / batch_name(batch.iteration)
    contents = {
        stem.with_suffix(".csv"): _csv(table),
        stem.with_suffix(".xlsx"): workbook(title, table),
    }
    for path, content in contents.items():
        if path.exists() and not _shows(path, book, runs):
            spare = (path.with_stem(f"{path.stem}-earlier-{i}") for i in count(1))
            path.rename(next(other for other in spare if not other.exists()))
        if not path.exists():
            write_whole(path, [content])
    return list(contents)


def write_design_sheet(path: Path, spec: Spec, runs: pd.DataFrame) -> None:
    """Ids come from the file's name and the runs, so that two designs' ids never meet."""
    tag = sha256(f"{path.name}{runs.to_csv()}".encode()).hexdigest()[:6]
    rows = [
        {columns.RUN_ID: f"design-{tag}-{i:02}", ORDER: i, **run, spec.age: age}
        for i, run in enumerate(runs.to_dict("records"), 1)
        for age in _ages(spec)
    ]
    observed = [name for name, variable in spec.variables.items() if variable.observed]
    fields = fields_of(spec)
    labels = [name for name in runs.columns if name not in fields and runs[name].dtype != bool]
    keys = [columns.RUN_ID, ORDER, *labels, *(key for key in fields if key != columns.RUN_ID)]
    sheet = [
        SheetColumn(
            heading=fields[key].headings[0] if key in fields else key,
            unit="",
            role="fixed",
            cells=[None if key in observed else row.get(key) for row in rows],
        )
        for key in keys
    ]
    write_whole(path, [_csv(sheet)])


def _shows(path: Path, book: Book, runs: list[Run]) -> bool:
    try:
        grid = read_grid(path.read_bytes(), path.name, book.fields)
    except DataError:
        return False
    values = read_report(grid, book.fields).values
    ids = list(values.get(columns.RUN_ID, ()))
    return set(ids) == {run.id for run in runs} and all(
        name in values and same(values[name][ids.index(run.id)], book.setting(run, name))
        for run in runs
        for name in book.spec.recipe_variables
    )


def _grouped(spec: Spec, runs: list[Run]) -> list[Run]:
    """Random order, but for the settings that are hard to change."""
    hard = [name for name, v in spec.variables.items() if v.hard_to_change]
    groups: dict[tuple[Any, ...], list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(map(run.plan.get, hard)), []).append(run)
    return [run for group in groups.values() for run in group]


def _ages(spec: Spec) -> Sequence[float | None]:
    if not spec.age:
        return [None]
    counting = {age for o in spec.measured.values() for age in (o.at or {}).values()}
    early = [age for age in spec.variables[spec.age].values or () if age < max(counting, default=0)]
    return sorted(counting | set(early if len(early) < MAX_AGES else ()))


def _columns(book: Book, batch: Batch, runs: list[Run]) -> list[SheetColumn]:
    spec, issued = book.spec, {row[columns.RUN_ID]: row for row in batch.runs}
    rows = [(i, run, age) for i, run in enumerate(runs, 1) for age in _ages(spec)]
    empty = [None] * len(rows)

    def of(one: Field, role: Any, cells: list[Any]) -> SheetColumn:
        return SheetColumn(one.headings[0], one.unit, role, cells)

    table = [
        SheetColumn(columns.RUN_ID, "", "fixed", [run.id for _, run, _ in rows]),
        SheetColumn(ORDER, "", "fixed", [i for i, _, _ in rows]),
    ]
    for name in spec.recipe_variables:
        table.append(of(book.fields[name], "amount", [book.setting(r, name) for _, r, _ in rows]))
    for name, (one, factor) in weighing(spec).items():
        planned = [run.plan.get(name) for _, run, _ in rows]
        amounts = [weighed(a, factor) if isinstance(a, float) else None for a in planned]
        table.append(of(one, "amount", amounts))
    if spec.age:
        table.append(of(book.fields[spec.age], "amount", [age for _, _, age in rows]))
    for key, one in book.fields.items():
        if one.outcome or key == LAB_ID or (key in spec.variables and spec.variables[key].observed):
            table.append(of(one, "blank", empty))
    used = {plain(column.heading) for column in table}
    table += [
        SheetColumn(h, "", "blank", empty) for h in spec.lab.sheet_columns if plain(h) not in used
    ]
    table.append(SheetColumn(columns.WHY, "", "fixed", [run.why for _, run, _ in rows]))
    for name, outcome in spec.outcomes.items():
        for figure, end in _PREDICTED.items():
            found = [
                issued.get(run.id, {}).get(f"{name}_{figure}")
                if not outcome.at or age in outcome.at.values()
                else None
                for _, run, age in rows
            ]
            if any(value is not None for value in found) and not (outcome.formula and end):
                short = [None if v is None or v != v else float(f"{v:.4g}") for v in found]
                table.append(SheetColumn(f"predicted_{name}{end}", outcome.unit, "estimate", short))
    return table


def _csv(table: list[SheetColumn]) -> bytes:
    """With a byte-order mark only where Excel needs one to read the text."""

    def guarded(cell: Any) -> str:
        if not isinstance(cell, str):
            return unmistakable(text_of(cell))
        return f"'{cell}" if re.match(r"\s*[-+=@]", cell) else text_of(cell)

    text = io.StringIO()
    lines = zip(*([column.heading, *column.cells] for column in table), strict=True)
    csv.writer(text).writerows(map(guarded, line) for line in lines)
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")
