"""From tables of results to models."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd

from nextbatch.errors import DataError
from nextbatch.model.blocks import block_count
from nextbatch.model.prediction import Model
from nextbatch.model.problem import Problem, problems_of
from nextbatch.model.results import MIN_RESULTS, can_fit, results_of
from nextbatch.model.sampler import Plan, plan_for, sample
from nextbatch.model.surrogate import Surrogate
from nextbatch.spec import Spec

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

    def shape(problem: Problem) -> tuple[Plan, int, int]:
        rows = len(problem.results)
        return plan_for(rows, share), problem.prior.size, block_count(rows)

    for (plan, _, _), group in groupby(problems, shape):
        alike = list(group)
        rows = max(len(problem.results) for problem in alike)
        size = max(1, _CELLS // (plan.chains * rows * (rows + 60)))
        for part in (alike[start : start + size] for start in range(0, len(alike), size)):
            normals, choices = sample(part, plan)
            yield from map(Surrogate, part, normals, choices.tolist())
