"""A grid read under a spec: each field's column of values, and every problem on the way."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import chain
from typing import Any, SupportsInt

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextbatch.errors import DataError, did_you_mean
from nextbatch.lab.cells import Mark, decimal_mark, text_of
from nextbatch.lab.fields import Field, locate
from nextbatch.lab.files import Grid
from nextbatch.spec.words import named

ASK = "Say which with --changed correction or --changed repeat."
MAX_LINES = 200
MARKS: dict[str | None, Mark] = {"point": ".", "comma": ","}

Column = NDArray[Any]
"""Floats with NaN for a blank, or, where there is text, objects with None for a blank."""


class ChangedError(DataError):
    """A file's only problem is that a correction cannot be told from a repeat."""


@dataclass
class Report:
    """What a file or a frame reports."""

    grid: Grid
    fields: Mapping[str, Field]
    places: dict[str, int]
    mark: Mark = "."
    values: dict[str, Column] = field(default_factory=dict)
    doubtful: Collection[str] = ()
    """The fields whose heading is a problem already."""
    problems: dict[tuple[int, str | None], str] = field(default_factory=dict)
    """By place in the grid and field: the first problem of a cell is the one that counts."""
    general: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.grid.rows)

    def heading(self, key: str) -> str:
        if key in self.places:
            return self.grid.headings[self.places[key]]
        return self.fields[key].headings[0]

    def fault(self, places: Iterable[SupportsInt], key: str | None, text: str) -> None:
        for place in places:
            self.problems.setdefault((int(place), key), text)

    def lacks(self, key: str, mend: str = "") -> None:
        if key in self.doubtful:
            return
        self.doubtful = [*self.doubtful, key]
        spare = [h for p, h in enumerate(self.grid.headings) if p not in self.places.values()]
        wanted = self.heading(key)
        if near := get_close_matches(wanted, spare, n=1):
            mend = f'If it is "{near[0]}", give that as its "column" in params.yaml.'
        self.general.append(f'there is no column "{wanted}". {mend}'.strip())

    def refuse_if_faulty(self, ending: str = "") -> None:
        """One line for each problem; rows with the very same problem share theirs."""
        rows: dict[tuple[str | None, str], list[Any]] = {}
        for (place, key), text in sorted(self.problems.items(), key=lambda item: item[0][0]):
            rows.setdefault((key, text), []).append(self.grid.rows[place])
        lines = [f"{self.grid.name}: {text}" for text in self.general]
        for (key, text), names in rows.items():
            column = f', column "{self.heading(key)}"' if key else ""
            lines.append(f"{self.grid.name}, {_rows(names)}{column}: {text}")
        if len(lines) > MAX_LINES:
            lines[MAX_LINES:] = [f"... and {len(lines) - MAX_LINES:,} more problems."]
        if lines:
            only_asks = not self.general and all(text.endswith(ASK) for _, text in rows)
            raise (ChangedError if only_asks else DataError)("\n".join([*lines, ending]).strip())


def _rows(names: list[Any]) -> str:
    first = names[0]
    if isinstance(first, int) and names[9:] and names == list(range(first, first + len(names))):
        return f"rows {first} to {names[-1]}"
    return named("row", names, 50)


def unknown_choice(text: str, one: Field) -> str:
    return (
        f'"{text}" is not one of the choices. {did_you_mean(text, one.choices)} '
        f"If it is new, add it to the choices of {one.key} in params.yaml."
    )


def read_report(grid: Grid, fields: Mapping[str, Field], decimal: str | None = None) -> Report:
    empty = [p for p, cells in enumerate(grid.columns) if not any(map(text_of, cells))]
    places, doubts = locate(fields, grid.headings, empty)
    report = Report(grid, fields, places, doubtful=set(doubts), general=list(doubts.values()))
    numeric = [p for key, p in places.items() if fields[key].kind in ("number", "result")]
    typed = {p: _evidence(grid.columns[p]) for p in range(len(grid.columns))}
    report.mark = (
        MARKS.get(decimal)
        or decimal_mark(chain.from_iterable(typed[p] for p in numeric))
        or decimal_mark(chain.from_iterable(typed.values()))
        or grid.mark
    )
    for key, place in places.items():
        mark = MARKS.get(decimal) or decimal_mark(typed[place]) or report.mark
        report.values[key], faults = read_column(fields[key], grid.columns[place], mark)
        for row, text in faults.items():
            report.fault([row], key, text)
    return report


def _evidence(cells: Sequence[Any]) -> Sequence[Any]:
    """The cells that may show the decimal mark: a few thousand settle it."""
    return () if _is_numeric(cells) else cells[:5000]


def _is_numeric(cells: Sequence[Any]) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "fiu"


def read_column(one: Field, cells: Sequence[Any], mark: Mark) -> tuple[Column, dict[int, str]]:
    """The values, with a blank for each cell that cannot be read, and why it cannot."""
    is_amount = one.kind in ("number", "result")
    if is_amount and (_is_numeric(cells) or (mark == "." and _only_digits(cells))):
        with suppress(ValueError):
            amounts = np.array(cells, dtype=float) + 0.0
            if not (np.abs(amounts) > 1e100).any():
                return amounts, {}
    try:
        codes, distinct = pd.factorize(np.fromiter(cells, object, len(cells)))
    except TypeError:
        codes, distinct = pd.factorize(np.array([str(cell) for cell in cells], dtype=object))
    read = np.full(len(distinct) + 1, None, dtype=object)
    faults = {}
    for i, cell in enumerate(distinct):
        try:
            read[i] = one.read(cell, mark)
        except ValueError as error:
            faults[i] = str(error)
    if is_amount and not any(isinstance(value, str) for value in read):
        read = read.astype(float)
    bad = np.flatnonzero(np.isin(codes, list(faults)))
    return read[codes], {int(row): faults[codes[row]] for row in bad}


def _only_digits(cells: Sequence[Any]) -> bool:
    """Whether float() may read them: it would also take "1_0" and "inf"."""
    try:
        return not "".join(cells).encode().translate(None, b"0123456789.-+eE ")
    except TypeError:
        return False
