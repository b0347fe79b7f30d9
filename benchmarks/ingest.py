"""CPU seconds to validate and add a large results file, to add it again, and to read it back.

The files are made up: eight amounts, a category, two outcomes and a column of notes.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import print_table
from nextbatch import lab
from nextbatch.spec import load_spec

AMOUNTS = [f"x{i}" for i in range(8)]
KINDS = {
    "CSV": {},
    "CSV with ids": {"ids": True},
    "CSV, decimal commas": {"sep": ";", "decimal": ","},
    "CSV, four ages a run": {"ages": [1, 3, 7, 28]},
    "CSV, ten recipes repeated": {"recipes": 10},
    "Workbook": {"suffix": ".xlsx"},
}


def made_up(path, rows, ids=False, ages=(), recipes=None, suffix=".csv", **saving):
    rng, per_run = np.random.default_rng(0), len(ages) or 1
    frame = pd.DataFrame(rng.uniform(0, 100, (recipes or rows, 8)).round(2), columns=AMOUNTS)
    frame["supplier"] = rng.choice(list("ABC"), len(frame))
    frame = frame.iloc[np.arange(rows) // per_run % len(frame)]
    frame = frame.assign(
        strength=rng.normal(50, 5, rows).round(2),
        slump=rng.normal(100, 9, rows).round(1),
        notes="ok",
    )
    variables = {name: {"min": 0, "max": 100} for name in AMOUNTS}
    variables["supplier"] = {"choices": list("ABC")}
    strength = {"goal": "maximize", "limits": [0, 200]}
    if ids:
        frame["run_id"] = [f"M{i}" for i in range(rows)]
    if ages:
        frame["age"] = np.resize(ages, rows)
        variables["age"], strength["at"] = {"values": ages}, {"age": ages[-1]}
    path = path.with_suffix(suffix)
    (frame.to_csv if suffix == ".csv" else frame.to_excel)(path, index=False, **saving)
    return load_spec(
        {"variables": variables, "outcomes": {"strength": strength, "slump": {}}}
    ), path


def timed(work):
    start = time.process_time()
    return work(), f"{time.process_time() - start:.2f}"


def seconds(root, rows, kind):
    spec, path = made_up(root / "results", rows, **kind)
    folder = lab.Folder(root)
    first, adding = timed(lambda: lab.add(folder, spec, path, who="benchmark"))
    second, again = timed(lambda: lab.add(folder, spec, path, who="benchmark"))
    table, reading = timed(lambda: lab.read_state(folder, spec).table)
    assert first.new == second.known == len(table) == rows and not second.changed
    return adding, again, reading


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="Not needed.")
    parser.add_argument("--rows", type=int, default=100_000)
    rows, table = parser.parse_args().rows, []
    for name, kind in KINDS.items():
        with tempfile.TemporaryDirectory() as scratch:
            table.append([name, *seconds(Path(scratch), rows, kind)])
    print_table([f"{rows:,} rows, CPU seconds", "Add", "Add again", "Read the table"], table)


if __name__ == "__main__":
    main()
