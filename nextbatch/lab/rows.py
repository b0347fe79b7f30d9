"""A results file as rows to match against the ledger."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nextbatch.lab import cells
from nextbatch.lab.book import IDS, Book
from nextbatch.lab.cells import Cell, Mark, plain, text_of
from nextbatch.lab.report import Report
from nextbatch.lab.runs import EXTRA, Values
from nextbatch.lab.sheets import is_printed
from nextbatch.lab.table import goal_age
from nextbatch.spec import columns


@dataclass(eq=False, slots=True)
class Row:
    place: int
    """In the grid."""
    values: Values
    """Every cell that is not blank."""
    results: Values
    age: Cell | None


def extra_columns(report: Report, book: Book) -> dict[str, str]:
    """Put the columns that the spec has no use for into the report. Gives each key's heading."""
    headings: dict[str, str] = {}
    used = {plain(report.heading(key)) for key in report.places}
    for place, typed in enumerate(report.grid.headings):
        printed = columns.RUN_ID in report.places and is_printed(book.spec, typed)
        if place in report.places.values() or printed:
            continue
        heading = typed if plain(typed) else f"{typed} column {place + 1}".strip()
        if plain(heading) in used or EXTRA + plain(heading) in headings:
            heading = f"{heading} column {place + 1}"
        column = report.grid.columns[place]
        kept = {cell: _kept(cell, report.mark) for cell in set(column)}
        if any(cell is not None for cell in kept.values()):
            headings[key := EXTRA + plain(heading)] = heading
            report.values[key] = np.array([kept[cell] for cell in column], dtype=object)
    return headings


def _kept(cell: Any, mark: Mark) -> Cell | None:
    """A number if it plainly is one, since only today is the file's decimal mark known."""
    text = text_of(cell)
    if text and not re.match(r"0\d|\d{16}", text):
        with suppress(ValueError):
            found = cells.result(cell, mark)
            return text if found is None else found
    return text or None


def read_rows(report: Report, book: Book) -> list[Row]:
    """The rows that say anything about a run."""
    spec, keys = book.spec, list(report.values)
    lists = [np.where(pd.isna(c), np.array(None), c).tolist() for c in report.values.values()]
    blanks = {
        name: book.fields[name].read(v.blank)
        for name, v in spec.variables.items()
        if v.blank is not None and name in report.places
    }
    rows: list[Row] = []
    for place, line in enumerate(zip(*lists, strict=True)):
        values = {key: cell for key, cell in zip(keys, line, strict=True) if cell is not None}
        results = {key: values[key] for key in book.results if key in values}
        has_recipe = any(name in values for name in spec.recipe_variables)
        if not (results or has_recipe or any(key in values for key in IDS)):
            continue
        for name, cell in blanks.items():
            if cell is not None and (results if spec.variables[name].observed else has_recipe):
                values.setdefault(name, cell)
        rows += _by_age(book, report, Row(place, values, results, None))
    return rows


def _by_age(book: Book, report: Report, row: Row) -> Iterator[Row]:
    """A file without the age reports each outcome at the age that counts for it."""
    spec = book.spec
    if not spec.age or spec.age in row.values:
        row.age = row.values[spec.age] if spec.age else None
        yield row
        return
    ages = {key: goal_age(spec, one.outcome) for key, one in book.fields.items() if one.outcome}
    if spec.age in report.places and any(spec.outcomes[book.results[k]].at for k in row.results):
        report.fault([row.place], spec.age, "the cell is empty. Give the age at testing.")
    for age in dict.fromkeys([ages[key] for key in row.results] or [goal_age(spec)]):
        assert age is not None
        values = {key: cell for key, cell in row.values.items() if ages.get(key, age) == age}
        results = {key: cell for key, cell in row.results.items() if key in values}
        yield Row(row.place, values | {spec.age: age}, results, age)
