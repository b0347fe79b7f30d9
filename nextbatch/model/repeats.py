"""Noise as the lab itself has measured it: between repeats of a recipe, and between specimens."""

import numpy as np
import pandas as pd

from nextbatch.model.results import Indices, Results, results_of, same_rows
from nextbatch.spec import Spec
from nextbatch.spec.recipes import Floats


def repeatability(spec: Spec, table: pd.DataFrame, outcome: str) -> tuple[float, int] | None:
    """The pooled standard deviation between repeats, and its degrees of freedom."""
    return between_repeats(spec, results_of(spec, table, outcome))


def between_repeats(spec: Spec, results: Results) -> tuple[float, int] | None:
    exact, groups, deviations = repeat_groups(spec, results)
    freedom = len(exact) - len(np.unique(groups))
    return (float(np.sqrt((deviations**2).sum() / freedom)), freedom) if freedom else None


def repeat_groups(spec: Spec, results: Results) -> tuple[Results, Indices, Floats]:
    """This campaign's exact results, their groups of repeats, and each one's distance from its
    group's mean. Repeats share a recipe and an age."""
    exact = results.own.take(results.own.bound == 0)
    groups = same_rows(exact.codes[:, [not v.observed for v in spec.variables.values()]])
    means = np.bincount(groups, exact.values) / np.bincount(groups)
    return exact, groups, exact.values - means[groups]


def between_specimens(spread: Floats, count: Floats) -> float | None:
    """The pooled standard deviation between the specimens of one run."""
    freedom = np.where(np.isfinite(spread), np.nan_to_num(count, nan=2.0) - 1, 0)
    if freedom.sum() <= 0:
        return None
    return float(np.sqrt((np.nan_to_num(spread) ** 2 * freedom).sum() / freedom.sum()))
