"""Trials to target on pools of real results.

Start from 5 random rows outside the target, and choose batches of 4 until one holds a row of the
best 1% (2 rows at least) or 100 are spent. Count the chosen rows, whole batches.
"""

import time

import numpy as np

from benchmarks import harness, packaged, pools
from benchmarks.families import FAMILIES
from benchmarks.peers import PLANNERS

START, BATCH, BUDGET = 5, 4, 100
PEERS = ("botorch", "baybe")
FEW_SEEDS = 20
"""For the peers with knowledge, which take up to ten times as long, and for the many more pools."""
GROUPS = {
    "seven": (pools.GOALS, None),
    "knowledge": (pools.KNOWLEDGE, None),
    "further": ([*packaged.OLYMPUS, *FAMILIES], FEW_SEEDS),
    "unseen": (packaged.SUMMIT, FEW_SEEDS),
}
"""The pools, and the most seeds. Choose no default with an unseen pool in view."""


def campaign(planner, data, name, seed):
    """The trials spent, and the CPU seconds of each decision."""
    problem, rows = pools.load(data, name, seed)
    merit = rows[problem.outcome] * (-1 if problem.minimize else 1)
    target = (merit >= merit.nlargest(max(2, round(0.01 * len(rows)))).min()).to_numpy()
    made = list(np.random.default_rng(seed).choice(np.flatnonzero(~target), START, replace=False))
    recipes, seconds = rows.drop(columns=problem.outcome), []
    while len(made) < START + BUDGET and not target[made].any():
        started = time.process_time()
        made += list(
            PLANNERS[planner](problem, rows.loc[made], BATCH, recipes.drop(made), seed).index
        )
        seconds.append(time.process_time() - started)
    return len(made) - START, seconds


def measure(planner, data, names, seeds, keep=True):
    """Trials as `pools x seeds`, and the median CPU seconds of a decision."""
    cases = [[data, name, seed] for name in names for seed in seeds]
    answers = harness.measure("benchmarks.trials:campaign", planner, cases, keep)
    trials = np.array([spent for spent, _ in answers], dtype=float).reshape(len(names), -1)
    return trials, np.median([s for _, seconds in answers for s in seconds])


def mean(trials):
    """Over the seeds, then as a geometric mean over the pools."""
    return np.exp(np.log(trials.mean(-1)).mean())


def ninetieth(trials):
    return np.exp(np.log(np.percentile(trials, 90, axis=-1)).mean())


def saving(summary, theirs, ours):
    return harness.interval(lambda a, b: summary(a) / summary(b), theirs, ours)


def compare(data, names, seeds, peers):
    planners = ["nextbatch", "random", *peers]
    trials = {planner: measure(planner, data, names, seeds)[0] for planner in planners}
    ours, rows = trials["nextbatch"], []
    for name, part in [
        *zip(names, range(len(names)), strict=True),
        ("geometric mean", slice(None)),
    ]:
        spent = [f"{mean(t[part]):.1f} / {ninetieth(t[part]):.0f}" for t in trials.values()]
        rows.append([name, *spent, *(saving(mean, trials[p][part], ours[part]) for p in peers)])
    savings = [saving(ninetieth, trials[peer], ours) for peer in peers]
    rows.append(["the same, of the 90th percentile", *[""] * len(planners), *savings])
    headings = ["Mean / 90th percentile", *planners, *(f"{peer} ÷ nextbatch" for peer in peers)]
    harness.print_table(headings, rows)


def compare_with_knowledge(data, names, seeds, peers):
    rows = []
    for name in names:
        told = [measure("nextbatch", data, [name], seeds)[0]]
        told += [measure(peer, data, [name], seeds[:FEW_SEEDS])[0] for peer in peers]
        bare = [measure(peer, data, [name.split("+")[0]], seeds)[0] for peer in peers]
        spent = [f"{mean(trials):.1f} / {ninetieth(trials):.0f}" for trials in told]
        rows.append([name, *spent, *(saving(mean, trials, told[0]) for trials in bare)])
    told_peers = [f"{peer} with it ({len(seeds[:FEW_SEEDS])} seeds)" for peer in peers]
    ratios = [f"{peer} without it ÷ nextbatch" for peer in peers]
    harness.print_table(["Mean / 90th percentile", "nextbatch", *told_peers, *ratios], rows)


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 50), metavar=("FROM", "BELOW"))
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--peers", nargs="*", default=PEERS)
    args = parser.parse_args()
    for group in args.groups:
        names, most = GROUPS[group]
        show = compare_with_knowledge if group == "knowledge" else compare
        show(args.data, list(names), range(*args.seeds)[:most], args.peers)


if __name__ == "__main__":
    main()
