"""Simulated labs: noisy stand-ins for real measurements, for the demo and the benchmarks.

Only NumPy and pandas are needed here, so that the peers' benchmarks can load this file too.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

CONCRETE_NOISE = 2.0
"""The standard deviation between simulated repeats, in MPa."""
_CEILING = 90.0


@cache
def yeh_concrete() -> pd.DataFrame:
    """I-Cheng Yeh's 1,030 concretes (UCI Machine Learning Repository, CC BY 4.0)."""
    return pd.read_csv(Path(__file__).with_name("yeh_concrete.csv"))


def concrete_strength(recipes: pd.DataFrame) -> NDArray[np.float64]:
    """Strength in MPa without noise: a regression on all of Yeh's rows, and no Gaussian process.

    Strength follows Abrams' law in water/binder, with hardening in log age, the binder's
    make-up and their interactions. Outside the range of Yeh's mixes the terms stop changing, and
    strength levels off below 90 MPa, so that the stand-in promises nothing that concrete cannot do.
    """
    logit = _concrete_terms(recipes) @ _concrete_weights()
    return np.asarray(_CEILING / (1 + np.exp(-logit)))


def concrete(recipes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    measured = concrete_strength(recipes) + rng.normal(0, CONCRETE_NOISE, len(recipes))
    return pd.DataFrame({"strength": measured.clip(0.1).round(1)}, index=recipes.index)


def _concrete_inputs(mix: pd.DataFrame) -> NDArray[np.float64]:
    binder = mix["cement"] + mix["slag"] + mix["fly_ash"]
    shares = [mix[part] / binder for part in ("slag", "fly_ash", "superplasticizer")]
    amounts = [mix["water"], mix["coarse_aggregate"], mix["fine_aggregate"]]
    return np.column_stack([np.log(mix["water"] / binder), np.log(mix["age"]), *shares, *amounts])


def _concrete_terms(mix: pd.DataFrame) -> NDArray[np.float64]:
    seen = _concrete_inputs(yeh_concrete())
    x = (np.clip(_concrete_inputs(mix), seen.min(0), seen.max(0)) - seen.mean(0)) / seen.std(0)
    first, second = np.triu_indices(x.shape[1])
    return np.column_stack([np.ones(len(x)), x, 0.1 * x[:, first] * x[:, second]])


@cache
def _concrete_weights() -> NDArray[np.float64]:
    terms, strength = _concrete_terms(yeh_concrete()), yeh_concrete()["strength"].to_numpy()
    ridge = 3.0 * np.eye(terms.shape[1])
    logit = np.log(strength / (_CEILING - strength))
    return np.asarray(np.linalg.solve(terms.T @ terms + ridge, terms.T @ logit), dtype=float)
