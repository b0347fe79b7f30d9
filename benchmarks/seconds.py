"""One decision, side by side: fit to n rows of the concrete data and propose 5.

CPU seconds on one thread, after a first decision that takes the imports out of the figure.
"""

import time
from functools import cache

import numpy as np

from benchmarks import harness, pools
from benchmarks.peers import PLANNERS, Problem

REPEATS = {40: 3, 200: 3, 1030: 1}
WITHOUT_CV = ("nextbatch", "optuna", "botorch", "baybe")
WITH_CV = ("nextbatch_with_cv", "ax_with_cv", "alchemist")


def decide(planner, data, n, seed):
    rows = pools.read(data, "lab/concrete")
    problem = Problem(pools.spec_of(rows, "maximize"))
    results = rows.sample(n, random_state=seed)
    started = time.process_time()
    assert len(PLANNERS[planner](problem, results, 5, None, seed)) == 5
    return time.process_time() - started


@cache
def _warm(planner, data):
    decide(planner, data, 12, 99)


def warm_decision(planner, data, n, seed):
    _warm(planner, data)
    return decide(planner, data, n, seed)


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--keep", action="store_true", help="Reuse the peers' earlier times.")
    args = parser.parse_args()
    cases = [[args.data, n, seed] for n, repeats in REPEATS.items() for seed in range(repeats)]
    for planners in (WITHOUT_CV, WITH_CV):
        job = "benchmarks.seconds:warm_decision"
        times = np.array([harness.measure(job, planner, cases, args.keep) for planner in planners])
        rows = []
        for n in REPEATS:
            part = times[:, [case[1] == n for case in cases]]
            medians = np.median(part, axis=1)
            cells = [
                f"{median:.2f}" + (f" ({row.min():.2f} to {row.max():.2f})" if len(row) > 1 else "")
                for median, row in zip(medians, part, strict=True)
            ]
            rows.append([n, *cells, f"{medians[1:].min() / medians[0]:.1f}"])
        harness.print_table(["Rows", *planners, "fastest peer ÷ nextbatch"], rows)


if __name__ == "__main__":
    main()
