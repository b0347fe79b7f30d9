import numpy as np
import pandas as pd
import pytest

import nextbatch


@pytest.fixture(scope="session")
def fitted():
    """A model of noisy runs of `response`, by default at random on a, b and c from 0 to 10."""

    def fit(response, rules=None, *, n=40, noise=0.2, seed=0, runs=None, **sections):
        rng = np.random.default_rng(seed)
        if runs is None:
            runs = pd.DataFrame(10 * rng.random((n, 3)), columns=list("abc"))
        truth = response(runs)
        truth = truth if isinstance(truth, dict) else {"y": truth}
        results = {name: v + noise * rng.normal(size=len(runs)) for name, v in truth.items()}
        spec = {
            "variables": {name: {"min": 0, "max": 10} for name in runs},
            "outcomes": {name: {"goal": "maximize"} if name == "y" else {} for name in truth},
            "constraints": rules or {},
        }
        return nextbatch.fit(spec | sections, runs.assign(**results))

    return fit
