"""Starting a campaign, the examples, and the one at the project's root."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks.faults import PARAMS
from nextbatch import Campaign
from nextbatch.cli.main import app
from nextbatch.errors import DataError, RecordError
from nextbatch.lab import Folder
from nextbatch.record import create, history
from nextbatch.record.git import Git
from nextbatch.tasks import stages

ROOT = Path(__file__).parents[2]


def call(*args):
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


def test_the_example_at_the_root_is_what_init_writes(tmp_path):
    """After changing either, `make example` brings the root up to date."""
    call("init", tmp_path, "--example", "concrete")
    for name in {*create.FILES, Folder.params, Folder.request} - {".gitignore", Folder.ledger}:
        assert (ROOT / name).read_text() == (tmp_path / name).read_text(), name
    pd.testing.assert_frame_equal(Campaign(ROOT).table(), Campaign(tmp_path).table())
    assert len(Campaign(ROOT).table()) == 40
    assert not history.identity(Folder(ROOT)).remotes, "a run must not push to the project"
    assert tuple(stages.listed(Folder(ROOT))) == stages.NAMES


@pytest.mark.parametrize("example", ["concrete", "coating", "reaction"])
def test_the_demo_improves_on_its_start(example, tmp_path, prefect):
    iterations = 2 if example == "concrete" else 1
    done = call("demo", tmp_path, "--example", example, "--iterations", iterations, "--json")
    first, *_, last = json.loads(done.stdout)["iterations"]
    assert last["results"] > first["results"]
    if example == "concrete":
        assert last["best"]["strength"] > first["best"]["strength"] + 5
    assert len(Git(tmp_path)("tag").split()) == iterations + 1
    assert (tmp_path / "report.html").exists() and not Git(tmp_path)("status", "--short")


def test_init_drafts_params_beside_the_users_file(tmp_path):
    rows = "".join(f"{t},{'AB'[t % 3 == 0]},{t * 1.5}\n" for t in range(20, 32))
    (tmp_path / "mine.csv").write_text(f"Temp (C),Supplier,Haze (%)\n{rows}")
    call("init", tmp_path, "--from", tmp_path / "mine.csv", "--outcome", "Haze (%)", "--minimize")
    campaign = Campaign(tmp_path)
    assert [goal.goal for goal in campaign.spec.goals.values()] == ["minimize"]
    assert campaign.status().measured == 12
    assert Git(tmp_path)("status", "--short") == "?? mine.csv"
    with pytest.raises(RecordError, match="already"):
        call("init", tmp_path)


def test_a_refused_start_leaves_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    (tmp_path / "bad.csv").write_text("sugar,flour,taste\n1,spelt,2\n")
    with pytest.raises(DataError, match="spelt"):
        Campaign.create(tmp_path / "new", tmp_path / "params.yaml", tmp_path / "bad.csv")
    assert not (tmp_path / "new").exists()


def test_files_that_params_names_are_versioned_and_used(tmp_path, prefect):
    params = PARAMS.replace(
        "batch: {", "model: {related: {old: old.csv}}\nbatch: {candidates: pool.csv, "
    )
    (tmp_path / "params.yaml").write_text(params.replace("rye]", "rye], descriptors: flours.csv"))
    (tmp_path / "flours.csv").write_text("flour,protein\nwheat,12\nrye,9\n")
    (tmp_path / "pool.csv").write_text("sugar,flour\n1.25,rye\n9,rye\n7.5,wheat\n")
    (tmp_path / "old.csv").write_text("sugar,flour,taste\n2,rye,3\n4,wheat,5\n")
    rows = "".join(f"{sugar},rye,{sugar / 2}\n" for sugar in range(2, 8))
    (tmp_path / "first.csv").write_text(f"sugar,flour,taste\n{rows}")
    campaign = Campaign.create(tmp_path / "new", tmp_path / "params.yaml", tmp_path / "first.csv")
    assert sorted(campaign.run().batch["sugar"]) == [1.25, 7.5]
    assert (campaign.status().measured, len(campaign.table())) == (6, 8)
    shutil.copy(tmp_path / "first.csv", campaign.folder.reference / "old.csv")
    assert campaign.status().news == ["reference files"]
    assert campaign.verify().ok


@pytest.mark.parametrize(
    ("args", "status", "told"),
    [
        (["status"], 1, "holds no campaign"),
        (["init", "x", "--params", "missing.yaml"], 1, "missing.yaml"),
        (["init", "x", "--from", "a.csv"], 2, "--outcome"),
        (["rnu"], 2, "run"),
    ],
)
def test_exit_status_and_no_traceback(command, tmp_path, args, status, told):
    done = command(*args, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert told in done.stderr and "Traceback" not in done.stderr


def test_a_name_that_the_terminal_cannot_show_is_no_error(command, tmp_path):
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = command("init", "東京", "--example", "concrete", cwd=tmp_path, env=env)
    assert done.returncode == 0 and "??" in done.stdout
