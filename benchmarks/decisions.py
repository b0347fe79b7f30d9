"""Advice: how often a cost's interval holds the truth, the stage's time, and `simulate`'s speed."""

import time

import numpy as np
import pandas as pd

import nextbatch
from benchmarks import harness, pools, trials
from nextbatch import advice
from nextbatch.examples import catalogue, labs
from nextbatch.spec import parse_spec
from nextbatch.tasks.stages import one_thread

SIZES = ((20, 0.5), (50, 0.3))
"""Runs, and the standard deviation of their noise."""
PROBLEMS = {
    "separable": (
        lambda d: {"y": -0.5 * (d.a - 7) ** 2 - 0.3 * (d.b - 8) ** 2 - 0.4 * (d.c - 4) ** 2},
        {"a <= 4": 4.5, "b <= 5": 2.7, "c <= 8": 0},
    ),
    "interacting": (
        lambda d: {"y": 0.3 * d.a * d.b - 0.2 * (d.c - 5) ** 2},
        {"a <= 4": 9, "b <= 5": 6},
    ),
    "a variable without effect": (
        lambda d: {"y": 5 * np.sin(d.a / 2.5 - 1) + d.b / 2},
        {"a <= 4": 5 * (1 - np.sin(0.6)), "c <= 5": 0},
    ),
    "a limit on an outcome": (
        lambda d: {"y": 2 * d.a + d.b - 0.2 * (d.c - 5) ** 2, "z": d.a + d.b},
        {"z <= 8": 6, "a <= 4": 4},
    ),
}


def costs(seeds):
    for name, (response, truths) in PROBLEMS.items():
        for n, noise in SIZES:
            found = [pair for seed in seeds for pair in _costs(response, truths, n, noise, seed)]
            right = np.mean([cost.binding == (truth > 0) for cost, truth in found])
            inside = np.mean([cost.low <= truth <= cost.high for cost, truth in found if truth])
            error = np.mean([abs(cost.cost / truth - 1) for cost, truth in found if truth])
            yield name, n, f"{right:.0%}", f"{inside:.0%}", f"{error:.0%}"


def _costs(response, truths, n, noise, seed):
    rng = np.random.default_rng(seed)
    runs = pd.DataFrame(10 * rng.random((n, 3)), columns=list("abc"))
    results = {name: v + noise * rng.normal(size=n) for name, v in response(runs).items()}
    spec = {
        "variables": {name: {"min": 0, "max": 10} for name in runs},
        "outcomes": {name: {} for name in results} | {"y": {"goal": "maximize"}},
        "constraints": {rule: rule for rule in truths},
    }
    limits = advice.constraints(nextbatch.fit(spec, runs.assign(**results)))
    return [(cost, truths[cost.name]) for cost in limits.constraints]


def stage():
    spec = parse_spec(catalogue.params("concrete"))
    for n in (40, 200, 1030):
        model = nextbatch.fit(spec, labs.yeh_concrete().sample(n, random_state=0))
        started = time.process_time()
        advice.advise(spec, model.table, model)
        yield n, f"{time.process_time() - started:.1f}"


def speed(data, seeds):
    ratios = []
    for name in pools.GOALS:
        problem, rows = pools.load(data, name, 0)
        world = advice.Pool(problem.spec, rows)
        study = advice.Study(world, start=trials.START, batch_sizes=[trials.BATCH])
        started = time.process_time()
        endings = [e for replay in study.replays if not replay.random for e in replay()]
        ours = sum(e.batches - 1 for e in endings) / (time.process_time() - started)
        theirs = 1 / trials.measure("baybe", data, [name], seeds, keep=False)[1]
        ratios.append(ours / theirs)
        yield name, f"{ours:.1f}", f"{theirs:.1f}", f"{ratios[-1]:.1f}"
    yield "geometric mean", "", "", f"{np.exp(np.log(ratios).mean()):.1f}"


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    with one_thread():
        headings = ["Costs", "Runs", "Binding judged right", "Truth in the interval", "Mean error"]
        harness.print_table(headings, costs(range(args.seeds)))
        harness.print_table(["Concrete rows", "CPU seconds of the advise stage"], stage())
        headings = ["Decisions for each CPU second", "simulate", "BayBE", "Ratio"]
        # Seeds enough that the median is never the first decision, which holds the imports.
        harness.print_table(headings, speed(args.data, range(5)))


if __name__ == "__main__":
    main()
