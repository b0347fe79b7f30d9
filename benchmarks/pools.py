"""The public pools of results as problems, bare or with what a scientist would know."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import packaged
from benchmarks.families import FAMILIES
from benchmarks.peers import Problem

GOALS = {
    "concrete28": "maximize",
    "agnp": "minimize",
    "crossed_barrel": "maximize",
    "p3ht": "maximize",
    "perovskite": "minimize",
    "arylation": "maximize",
    "oer": "minimize",
}
KNOWLEDGE = (
    "concrete28+ratios",
    "concrete28+ratios+related",
    "arylation+descriptors",
    "arylation_hot+descriptors+related",
)
COOL = 90
"""`arylation_hot` leaves out the rows at this temperature, to be its related campaign."""
RATIOS = {"binder": "cement + slag + ash", "water_binder": "water / binder"}
RELATED_ROWS = 40


def spec_of(rows, goal):
    """Every column but the last is a variable, bounded by the rows."""
    variables = {
        name: {"min": float(column.min()), "max": float(column.max())}
        if pd.api.types.is_numeric_dtype(column)
        else {"choices": sorted(set(column))}
        for name, column in rows.iloc[:, :-1].items()
    }
    return {"variables": variables, "outcomes": {rows.columns[-1]: {"goal": goal}}}


@cache
def read(data, name):
    rows = pd.read_csv(Path(data) / f"{name}.csv")
    return rows.rename(columns=lambda c: "".join(filter(str.isalnum, c)).replace("yield", "y"))


@cache
def _descriptors(data, kind):
    table = pd.read_csv(Path(data) / "descriptors" / f"arylation_{kind}.csv")
    numbers = table.set_index(f"{kind}_SMILES").select_dtypes("number").dropna(axis=1)
    return numbers.loc[:, numbers.nunique() > 1].astype(float).to_dict("index")


def _rows(data, pool, seed):
    if pool in FAMILIES:
        return FAMILIES[pool](np.random.default_rng([seed, 1]))
    if pool in packaged.OLYMPUS | packaged.SUMMIT:
        return packaged.read(pool)
    if pool == "arylation_hot":
        return read(data, "pools/arylation").query(f"TempC > {COOL}").reset_index(drop=True)
    return read(data, f"pools/{pool}")


def _earlier(data, pool):
    """Strengths at seven days, or yields at a lower temperature."""
    if pool == "concrete28":
        return read(data, "lab/concrete").query("age == 7").drop(columns="age")
    return read(data, "pools/arylation").query(f"TempC == {COOL}")


def load(data, name, seed):
    """The problem and its rows. A related campaign is a random sample of earlier results."""
    pool, *known = name.split("+")
    rows = _rows(data, pool, seed)
    spec, related = spec_of(rows, (GOALS | packaged.OLYMPUS).get(pool, "maximize")), None
    if "ratios" in known:
        spec["features"] = RATIOS
    if "descriptors" in known:
        for kind in ("base", "ligand", "solvent"):
            spec["variables"][f"{kind.title()}SMILES"]["descriptors"] = _descriptors(data, kind)
    if "related" in known:
        related = _earlier(data, pool).sample(RELATED_ROWS, random_state=seed)
    return Problem(spec, related=related), rows
