"""A cell formatted as a percentage holds a hundredth of what it shows."""

from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from nextbatch import lab
from nextbatch.errors import DataError
from nextbatch.spec import load_spec


def read(tmp_path, unit):
    book = Workbook()
    book.active.append(["x", "y"])
    shown = [(0.45, "0%"), (0.12345, "0.000%"), (1, "0%"), (45, '0"%"'), (0.5, "General")]
    for row, (value, form) in enumerate(shown, 2):
        book.active.append([row, value])
        book.active.cell(row, 2).number_format = form
    book.save(tmp_path / "a.xlsx")
    spec = {"variables": {"x": {"min": 0, "max": 9}}, "outcomes": {"y": {"unit": unit}}}
    return lab.read_table(load_spec(spec), tmp_path / "a.xlsx")


def test_it_is_read_as_shown(tmp_path):
    assert list(read(tmp_path, "%")["y"]) == [45, 12.345, 100, 45, 0.5]


def test_without_the_unit_it_is_not_guessed(tmp_path):
    with pytest.raises(DataError, match='"45%" is a percentage'):
        read(tmp_path, "")


def test_a_workbook_that_hides_the_format_is_read_only_where_there_is_no_doubt(tmp_path):
    def read_ods(value):
        texts = [f'"string"><text:p>{heading}</text:p>' for heading in "xy"]
        numbers = [f'"float" office:value="{number}">' for number in (1, value)]
        rows = [
            "".join(f"<table:table-cell office:value-type={c}</table:table-cell>" for c in cells)
            for cells in (texts, numbers)
        ]
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        with ZipFile(tmp_path / "a.ods", "w") as ods:
            ods.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            ods.writestr("META-INF/manifest.xml", "<manifest/>")
            ods.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')
        spec = {"variables": {"x": {"min": 0, "max": 9}}, "outcomes": {"y": {"unit": "%"}}}
        return lab.read_table(load_spec(spec), tmp_path / "a.ods")

    assert list(read_ods(45)["y"]) == [45]
    with pytest.raises(DataError, match="may be shown as 45%"):
        read_ods(0.45)


def test_a_merged_cell_is_a_percentage_on_every_row(bench):
    book = Workbook()
    for row in (["cement", "water", "ash", "age", "strength"], [300, 150, 0.25, 7, 20]):
        book.active.append(row)
    book.active.append([300, 150, None, 28, 40])
    book.active["C2"].number_format = "0%"
    book.active.merge_cells("C2:C3")
    book.save(path := bench.folder.root / "merged.xlsx")
    bench.aged().change(variables={"ash": {"min": 0, "max": 50, "unit": "%"}}).add(path)
    assert bench.rows("ash") == [(25,), (25,)]
