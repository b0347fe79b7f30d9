import numpy as np
import pandas as pd
import pytest

from nextbatch.model import fit
from nextbatch.spec import load_spec


def _spec(variables=None, y=None, **sections):
    unit = {name: {"min": 0, "max": 1} for name in "abc"}
    outcomes = {"y": {"goal": "maximize"} | (y or {})} | sections.pop("outcomes", {})
    return load_spec({"variables": unit | (variables or {}), "outcomes": outcomes, **sections})


def _table(n, seed=0, noise=0.1):
    """y rises with a, peaks at b = 0.5 and ignores c."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((n, 3)), columns=[*"abc"])
    table["truth"] = 10 + 3 * table["a"] + 2 * np.sin(np.pi * table["b"])
    table["y"] = table["truth"] + noise * rng.standard_normal(n)
    return table.assign(run_id=[f"r{seed}-{i}" for i in range(n)])


@pytest.fixture(scope="session")
def make_spec():
    return _spec


@pytest.fixture(scope="session")
def make_table():
    return _table


@pytest.fixture(scope="session")
def model():
    return fit(_spec(), _table(40))


@pytest.fixture(scope="session")
def error():
    def rmse(model, new, column="truth"):
        return np.sqrt(np.mean((model.predict(new)["y_mean"] - new[column]) ** 2))

    return rmse
