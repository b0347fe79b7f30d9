"""An outcome under a limit may be read as fine detail, but only where the results bear it out."""

import numpy as np
import pandas as pd
import pytest
import torch

import nextbatch

SPEC = {
    "variables": {"x": {"min": 0, "max": 1}},
    "outcomes": {"y": {}},
    "constraints": {"enough": "y >= 0"},
}
GRID = pd.DataFrame({"x": np.linspace(0.05, 0.95, 200)})


def fitted(wave, noise):
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(30))
    y = 3 * x + wave * np.sin(25 * x) + rng.normal(0, noise, len(x))
    return nextbatch.fit(SPEC, pd.DataFrame({"x": x, "y": y}))


def test_a_fine_wave_is_resolved():
    error = fitted(0.5, 0.01).predict(GRID)["y_mean"] - 3 * GRID.x - 0.5 * np.sin(25 * GRID.x)
    assert error.abs().median() < 0.05


def test_noise_stays_noise():
    assert fitted(0, 0.35).predict(GRID)["y_sd"].median() == pytest.approx(0.35, rel=0.35)


def test_the_joint_call_equals_the_separate_ones():
    surrogate, codes = fitted(0.5, 0.1).surrogates["y"], torch.tensor(GRID.to_numpy())
    separate = (*surrogate.moments(codes), surrogate.covariance(codes, codes[:3]))
    torch.testing.assert_close(surrogate.against(codes[:3])(codes), separate)
