"""Files and frames as people save them."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextbatch import lab
from nextbatch.errors import DataError, SpecError
from nextbatch.lab import cells, files

ROWS = [(1250.5, 180, 41.25), (300, 150.5, 38)]
SAVED = {
    "plain": "cement,water,strength / 1250.5,180,41.25 / 300,150.5,38",
    "semicolons": "cement;water;strength / 1.250,5;180;41,25 / 300;150,5;38",
    "tabs": "cement\twater\tstrength / 1 250.5\t180\t41.25 / 300\t150.5\t38",
    "quoted commas": 'cement,water,strength / "1250,5",180,"41,25" / 300,"150,5",38',
    "thousands": 'cement,water,strength / "1,250.5",180,41.25 / 300,150.5,3.8E1',
    "titles": "Trial 4 /  / By Ana, in May / cement,water,strength / 1250.5,180,41.25 / ,, / "
    "300,150.5,38 / Average,,39.6 / Cured at room temperature",
    "headings": " CEMENT (kg/m³),Water [kg/m3],Strength (N/mm²) / 1250.5,180,41.25 / 300,150.5,38",
    "units row": "cement,water,strength / kg/m3,kg/m3,MPa / 1250.5,180,41.25 MPa / 300,150.5,38",
    "repeated heading": "sep=; / strength;x;water;cement / 41.25;a;180;1250.5 / "
    "strength;x;water;cement / 38;b;150.5;300",
}


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("form", SAVED)
def test_every_saving_gives_the_same_table(bench, form):
    bench.add(SAVED[form])
    assert bench.rows() == ROWS
    assert not bench.add(SAVED["plain"]).changed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "mac_roman"])
def test_encodings(bench, encoding):
    bench.change(variables={"maker": {"choices": ["Müller", "Société"], "column": "Hersteller µ"}})
    text = "cement,water,Hersteller µ,strength,T °C è\r\n300,150,Müller,38,1\r\n300,160,société,3,2"
    bench.add(text.encode(encoding))
    assert bench.rows("maker") == [("Müller",), ("Société",)]


def test_a_legacy_encoding_is_told_by_the_words_of_the_spec(bench):
    bench.change(variables={"maker": {"choices": ["東京", "大阪"]}})
    bench.add("cement,water,maker,strength\n300,150,大阪,38".encode("cp932"))
    assert bench.rows("maker") == [("大阪",)]


@given(st.floats(-1e9, 1e9).map(lambda x: round(x, 4)), st.sampled_from(["", ",", " ", "'"]))
def test_numbers_read_back_in_either_convention(value, group):
    text = f"{value:,.4f}".replace(",", group)
    assert cells.number(text, "either") == value
    assert cells.number(text.translate(str.maketrans(",.", ".,")), "either") == value


@pytest.mark.parametrize("text", ['a,b,c / "1,250",180,41', "a;b;c / 1.250;180;41"])
def test_an_ambiguous_number_is_asked_about(bench, text):
    text = text.replace("a", "cement").replace("b", "water").replace(",c ", ",strength ")
    text = text.replace(";c ", ";strength ")
    with pytest.raises(DataError, match=r'row 2, column "cement".*1\.25 or 1250.*--decimal'):
        bench.add(text)
    bench.add(text, decimal="point" if "," in text else "comma")
    assert bench.rows("cement") == [(1250,)]


def test_a_bad_file_is_refused_whole_with_every_problem(bench):
    bench.change(
        variables={"maker": {"choices": ["Acme", "Bolt"]}},
        outcomes={"strength": {"goal": "maximize", "limits": [0, 200]}},
    )
    with pytest.raises(DataError) as refusal:
        bench.add(
            "cement,water,maker,strength / 300,150,Acme,40 / 3OO,150,Acme,40 / 300,,Acme,41 / "
            "300,150,Acne,42 / 310,150,Bolt,-4 / 5000,150,Bolt,broke"
        )
    lines = str(refusal.value).splitlines()
    assert [line.partition(":")[0].removeprefix("results.csv, ") for line in lines[:-1]] == [
        'row 3, column "cement"',
        'row 4, column "water"',
        'row 5, column "maker"',
        'row 6, column "strength"',
        'row 7, column "strength"',
        'row 7, column "cement"',
    ]
    assert 'Did you mean "Acme"' in lines[2] and "ten times the largest" in lines[5]
    assert not bench.folder.ledger.parent.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\x89PNG" + bytes(range(255)), "neither text nor a workbook"),
        (b"PK\x03\x04broken", "cannot be opened as a workbook"),
        (b"\xd0\xcf\x11\xe0broken", "cannot be opened as a workbook"),
        ("cement,water,strength (psi) / 300,150,5000", "is in psi, but strength is in MPa"),
        ("cement,water,strength,strength / 300,150,1,2", "could each be strength"),
        ("cement,watter,strength / 300,150,40", 'If it is "watter"'),
        ("cement,water / 300,150", 'no column "strength"'),
        ("cement,water,strength / 300,150,40,5", "row 2: there are 4 cells under 3"),
        ('cement,water,strength,n / 300,150,40,"a / 310,150,41,b', "quote is never closed"),
        ("cement,water,strength / 300,150,1e999", "too large"),
        ("run_id,strength / B001-01,40", 'no run "B001-01"'),
    ],
)
def test_refusals_name_the_cause(bench, content, cause):
    with pytest.raises(DataError, match=cause):
        bench.add(content)


def test_limits_on_size(bench):
    with pytest.raises(DataError, match="limit of 250,000 rows"):
        bench.add(b"cement,water,strength\n" + b"1,1,1\n" * (files.MAX_ROWS + 1))
    book = workbook(data=[["cement", "water", "strength"]])
    book["data"]["XFD1048576"] = 1
    with pytest.raises(DataError, match="XFD1048576"):
        bench.add(saved(book))


def test_a_workbook_with_titles_merged_cells_and_other_sheets(bench):
    rows = [["Week 4"], [], ["cement", "water", "age", "strength"], [300, 150, 7, 20]]
    book = workbook(notes=[["strength is low"]], data=[*rows, [None, None, 28, "<35"]])
    book["data"].merge_cells("A4:A5")
    book["data"].merge_cells("B4:B5")
    bench.aged().add(saved(book))
    assert bench.rows("cement", "age", "strength", "_bound_strength") == [
        (300, 7, 20, 0),
        (300, 28, 35, -1),
    ]
    assert [event["row"] for event in bench.state.history(bench.rows("run_id")[0][0])] == [4, 5]


def test_two_sheets_of_results_need_a_choice(bench):
    head = ["cement", "water", "strength"]
    content = saved(workbook(May=[head, [300, 150, 40]], June=[head, [310, 150, 41]]))
    with pytest.raises(DataError, match=r"May, June.*--sheet"):
        bench.add(content)
    bench.add(content, sheet="June")
    assert bench.rows() == [(310, 150, 41)]


def test_a_slip_of_unit_is_refused_until_confirmed(bench):
    known = "cement,water,strength" + "".join(f" / {300 + i},150,{40 + i}" for i in range(6))
    bench.add(known)
    for slip, cause in (("5800", "times the largest result"), ("0.041", "below the smallest")):
        with pytest.raises(DataError, match=f"{cause}.*--confirm"):
            bench.add(f"{known} / 400,150,{slip}")
    assert bench.add(f"{known} / 400,150,5800", confirm=True).new == 1
    assert bench.add(f"{known} / 400,150,5800 / 410,150,47").new == 1


def test_a_month_may_be_ten_times_a_week(bench):
    head = "cement,water,age,strength"
    bench.aged().add(head + "".join(f" / {300 + i},150,7,{3 + i / 10}" for i in range(6)))
    assert bench.add(f"{head} / 300,150,28,45").changed


def test_results_outside_the_search_are_used_and_flagged(bench):
    bench.change(constraints={"wet": "water / cement >= 0.35"})
    summary = " ".join(
        bench.add("run_id,cement,water,strength / a,600,220,70 / b,450,110,60").summary
    )
    assert "Outside the search bounds (cement): run a" in summary and len(bench.rows()) == 2
    assert bench.finding("breaks_rule").runs == ("b",)


def test_a_blank_is_a_zero_only_if_the_spec_says_so(bench):
    text = "cement,water,ash,strength,cracks / 300,150,,40, / 310,150,20,,2"
    bench.change(variables={"ash": {"min": 0, "max": 99}}, outcomes={"cracks": {"blank": 0}})
    with pytest.raises(DataError, match='row 2, column "ash": the cell is empty'):
        bench.add(text)
    bench.change(variables={"ash": {"min": 0, "max": 99, "blank": 0}}).add(text)
    assert bench.rows("ash", "strength", "cracks") == [(0, 40, 0), (20, None, 2)]


def test_specimens_bounds_and_codes(bench):
    outcome = {"specimens": ["s1", "s2", "s3"], "codes": {0: "<5", "n.d.": "<1"}}
    bench.change(outcomes={"strength": outcome | {"noise_column": "sd"}})
    text = (
        "cement,water,s1,s2,s3,sd / 300,150,40,42,47,2 / 310,150,40,,, / 320,150,0,6,7, / "
        "330,150,>90,≥ 90,, / 340,150,N.D.,,,"
    )
    bench.add(text)
    names = ["strength", "_bound_strength", "_count_strength", "_spread_strength"]
    assert bench.rows(*names, "_noise_strength") == [
        (43, 0, 3, pytest.approx(np.std([40, 42, 47], ddof=1)), 2),
        (40, 0, 1, None, None),
        (6, -1, 3, None, None),
        (90, 1, 2, None, None),
        (1, -1, 1, None, None),
    ]
    table = bench.state.table
    pd.testing.assert_frame_equal(lab.read_table(bench.spec, bench.file(text))[names], table[names])
    pd.testing.assert_frame_equal(lab.as_table(bench.spec, table), table)


def test_an_outcome_repeated_at_every_age_counts_once(bench):
    bench.aged().change(outcomes={"slump": {}})
    text = "cement,water,age,strength,slump / 300,150,7,20,90 / 300,150,28,40,90"
    bench.add(text)
    assert bench.rows("age", "slump") == [(7, None), (28, 90)]
    assert lab.read_table(bench.spec, bench.file(text))["slump"].count() == 1


def test_frames(bench):
    bench.change(
        variables={"kind": {"choices": [1, "b"]}, "rh": {"min": 0, "max": 99, "observed": True}}
    )
    given = {"Cement": [300, 310], "water": ["150", 160], "kind": [1.0, " B"], "rh": [40, 50]}
    frame = pd.DataFrame(
        given | {"strength": pd.array([40, None], "Int64"), 7: [[], {}]}, ["x", "x"]
    )
    before = frame.copy()
    table = lab.as_table(bench.spec, frame)
    assert table.iloc[0].tolist() == ["row-1", 300, 150, "1", 40, 40] and table["kind"][1] == "b"
    recipes = lab.as_recipes(bench.spec, frame.drop(columns="rh"))
    assert list(recipes.index) == ["x", "x"] and recipes["rh"].isna().all()
    assert list(lab.as_table(bench.spec, pd.DataFrame()).columns) == list(table.columns)
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(DataError, match='row x, column "water": "inf" is too large'):
        lab.as_table(bench.spec, frame.assign(water=[1, np.inf]))
    with pytest.raises(DataError, match="must be a pandas DataFrame"):
        lab.as_table(bench.spec, [1, 2])


def test_descriptors_and_related_campaigns(bench):
    (reference := bench.folder.reference).mkdir(parents=True)
    (reference / "d.csv").write_text("cas;name;mass;gap\n1-2-3;b;2,5;\n4-5-6;A;1;3\n7-8-9;C;9;9")
    (reference / "old.csv").write_text("cement,water,base,strength\n300,150,A,40")
    base = {"choices": ["A", "B"], "descriptors": "d.csv"}
    bench.change(variables={"base": base}, model={"related": {"2019": "old.csv"}})
    resolved = lab.resolve(bench.spec, bench.folder.root)
    assert resolved.variables["base"].descriptors == {"A": {"mass": 1}, "B": {"mass": 2.5}}
    related = lab.related_rows(bench.spec, bench.folder.root)
    assert related[["strength", "_source"]].to_numpy().tolist() == [[40, "2019"]]
    with pytest.raises(DataError, match='no row for choice "D"'):
        lab.resolve(
            bench.change(variables={"base": base | {"choices": ["D"]}}).spec, bench.folder.root
        )
    with pytest.raises(SpecError, match="Put that file in data/reference"):
        lab.reference_file(bench.folder.root, "../reference/d.csv")


def test_a_category_is_never_taken_for_a_unit_or_a_total(bench):
    bench.change(variables={"cement": {"choices": ["K", "Average"]}, "water": {"choices": ["F"]}})
    path = bench.file("A, b / c, d / e, f / g, h / cement;water / K;F / Average;F")
    assert list(lab.read_recipes(bench.spec, path)["cement"]) == ["K", "Average"]


def test_a_heading_in_another_script_is_not_taken_for_its_neighbour(bench):
    bench.add("cement,water,strength,弹性模量 (MPa),β phase / 300,150,40,30000,7")
    bench.change(outcomes={"bending": {"column": "抗折强度 (MPa)"}, "alpha": {"column": "α phase"}})
    assert bench.rows("bending", "alpha") == [(None, None)]


@pytest.mark.parametrize("encoding", ["cp850", "mac_roman"])
def test_a_legacy_encoding_is_told_by_a_unit_or_a_heading_in_capitals(new_bench, encoding):
    for variable, heading in (({"unit": "°C"}, "heat (°C)"), ({"column": "Wärme"}, "WÄRME")):
        bench = new_bench().change(variables={"heat": {"min": 0, "max": 60} | variable})
        bench.add(f"cement,water,{heading},strength\n300,150,20,38".encode(encoding))
        assert bench.rows("heat") == [(20,)]
