"""Runs a benchmark's cases for one planner, on one thread, and compares planners.

A peer runs in the environment that `make peers` builds, where nextbatch is not installed. Its
answers are kept in build/benchmarks; nextbatch's are always computed afresh.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
PEERS = ROOT / "build" / "peers" / ("Scripts" if os.name == "nt" else "bin") / "python"
KEPT = ROOT / "build" / "benchmarks"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=lambda path: str(Path(path).resolve()), required=True)
    return parser


def python_for(planner):
    return sys.executable if planner.startswith("nextbatch") else str(PEERS)


def environment():
    return os.environ | ONE_THREAD | {"DO_NOT_TRACK": "1"}


def measure(job, planner, cases, keep=True):
    """`job(planner, *case)` for each case. `job` is "module:function"; all is JSON."""
    KEPT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        kept = keep and not planner.startswith("nextbatch")
        log = Path(KEPT if kept else scratch) / f"{job.replace(':', '.')}.{planner}.jsonl"
        keys = [json.dumps(case) for case in cases]
        done = _answers(log)
        if missing := [key for key in keys if key not in done]:
            command = [python_for(planner), "-m", "benchmarks.harness", job, planner, str(log)]
            lines = "\n".join(missing)
            subprocess.run(command, input=lines, text=True, check=True, cwd=ROOT, env=environment())
        done = _answers(log)
    return [done[key] for key in keys]


def interval(statistic, *samples, draws=2000):
    """The statistic and its 95% bootstrap interval, resampling seeds (the last axis) in pairs."""
    rng = np.random.default_rng(0)
    picks = (rng.integers(samples[0].shape[-1], size=samples[0].shape) for _ in range(draws))
    values = [statistic(*(np.take_along_axis(s, pick, -1) for s in samples)) for pick in picks]
    low, high = np.percentile(values, [2.5, 97.5])
    return f"{statistic(*samples):.2f} ({low:.2f} to {high:.2f})"


def print_table(headings, rows):
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def _answers(log):
    return dict(map(json.loads, log.read_text().splitlines())) if log.exists() else {}


def _work(job, planner, log):
    module, function = job.split(":")
    warnings.showwarning = lambda *_, **__: None
    logging.disable(logging.WARNING)
    for key in sys.stdin.read().splitlines():
        answer = getattr(import_module(module), function)(planner, *json.loads(key))
        with Path(log).open("a") as file:
            print(json.dumps([key, answer]), file=file)


if __name__ == "__main__":
    _work(*sys.argv[1:])
