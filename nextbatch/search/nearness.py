"""How alike recipes are, with every chosen variable counting equally, whatever the model thinks."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from nextbatch.spec import Spec
from nextbatch.spec.recipes import Floats

Rows = NDArray[np.intp]

SAME = 1e-8
"""Recipes nearer than this differ only by rounding error."""


def distinct(codes: Floats) -> Rows:
    """The first row of each different recipe, in order."""
    rows = np.ascontiguousarray(np.where(np.isnan(codes), np.inf, codes) + 0.0)
    as_bytes = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1])))
    return np.sort(np.unique(as_bytes.ravel(), return_index=True)[1])


def distances(spec: Spec, these: Floats, those: Floats) -> Floats:
    """`n x m`, in shares of the variables' ranges. Another category is one range away."""
    (amounts, kinds), (other_amounts, other_kinds) = _placed(spec, these), _placed(spec, those)
    squares = cdist(amounts, other_amounts, "sqeuclidean")
    if kinds.shape[1]:
        squares += kinds.shape[1] * cdist(kinds, other_kinds, "hamming")
    return np.sqrt(squares)


def nearest(spec: Spec, these: Floats, those: Floats) -> Floats:
    """From each of `these` to the nearest of `those`; infinite when there are none."""
    if not len(those):
        return np.full(len(these), np.inf)
    return np.concatenate([part.min(axis=1) for part in _in_parts(spec, these, those)])


def closest(spec: Spec, these: Floats, those: Floats) -> Rows:
    """For each of `these`, the row of `those` that is nearest."""
    if not len(these):
        return np.empty(0, dtype=np.intp)
    return np.concatenate([part.argmin(axis=1) for part in _in_parts(spec, these, those)])


def _in_parts(spec: Spec, these: Floats, those: Floats) -> Iterator[Floats]:
    for part in np.array_split(these, 1 + len(these) * len(those) // 20_000_000):
        yield distances(spec, part, those)


def _placed(spec: Spec, codes: Floats) -> tuple[Floats, Floats]:
    variables = [spec.variables[name] for name in spec.recipe_variables]
    codes = codes[:, [name in spec.recipe_variables for name in spec.variables]]
    ends = np.array([v.bounds for v in variables], dtype=float).reshape(-1, 2).T
    if any(log := [v.scale == "log" for v in variables]):
        codes[:, log], ends[:, log] = np.log(codes[:, log].clip(1e-300)), np.log(ends[:, log])
    kinds = np.array([bool(v.choices) for v in variables], dtype=bool)
    amounts = codes / np.where(ends[1] > ends[0], ends[1] - ends[0], 1.0)
    return np.where(np.isnan(amounts), 0.0, amounts)[:, ~kinds], codes[:, kinds]
