"""The cells of a workbook's sheets, as the lab sees them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable
from itertools import chain
from typing import Any

from nextbatch.errors import DataError
from nextbatch.lab.cells import unmistakable

MAX_BYTES = 200_000_000
MAX_CELLS = 30_000_000

Rows = list[list[Any]]


def read_sheets(content: bytes, name: str) -> dict[str, Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            _check_unpacked(zipfile.ZipFile(io.BytesIO(content)), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        merges = b"opendocument" not in content[:100]  # calamine reads none from an .ods file
        loaded = {t: book.get_sheet_by_name(t, load_merged_cells=merges) for t in book.sheet_names}
        sheets = {title: sheet.to_python(skip_empty_area=False) for title, sheet in loaded.items()}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(
            f"{name} cannot be opened as a workbook ({error}). Save it again, without a password."
        ) from error
    if is_xlsx(content):
        _show_percentages(content, sheets)
    for title, rows in sheets.items() if merges else ():
        for (top, left), (bottom, _) in loaded[title].merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return sheets


def is_xlsx(content: bytes) -> bool:
    return content.startswith(b"PK") and b"xl/workbook.xml" in content


def _show_percentages(content: bytes, sheets: dict[str, Rows]) -> None:
    """A cell that shows 45% holds 0.45. It becomes "45%", as it would in a CSV file.

    Only openpyxl sees formats, and it is slow, so it reads just the workbooks that have this one.
    """
    archive = zipfile.ZipFile(io.BytesIO(content))
    styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if not re.search(rb'numFmtId="(9|10)"|formatCode="[^"]*%', styles):
        return
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):
        for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            cells: Iterable[Any] = chain.from_iterable(sheet.iter_rows())
            for cell in cells:
                # A quoted or escaped % is only a label, and does not scale the number.
                shown = re.sub(r'"[^"]*"|\\.', "", cell.number_format or "")
                if "%" in shown and type(cell.value) in (int, float):
                    percent = unmistakable(f"{100 * cell.value:.12g}")
                    sheets[sheet.title][cell.row - 1][cell.column - 1] = f"{percent}%"


def _check_unpacked(archive: zipfile.ZipFile, name: str) -> None:
    """A small workbook can unpack to more than memory holds, as can one stray, far cell."""
    if sum(part.file_size for part in archive.infolist()) > 5 * MAX_BYTES:
        raise DataError(f"{name} unpacks to more than the limit of {5 * MAX_BYTES:,} bytes.")
    for part in archive.namelist():
        if part.startswith("xl/worksheets/"):
            with archive.open(part) as xml:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(4000))
            if corner:
                width = sum(26**i * (letter - 64) for i, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > MAX_CELLS:
                    raise DataError(
                        f"{name} reaches to cell {(corner[1] + corner[2]).decode()}, which is "
                        f"more than the limit of {MAX_CELLS:,} cells. Delete the unused rows."
                    )
