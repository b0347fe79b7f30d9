"""How long the report takes to draw, and how large it is."""

import argparse
import time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import harness
from nextbatch import advice, lab, model, search
from nextbatch.examples.catalogue import Lab
from nextbatch.report import Contents, render, standalone
from nextbatch.spec import Spec, columns, load_spec
from nextbatch.spec.recipes import to_recipes

CASES = ((40, 7, 1), (200, 10, 1), (200, 10, 3), (200, 30, 1), (1000, 10, 1), (5000, 10, 1))
"""Runs, variables and goals."""


def played(spec: Spec, measure: Lab, runs: int | pd.DataFrame, iterations: int = 1) -> Contents:
    """The last of some iterations in memory, starting from results, or so many random runs."""
    rng = np.random.default_rng(0)
    if isinstance(runs, int):
        recipes = to_recipes(spec, search.Region(spec).sample(max(runs, 1), rng))[:runs]
        runs = recipes.dropna(axis=1).join(measure(recipes, rng))
    table, issued = lab.as_table(spec, runs), pd.DataFrame()
    history: list[dict[str, Any]] = []
    for iteration in range(1, iterations + 1):
        fitted = model.fit(spec, table) if model.can_fit(spec, table) else None
        advised = advice.advise(spec, table, fitted, history=history)
        choice = search.choose(search.Request(spec, table, repeats=True), fitted)
        batch = choice.batch.reset_index(drop=True)
        batch.insert(0, columns.RUN_ID, lab.run_ids(iteration, len(batch)))
        if iteration < iterations:
            made = batch.filter([columns.RUN_ID, *spec.variables]).join(measure(batch, rng))
            table = pd.concat([table, lab.as_table(spec, made)], ignore_index=True)
            issued = pd.concat([issued, batch.assign(iteration=iteration)], ignore_index=True)
            history.append(advised.summary())
    diagnostics = model.diagnose(fitted, issued) if fitted else None
    return Contents(
        spec=spec,
        iteration=iterations,
        table=table,
        model=fitted,
        diagnostics=diagnostics,
        advice=advised,
        batch=batch,
        note=choice.note,
        dropped=choice.dropped,
        issued=issued,
        findings=[*(diagnostics.findings if diagnostics else ()), *advised.findings],
    )


def smooth(variables: int, goals: int) -> tuple[Spec, Lab]:
    """A campaign with a linear and a curved constraint, and a smooth, noisy lab for it."""
    names = [f"x{i + 1}" for i in range(variables)]
    spec = load_spec(
        {
            "variables": {name: {"min": 0, "max": 10, "step": 0.1, "unit": "g"} for name in names},
            "outcomes": {f"y{k + 1}": {"goal": "maximize", "unit": "MPa"} for k in range(goals)},
            "constraints": {
                "load": f"{' + '.join(names[:3])} <= {6 * len(names[:3])}",
                "heat": f"x1 * {names[-1]} <= 50",
            },
        }
    )

    def measure(recipes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        x = recipes[names].to_numpy(dtype=float)
        results = {
            name: 30
            + np.sin(x / 4.5 + k) @ (9 * 0.6 ** np.arange(variables))
            + rng.normal(size=len(x))
            for k, name in enumerate(spec.outcomes)
        }
        return pd.DataFrame(results, index=recipes.index)

    return spec, measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most-runs", type=int, default=5000, help="Skip the larger cases.")
    most, rows = parser.parse_args().most_runs, []
    for runs, variables, goals in (case for case in CASES if case[0] <= most):
        contents = played(*smooth(variables, goals), runs)
        start = time.process_time()
        page = render(contents)
        seconds = time.process_time() - start
        sizes = (f"{len(text.encode()) / 1000:,.0f}" for text in (page, standalone(page)))
        rows.append([f"{runs:,}", variables, goals, f"{seconds:.1f}", *sizes])
    headings = ["Runs", "Variables", "Goals", "CPU s", "Stored page, kB", "With Plotly, kB"]
    harness.print_table(headings, rows)


if __name__ == "__main__":
    main()
