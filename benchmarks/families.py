"""Invented pools, a new one for each seed. The last column is the outcome, to be maximised."""

from itertools import product

import numpy as np
import pandas as pd


def mixture(rng):
    """Five ingredients, often absent, that act in pairs and threes."""
    shares = rng.dirichlet(np.full(5, 0.7), 900) * (rng.random((900, 5)) < 0.8) + 1e-9
    x = np.unique((shares / shares.sum(1, keepdims=True)).round(2), axis=0)
    pairs = np.einsum("ni,nj,ij->n", x**0.7, x**0.7, np.triu(rng.normal(0, 3, (5, 5)), 1))
    threes = np.einsum("ni,nj,nk,ijk->n", x, x, x, rng.normal(0, 2, (5, 5, 5)))
    return _measured(pd.DataFrame(x), x @ rng.normal(size=5) + pairs + threes, 0.15, rng)


def reagents(rng):
    """A yield from three categories and two settings, with interactions."""
    levels = (8, 5, 4, 3, 2)
    grid = pd.DataFrame(product(*map(range, levels)))
    a, b, c, heat, dose = grid.to_numpy().T
    logit = sum(rng.normal(0, rng.uniform(0.4, 1.3), levels[j])[grid[j]] for j in range(3))
    logit += rng.normal(0, 0.7, (8, 5))[a, b] + rng.normal(0, 0.5, (8, 4))[a, c]
    logit += rng.normal(0, 0.4, 3)[heat] + dose * rng.normal(0, 0.3, 8)[a]
    named = grid.astype(dict.fromkeys(range(3), str))
    return _measured(named, 1 / (1 + np.exp(1.5 + logit.mean() - logit)), 0.12, rng)


def peaks(rng):
    """Three hills in three to six variables, beside up to six variables that do nothing."""
    active = rng.integers(3, 7)
    x = rng.random((600, active + rng.integers(7)))
    offsets = x[:, None, :active] - rng.random((3, active))
    hills = np.exp(-((offsets * rng.lognormal(0.5, 0.6, (3, active))) ** 2).sum(-1))
    return _measured(pd.DataFrame(x), hills @ rng.uniform(0.4, 1, 3), 0.1, rng)


def _measured(recipes, truth, noise, rng):
    errors = rng.normal(0, noise * truth.std(), len(truth))
    return recipes.add_prefix("x").assign(y=truth + errors)


FAMILIES = {family.__name__: family for family in (mixture, reagents, peaks)}
