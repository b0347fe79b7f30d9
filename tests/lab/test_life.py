"""The life of a run: issued, made, measured, amended; and the spec changing around it."""

from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from nextbatch import lab
from nextbatch.errors import DataError, SpecError
from nextbatch.lab.findings import _likeliest_shift
from nextbatch.spec import load_spec

HEAD = "run_id,cement,water,strength"


def test_the_model_gets_what_was_made(bench):
    bench.issue((300, 150), (310, 150), (320, 150))
    bench.add(f"{HEAD} / b001-01,390,,40 / B001-02,310,150,41 / B001-03,320,150,")
    assert bench.rows() == [(390, 150, 40), (310, 150, 41)] and bench.pending == ["B001-03"]
    assert "B001-01 had cement 390 for a planned 300" in bench.finding("as_made").summary
    assert list(bench.state.issued["cement"]) == [300, 310, 320]
    earlier = lab.read_state(bench.folder, bench.spec, before=1)
    assert earlier.issued.empty and earlier.table.equals(bench.state.table)


def test_early_results_are_used_while_the_run_is_pending(bench):
    bench.aged().issue((300, 150), (310, 150))
    bench.issue((320, 150), iteration=9)
    bench.add("run_id,age,strength,date / B001-01,7,20,2030-01-05 / B001-02,27,41,")
    state = bench.state
    assert (state.measured, state.open_batches, bench.pending) == (2, 2, ["B001-01", "B009-01"])
    assert state.due(date(2030, 2, 3)).to_numpy().tolist() == [
        ["B001-01", "strength", "2030-02-02", True],
        ["B009-01", "strength", "2030-02-06", False],
    ]
    bench.add("run_id,strength / B001-01,40")
    assert bench.rows("age", "strength")[:2] == [(7, 20), (28, 40)]


@pytest.mark.parametrize("by_sheet", [False, True])
def test_three_ways_to_fail(bench, by_sheet):
    bench.issue((300, 150), (310, 150), (320, 150))
    said = dict(zip(lab.run_ids(1, 3), ["Could not be made", "spoiled", "not made"], strict=True))
    sheet = "run_id,strength" + "".join(f" / {run_id},{how}" for run_id, how in said.items())
    if by_sheet:
        bench.add(sheet)
    for run_id, how in () if by_sheet else said.items():
        bench.amend("fail", run_id, how)
    assert bench.rows("cement", "strength", "_made") == [(300, None, False)]
    assert bench.pending == ["B001-02"] and bench.state.measured == 0
    assert bench.add("run_id,strength / B001-02,41 / B001-03,42").late == 2
    bench.add(sheet)
    assert bench.rows("strength") == [(None,), (41,), (42,)]


def test_a_spoiled_test_is_awaited_again(bench):
    sheet = "run_id,cement,water,age,strength / a,300,150,7,20 / a,300,150,28,12"
    bench.aged().add(sheet)
    with pytest.raises(DataError, match="Say which with --age"):
        bench.amend("fail", "a", "spoiled")
    bench.amend("fail", "a", "spoiled", age=28)
    assert not bench.add(sheet).changed and bench.pending == ["a"]
    assert bench.add(sheet.replace("12", "40")).late == 1
    assert bench.rows("strength") == [(20,), (40,)]


def test_a_specimen_of_the_second_test_may_read_as_in_the_spoiled_one(bench):
    bench.change(outcomes={"strength": {"specimens": ["a", "b", "c"]}})
    bench.add(spoiled := "run_id,cement,water,a,b,c / m,300,150,20,42,25")
    bench.amend("fail", "m", "spoiled")
    assert not bench.add(spoiled).changed
    assert len(bench.add("run_id,a,b,c / m,47,42,46").summary) == 1
    assert not bench.add(spoiled).changed and bench.rows("strength") == [(45,)]


def test_going_back_to_the_planned_amount_is_named_and_can_be_insisted_on(bench):
    bench.aged().change(variables={"ash": {"min": 0, "max": 50}}).issue((300, 150), ash=5)
    sheet = "run_id,ash,age,strength / B001-01,{},7,20 / B001-01,5,28,40"
    bench.add(sheet.format(0))
    assert len(bench.add(sheet.format(0), changed="correction").summary) == 1
    assert "stay so: rows 2" in bench.add(sheet.format(5)).summary[1]
    assert bench.rows("ash") == [(0,), (0,)]
    bench.add(sheet.format(5), changed="correction")
    assert bench.rows("ash") == [(5,), (5,)]


def test_the_run_sheet_reads_back_in_a_lab_that_writes_decimal_commas(bench):
    bench.change(variables={"ash": {"min": 0, "max": 2000}}, lab={"decimal": "comma"})
    sheet, _ = lab.write_sheets(bench.folder, bench.spec, bench.issue((300, 150), ash=1.125))
    bench.add(sheet.read_text().replace(",,", ',"40,5",', 1))
    assert bench.rows("ash", "strength") == [(1.125, 40.5)]


def test_a_renamed_variable_follows_in_runs_reported_by_id_alone(bench):
    bench.issue((300, 150), (310, 150))
    bench.add("run_id,strength / B001-01,40")
    spec = bench.spec.to_dict()
    spec["variables"]["opc"] = spec["variables"].pop("cement") | {"column": "cement"}
    bench.spec = load_spec(spec)
    assert bench.rows("opc") == [(300,)] and list(bench.state.pending["opc"]) == [310]


@pytest.mark.parametrize(("unit", "day"), [("hrs", "01-02"), ("weeks", "07-16"), ("Days", "01-29")])
def test_an_age_in_any_unit_says_when_a_result_is_due(bench, unit, day):
    bench.aged().change(variables={"age": {"values": [28], "unit": unit}}).issue((300, 150))
    assert list(bench.state.due(date(2030, 1, 1))["due"]) == [f"2030-{day}"]


def test_an_age_must_be_a_number(bench):
    bench.aged().issue((300, 150))
    with pytest.raises(DataError, match="nan is not an age"):
        bench.amend("correct", "B001-01", {"strength": 40}, age=float("nan"))


def test_amendments_keep_who_when_why_and_the_original(bench):
    sheet = f"{HEAD},operator,lot / a,300,150,40,Cy,007"
    stored = bench.add(sheet).stored
    bench.amend("correct", "a", {"Strength": "<38,5", "water": 155})
    bench.amend("withdraw", "a")
    assert not bench.add(sheet).changed and bench.rows() == []
    bench.amend("correct", "a", {})
    assert bench.rows("water", "strength", "_bound_strength") == [(155, 38.5, -1)]
    first, second, *rest = bench.state.history("a")
    assert (first["file"], first["row"], first["cells"]["lot"]) == ("results.csv", 2, "007")
    assert (bench.folder.root / stored).read_bytes() == bench.file(sheet).read_bytes()
    assert (second["who"], second["reason"]) == ("bo", "why") and second["time"]
    assert second["was"] == {"strength": 40, "water": 150}
    assert [event["event"] for event in rest] == ["withdraw", "restore"]


def test_one_result_can_be_withdrawn_and_one_specimen_corrected(bench):
    bench.change(outcomes={"strength": {"specimens": ["s1", "s2"]}, "slump": {}})
    sheet = f"{HEAD},s1,s2,slump / a,300,150,41,40,42,90"
    bench.add(sheet)
    bench.amend("correct", "a", {"s2": 50})
    assert not bench.add(sheet).changed and bench.rows("strength") == [(45,)]
    bench.amend("withdraw", "a", outcome="strength")
    assert not bench.add(sheet).changed and not bench.pending
    assert bench.rows("strength", "slump") == [(None, 90)]


@pytest.mark.parametrize(
    ("verb", "args", "cause"),
    [
        ("withdraw", ["mix-2"], 'no run "mix-2". Did you mean "mix-1"'),
        ("correct", ["mix-1", {"strenght": 4}], 'Did you mean "strength"'),
        ("correct", ["mix-1", {"cement": 5000}], "ten times.*--confirm"),
        ("correct", ["mix-1", {"strength": ""}], "give a value"),
        ("correct", ["mix-1", {}], "Say what to correct"),
        ("veto", ["mix-1"], "has results"),
        ("fail", ["mix-1", "not-made"], "has results"),
        ("fail", ["mix-1", "badly"], "Say how it failed"),
    ],
)
def test_amendments_that_make_no_sense(bench, verb, args, cause):
    bench.add(f"{HEAD} / mix-1,300,150,40")
    with pytest.raises(DataError, match=cause):
        bench.amend(verb, *args)
    assert len(bench.state.history("mix-1")) == 1


def test_veto_and_own_recipes_change_the_batch_and_its_sheet(bench):
    batch = bench.issue((300, 150), (310, 150))
    sheet, _ = lab.write_sheets(bench.folder, bench.spec, batch)
    sheet.write_bytes(filled := sheet.read_bytes().replace(b"150,", b"150,40", 1))
    lab.write_sheets(bench.folder, bench.spec, batch)
    assert sheet.read_bytes() == filled
    bench.amend("veto", "B001-01")
    (own,) = bench.amend("include", pd.DataFrame({"cement": [444], "water": [200]})).runs
    assert bench.state.avoid.to_numpy().tolist() == [[300, 150]]
    assert set(bench.pending) == {own, "B001-02"}
    lab.write_sheets(bench.folder, bench.spec, batch)
    assert set(pd.read_csv(sheet)["run_id"]) == {own, "B001-02"}
    assert sheet.with_stem("batch-001-earlier-1").read_bytes() == filled
    assert bench.add("cement,water,strength / 444,200,50").runs == (own,)


def test_the_workbook_comes_back_partly_filled_with_amounts_as_made(bench):
    bench.aged().change(lab={"run_size": 0.02, "run_unit": "m3"})
    batch = bench.issue(*[(300 + i, 150) for i in range(8)], strength_mean=44.123456)
    paths = lab.write_sheets(bench.folder, bench.spec, batch)
    assert not any(bench.add(path).changed for path in paths)
    book = openpyxl.load_workbook(paths[1])
    heads, *lines = list(book.active.iter_rows(min_row=4))
    rows = [{head.value: cell for head, cell in zip(heads, line, strict=True)} for line in lines]
    ids = [row["run_id"].value for row in rows[::2]]
    assert sorted(ids) == lab.run_ids(1, 8) != ids
    assert [row["predicted_strength"].value for row in rows[:2]] == [None, 44.12]
    assert rows[0]["weigh water (kg for 0.02 m3)"].value == 3
    rows[0]["weigh water (kg for 0.02 m3)"].value = 3.1
    rows[1]["cement (kg/m3)"].value = 333
    rows[0]["strength"].value = 20
    book.save(paths[1])
    assert bench.add(paths[1]).corrected == 0 and len(bench.pending) == 8
    rows[1]["strength"].value = 41
    book.save(paths[1])
    assert len(bench.add(paths[1]).summary) == 1 and len(bench.pending) == 7
    assert bench.rows() == [(333, 155, 20), (333, 155, 41)]
    assert not any(bench.add(path).changed for path in paths)


def test_text_never_becomes_a_formula(bench):
    bench.change(variables={"kind": {"choices": ["=1+1", "-OH"], "column": "@kind"}})
    paths = lab.write_sheets(bench.folder, bench.spec, bench.issue((300, 150), kind="=1+1"))
    assert ",'@kind," in paths[0].read_text() and ",'=1+1," in paths[0].read_text()
    cells = [cell for row in openpyxl.load_workbook(paths[1]).active for cell in row]
    assert "=1+1" in [cell.value for cell in cells] and "f" not in {c.data_type for c in cells}
    bench.add(paths[0].read_text().replace("+1,", "+1,40"))
    assert bench.rows("kind", "strength") == [("=1+1", 40)]


def test_kept_columns_become_variables_and_outcomes(bench):
    bench.add("cement;water;strength;Heat (C);maker;flow / 300;150;0;20,5;01;<1,5")
    bench.issue((310, 150))
    bench.change(
        variables={
            "heat": {"min": 0, "max": 60, "earlier": 20},
            "maker": {"choices": ["01", "02"], "earlier": "02"},
        },
        outcomes={"flow": {"goal": "maximize"}, "strength": {"codes": {0: "<5"}}},
    )
    assert bench.rows("heat", "maker", "flow", "strength") == [(20.5, "01", 1.5, 5)]
    assert bench.state.pending.iloc[0].tolist() == ["B001-01", 310, 150, 20, "02"]


def test_a_new_variable_needs_a_value_for_old_runs_and_a_new_goal_awaits_none(bench):
    bench.issue((300, 150))
    bench.add("run_id,strength / B001-01,40")
    assert not bench.change(outcomes={"flow": {"goal": "minimize"}}).pending
    with pytest.raises(SpecError, match=r'heat has no value in run B001-01.*"earlier"'):
        bench.change(variables={"heat": {"min": 0, "max": 60}}).rows()
    bench.add("run_id,heat,strength / B001-01,25,40")
    assert bench.rows("heat") == [(25,)]


def test_a_renamed_variable_a_new_age_and_a_retired_category(bench):
    bench.change(variables={"maker": {"choices": ["A", "B"]}}).issue((300, 150), maker="A")
    bench.add(f"{HEAD},maker / B001-01,300,150,40,A / x,310,150,41,B")
    spec = bench.aged().spec.to_dict()
    spec["variables"]["opc"] = spec["variables"].pop("cement") | {"column": "cement"}
    spec["variables"]["maker"] = {"choices": ["A", "C"]}
    bench.spec = load_spec(spec)
    assert bench.rows("opc", "age", "strength") == [(300, 28, 40)]
    assert bench.finding("unlisted_category").runs == ("x",)
    assert bench.add(f"{HEAD},maker,age / x,310,150,41,B,28 / B001-01,300,150,20,A,7").late == 1


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ([40, 41], "not assessable"),
        ([40, 41, 39, 40.5, 40], "passed"),
        ([40, 41, 39, 40, 31], "failed"),
    ],
)
def test_a_drifting_control_raises_a_finding(bench, results, verdict):
    bench.change(batch={"control": {"cement": 300, "water": 150}})
    for iteration, result in enumerate(results, 1):
        bench.issue((300, 150), iteration=iteration, why="control")
        bench.add(f"run_id,cement,strength / {lab.run_ids(iteration, 1)[0]},301,{result}")
    assert bench.finding("control_drift").verdict == verdict


def test_a_steady_control_seldom_raises_one():
    draws = np.random.default_rng(0).normal(size=(1000, 8))
    assert np.mean([_likeliest_shift(draw, None)[0] < 0.01 for draw in draws]) < 0.015
    assert (
        np.mean([_likeliest_shift(d + 6 * (np.arange(8) > 4), None)[0] < 0.01 for d in draws]) > 0.9
    )
