"""How well a design estimates its effects, and which effects it cannot tell apart."""

import numpy as np

from nextbatch.design.effects import MEAN, Effects, independent
from nextbatch.design.optimal import precision
from nextbatch.design.space import Rows
from nextbatch.spec import Record
from nextbatch.spec.recipes import Floats

_ALIASED = 0.3
"""The least correlation worth reporting. Plackett and Burman's 12 runs have a third."""


class Efficiency(Record):
    """Per cent of an orthogonal design with every setting at a corner, which a model with
    squares, or a region cut by rules, cannot reach. Compare designs for the same effects."""

    d: float
    a: float
    g: float
    average_variance: float
    """Of a predicted mean, across the region, in units of sigma squared: the I criterion."""
    residual_freedom: int
    standard_errors: dict[str, float]
    """Of each coded effect's coefficient, in units of sigma."""


class Alias(Record):
    effect: str
    other: str
    correlation: float
    """At 1 or -1, no analysis can tell the two apart."""


def efficiency(
    effects: Effects, codes: Floats, given: Floats, pool: Floats, plots: Rows | None = None
) -> Efficiency | None:
    """Of `codes` and `given` together; None where they cannot estimate all the effects."""
    new, old, region = effects(codes), effects(given), effects(np.vstack([pool, codes]))
    n, p = len(new) + len(old), len(effects)
    if not independent(np.vstack([new, old])).all():
        return None
    information = old.T @ old + new.T @ (new if plots is None else precision(plots) @ new)
    covariance = np.linalg.inv(information)
    variances = np.vecdot(region @ covariance, region)
    return Efficiency(
        d=100 * np.exp(np.linalg.slogdet(information)[1] / p) / n,
        a=100 * p / (n * covariance.trace()),
        g=100 * p / (n * variances.max()),
        average_variance=variances[: len(pool)].mean(),
        residual_freedom=n - p,
        standard_errors=dict(zip(effects.names, np.sqrt(covariance.diagonal()), strict=True)),
    )


def aliasing(wanted: Effects, wider: Effects, codes: Floats, blocks: Rows | None) -> list[Alias]:
    """The correlated pairs among the `wider` effects and the blocks, strongest first. A pair
    of effects that are not `wanted` is given only if it cannot be told apart at all."""
    names, matrix = wider.names, wider(codes)
    centred = matrix - matrix.mean(axis=0)
    size = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(size > 1e-9, size, np.inf)
    correlations = (unit.T @ unit).round(3)
    asked = np.isin(names, wanted.names)
    least = np.where(asked[:, None] | asked, _ALIASED, 1.0)
    found = [
        (names[i], names[j], correlations[i, j])
        for i, j in np.argwhere(np.triu(np.abs(correlations) >= least, 1))
    ]
    constant = (size <= 1e-9) & matrix.any(axis=0) & (wider.orders > 0)
    found += [(MEAN, names[j], np.sign(matrix[0, j])) for j in np.flatnonzero(constant)]
    if blocks is not None:
        members = np.eye(blocks.max() + 1)[blocks]
        lost = np.sqrt((np.square(members.T @ unit).T / members.sum(axis=0)).sum(axis=1)).round(3)
        found += [(names[j], "blocks", lost[j]) for j in np.flatnonzero(lost >= _ALIASED)]
    found.sort(key=lambda pair: -abs(pair[2]))
    return [Alias(effect=a, other=b, correlation=r) for a, b, r in found]
