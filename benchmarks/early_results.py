"""Do early results shorten a campaign? A replay of boxcrete with weekly batches.

The mixes with a 28-day strength are the pool; identical recipes are averaged. A campaign starts
from five mixes outside the top, and proposes four each week. A result at an age of d days is known
ceil(d / 7) weeks after its mix was proposed; until the 28-day one is, the mix is pending. Counted
are the weeks until a batch holds a top mix: one of the best 1%, and two at least.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import nextbatch
from benchmarks.harness import interval, measure, options, print_table

START, BATCH, MAX_WEEKS, GOAL_AGE = 5, 4, 25, 28
AMOUNTS = {
    "cement": "Cement (kg/m3)",
    "fly_ash": "Fly Ash (kg/m3)",
    "slag": "Slag (kg/m3)",
    "water": "Water (kg/m3)",
    "hrwr": "HRWR (kg/m3)",
    "fine": "Fine Aggregate (kg/m3)",
    "coarse": "Coarse Aggregates (kg/m3)",
    "temperature": "Temp (C)",
    "source": "Material Source",
}
ARMS = {"28-day results only": False, "early results too": True}


@cache
def boxcrete(data):
    """The mixes with their 28-day strength, and every result of those mixes, indexed by mix."""
    names = {heading: name for name, heading in AMOUNTS.items()}
    names |= {"Time": "age", "Strength (Mean)": "strength"}
    rows = pd.read_csv(Path(data) / "lab" / "boxcrete.csv").rename(columns=names)
    rows = rows.dropna(subset="strength").groupby([*AMOUNTS, "age"], as_index=False)["strength"]
    results = rows.mean()
    results.index = results.groupby(list(AMOUNTS)).ngroup().to_numpy()
    mixes = results[results["age"] == GOAL_AGE]
    return mixes, results.loc[mixes.index]


def spec_of(results, seed, early):
    names = [*AMOUNTS, "age"] if early else AMOUNTS
    ranges = {n: {"min": float(results[n].min()), "max": float(results[n].max())} for n in names}
    return {
        "seed": seed,
        "variables": ranges,
        "features": {"binder": "cement + fly_ash + slag", "water_binder": "water / binder"},
        "outcomes": {"strength": {"goal": "maximize", "at": {"age": GOAL_AGE} if early else None}},
    }


def weeks(planner, data, seed, early):
    mixes, results = boxcrete(data)
    top = mixes["strength"].nlargest(max(2, len(mixes) // 100)).index
    spec, recipes = spec_of(results, seed, early), mixes[list(AMOUNTS)]
    first = np.random.default_rng(seed).choice(mixes.index.difference(top), START, replace=False)
    proposed = pd.Series(-np.inf, index=first)
    for week in range(1, MAX_WEEKS + 1):
        made = (results if early else mixes).loc[proposed.index]
        ready = proposed[made.index].to_numpy() + np.ceil(made["age"].to_numpy() / 7) <= week
        waiting = proposed.index[proposed + GOAL_AGE / 7 > week]
        batch = nextbatch.suggest(
            spec, made[ready], BATCH, recipes.drop(proposed.index), recipes.loc[waiting]
        )
        if batch.index.isin(top).any():
            break
        proposed = pd.concat([proposed, pd.Series(float(week), index=batch.index)])
    return week


def main():
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    args = parser.parse_args()
    found = {}
    for arm, early in ARMS.items():
        cases = [(args.data, seed, early) for seed in range(args.seeds)]
        found[arm] = np.array(measure("benchmarks.early_results:weeks", "nextbatch", cases))
    late = found["28-day results only"]
    print_table(
        [f"Weeks to a top mix, {args.seeds} seeds", "Mean", "Worst", "Times fewer (95% interval)"],
        [
            [arm, f"{w.mean():.2f}", w.max(), interval(lambda a, b: a.mean() / b.mean(), late, w)]
            for arm, w in found.items()
        ],
    )


if __name__ == "__main__":
    main()
