"""Centre points, which any kind of design can have."""

from itertools import cycle, islice, product

import numpy as np

from nextbatch.design.layout import studied
from nextbatch.design.options import Options
from nextbatch.design.space import Space
from nextbatch.spec.recipes import Floats


def centre_points(space: Space, count: int, options: Options) -> Floats:
    """Runs at the middle of every amount, which take the categories in turn. Where a rule
    forbids the middle, the feasible recipe nearest to the middle of the region stands in."""
    middle = space.blank(count)
    pairs = list(zip(space.factors, studied(space, options), strict=True))
    flat = [narrowed for factor, narrowed in pairs if not factor.has_middle]
    for _, factor in pairs:
        middle[:, factor.column] = factor.amounts(np.zeros(1))
    for mixture in space.mixtures:
        pure = mixture.amounts(np.eye(len(mixture.parts)))
        whole = (pure.diagonal() <= mixture.bounds[1] + 1e-9).all()
        blends = pure if whole else space.pool[:, mixture.columns]
        middle[:, mixture.columns] = blends.mean(axis=0)
    turns = np.array(list(islice(cycle(product(*(f.levels for f in flat))), count)))
    mean = space.blank(count)
    mean[:, space.columns] = space.pool[:, space.columns].mean(axis=0)
    for codes in (middle, mean):
        codes[:, [f.column for f in flat]] = turns.reshape(count, len(flat))
    nearest = space.pool[space.distances(space.unit(mean), space.unit(space.pool)).argmin(axis=1)]
    for codes in () if space.listed else map(space.rounded, (mean, middle)):
        nearest = np.where(space.allows(codes)[:, None], codes, nearest)
    return np.asarray(nearest)
