"""Undeclared ratios that would help, screened against the fitted model at the cost of no refit."""

from itertools import combinations

import numpy as np
import torch

from nextbatch.model.records import Ratio
from nextbatch.model.surrogate import Surrogate
from nextbatch.spec import Spec
from nextbatch.spec.recipes import Floats

_MAX_AMOUNTS = 10
_SLOPE_VARIANCE = 0.1
"""Of the working outcome against a standardised ratio."""
_ENOUGH = 2.5
"""The log Bayes factor that a ratio needs. The best of hundreds of useless ones stays below."""

Candidate = tuple[str, tuple[str, ...]]


def helpful_ratios(surrogate: Surrogate) -> tuple[Ratio, ...]:
    """Up to three, by the Bayes factor for adding each to the model as a straight line."""
    spec, (_, weights, whiten) = surrogate.encoding.spec, surrogate.conditioned
    candidates = _candidates(spec, _amounts(surrogate))
    if not candidates or whiten.shape[-1] < len(surrogate.results):
        return ()
    ratios = _standardised(np.array([*candidates.values()]))
    columns = torch.from_numpy(ratios)
    spread = 1 + _SLOPE_VARIANCE * (columns @ whiten).square().sum(-1)
    each = (_SLOPE_VARIANCE * (columns @ weights)[..., 0].square() / spread - spread.log()) / 2
    evidence = each.logsumexp(0).numpy() - np.log(len(each))
    likeness = np.abs(ratios @ _standardised(surrogate.rows.columns.numpy().T).T).max(axis=1)
    evidence[likeness > 0.98 * ratios.shape[1]] = -np.inf
    # There are more ways to choose a longer sum, so it needs more evidence.
    merit = evidence - 0.25 * np.array([len(bottom) - 1 for _, bottom in candidates])
    best = [i for i in np.argsort(-merit, kind="stable")[:3] if merit[i] > _ENOUGH]
    return tuple(_written(spec, [*candidates][i], evidence[i]) for i in best)


def _amounts(surrogate: Surrogate) -> dict[str, Floats]:
    """The settings of the most influential amounts that are chosen and never negative."""
    encoding, reach = surrogate.encoding, surrogate.draws.reach.mean(0)[0].tolist()
    spec, codes = encoding.spec, encoding.filled(torch.from_numpy(surrogate.results.codes)).numpy()
    usable = {
        each.name: reach[j]
        for j, each in enumerate(encoding.numeric)
        if each.name in spec.recipe_variables and spec.variables[each.name].bounds[0] >= 0
    }
    kept = sorted(usable, key=lambda name: -usable[name])[:_MAX_AMOUNTS]
    return {name: codes[:, encoding.place[name]] for name in usable if name in kept}


def _candidates(spec: Spec, amounts: dict[str, Floats]) -> dict[Candidate, Floats]:
    """One amount over another, or over a sum of two or three that have one unit."""
    sums = {
        bottom: np.sum([amounts[name] for name in bottom], axis=0)
        for size in (1, 2, 3)
        for bottom in combinations(amounts, size)
        if len({spec.unit(name) for name in bottom}) == 1
    }
    return {
        (top, bottom): amounts[top] / total
        for bottom, total in sums.items()
        if total.min() > 0
        for top in amounts
        if top not in bottom
    }


def _standardised(rows: Floats) -> Floats:
    deviations = rows.std(axis=1, keepdims=True)
    return np.asarray((rows - rows.mean(axis=1, keepdims=True)) / np.maximum(deviations, 1e-12))


def _written(spec: Spec, candidate: Candidate, evidence: float) -> Ratio:
    top, bottom = candidate
    name = f"{top}_per_{'_'.join(bottom)}"
    while name in {*spec.variables, *spec.features, *spec.outcomes}:
        name += "_"
    formula = f"{top} / ({' + '.join(bottom)})" if bottom[1:] else f"{top} / {bottom[0]}"
    return Ratio(name=name, formula=formula, odds=np.exp(min(evidence, 25.0)))
