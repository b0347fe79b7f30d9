"""Whole commands, in seconds on the clock, with Prefect's server running."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from nextbatch import Campaign
from nextbatch.examples import catalogue, labs
from nextbatch.flows import server, start
from nextbatch.lab import Folder

VERBS = (
    "--help",
    "status",
    "run",
    "log",
    "diff 1 2",
    "explain B001-01",
    "checkout 1 {scratch}/then",
    "report",
    "power --sigma 3 --delta 2",
    "design d-optimal -n 20",
    "suggest",
    "predict {scratch}/recipes.csv",
    "diagnose",
    "constraints",
    "sweep curing",
    "verify 2",
    "veto B002-01 --reason test",
    "add {scratch}/more.csv",
)


def timed(*line):
    """Seconds, and the peak memory in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, cwd=harness.ROOT)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, line
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def command(root, *args):
    return timed(sys.executable, "-m", "nextbatch", "-C", root, *args)


def concrete(scratch, rows):
    """A campaign at its first iteration."""
    results = labs.yeh_concrete().sample(rows, random_state=1)
    start.start(Folder(scratch / "campaign"), catalogue.params("concrete"), results)
    command(scratch / "campaign", "run")
    return scratch / "campaign"


def every_verb(scratch, rows):
    root = concrete(scratch, rows)
    labs.yeh_concrete().head(20).iloc[:, :-1].to_csv(scratch / "recipes.csv", index=False)
    (scratch / "more.csv").write_text("run_id,strength\nB001-01,60\nB001-02,61\n")
    times = {"run, with an iteration": command(root, "run", "--force")[0]}
    for verb in VERBS:
        times[verb.replace("{scratch}/", "")] = command(
            root, *verb.format(scratch=scratch).split()
        )[0]
    return times


def whole_run(scratch, data, repeats=3):
    root = concrete(scratch, 200)
    script = f"from benchmarks.seconds import decide; decide('alchemist', {data!r}, 200, 0)"
    quiet = f"import logging; logging.disable(); {script}"
    times = np.array(
        [
            [command(root, "run", "--force")[0], timed(harness.PEERS, "-Wignore", "-c", quiet)[0]]
            for _ in range(repeats)
        ]
    )
    ours, theirs = np.median(times, axis=0)
    cells = [f"{np.median(t):.1f} ({t.min():.1f} to {t.max():.1f})" for t in times.T]
    headings = ["`nextbatch run`, 200 rows", "ALchemist's process", "nextbatch ÷ ALchemist"]
    harness.print_table(headings, [[*cells, f"{ours / theirs:.2f}"]])


def large(scratch, rows=5000, variables=20):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((rows, variables)).round(3)).add_prefix("x")
    y = 10 * np.sin(np.pi * x.x0 * x.x1) + 20 * (x.x2 - 0.5) ** 2 + 10 * x.x3 + 5 * x.x4
    x.assign(y=(y + rng.normal(size=rows)).round(2)).to_csv(scratch / "results.csv", index=False)
    lines = [f"  {name}: {{min: 0, max: 1, step: 0.001}}" for name in x]
    lines += ["outcomes: {y: {goal: maximize}}", "constraints: {budget: x3 + x4 <= 1.5}"]
    (scratch / "params.yaml").write_text("\n".join(["variables:", *lines]))
    Campaign.create(scratch / "campaign", scratch / "params.yaml", scratch / "results.csv")
    seconds, memory = command(scratch / "campaign", "run")
    headings = ["Rows", "Variables", "A whole iteration (s)", "Peak memory (GB)"]
    harness.print_table(headings, [[rows, variables, f"{seconds:.0f}", f"{memory:.1f}"]])


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--only", choices=["verbs", "run", "large"])
    args, shared = parser.parse_args(), server.start()
    shared.wait_for("/api/health")
    os.environ["PREFECT_API_URL"] = f"{shared.url}/api"
    with tempfile.TemporaryDirectory() as scratch:

        def folder():
            return Path(tempfile.mkdtemp(dir=scratch))

        if args.only in (None, "verbs"):
            small, tenfold = every_verb(folder(), 40), every_verb(folder(), 400)
            rows = [[f"`{verb}`", f"{small[verb]:.2f}", f"{tenfold[verb]:.2f}"] for verb in small]
            harness.print_table(["Command", "40 rows", "400 rows"], rows)
        if args.only in (None, "run"):
            whole_run(folder(), args.data)
        if args.only in (None, "large"):
            large(folder())


if __name__ == "__main__":
    main()
