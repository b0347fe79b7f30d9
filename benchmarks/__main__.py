"""Runs every benchmark, and prints the tables of docs/performance.md. It takes hours."""

import subprocess
import sys

from benchmarks import harness

WITH_DATA = (
    "trials",
    "early_results",
    "regret",
    "prediction",
    "decisions",
    "seconds",
    "verbs",
    "large",
    "hard_spaces",
)
WITHOUT_DATA = ("ingest", "report_time", "faults", "year")

if __name__ == "__main__":
    data = harness.options(__doc__).parse_args().data
    for name in WITH_DATA + WITHOUT_DATA:
        print(f"## {name}\n", flush=True)
        options = ["--data", data] if name in WITH_DATA else []
        line = [sys.executable, "-m", f"benchmarks.{name}", *options]
        subprocess.run(line, check=True, cwd=harness.ROOT, env=harness.environment())
