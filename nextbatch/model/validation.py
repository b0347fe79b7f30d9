"""Repeated cross-validation that refits everything in each fold, and keeps a recipe in one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import stdtrit

from nextbatch.model.fitting import surrogates
from nextbatch.model.problem import Problem
from nextbatch.model.records import Score
from nextbatch.model.results import Indices, Results
from nextbatch.spec.recipes import Floats

FOLDS = 5
_MAX_TESTED = 2000
"""Of the results in one fold: more would not make the scores much surer."""


class Fold(NamedTuple):
    train: Indices
    test: Indices


@dataclass(frozen=True)
class HeldOut:
    """Predictions for the test rows of every fold, one fold after another."""

    rows: Indices
    fold: Indices
    measured: Floats
    mean: Floats
    log_density: Floats | None = None

    def score(self) -> Score:
        errors = self.measured - self.mean
        rmse, variance = np.sqrt(np.mean(errors**2)), self.measured.var()
        by_fold = np.sqrt(self.by_fold(errors**2))
        return Score(
            rmse=rmse,
            mae=np.abs(errors).mean(),
            r2=1 - rmse**2 / variance if np.ptp(self.measured) else None,
            log_score=None if self.log_density is None else self.log_density.mean(),
            fold_rmse=tuple(by_fold),
            rmse_spread=by_fold.std(ddof=len(by_fold) > 1),
        )

    def by_fold(self, figures: Floats) -> Floats:
        return np.asarray(np.bincount(self.fold, figures) / np.bincount(self.fold))


class Validation(NamedTuple):
    held_out: HeldOut
    low: Floats
    high: Floats
    below: Floats
    """The predicted probability of a result below the measured one."""


def make_folds(results: Results, repeats: int, seed: int) -> list[Fold]:
    """Only this campaign's exact results are tested. None with fewer than 3 such recipes."""
    own, rng = results.source == 0, np.random.default_rng(seed)
    tested = own & (results.bound == 0)
    recipes, folds = np.unique(results.recipe[tested]), []
    for _ in range(repeats if len(recipes) >= 3 else 0):
        for part in np.array_split(rng.permutation(recipes), min(FOLDS, len(recipes))):
            aside = own & np.isin(results.recipe, part)
            test = np.flatnonzero(aside & tested)
            folds.append(Fold(np.flatnonzero(~aside), test[:: 1 + (len(test) - 1) // _MAX_TESTED]))
    return folds


def thinned(results: Results, folds: Sequence[Fold], share: float, seed: int) -> list[Fold]:
    """The same folds, trained on a share of this campaign's recipes."""
    order = np.random.default_rng(seed).permutation(results.recipe.max() + 1)[results.recipe]
    own = results.source == 0
    cuts = [np.quantile(order[train[own[train]]], share) for train, _ in folds]
    return [
        Fold(train[(order[train] <= cut) | ~own[train]], test)
        for (train, test), cut in zip(folds, cuts, strict=True)
    ]


def held_out(results: Results, folds: Sequence[Fold], *figures: Sequence[Floats]) -> HeldOut:
    """`figures` are the means for each fold, and then any log densities."""
    rows = np.concatenate([fold.test for fold in folds])
    fold = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    return HeldOut(rows, fold, results.values[rows], *map(np.concatenate, figures))


def cross_validate(problem: Problem, folds: Sequence[Fold], share: float) -> Validation:
    """`share` is that of the usual number of hyperparameter draws."""
    results, figures = problem.results, []
    problems = [Problem(problem.spec, problem.outcome, results.take(fold.train)) for fold in folds]
    for fold, surrogate in zip(folds, surrogates(problems, share), strict=True):
        test = results.take(fold.test)
        values = torch.from_numpy(test.values)
        new = surrogate.predictive(torch.from_numpy(test.codes), torch.from_numpy(test.noise))
        five = (new.moments()[0], new.log_density(values), *new.interval(), new.below(values))
        figures.append([figure.numpy() for figure in five])
    means, densities, *rest = zip(*figures, strict=True)
    return Validation(held_out(results, folds, means, densities), *map(np.concatenate, rest))


def rmse_difference(first: HeldOut, second: HeldOut) -> tuple[float, float]:
    """The second's RMSE less the first's, and the half-width of its 95% interval.

    Folds share their training rows, so the variance is corrected as in Nadeau and Bengio 2003.
    """
    squares = [(each.measured - each.mean) ** 2 for each in (first, second)]
    one, other = (np.sqrt(each.mean()) for each in squares)
    gaps = first.by_fold(squares[1] - squares[0]) / ((one + other) or 1.0)
    error = gaps.std(ddof=1) * np.sqrt(1 / len(gaps) + 1 / (FOLDS - 1))
    return float(other - one), float(stdtrit(len(gaps) - 1, 0.975) * error)
