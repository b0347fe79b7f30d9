"""Any past state comes back, gives the same bytes, and shows it if it was tampered with."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nextbatch import Campaign
from nextbatch.errors import RecordError
from nextbatch.record import environment, store
from nextbatch.record.git import Git


def dvc(root, *args, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    line = [sys.executable, "-m", "dvc", *args]
    env = os.environ | {"PATH": path} | variables
    done = subprocess.run(line, cwd=root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_plain_dvc_gives_the_same_bytes_on_more_threads(modelled, week1, tmp_path):
    modelled.add(week1(modelled))
    modelled.run()
    assert json.loads(dvc(modelled.folder.root, "status", "--json")) == {}

    assert modelled.checkout(1, tmp_path / "then") == []
    then = Campaign(tmp_path / "then")
    assert (then.status().iteration, then.status().measured) == (1, 8)
    assert json.loads(dvc(then.folder.root, "status", "--json")) == {}
    dvc(then.folder.root, "repro", "--force", OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2")
    assert Git(then.folder.root)("status", "--short") == ""
    assert then.verify().ok, "the clone's later tags are no sign of tampering"

    with pytest.raises(RecordError, match="past state"):
        then.run(force=True)
    with pytest.raises(RecordError, match="not empty"):
        modelled.checkout(1, modelled.folder.root)
    with pytest.raises(RecordError, match="iterations 1 to 2"):
        modelled.checkout(3, tmp_path / "never")


def test_a_clone_without_the_cache_recomputes(modelled, tmp_path):
    Git(modelled.folder.root)("clone", ".", tmp_path / "clone")
    clone = Campaign(tmp_path / "clone")
    assert clone.checkout(1, tmp_path / "then") == []
    assert (
        tmp_path / "then/data/derived/model.json"
    ).read_bytes() == modelled.folder.model.read_bytes()
    verdict = clone.verify()
    assert verdict.ok and verdict.intact and verdict.identical


def edit_the_ledger(campaign, git):
    ledger = campaign.folder.ledger
    ledger.write_bytes(ledger.read_bytes().replace(b'"taste": ', b'"taste": 1', 1))


def commit_an_edited_ledger(campaign, git):
    edit_the_ledger(campaign, git)
    git.signed()("commit", "-am", "tidy")


def commit_an_edited_batch(campaign, git):
    path = campaign.folder.batches / "batch-001.json"
    path.write_text(path.read_text().replace("B001-01", "B001-07"))
    git.signed()("commit", "-am", "tidy")


def edit_the_cache(campaign, git):
    kept = store.cached(campaign.folder, store.outputs(campaign.folder.lock))[
        "data/derived/table.csv"
    ]
    kept.chmod(0o644)
    kept.write_text("other")


@pytest.mark.parametrize(
    ("tamper", "told"),
    [
        (edit_the_ledger, "ledger.jsonl differs"),
        (commit_an_edited_ledger, "lines of the ledger"),
        (commit_an_edited_batch, "batch-001.json was changed"),
        (edit_the_cache, "table.csv has been changed"),
        (lambda campaign, git: git("tag", "-f", "iteration/1", "HEAD"), "another commit"),
        (lambda campaign, git: git("tag", "iteration/2"), "belongs to no iteration"),
        (lambda campaign, git: git("tag", "-d", "iteration/1"), "is missing"),
    ],
)
def test_tampering_is_detected_apart_from_recomputation(young, week1, tamper, told):
    young.add(week1(young))
    tamper(young, Git(young.folder.root))
    verdict = young.verify()
    assert (verdict.ok, verdict.intact, verdict.identical) == (False, False, True)
    assert told in " ".join(verdict.problems)


def test_other_versions_are_named_with_the_way_to_build_the_recorded_ones(young, monkeypatch, cli):
    monkeypatch.setattr("nextbatch.tasks.report.render", lambda contents: "another page")
    assert not young.verify().ok, "a difference on the same versions has no excuse"

    newer = environment.current() | {"plotly": "99.0"}
    monkeypatch.setattr(environment, "current", lambda: newer)
    verdict = young.verify()
    assert verdict.intact and not verdict.identical and verdict.iterations[0].same_recipes
    told = cli(young, "verify")
    assert "page.html" in told and "-> 99.0" in told and "data/environment.txt" in told


def test_a_newer_format_is_refused(young, command):
    young.folder.identity.write_text(json.dumps({"format": 2}))
    done = command("-C", young.folder.root, "run")
    assert done.returncode == 1 and "newer nextbatch" in done.stderr


@pytest.mark.parametrize(
    "bundle", sorted(Path(__file__).parent.glob("stored/*.bundle")), ids=lambda p: p.stem
)
def test_every_released_format_still_opens(bundle, tmp_path, prefect):
    """Never make these files again: each is a campaign as a release left it."""
    Git(tmp_path)("clone", bundle, "old")
    Git(tmp_path / "old")("remote", "remove", "origin")
    old, expected = Campaign(tmp_path / "old"), json.loads(bundle.with_suffix(".json").read_text())
    status = old.status()
    assert [status.iteration, status.measured, status.pending] == expected["status"]
    assert json.loads(old.table().to_json(orient="records")) == expected["table"]
    assert old.verify().intact
    assert old.explain("B001-01").predicted and old.diff(1, 2).added
    shutil.rmtree(old.folder.mlruns)
    result = old.run(force=True)
    assert result.iteration == status.iteration + 1 and not result.notes
