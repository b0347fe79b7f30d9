"""Thousands of results: seconds, memory, and what the approximations cost in accuracy.

The response is Friedman's function of 5 variables plus a weak wave in 5 more, among 20, with a
noise of 0.5. Errors are against the true response at 2,000 new recipes.
"""

import time

import numpy as np
import pandas as pd

import nextbatch
from benchmarks import harness, pools
from benchmarks.hard_spaces import peak
from nextbatch.model import blocks, conditioning, diagnose

VARIABLES, NOISE = 20, 0.5
CASES = [
    (1000, "default"),
    (1000, "one block"),
    (5000, "default"),
    (5000, "exact"),
]


def results(count, seed):
    rng = np.random.default_rng(seed)
    x = rng.random((count, VARIABLES))
    truth = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    truth += np.sin(2 * x[:, 5:10].sum(axis=1))
    rows = pd.DataFrame(x).add_prefix("x")
    return rows.assign(y=truth + NOISE * rng.standard_normal(count)), truth


def case(_, count, method):
    """Runs in a process of its own, so that lifting a limit touches no other case."""
    if method == "exact":
        conditioning.EXACT_ROWS = count
    if method == "one block":
        blocks.BLOCK_ROWS = count
    rows, (new, truth) = results(count, 0)[0], results(2000, 1)
    spec = pools.spec_of(rows, "maximize")
    nextbatch.fit(spec, rows[:10])
    started = time.process_time()
    model = nextbatch.fit(spec, rows)
    fitted = time.process_time()
    if method == "default":
        diagnose(model)
    diagnosed = time.process_time()
    figures = model.predict(new)
    return [
        f"{fitted - started:.1f}",
        f"{diagnosed - fitted:.1f}" if method == "default" else "",
        f"{peak():.1f}",
        f"{np.sqrt(np.mean((figures['y_mean'] - truth) ** 2)):.3f}",
        f"{new['y'].between(figures['y_low'], figures['y_high']).mean():.3f}",
    ]


def main():
    harness.options(__doc__).parse_args()
    rows = [
        [*each, *harness.measure("benchmarks.large:case", "nextbatch", [each])[0]] for each in CASES
    ]
    headings = ["Results", "Inference", "fit, CPU s", "diagnose, CPU s", "peak GB"]
    harness.print_table([*headings, "RMSE", "coverage"], rows)


if __name__ == "__main__":
    main()
