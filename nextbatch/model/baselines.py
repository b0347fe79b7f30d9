"""Simpler methods on the same folds, to show what the Gaussian process adds."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from nextbatch.model.problem import Problem
from nextbatch.model.validation import Fold, HeldOut, held_out
from nextbatch.spec.recipes import Floats

_PENALTIES = np.logspace(-4, 3, 15)[:, None]
_TREE_ROWS = 1000
"""The most rows that one tree is grown on."""


def baselines(problem: Problem, folds: Sequence[Fold], trees: int) -> dict[str, HeldOut]:
    """The mean, a linear model and a random forest, on the model's inputs and own results."""
    results, columns = problem.results, problem.rows.columns.numpy()
    predicted: dict[str, list[Floats]] = {"mean": [], "linear": [], "forest": []}
    for train, test in folds:
        train = train[results.source[train] == 0]
        x, y = columns[train], results.values[train]
        forest = RandomForestRegressor(
            trees, max_samples=min(len(y), _TREE_ROWS), random_state=problem.spec.seed
        )
        centre, unit = y.mean(), y.std() or 1.0
        predicted["mean"].append(np.full(len(test), centre))
        predicted["linear"].append(_ridge(x, y, columns[test]))
        predicted["forest"].append(
            centre + unit * forest.fit(x, (y - centre) / unit).predict(columns[test])
        )
    return {method: held_out(results, folds, means) for method, means in predicted.items()}


def _ridge(x: Floats, y: Floats, new: Floats) -> Floats:
    """With the penalty that generalised cross-validation prefers (Golub, Heath and Wahba 1979)."""
    left, sizes, right = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    loads, kept = left.T @ (y - y.mean()), sizes**2 / (sizes**2 + _PENALTIES)
    errors = ((y - y.mean() - (kept * loads) @ left.T) ** 2).sum(axis=1)
    penalty = _PENALTIES[np.argmin(errors / np.maximum(len(y) - 1 - kept.sum(axis=1), 1e-3) ** 2)]
    slopes = right.T @ (loads * sizes / (sizes**2 + penalty))
    return np.asarray(y.mean() + (new - x.mean(axis=0)) @ slopes)
