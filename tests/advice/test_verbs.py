"""The verbs on a real campaign, with a real Prefect server, MLflow store and Dask cluster."""

import json
import socket

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from nextbatch import Campaign, advice
from nextbatch.cli.advise import _cells
from nextbatch.cli.main import app
from nextbatch.errors import NextbatchError
from nextbatch.flows import simulate as flow
from nextbatch.record import tracking

PARAMS = """
variables: {a: {min: 0, max: 10}, b: {min: 0, max: 10}}
outcomes: {y: {goal: maximize, unit: MPa}}
constraints: {"[red]short": a <= 4, idle: b <= 9}
lab: {run_cost: 100, currency: EUR, turnaround_days: 7}
"""
LAB = """
PEAK = 7
print("Loading")
def truth(d):
    print("Computing")
    return -((d.a - PEAK) ** 2) - (d.b - 3) ** 2
"""


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    root = tmp_path_factory.mktemp("advice")
    runs = pd.DataFrame(10 * np.random.default_rng(0).random((60, 2)), columns=list("ab")).round(2)
    runs.assign(y=-((runs.a - 7) ** 2) - (runs.b - 3) ** 2).to_csv(
        root / "results.csv", index=False
    )
    (root / "params.yaml").write_text(PARAMS)
    (root / "lab.py").write_text(LAB)
    return Campaign.create(root / "campaign", root / "params.yaml", root / "results.csv")


@pytest.fixture
def verb(here):
    def call(*args, code=0):
        line = ["-C", str(here.folder.root), *map(str, args)]
        done = CliRunner().invoke(app, line, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return json.loads(done.stdout) if "--json" in args else done.output

    return call


def test_constraints_needs_no_earlier_run(verb):
    rows = [
        (r["name"], r["binding"], r["cost"]) for r in verb("constraints", "--json")["constraints"]
    ]
    assert rows == [("[red]short", True, pytest.approx(9, abs=0.3)), ("idle", False, 0)]
    assert "[red]short is binding" in verb("constraints")


def test_sweep(verb):
    points = verb("sweep", "a", "--values", "5,8", "--json")["points"]
    assert [point["gain"]["mean"] for point in points] == pytest.approx([0, 5, 9], abs=0.3)
    assert "The gain stops at 7" in verb("sweep", "[red]short")
    assert "commas" in verb("sweep", "a", "--values", "five", code=2)


def test_a_table_keeps_a_large_figure_within_its_interval():
    assert _cells(advice.Estimate(mean=10335.2, low=10331, high=10339)) == (
        10335,
        "10,331 to 10,339",
    )


def test_a_simulation_is_saved_and_logged(verb, here, prefect):
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowFilter

    text = verb("simulate", "--replay", "--seeds", 3, "--start", 5, "--workers", 1)
    assert "EUR" in text
    assert "too few" in text
    saved = advice.Simulation.model_validate_json(here.folder.simulation.read_bytes())
    with tracking.Experiment(here.folder, tracking.configured_uri(here.folder)) as experiment:
        run = experiment.client.search_runs([experiment.id], "tags.kind = 'simulation'")[0]
    assert run.data.metrics["ei_median"] == saved.arms[0].runs.median
    with get_client(sync_client=True) as client:
        named = FlowFilter(name={"any_": ["nextbatch-simulation"]})
        assert any(run.state.is_completed() for run in client.read_flow_runs(flow_filter=named))


def test_a_store_that_is_down_loses_nothing(verb, here, prefect, monkeypatch, tmp_path):
    (tmp_path / "broken.db").write_text("This is no database. " * 20)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'broken.db'}")
    found = verb(
        "simulate",
        "--strategy",
        "random",
        "--seeds",
        2,
        "--target",
        "y=-9.5",
        "--workers",
        1,
        "--json",
    )
    assert "MLflow could not be updated" in found["findings"][-1]["summary"]
    assert json.loads(here.folder.simulation.read_text())["arms"] == found["arms"]


def test_one_core_two_cores_and_dask_agree(verb, here, prefect):
    from distributed import LocalCluster

    function = f"{here.folder.root.parent / 'lab.py'}:truth"
    study = [
        "simulate",
        "--function",
        function,
        "--seeds",
        4,
        "--max-runs",
        10,
        "--target",
        -9.3,
        "--json",
    ]
    alone = verb(*study, "--workers", 1)
    assert len({*alone["arms"][0]["trials"], *alone["arms"][1]["trials"]}) > 1
    assert verb(*study, "--workers", 2) == alone
    with LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        # Even with no dashboard, a scheduler would serve its health page on every interface.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        assert verb(*study, "--dask", cluster.scheduler_address) == alone
        assert cluster.scheduler.n_tasks == 2


def test_a_scheduler_that_does_not_answer(here, monkeypatch):
    monkeypatch.setattr(flow, "_CONNECT_SECONDS", 0.2)
    study = advice.Study(advice.Pool(here.spec, here.table()))
    with socket.socket() as closed, pytest.raises(NextbatchError, match="No Dask scheduler"):
        closed.bind(("127.0.0.1", 0))
        flow.simulate(here.folder, study, dask=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
