"""Kill an iteration, with every process it started, at random moments. Does the record hold?

Each victim is forked from a process that has the libraries loaded, so the moments fall in the
iteration's own work and not in imports. The tests use the same victim at each step's boundary.
"""

import argparse
import multiprocessing
import os
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from nextbatch import Campaign
from nextbatch.flows import inbox, server
from nextbatch.record import tracking
from nextbatch.record.git import Git

PARAMS = """\
variables:
  sugar: {min: 0, max: 10, step: 0.1, unit: g}
  flour: {choices: [wheat, rye]}
features: {doubled: 2 * sugar}
outcomes:
  taste: {goal: maximize}
constraints:
  healthy: {rule: sugar <= 8, kind: economic}
batch: {size: 2, initial_size: 2}
"""
_PRELOADED = [
    "dvc.repo",
    "mlflow.pyfunc",
    "mlflow.store.tracking.sqlalchemy_store",
    "nextbatch.campaign",
    "nextbatch.flows.iteration",
    "nextbatch.model.diagnosis",
    "nextbatch.tasks.prune",
    "nextbatch.tasks.report",
]


def taste(recipes):
    return (9 - (recipes["sugar"] - 6) ** 2 / 5 + (recipes["flour"] == "rye")).round(2)


def small_campaign(root, results=0):
    """A campaign at iteration 1, whose batch's results wait in a file beside it."""
    params, first = root.with_name("params.yaml"), root.with_name("first.csv")
    params.write_text(PARAMS)
    rows = pd.DataFrame({"sugar": np.linspace(0.5, 9, results).round(1)})
    rows["flour"] = np.resize(["wheat", "rye"], results)
    rows.assign(taste=taste(rows)).to_csv(first, index=False)
    campaign = Campaign.create(root, params, first if results else None)
    batch = campaign.run().batch
    batch[["run_id"]].assign(taste=taste(batch)).to_csv(root.with_name("week1.csv"), index=False)
    return campaign


def victim(root, url, prepare=tuple, *args):
    """Starts `run` in a process group of its own, after `prepare(*args)` there."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    process = context.Process(target=_run, args=(root, url, prepare, args))
    process.start()
    return process


def _run(root, url, prepare, args):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    os.setsid()
    inbox.QUIET_SECONDS = 0.01
    prepare(*args)
    with temporary_settings({PREFECT_API_URL: f"{url}/api"}):
        Campaign(root).run()


def check_recovery(root, measured):
    """The iteration at which the kill left the campaign. Raises unless the next run mends all."""
    from mlflow import MlflowClient

    campaign, git = Campaign(root), Git(root)
    left_at = campaign.status().iteration
    result = campaign.run()
    verdict, status = campaign.verify(2), campaign.status()
    assert left_at in (1, 2) and result.recorded == (left_at == 1) and not result.notes
    assert (status.iteration, status.measured, status.inbox) == (2, measured, [])
    assert verdict.intact and verdict.identical, verdict
    assert git("tag").split() == ["iteration/1", "iteration/2"] and not git("status", "--short")
    assert (root / "sheets" / "batch-002.xlsx").exists()
    client = MlflowClient(tracking.local_uri(campaign.folder))
    ids = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(ids, "tags.kind = 'iteration'")
    assert sorted((run.info.run_name, run.info.status) for run in runs) == [
        ("iteration 1", "FINISHED"),
        ("iteration 2", "FINISHED"),
    ]
    return left_at


def reset(root, template):
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(template, root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills, shared, ends = parser.parse_args().kills, server.start(), Counter()
    with tempfile.TemporaryDirectory() as scratch, server.using(shared):
        inbox.QUIET_SECONDS = 0.01
        root, template = Path(scratch) / "campaign", Path(scratch) / "template"
        small_campaign(root)
        shutil.copy(root.with_name("week1.csv"), root / "data" / "inbox")
        shutil.copytree(root, template)
        rng, span = np.random.default_rng(0), None
        while ends.total() < kills:
            reset(root, template)
            process, started = victim(root, shared.url), time.monotonic()
            process.join(span and rng.uniform(0.05, 1.1 * span))
            if process.exitcode is not None:  # it finished first, which shows how long one takes
                assert process.exitcode == 0
                span = time.monotonic() - started
                continue
            os.killpg(process.pid, signal.SIGKILL)
            process.join()
            ends[check_recovery(root, 2)] += 1
    harness.print_table(
        ["Kills", "Left at the old iteration", "Left at the new", "Recovered and verified"],
        [[kills, ends[1], ends[2], ends.total()]],
    )


if __name__ == "__main__":
    main()
