"""Backups, and colleagues' clones."""

import pandas as pd
import pytest

from nextbatch import Campaign
from nextbatch.errors import RecordError
from nextbatch.flows.tether import HOST, free_port
from nextbatch.record import store
from nextbatch.record.git import Git


@pytest.fixture
def hub(young, tmp_path):
    Git(tmp_path)("init", "--bare", "hub.git")
    Git(young.folder.root)("remote", "add", "origin", tmp_path / "hub.git")
    return Git(tmp_path / "hub.git")


def cloned(hub):
    Git(hub.root.parent)("clone", hub.root, "colleague")
    return Campaign(hub.root.parent / "colleague")


def add_dvc_remote(campaign, *lines):
    settings = "".join(f"    {line}\n" for line in ["remote = backup"])
    settings += "['remote \"backup\"']\n" + "".join(f"    {line}\n" for line in lines)
    with campaign.folder.dvc_config.open("a") as file:
        file.write(settings)


def test_a_failed_push_is_retried_and_a_clone_restores_from_it(
    young, hub, week1, tmp_path, monkeypatch
):
    blocked = tmp_path / "store"
    blocked.write_text("a file, where the remote's folder should be")
    add_dvc_remote(young, f"url = {blocked}")
    hub.root.rename(tmp_path / "away")
    young.add(week1(young))
    result = young.run()
    assert result.recorded and sum("retries" in note for note in result.notes) == 2
    assert "lacks" in young.status().backup.summary

    blocked.unlink()
    (tmp_path / "away").rename(hub.root)
    assert young.run().notes == []
    assert hub("tag").split() == ["iteration/1", "iteration/2"]
    assert young.status().backup.summary == "Backed up to origin and the DVC remote."

    monkeypatch.setattr("nextbatch.audit.past.recompute", None)
    assert cloned(hub).checkout(1, tmp_path / "then") == [], "from before there was a remote"


def test_s3_and_its_password_stays_out_of_git(young, week1, monkeypatch):
    import boto3
    from moto.server import ThreadedMotoServer

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    port = free_port()
    s3, url = ThreadedMotoServer(HOST, port, verbose=False), f"http://{HOST}:{port}"
    s3.start()
    try:
        keys = {"aws_access_key_id": "id", "aws_secret_access_key": "hush"}
        client = boto3.client("s3", "us-east-1", endpoint_url=url, **keys)
        client.create_bucket(Bucket="lab")
        secrets = ["access_key_id = id", "secret_access_key = hush"]
        add_dvc_remote(
            young, "url = s3://lab/x", f"endpointurl = {url}", "region = us-east-1", *secrets
        )
        young.add(week1(young))
        assert young.run().notes == []
        stored = {item["Key"] for item in client.list_objects_v2(Bucket="lab")["Contents"]}
    finally:
        s3.stop()
    digests = store.outputs(young.folder.lock).values()
    assert {f"x/files/md5/{d[:2]}/{d[2:]}" for d in digests} <= stored
    assert "hush" not in Git(young.folder.root)("show", "HEAD:.dvc/config")


def test_status_says_when_there_is_no_backup(young, cli):
    assert "no backup" in cli(young, "status")


def test_colleagues_results_are_joined(young, hub, week1, tmp_path):
    young.run()
    colleague, results = cloned(hub), pd.read_csv(week1(young))
    for campaign, i in ((colleague, 0), (young, 1)):
        results.iloc[[i]].to_csv(tmp_path / f"{i}.csv", index=False)
        campaign.add(tmp_path / f"{i}.csv")
    assert colleague.run().iteration == 2

    result = young.run()

    assert (result.iteration, young.status().measured) == (3, 2)
    assert hub("tag").split() == ["iteration/1", "iteration/2", "iteration/3"]
    assert young.verify().ok and not Git(young.folder.root)("status", "--short")
    assert not colleague.run().recorded and colleague.status().iteration == 3


def test_a_pull_that_changes_no_file_leaves_staged_edits_staged(young, hub):
    young.run()
    theirs, ours = Git(cloned(hub).folder.root), Git(young.folder.root)
    theirs.signed()("commit", "--allow-empty", "--message", "Reviewed")
    theirs("push")
    (young.folder.root / "notes.txt").write_text("mine")
    ours("add", "notes.txt")
    assert "colleagues' work" in young.run().notes[0]
    assert ours("status", "--short") == "A  notes.txt"


def test_diverged_clones_never_overwrite_each_other(young, hub, tmp_path):
    young.run()
    colleague = cloned(hub)
    hub.root.rename(tmp_path / "away")
    young.run(force=True, hold={"sugar": 1})
    (tmp_path / "away").rename(hub.root)
    colleague.run(force=True, hold={"sugar": 2})
    ours, theirs = Git(young.folder.root).commit_of("iteration/2"), hub.commit_of("iteration/2")

    with pytest.raises(RecordError, match=r"diverged.*batch-002"):
        young.run(force=True)

    assert ours != theirs
    assert Git(young.folder.root).commit_of("HEAD") == ours and hub.commit_of("HEAD") == theirs
    assert Git(young.folder.root).commit_of("iteration/2") == ours
