"""From a table of results to a model."""

from collections.abc import Sequence

import pandas as pd

from nextbatch.errors import DataError
from nextbatch.model.prediction import Model
from nextbatch.model.results import MIN_RESULTS, can_fit
from nextbatch.spec import Spec


def fit(spec: Spec, table: pd.DataFrame) -> Model:
    if not can_fit(spec, table):
        raise DataError(f"A model needs at least {MIN_RESULTS} results.")
    return Model(spec, table)


def fit_many(spec: Spec, tables: Sequence[pd.DataFrame]) -> list[Model]:
    return [fit(spec, table) for table in tables]
