"""A CSV file or a workbook, as it was saved, to a grid of cells under their headings."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from nextbatch.errors import DataError, did_you_mean
from nextbatch.lab.cells import Mark, text_of
from nextbatch.lab.fields import Field, locate, same_unit, split_unit
from nextbatch.lab.spreadsheets import MAX_BYTES, MAX_CELLS, Rows, is_xlsx, read_sheets
from nextbatch.spec.load import to_text

MAX_ROWS = 250_000
MAX_RECIPES = 2_000_000
MAX_COLUMNS = 10_000
TITLE_ROWS = 100

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|avg|mean|median|st\.? ?dev):?", re.I)
_UNIT_ROW = re.compile(
    r"[(\[].*[)\]]|[-–%]|°?[CFK]|[µμmkMG]?(g|m|L|l|s|Pa|N|J|mol)|psi|h|d|\w+/\w+"
)

Fields = Mapping[str, Field]


@dataclass(frozen=True)
class Grid:
    name: str
    headings: list[str]
    columns: list[Sequence[Any]]
    rows: Sequence[Any]
    """What each row is called: its number in the file, or a frame's index."""
    mark: Mark = "point if it fits"
    """The decimal mark to assume when the cells prove none."""
    skipped: tuple[int, ...] = ()
    """Rows of totals and remarks."""
    sheet: str | None = None


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise DataError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path.name} is larger than the limit of {MAX_BYTES:,} bytes.")
    return path.read_bytes()


def decode(content: bytes, name: str, expected: Collection[str] = ()) -> str:
    text = to_text(content, expected)
    if text is None:
        raise DataError(f"{name} is neither text nor a workbook. Save it as CSV or .xlsx.")
    return text


def read_grid(
    content: bytes,
    name: str,
    fields: Fields,
    *,
    sheet: str | None = None,
    max_rows: int = MAX_ROWS,
) -> Grid:
    """The table that has most of the fields, without titles, empty rows and totals."""
    mark: Mark = "point if it fits"
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheet, rows = _best_sheet(read_sheets(content, name), name, fields, sheet)
    else:
        _check_size(name, max(content.count(b"\n"), content.count(b"\r")) // 2, 1, max_rows)
        known = " ".join(w for f in fields.values() for w in (*f.headings, f.unit, *f.choices))
        words = {word for word in re.split(r"[\s()\[\]]", known) if not word.isascii()}
        separator, rows = _split(decode(content, name, words), name, fields, max_rows)
        sheet, mark = None, "either" if separator == ";" else mark
    if not any(map(any, rows)):
        raise DataError(f"{name} is empty.")
    top = _heading_row(rows, fields)[1]
    headings = [" ".join(text_of(cell).split()) for cell in rows[top]]
    _check_size(name, len(rows) - top - 1, len(headings), max_rows)
    choices = {choice for one in fields.values() for choice in one.choices}
    units = [text_of(cell) for row in rows[top + 1 : top + 2] for cell in row]
    if _is_units(units) and not choices.intersection(units):
        top += 1
        headings = [
            _with_unit(heading, typed.strip("()[]-– "))
            for heading, typed in zip_longest(headings, units[: len(headings)], fillvalue="")
        ]
    numbers, skipped = _body(rows, top, len(headings), name, choices)
    columns: list[Sequence[Any]] = list(zip_longest(*(rows[n - 1] for n in numbers), fillvalue=""))
    columns += [("",) * len(numbers)] * (len(headings) - len(columns))
    grid = Grid(name, headings, columns[: len(headings)], numbers, mark, skipped, sheet)
    if sheet is not None and not is_xlsx(content):
        _refuse_hidden_percentages(grid, fields)
    return grid


def _refuse_hidden_percentages(grid: Grid, fields: Fields) -> None:
    """Other workbooks do not tell us whether a cell that holds 0.45 shows 45%."""
    for key, place in locate(fields, grid.headings)[0].items():
        heading, column = grid.headings[place], grid.columns[place]
        amounts = [abs(cell) for cell in column if isinstance(cell, int | float) and cell]
        if "%" in heading + fields[key].unit and amounts and max(amounts) <= 1:
            raise DataError(
                f'{grid.name}, column "{heading}": {amounts[0]:g} may be shown as '
                f"{amounts[0]:.0%}, which this kind of file hides. Save it as .xlsx or CSV."
            )


def _check_size(name: str, rows: int, columns: int, max_rows: int) -> None:
    for count, limit, noun in (
        (rows, max_rows, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise DataError(f"{name} has more than the limit of {limit:,} {noun}.")


def _split(text: str, name: str, fields: Fields, max_rows: int) -> tuple[str, Rows]:
    def fit(separator: str) -> tuple[int, int, bool]:
        lines = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=separator)
        rows = list(islice(lines, TITLE_ROWS)) or [[]]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return _heading_row(rows, fields)[0], widths.total(), len(widths) == 1

    separator = max("\t;|,", key=fit)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows: Rows = []
    try:
        for row in islice(reader, max_rows + TITLE_ROWS + 1):
            rows.append(row)
    except csv.Error as error:
        raise DataError(f"{name}, row {len(rows) + 1}: a quote is never closed.") from error
    # An open quote swallows the rest of the file, which would otherwise go missing unseen.
    if rows and rows[-1] and rows[-1][-1].strip().count("\n") and text.rstrip()[-1] != '"':
        raise DataError(f"{name}, row {len(rows)}: a quote is never closed.")
    return separator, rows


def _best_sheet(
    sheets: dict[str, Rows], name: str, fields: Fields, chosen: str | None
) -> tuple[str, Rows]:
    if chosen is not None:
        if chosen not in sheets:
            raise DataError(f'{name} has no sheet "{chosen}". {did_you_mean(chosen, sheets)}')
        return chosen, sheets[chosen]
    scores = {title: _heading_row(rows, fields)[0] for title, rows in sheets.items() if rows}
    if not scores:
        raise DataError(f"{name} is empty.")
    best = max(scores, key=scores.__getitem__)
    rivals = [title for title, found in scores.items() if found > 0.6 * scores[best]]
    if len(rivals) > 1:
        raise DataError(
            f"{name} has such a table on more than one sheet: {', '.join(rivals)}. "
            "Add each that you want with --sheet NAME."
        )
    return best, sheets[best]


def _heading_row(rows: Rows, fields: Fields) -> tuple[int, int]:
    """The most fields that a row names, and the first such row that is not a title."""
    texts = [[text_of(cell) for cell in row] for row in rows[:TITLE_ROWS]]
    widths = [sum(map(bool, row)) for row in texts]
    ranks = [
        (
            sum(len(found) for found in locate(fields, row)) * (width >= min(max(widths), 2)),
            2 * width > max(widths),
        )
        for row, width in zip(texts, widths, strict=True)
    ]
    return max(ranks)[0], ranks.index(max(ranks))


def _with_unit(heading: str, unit: str) -> str:
    return heading if not unit or same_unit(unit, split_unit(heading)[1]) else f"{heading} ({unit})"


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    is_unit = [bool(_UNIT_ROW.fullmatch(cell)) for cell in filled]
    has_number = any(re.fullmatch(r"[-+<>]?[\d.,]+", cell) for cell in filled)
    return not has_number and 2 * sum(is_unit) > len(filled)


def _body(
    rows: Rows, top: int, width: int, name: str, choices: set[str]
) -> tuple[list[int], tuple[int, ...]]:
    """The numbers of the rows that hold data, and of those that hold totals or remarks."""
    numbers, skipped = [], []
    for number, row in enumerate(rows[top + 1 :], top + 2):
        first = row[0] if row else ""
        if not isinstance(first, str) or not first[:1].isdigit():
            filled = [text for cell in row if (text := text_of(cell))]
            if not filled or row == rows[top]:
                continue
            is_remark = (
                len(filled) == 1 and width > 1 and re.search(r"^#|^```|\w\W? \w+ ", filled[0])
            )
            if (is_remark or _SUMMARY.fullmatch(filled[0])) and filled[0] not in choices:
                skipped.append(number)
                continue
        if len(row) > width and any(map(text_of, row[width:])):
            raise DataError(
                f"{name}, row {number}: there are {len(row)} cells under {width} headings. "
                "A number or a note that holds the separator needs quotes around it."
            )
        numbers.append(number)
    return numbers, tuple(skipped)
