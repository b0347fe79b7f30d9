"""What a row is: new, known, late, a correction or a repeat."""

import pytest

from nextbatch.lab import ChangedError

HEAD = "cement,water,strength"
SHEET = f"{HEAD} / 300,150,40 / 310,150,41 / 320,150,42 / 330,150,"
AGED = "cement,water,age,strength"


def counts(receipt):
    found = (receipt.new, receipt.late, receipt.corrected, receipt.known, receipt.blank)
    assert sum(found) == receipt.rows
    return found


def test_a_growing_sheet_adds_only_what_is_new(bench):
    assert counts(bench.add(SHEET)) == (3, 0, 0, 0, 1) and len(bench.pending) == 1
    grown = f"{HEAD} / 340,150,44 / 330,150,43 / 320.0,150,4.2e1 / 300,150,40.00000000001"
    assert counts(bench.add(grown)) == (1, 1, 0, 2, 0) and not bench.pending
    ledger = bench.folder.ledger.read_bytes()
    assert not bench.add(SHEET).changed and not bench.add(grown).changed
    assert bench.folder.ledger.read_bytes() == ledger
    assert bench.rows("strength") == [(40,), (41,), (42,), (43,), (44,)]


def test_a_changed_result_is_a_correction_that_the_old_sheet_does_not_undo(bench):
    bench.add(SHEET)
    receipt = bench.add(SHEET.replace("41", "14"))
    assert counts(receipt) == (0, 0, 1, 2, 1) and "was 41 and is now 14" in receipt.summary[1]
    again = bench.add(SHEET)
    assert not again.changed and "since corrected" in again.summary[1]
    assert bench.rows()[1] == (310, 150, 14)
    assert bench.state.history(receipt.runs[0])[1]["was"] == {"strength": 41}
    assert bench.add(SHEET, changed="correction").corrected == 1


@pytest.mark.parametrize("ids", [False, True])
def test_a_mended_recipe_or_age_is_not_counted_twice(bench, ids):
    def sheet(cement, age):
        rows = [("a", 300, 7, 20), ("b", cement, 7, 21), ("b", cement, 28, 41), ("c", 320, age, 42)]
        rows += [("d", 330, 7, 23), ("e", 340, 7, 24), ("f", 350, 7, 25)]
        lines = [f"{name if ids else ''},{c},150,{a},{s}" for name, c, a, s in rows]
        return " / ".join([f"run_id,{AGED}", *lines])

    bench.aged().add(sheet(130, 7))
    assert len(bench.add(sheet(310, 28)).corrections) == 2
    assert not bench.add(sheet(130, 7)).changed and not bench.add(sheet(310, 28)).changed
    assert bench.rows("cement", "age")[:4] == [(300, 7), (310, 7), (310, 28), (320, 28)]
    assert len(bench.rows()) == 7


def test_true_repeats_stay_repeats(bench):
    twice = f"{HEAD} / 300,150,40 / 300,150,40 / 310,150,41"
    assert bench.add(twice).new == 3 and not bench.add(twice).changed
    assert counts(bench.add(f"{twice} / 300,150,40 / 310,150,45")) == (2, 0, 0, 3, 0)
    assert counts(bench.add(f"{HEAD} / 310,150,39 / 400,150,50")) == (2, 0, 0, 0, 0)
    assert bench.state.table["run_id"].nunique() == 7


@pytest.mark.parametrize(("answer", "found"), [("correction", [44]), ("repeat", [41, 44])])
@pytest.mark.parametrize(
    "doubtful", [f"{HEAD} / 310,150,44", f"{HEAD} / 300,150,40 / 320,150,42 / 310,150,44"]
)
def test_where_it_cannot_be_told_the_user_is_asked(bench, doubtful, answer, found):
    bench.add(SHEET)
    with pytest.raises(ChangedError, match=r"44 differs from the 41.*--changed correction"):
        bench.add(doubtful)
    bench.add(doubtful, changed=answer)
    assert [s for c, _, s in bench.rows() if c == 310] == found
    assert not bench.add(doubtful).changed


def test_another_date_makes_an_equal_result_a_repeat_but_another_spelling_does_not(bench):
    def sheet(*dates):
        return f"{HEAD},date" + "".join(f" / 30{i},150,0,{day}" for i, day in enumerate(dates))

    bench.add(sheet("2024-03-01", "2024-03-02", "2024-03-03"))
    assert not bench.add(sheet("01/03/2024", "02/03/2024", "03/03/2024")).changed
    assert bench.add(sheet("1 March", "2 March", "3 March")).new == 0
    assert bench.add(sheet("2024-05-05")).new == 1


def test_the_labs_own_ids(bench):
    head = f"Mix,{HEAD}"
    bench.add(f"{head} / M1,300,150,40 / M2,310,150,")
    bench.change(lab={"id_column": "Mix"})
    assert counts(bench.add("mix,strength / M2,41")) == (0, 1, 0, 0, 0)
    assert counts(bench.add(f"{head} / M3,300,150,40")) == (1, 0, 0, 0, 0)
    assert bench.add("mix,strength / M1,39").corrected == 1
    assert bench.rows("run_id")[2] == ("M3",) and len(bench.state.history("M1")) == 2


@pytest.mark.parametrize(
    "second", [f"run_id,{HEAD} / 1,400,200,55", f"run_id,{HEAD} / 1,300,150,40 / 1,300,150,43"]
)
def test_an_id_used_again_overwrites_nothing(bench, second):
    bench.add(f"run_id,{HEAD} / 1,300,150,40 / 2,310,150,41")
    with pytest.raises(ChangedError):
        bench.add(second)
    assert bench.add(second, changed="repeat").new == 1 and not bench.add(second).changed
    assert bench.rows()[0] == (300, 150, 40) and bench.state.table["run_id"].nunique() == 3


def test_a_result_without_an_id_settles_the_pending_run(bench):
    bench.add(SHEET.replace(" / 330,150,", ""))
    bench.issue((400, 200), (300, 150), (410, 200))
    assert counts(bench.add(f"{HEAD} / 400,200,50 / 300,150,39")) == (0, 2, 0, 0, 0)
    bench.change(lab={"id_column": "Mix"}).add(f"Mix,{HEAD} / M9,410,200,51")
    assert bench.rows("run_id")[3:] == [("B001-01",), ("B001-02",), ("B001-03",)]
    assert bench.state.open_batches == 0 and bench.add("Mix,strength / M9,52").corrected == 1


def test_ages_of_one_recipe_are_one_run_and_twins_are_two(bench):
    bench.aged().add(f"{AGED} / 300,150,7,20 / 300,150,28, / 300,150,7,22 / 300,150,28,")
    assert len(bench.pending) == 2
    bench.add(f"{AGED} / 300,150,7,22 / 300,150,28,44 / 300,150,7,20 / 300,150,28,")
    bench.add(f"{AGED} / 300,150,28,40")
    assert bench.rows("strength") == [(20,), (40,), (22,), (44,)] and not bench.pending
    assert bench.state.table["run_id"].nunique() == 2


def test_outcomes_may_come_in_separate_files(bench):
    bench.change(outcomes={"slump": {}}).add(SHEET)
    assert counts(bench.add("cement,water,slump / 310,150,90 / 300,150,80")) == (0, 2, 0, 0, 0)
    assert bench.rows("strength", "slump") == [(40, 80), (41, 90), (42, None)]


def test_a_sheet_that_gains_a_variable_is_still_the_same_sheet(bench):
    bench.add(SHEET)
    bench.change(variables={"heat": {"min": 10, "max": 60, "earlier": 20}})
    assert not bench.add(SHEET).changed
    grown = f"{HEAD},heat / 300,150,40,20 / 310,150,41,25 / 320,150,42,20 / 300,150,48,50"
    assert counts(bench.add(grown)) == (1, 0, 0, 3, 0)
    assert bench.rows("strength", "heat") == [(40, 20), (41, 25), (42, 20), (48, 50)]


def test_many_runs_of_one_recipe(bench):
    rows = [f"300,150,{40 + i / 100}" for i in range(300)]
    bench.add(" / ".join([HEAD, *rows]))
    bench.issue((300, 150))
    rows[3] = "300,150,39"
    assert counts(bench.add(" / ".join([HEAD, *rows, "300,150,50"]))) == (0, 1, 1, 299, 0)


def test_a_pending_repeat_may_give_the_very_same_result(bench):
    bench.add(SHEET.replace(" / 330,150,", ""))
    bench.issue((400, 200), (300, 150))
    assert not bench.add(f"{HEAD} / 300,150,40").changed
    assert bench.add(week := f"{HEAD} / 400,200,50 / 300,150,40").late == 2
    assert not bench.add(week).changed and not bench.pending
