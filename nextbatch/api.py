"""The Python API on data frames: the code that `run` and `simulate` use, without the record."""

from collections.abc import Mapping

import pandas as pd

from nextbatch import lab, model, search
from nextbatch.spec import Setting, Spec, SpecLike, columns, load_spec

Related = Mapping[str, pd.DataFrame]


def fit(spec: SpecLike, results: pd.DataFrame, *, related: Related | None = None) -> model.Model:
    """The model of `results`. `related` holds other campaigns' results, by name."""
    spec = load_spec(spec)
    return model.fit(spec, _table(spec, results, related))


def suggest(
    spec: SpecLike,
    results: pd.DataFrame | None = None,
    n: int | None = None,
    candidates: pd.DataFrame | None = None,
    pending: pd.DataFrame | None = None,
    *,
    hold: Mapping[str, Setting] | None = None,
    related: Related | None = None,
) -> pd.DataFrame:
    """The next `n` recipes, each with its reason and predictions: distinct, new and feasible.

    There are fewer only when the space is exhausted. Rows chosen from `candidates` keep their
    index. `pending` recipes are being made already, and `hold` fixes variables for this batch.
    """
    spec = load_spec(spec)
    request = search.Request(
        spec,
        _table(spec, pd.DataFrame() if results is None else results, related),
        n,
        pending=None if pending is None else lab.as_recipes(spec, pending),
        candidates=None if candidates is None else lab.as_recipes(spec, candidates),
        hold=hold,
        seed=spec.seed,
    )
    return search.choose(request).batch


def _table(spec: Spec, results: pd.DataFrame, related: Related | None) -> pd.DataFrame:
    table = lab.as_table(spec, results)
    if not related:
        return table
    sources = {"": table} | {name: lab.as_table(spec, rows) for name, rows in related.items()}
    marked = [rows.assign(**{columns.SOURCE: name}) for name, rows in sources.items()]
    return pd.concat(marked, ignore_index=True)
