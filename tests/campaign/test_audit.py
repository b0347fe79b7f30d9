"""What an auditor sees: log, diff, explain and MLflow."""

import json
import shutil

import pandas as pd
import pytest

from nextbatch import Campaign
from nextbatch.audit.summary import markdown
from nextbatch.errors import without_passwords
from nextbatch.flows.tether import HOST, Server, free_port
from nextbatch.lab import read_batches
from nextbatch.record import store, tracking
from nextbatch.record.git import Git


def logged(uri):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    ids = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(ids)
    assert len({run.info.run_name for run in runs}) == len(runs), "an iteration is logged twice"
    return client, {run.info.run_name: run for run in runs}


def test_log_diff_and_explain_tell_the_story(modelled, week1, cli):
    modelled.add(week1(modelled))
    first = modelled.table().iloc[0]
    modelled.correct(first["run_id"], {"taste": 3.5}, reason="misread")
    params = modelled.folder.params
    params.write_text(params.read_text().replace("<= 8", "<= 7"))
    modelled.run()

    entries = json.loads(cli(modelled, "log", "--json"))["iterations"]
    assert [e["summary"]["results"] for e in entries] == [8, 10]
    assert entries[1]["summary"]["news"] == ["results", "spec"]

    changed = modelled.diff(1, 2)
    assert (changed.added, changed.removed) == (["B001-01", "B001-02"], [])
    assert [(c.before, c.after) for c in changed.corrected] == [(first["taste"], 3.5)]
    assert [c.what for c in changed.spec] == ["constraints.healthy"]
    assert "taste/cv_rmse" in cli(modelled, "diff", 1, 2)

    story, issued = modelled.explain("b001-01"), read_batches(modelled.folder)[0].runs[0]
    assert story.planned == issued and "8 results known" in story.known[0]
    assert story.results[0]["taste"] == pd.read_csv(week1(modelled))["taste"][0]
    assert all(rival["sugar"] <= 8 for rival in story.runners_up) and story.runners_up
    assert "95% interval" in cli(modelled, "explain", "B001-01")
    assert "Pending" in cli(modelled, "explain", "B002-01")
    assert "misread" in cli(modelled, "explain", first["run_id"])


def test_a_result_that_is_only_a_bound_is_not_told_as_exact(young, tmp_path):
    (tmp_path / "back.csv").write_text("run_id,taste\nB001-01,>7\nB001-02,could not be made\n")
    young.add(tmp_path / "back.csv")
    assert young.explain("B001-01").measured == ["taste: >7."]
    assert young.explain("B001-02").measured == ["It could not be made."]
    young.run()
    young.correct("B001-01", {"taste": 7}, reason="read off the other gauge")
    young.run()
    assert [(c.before, c.after) for c in young.diff(2, 3).corrected] == [(">7", 7)]


def test_a_quoted_address_loses_its_whole_password():
    assert without_passwords("at https://me:p@ss@host/a@b") == "at https://host/a@b"


def test_mlflow_shows_the_iteration_and_its_model_predicts(modelled, tmp_path):
    import mlflow.pyfunc

    client, runs = logged(tracking.local_uri(modelled.folder))
    run, git = runs["iteration 1"], Git(modelled.folder.root)
    assert run.data.tags[tracking.COMMIT] == git.commit_of("iteration/1")
    assert run.data.tags["mlflow.user"] == git.who() and "version.torch" in run.data.tags
    assert run.data.params["batch.size"] == "2" and run.data.metrics["taste/cv_rmse"] > 0
    assert run.inputs.dataset_inputs[0].dataset.digest == store.md5(
        modelled.folder.table.read_bytes()
    )
    names = {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert {"batch.csv", "findings.json", "pruned.csv", "report.html", "table.csv"} <= names
    assert not list(modelled.folder.mlruns.rglob("*.pkl"))

    model = mlflow.pyfunc.load_model(client.download_artifacts(run.info.run_id, "model", tmp_path))
    issued = pd.DataFrame(read_batches(modelled.folder)[0].runs)
    predicted = model.predict(issued[["flour", "sugar"]])
    assert predicted["taste_high"].to_numpy() == pytest.approx(issued["taste_high"])


@pytest.mark.parametrize("mishap", ["move", "loss"])
def test_the_store_follows_the_campaign(young, week1, tmp_path, mishap):
    young.add(week1(young))
    young.run()
    if mishap == "move":
        campaign = Campaign(shutil.move(young.folder.root, tmp_path / "moved"))
    else:
        campaign = young
        shutil.rmtree(young.folder.mlruns)

    result = campaign.run()

    assert not result.recorded and not result.notes
    client, runs = logged(tracking.local_uri(campaign.folder))
    assert runs.keys() == {"campaign", "iteration 1", "iteration 2"}
    assert client.list_artifacts(runs["iteration 1"].info.run_id)
    chart = client.get_metric_history(runs["campaign"].info.run_id, "results")
    assert sorted((point.step, point.value) for point in chart) == [(1, 0), (2, 2)]
    assert young.folder.root.exists() == (mishap == "loss")


def test_an_outage_of_a_shared_server_is_caught_up(young, week1, tmp_path, monkeypatch):
    port = free_port()

    def started():
        server = Server(port)
        where = [
            "--backend-store-uri",
            f"sqlite:///{tmp_path}/db",
            "--artifacts-destination",
            str(tmp_path),
        ]
        address = ["--host", HOST, "--port", str(port), "--workers", "1"]
        server.start(
            ["mlflow", "server", *where, *address], {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        )
        server.wait_for("/health")
        return server

    server = started()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
    assert young.run().notes == []
    server.stop()

    young.add(week1(young))
    during = young.run()
    assert during.recorded and "catches up" in during.notes[0]

    server = started()
    try:
        assert young.run().notes == []
        client, runs = logged(server.url)
        assert runs.keys() == {"campaign", "iteration 1", "iteration 2"}
        assert client.list_artifacts(runs["iteration 2"].info.run_id)
    finally:
        server.stop()


def test_users_text_stays_text_in_markdown(young):
    batch = read_batches(young.folder)[0]
    batch.runs[0]["flour"] = "<img src=x> | [a](b)"
    assert r"| \<img src=x\> \| \[a\](b) |" in markdown(young.spec, batch)
