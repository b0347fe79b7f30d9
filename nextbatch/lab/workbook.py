"""The run sheet's look as a workbook."""

import io
from typing import TYPE_CHECKING, Any

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter

from nextbatch.lab.cells import plain, text_of

if TYPE_CHECKING:
    from nextbatch.lab.sheets import SheetColumn

HELP = (
    "Make the runs in this order. Fill in the yellow cells, and overtype any amount that was made "
    'differently. A result may be a bound such as <0.5, or "could not be made", "spoiled" or '
    '"not made". Dates as 2025-01-31. Hand the sheet back as often as you like.'
)
_TOP = 4
_FACE = "Calibri"
_LINE = Side(style="thin", color="BFBFBF")
_BOX = Border(left=_LINE, right=_LINE, top=_LINE, bottom=_LINE)
_HEAD, _BLANK = (PatternFill("solid", start_color=colour) for colour in ("1F3864", "FFF2CC"))
_GREY = Font(name=_FACE, color="666666", italic=True)


def workbook(title: str, table: "list[SheetColumn]") -> bytes:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Runs"

    def put(row: int, column: int, value: Any) -> Any:
        cell: Any = sheet.cell(row, column)
        cell.value = ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value
        if isinstance(value, str):
            cell.data_type = "s"  # or "=..." would be a formula
        return cell

    put(1, 1, title).font = Font(name=_FACE, bold=True, size=14)
    put(2, 1, HELP).alignment = Alignment(wrap_text=True, vertical="top")
    sheet.merge_cells(start_row=2, end_row=2, start_column=1, end_column=min(len(table), 10))
    sheet.row_dimensions[2].height = sheet.row_dimensions[_TOP].height = 48
    for j, column in enumerate(table, 1):
        bare = column.unit and not (
            plain(column.unit) in plain(column.heading) and "(" in column.heading
        )
        heading = f"{column.heading} ({column.unit})" if bare else column.heading
        head = put(_TOP, j, heading)
        head.font, head.fill = Font(name=_FACE, bold=True, color="FFFFFF"), _HEAD
        head.alignment = Alignment(wrap_text=True, horizontal="center", vertical="center")
        for i, value in enumerate(column.cells, _TOP + 1):
            cell = put(i, j, value)
            cell.border, cell.alignment = _BOX, Alignment("center", "center")
            sheet.row_dimensions[i].height = 24  # room to write by hand
            if column.role == "blank":
                cell.fill = _BLANK
            elif column.role == "estimate":
                cell.font = _GREY
        longest = max(map(len, [*heading.split(), *map(text_of, column.cells)]))
        sheet.column_dimensions[get_column_letter(j)].width = min(max(longest + 3, 11), 50)
    sheet.freeze_panes = f"B{_TOP + 1}"
    sheet.print_title_rows = f"{_TOP}:{_TOP}"
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.page_setup.fitToPage = True
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
