"""The weekly loop: results in, a batch out, and nothing at all when nothing is new."""

import json
import threading
import time

import pandas as pd
import pytest

import nextbatch
from benchmarks.faults import taste
from nextbatch.errors import DataError, NextbatchError
from nextbatch.flows import inbox
from nextbatch.record.git import Git


def edit(campaign, old, new):
    params = campaign.folder.params
    params.write_text(params.read_text().replace(old, new))


def test_a_returned_sheet_gives_the_next_batch(modelled, cli):
    root = modelled.folder.root
    sheet = pd.read_csv(root / "sheets" / "batch-001.csv")
    recipes = sheet.rename(columns={"sugar (g)": "sugar"})
    sheet.assign(taste=taste(recipes)).to_csv(root / "data" / "inbox" / "back.csv", index=False)
    (root / "data" / "inbox" / "~$back.xlsx").write_bytes(b"lock")
    stale = root / "data" / "inbox" / ".ipynb_checkpoints" / "back-checkpoint.csv"
    stale.parent.mkdir()
    stale.write_text("run_id,taste\nB001-01,1\n")

    result = json.loads(cli(modelled, "run", "--json"))

    assert result["iteration"] == 2
    assert [row["run_id"] for row in result["batch"]] == ["B002-01", "B002-02"]
    assert all(row["sugar"] <= 8 and row["flour"] in ("wheat", "rye") for row in result["batch"])
    status = json.loads(cli(modelled, "status", "--json"))
    assert (status["iteration"], status["measured"], status["pending"]) == (2, 10, 2)
    assert not (root / "data" / "inbox" / "back.csv").exists() and stale.exists()
    assert Git(root)("describe") == "iteration/2" and not Git(root)("status", "--short")
    assert Git(root.parent).commit_of("HEAD") is None, "the outer repository was written to"


def test_suggest_shows_what_run_then_records(modelled, week1):
    modelled.add(week1(modelled))
    head = Git(modelled.folder.root)("rev-parse", "HEAD")
    seen = modelled.suggest().batch
    assert Git(modelled.folder.root)("rev-parse", "HEAD") == head
    issued = modelled.run().batch
    pd.testing.assert_frame_equal(issued[["sugar", "flour"]], seen[["sugar", "flour"]])
    predicted = nextbatch.fit(modelled.spec, modelled.table()).predict(issued)
    assert issued["taste_mean"].to_numpy() == pytest.approx(predicted["taste_mean"])


def test_with_nothing_new_nothing_changes(young):
    edit(young, "variables:", "# a comment\nschedule: {cron: 0 7 * * 2}\nvariables:")
    files = {p: p.read_bytes() for p in young.folder.root.rglob("*") if p.is_file()}
    result = young.run()
    assert (result.recorded, result.iteration, len(result.batch)) == (False, 1, 0)
    assert "Nothing new" in result.message
    assert files == {p: p.read_bytes() for p in young.folder.root.rglob("*") if p.is_file()}


def test_a_changed_spec_is_news_and_max_pending_batches_may_be_open(young):
    edit(young, "size: 2,", "max_pending: 3, size: 2,")
    young.folder.params.write_text(young.folder.params.read_text() + "# µ", encoding="utf-16")
    assert [young.run().recorded for _ in range(3)] == [True, True, False]
    recipes = young.state().pending[["sugar", "flour"]]
    assert len(recipes.drop_duplicates()) == 6
    assert young.folder.params.read_text(encoding="utf-8").endswith("# µ")


def test_a_hold_lasts_for_one_batch(young):
    assert set(young.run(force=True, hold={"sugar": "2.5"}).batch["sugar"]) == {2.5}
    with pytest.raises(NextbatchError, match="sugar"):
        young.run(force=True, hold={"suger": 1})
    assert young.status().iteration == 2


def test_a_stop_stands_until_it_is_overridden(young, week1, cli):
    edit(young, "batch:", "stop: {max_runs: 3}\nbatch:")
    young.add(week1(young))
    assert len(young.run().batch) == 1, "the last batch must fit the budget"
    stopped = young.run(force=True)
    assert stopped.recorded and stopped.batch.empty and stopped.stopped == ["max_runs"]
    assert not young.run().recorded
    assert len(young.run(resume="more money was found").batch) == 2
    edit(young, "max_runs: 3", "max_runs: 30")
    young.run()
    assert cli(young, "log").count("more money was found") == 1, "though it no longer stands"


def test_a_refused_file_stays_with_its_report_and_nothing_is_proposed(young, week1, command):
    bad = young.folder.inbox / "week1.csv"
    bad.write_text("run_id,taste\nB001-01,tasty\n")
    done = command("-C", young.folder.root, "run", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert "tasty" in done.stderr and "Traceback" not in done.stderr
    assert "tasty" in (young.folder.inbox / "week1.csv.refused.txt").read_text()
    with pytest.raises(DataError):
        young.run(force=True)
    assert young.status().iteration == 1

    bad.write_bytes(week1(young).read_bytes())
    assert young.run().iteration == 2
    assert [path.name for path in young.folder.inbox.iterdir()] == [".gitkeep"]


def test_a_file_being_copied_is_not_read_half_written(young, monkeypatch):
    monkeypatch.setattr(inbox, "PATIENCE", 0.2)
    with (young.folder.inbox / "slow.csv").open("w") as file:
        file.write("run_id,taste\nB001-01,7")
        file.flush()
        assert "still being copied" in young.run().message
        assert young.status().measured == 0
        monkeypatch.setattr(inbox, "PATIENCE", 60)
        copier = threading.Thread(
            target=lambda: (time.sleep(0.5), file.write(".25\n"), file.close())
        )
        copier.start()
        inbox.take_in(young.folder)
        copier.join()
    assert list(young.table()["taste"]) == [7.25]


def test_status_says_when_no_run_meets_the_limits(modelled, cli):
    assert "No best recipe" not in cli(modelled, "status")
    edit(modelled, "constraints:", "constraints:\n  superb: taste >= 99")
    assert "No best recipe" in cli(modelled, "status")


def test_damaged_files_and_a_folder_to_write_to_are_named(young):
    with pytest.raises(NextbatchError, match="is a folder"):
        young.report(out=".")
    young.folder.simulation.write_text("{")
    with pytest.raises(NextbatchError, match=r"simulation\.json is damaged"):
        young.report()
    young.folder.request.write_text("<<<<<<< HEAD")
    with pytest.raises(NextbatchError, match=r"git restore data/iteration\.json"):
        young.status()


def test_an_input_to_compare_may_nest_its_commas(modelled, cli):
    nested = "min(sugar, max(doubled, 3))"
    told = json.loads(cli(modelled, "diagnose", "--compare", f"{nested}, flour", "--json"))
    assert told["comparisons"][0]["inputs"][1] == [nested, "flour"]


def test_predict_names_extrapolation_and_broken_rules(modelled, cli, tmp_path):
    edit(modelled, "healthy:", "last step:")
    (tmp_path / "try.csv").write_text("Sugar;Flour\n6,0;rye\n30;wheat\n")
    rows = json.loads(cli(modelled, "predict", tmp_path / "try.csv", "--json"))["predictions"]
    assert rows[0]["taste_low"] < 10 < rows[0]["taste_high"]
    assert [row["beyond_data"] for row in rows] == [False, True]
    assert "beyond the data; breaks sugar bounds, last step" in cli(
        modelled, "predict", tmp_path / "try.csv"
    )
