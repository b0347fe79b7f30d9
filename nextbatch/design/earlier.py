"""What a campaign's earlier runs and vetoes mean for a new design."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nextbatch.design.plan import Design
from nextbatch.spec import Spec
from nextbatch.spec.columns import MADE, RUN_ID
from nextbatch.spec.recipes import Floats, to_codes


def runs_so_far(
    spec: Spec, family: str, table: pd.DataFrame, pending: pd.DataFrame, vetoed: pd.DataFrame
) -> Floats:
    """Each run once. A recipe that failed or was vetoed informs no effect, but it is a place that
    a space-filling design should keep away from."""
    runs = table.drop_duplicates(RUN_ID)
    taken = [runs, pending[~pending[RUN_ID].isin(runs[RUN_ID])]]
    if family == "filling":
        taken.append(vetoed)
    elif MADE in runs:
        taken[0] = runs[runs[MADE]]
    return np.vstack([to_codes(spec, rows) for rows in taken])


def noting_vetoes(spec: Spec, design: Design, vetoed: pd.DataFrame) -> Design:
    """A vetoed recipe stays in the design, which would lose its properties without it."""
    refused = set(vetoed[spec.recipe_variables].itertuples(index=False))
    runs = enumerate(design.runs[spec.recipe_variables].itertuples(index=False), 1)
    notes = (f"Run {i} is a recipe that was vetoed." for i, run in runs if run in refused)
    return replace(design, notes=(*design.notes, *notes))
