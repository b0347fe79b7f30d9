"""The default initial design: runs spread evenly over whatever region the rules leave."""

from collections.abc import Callable

import numpy as np

from nextbatch.spec import Spec
from nextbatch.spec.recipes import Floats, feasible

Sampler = Callable[[int, np.random.Generator], Floats]


def space_filling(
    spec: Spec, n: int, sample: Sampler, rng: np.random.Generator, existing: Floats | None = None
) -> Floats:
    pool = sample(max(1000, 4 * n), rng)
    pool = pool[feasible(spec, pool)]
    columns = [list(spec.variables).index(name) for name in spec.recipe_variables]
    span = np.array([np.ptp(v.bounds) or 1.0 for v in spec.variables.values()])
    unit = (pool / span)[:, columns]
    gap = np.full(len(pool), 1e9)
    for row in () if existing is None else (existing / span)[:, columns]:
        gap = np.minimum(gap, np.nansum(np.abs(unit - row), axis=1))
    chosen: list[int] = []
    while len(chosen) < n and gap.max(initial=0) > 1e-9:
        chosen.append(int(gap.argmax()))
        gap = np.minimum(gap, np.nansum(np.abs(unit - unit[chosen[-1]]), axis=1))
    return pool[chosen]
