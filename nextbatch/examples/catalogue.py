"""Each example: its params.yaml, its first results and its simulated lab."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from nextbatch.errors import NextbatchError, did_you_mean
from nextbatch.examples import invented, labs
from nextbatch.spec import parse_spec

Lab = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]

LABS: dict[str, Lab] = {
    "concrete": labs.concrete,
    "coating": invented.coating,
    "reaction": invented.reaction,
}
REAL_ROWS = 40


def params(name: str) -> str:
    if name not in LABS:
        raise NextbatchError(f'There is no example "{name}". {did_you_mean(name, LABS)}')
    return Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8")


def first_results(name: str, everything: bool = False) -> pd.DataFrame:
    """Real rows for concrete; for the others, an initial design as their labs measure it."""
    if name == "concrete":
        rows = labs.yeh_concrete()
        return rows if everything else rows.sample(REAL_ROWS, random_state=0).sort_index()
    from nextbatch.api import suggest

    spec = parse_spec(params(name))
    recipes = suggest(spec)[spec.recipe_variables]
    return recipes.join(LABS[name](recipes, np.random.default_rng(0)))
