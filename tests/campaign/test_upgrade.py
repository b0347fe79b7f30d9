"""A campaign as 0.1.0 left it, DVC's cache included, under a release that computes otherwise.

Never make releases/0.1.0.zip again. It is the tutorial's epoxy: iteration 1 proposed four runs,
and iteration 2 was stopped by the budget.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from nextbatch import Campaign, lab
from nextbatch.record import environment
from nextbatch.record.git import Git
from nextbatch.tasks.frames import read_csv

CAVEAT = "not the page as it was issued"


@pytest.fixture
def old(tmp_path, monkeypatch):
    """The new release, here, overlooks one result and one candidate in two."""
    newer = environment.current() | {"nextbatch": "9.0+new"}
    monkeypatch.setattr("nextbatch.tasks.train.read_csv", lambda *args: read_csv(*args)[1:])
    monkeypatch.setattr("nextbatch.tasks.prune.read_csv", lambda *args: read_csv(*args)[::2])
    monkeypatch.setattr(environment, "current", lambda: newer)
    shutil.unpack_archive(Path(__file__).parent / "releases" / "0.1.0.zip", tmp_path / "old")
    return Campaign(tmp_path / "old")


def test_the_stored_model_still_predicts_what_it_did(old):
    """model.json holds draws whose meaning depends on the priors and the kernel of its day."""
    issued = pd.DataFrame(lab.read_batches(old.folder)[0].runs)
    predicted = old.contents(1).model.predict(issued)
    for column in ("shear_mean", "shear_low", "shear_high"):
        assert predicted[column].to_numpy() == pytest.approx(issued[column], rel=1e-6)


def test_the_past_is_shown_as_recorded_with_nothing_recomputed(old, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("nextbatch.audit.past.recompute", None)
    status = old.status()
    assert (status.iteration, status.measured, status.news) == (2, 20, [])
    assert "stopped" in cli(old, "log") and "4 added" in cli(old, "diff", 1, 2)
    assert "512 allowed candidates" in cli(old, "explain", "B001-01")
    assert old.checkout(1, tmp_path / "then") == []
    assert CAVEAT not in old.report(1).read_text(encoding="utf-8")
    assert "How many runs will it take?" in old.report().read_text(encoding="utf-8")


def test_an_upgrade_is_no_news_and_the_campaign_goes_on(old, cli, prefect):
    idle = old.run()
    assert not idle.recorded and not idle.notes
    result = old.run(resume="more money")
    assert (result.iteration, len(result.batch), result.notes) == (3, 4, [])
    assert "-> 9.0+new" in cli(old, "diff", 2, 3)


def test_verify_names_the_release_and_does_not_cry_tampering(old, cli):
    told = cli(old, "verify")
    assert "are as recorded" in told and "no sign of tampering" in told
    assert "Iterations 1 and 2, recorded -> here" in told and "-> 9.0+new" in told
    assert told.count("PATH_TO_NEXTBATCH_0.1.0\n") == 1


def test_a_clone_without_the_cache_owns_up_to_other_numbers(old, cli, tmp_path):
    Git(old.folder.root)("clone", ".", tmp_path / "clone")
    clone = Campaign(tmp_path / "clone")
    first = clone.contents(1)
    assert first.caveat and first.batch.to_dict("records") == lab.read_batches(old.folder)[0].runs
    assert CAVEAT in clone.report(2).read_text(encoding="utf-8"), "which proposed no runs"
    story = json.loads(cli(clone, "explain", "B001-01", "--json"))
    assert story["runners_up"] == [] and "gave others" in story["beat"][0]
    assert story["predicted"] == old.explain("B001-01").predicted
