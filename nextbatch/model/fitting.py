"""From tables of results to models."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd
import torch

from nextbatch.errors import DataError
from nextbatch.model.knobs import X
from nextbatch.model.prediction import Model
from nextbatch.model.priors import Prior
from nextbatch.model.problem import Problem, problems_of
from nextbatch.model.results import MIN_RESULTS, can_fit, results_of
from nextbatch.model.sampler import sample
from nextbatch.model.surrogate import Surrogate
from nextbatch.spec import Spec

_SAMPLED_ROWS = 4096
"""More results than this no longer sharpen the hyperparameters."""
_CELLS = 200_000
"""Data sets are sampled together until their covariances have this many cells."""


def fit(spec: Spec, table: pd.DataFrame) -> Model:
    """The model of each measured outcome that has results enough, seeded by `spec.seed`."""
    return fit_many(spec, [table])[0]


def fit_many(spec: Spec, tables: Sequence[pd.DataFrame]) -> list[Model]:
    """A model of each table. Small tables, such as a simulation's, are quicker to fit together."""
    for table in tables:
        if not can_fit(spec, table):
            counts = (f"{o} has {len(results_of(spec, table, o))}" for o in spec.measured)
            raise DataError(
                f"A model needs at least {MIN_RESULTS} results, and {', '.join(counts)}. "
                "Run the initial design and add its results first."
            )
    problems = [problems_of(spec, table) for table in tables]
    fitted = surrogates([problem for each in problems for problem in each.values()])
    return [
        Model(spec, table, {name: next(fitted) for name in each})
        for table, each in zip(tables, problems, strict=True)
    ]


def surrogates(problems: Sequence[Problem], share: float = 1.0) -> Iterator[Surrogate]:
    """Each problem fitted as if alone, with a `share` of the usual number of draws.

    Neighbours of one shape are sampled together. Large ones are fitted only as they are wanted,
    so that a cross-validation holds one in memory at a time.
    """

    def shape(problem: Problem) -> tuple[int, int, int]:
        rows = len(problem.results)
        return max(2, round(share * chain_count(rows))), problem.prior.size, -(-rows // X.block)

    for (chains, _, _), group in groupby(problems, shape):
        alike = list(group)
        rows = max(len(problem.results) for problem in alike)
        size = max(1, _CELLS // (chains * rows * (rows + 60)))
        for start in range(0, len(alike), size):
            yield from _together(alike[start : start + size], chains)


def chain_count(rows: int) -> int:
    """The more results, the less the hyperparameters are in doubt and the more a draw costs."""
    return X.S if rows <= 100 else 8 if rows <= 400 else 4 if rows <= 1500 else 2


def _together(problems: Sequence[Problem], chains: int) -> list[Surrogate]:
    first = problems[0]
    sets = [
        p.rows.take(torch.linspace(0, len(p.results) - 1, _SAMPLED_ROWS).long())
        if len(p.results) > _SAMPLED_ROWS
        else p.rows
        for p in problems
    ]
    log_prior = torch.stack([torch.from_numpy(p.scales.log_prior) for p in problems])
    normals, choices = sample(
        first.kernel,
        Prior.stacked([p.prior for p in problems]),
        sets,
        log_prior,
        chains,
        first.spec.seed,
    )
    return [Surrogate(p, z, int(g)) for p, z, g in zip(problems, normals, choices, strict=True)]
