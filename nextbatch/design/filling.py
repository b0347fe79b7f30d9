"""The default initial design: runs spread evenly over whatever region the rules leave."""

import numpy as np

from nextbatch.design.space import Sampler, Space, sampled
from nextbatch.errors import InfeasibleError
from nextbatch.spec import Spec
from nextbatch.spec.recipes import Floats

_REFERENCE = 1000
"""The recipes that stand for the whole region."""
_PASSES = 3


def space_filling(
    spec: Spec,
    n: int,
    sample: Sampler,
    rng: np.random.Generator,
    existing: Floats | None = None,
    listed: bool = False,
) -> Floats:
    """Codes of `n` different feasible recipes in the gaps between `existing` ones.

    There are fewer only when the space is exhausted. Set `listed` where `sample` draws from a
    list of candidates, so that no other recipe is made up.
    """
    try:
        space = sampled(spec, n, sample, rng, listed)
    except InfeasibleError:
        return np.empty((0, len(spec.variables)))
    known = space.known(existing)
    return fill(space.as_one_batch(n, known), n, known)


def fill(space: Space, n: int, existing: Floats) -> Floats:
    """The rows of the pool that, with `existing`, best stand for the whole of it.

    This is kernel herding (Chen, Welling and Smola 2010) and then exchange, which lower the
    discrepancy under a product of Laplace kernels. That kernel rewards even cover of each
    variable alone and of each pair, as a Latin hypercube does, but in a region of any shape.
    Maximising the distances instead would send every run to the edges.
    """
    pool = space.pool[space.fresh(space.pool, existing)]
    if len(pool) <= n:
        return pool
    unit = space.unit(pool)
    reference = space.unit(space.pool[:_REFERENCE])
    reach = space.distances(reference[:100], reference[:100]).mean() / 2

    def likeness(rows: Floats) -> Floats:
        parts = (space.distances(unit, rows[i : i + 32]) for i in range(0, len(rows), 32))
        return sum((np.exp(-part / reach).sum(axis=1) for part in parts), np.zeros(len(unit)))

    deserved = likeness(reference) / len(reference)
    crowding = likeness(space.unit(existing))
    chosen: list[int] = []
    for turn in range(n * (1 + _PASSES)):
        if turn >= n:
            crowding -= likeness(unit[[chosen.pop(0)]])
        need = deserved * (len(existing) + len(chosen) + 1) - crowding
        need[chosen] = -np.inf
        chosen.append(int(need.argmax()))
        crowding += likeness(unit[chosen[-1:]])
    return pool[chosen]
