"""Weeks to a top mix on BOxCrete, with and without its early results.

Each week a batch of mixes is chosen from those in the file. A strength is known once the mix has
reached that age, so the first 28-day result of a batch comes four weeks later. The campaign starts
with 5 finished mixes outside the target, and ends in the week that it proposes one of the best 2%.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import nextbatch
from benchmarks import harness, pools

START, BATCH, WEEKS, GOAL_AGE = 5, 4, 30, 28
COLUMNS = {
    "Material Source": "source",
    "Cement (kg/m3)": "cement",
    "Fly Ash (kg/m3)": "fly_ash",
    "Slag (kg/m3)": "slag",
    "Water (kg/m3)": "water",
    "HRWR (kg/m3)": "reducer",
    "Fine Aggregate (kg/m3)": "fine",
    "Coarse Aggregates (kg/m3)": "coarse",
    "Temp (C)": "temperature",
    "Time": "age",
    "Strength (Mean)": "strength",
}
RECIPE = list(COLUMNS.values())[:-2]


def load(data):
    """The results of every distinct mix that has one at the goal age, and the mixes."""
    rows = pd.read_csv(Path(data) / "lab" / "boxcrete.csv").rename(columns=COLUMNS)
    rows = rows[list(COLUMNS.values())].dropna().query("strength > 0 and age <= @GOAL_AGE")
    rows = rows.groupby([*RECIPE, "age"], as_index=False).mean()
    rows.index = rows.groupby(RECIPE).ngroup().to_numpy()
    mixes = rows[rows["age"] == GOAL_AGE]
    return rows.loc[mixes.index], mixes


def campaign(_, data, early, seed):
    rows, mixes = load(data)
    spec = pools.spec_of(rows, "maximize") | {"seed": seed}
    spec["outcomes"]["strength"]["at"] = {"age": GOAL_AGE}
    target = mixes.nlargest(round(0.02 * len(mixes)), "strength").index
    first = np.random.default_rng(seed).choice(mixes.index.difference(target), START, replace=False)
    made_on = dict.fromkeys(first, -GOAL_AGE)
    for week in range(WEEKS):
        days = 7 * week - pd.Series(made_on)
        known = rows.loc[days.index]
        known = known[known["age"].to_numpy() <= days.loc[known.index].to_numpy()]
        known = known if early else known[known["age"] == GOAL_AGE]
        batch = nextbatch.suggest(
            spec,
            known.assign(run_id=known.index.astype(str)).reset_index(drop=True),
            n=BATCH,
            candidates=mixes.drop(days.index)[RECIPE],
            pending=mixes.loc[days.index[days < GOAL_AGE], RECIPE],
        )
        if batch.index.isin(target).any():
            break
        made_on |= dict.fromkeys(batch.index, 7 * week)
    return week + 1


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 100), metavar=("FROM", "BELOW"))
    args = parser.parse_args()
    late, early = (
        np.array(
            harness.measure(
                "benchmarks.early:campaign",
                "nextbatch",
                [[args.data, used, seed] for seed in range(*args.seeds)],
            )
        )
        for used in (False, True)
    )
    saving = harness.interval(lambda a, b: a.mean() / b.mean(), late, early)
    harness.print_table(
        ["Weeks to a top mix", "28-day results only", "with early results", "ratio"],
        [["mean", f"{late.mean():.2f}", f"{early.mean():.2f}", saving]],
    )


if __name__ == "__main__":
    main()
