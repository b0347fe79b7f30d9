"""Random, Latin hypercube and low-discrepancy designs, kept inside the rules."""

import math

import numpy as np

from nextbatch.design.space import Rows, Space
from nextbatch.spec.recipes import Floats

_MOST_POINTS = 2**15
_PARTNERS = 24


def random(space: Space, n: int, existing: Floats) -> Floats:
    """The pool is a random sample already."""
    return space.pool[space.fresh(space.pool, existing)][:n]


def sequence(space: Space, kind: str, n: int, existing: Floats, rng: np.random.Generator) -> Floats:
    """The first `n` feasible points of a scrambled sequence, which stays even within the rules."""
    from scipy.stats import qmc

    dimensions, seed = _dimensions(space), rng.integers(2**32)
    size = n
    while True:
        if kind == "sobol":
            shares = qmc.Sobol(dimensions, rng=seed).random_base2(math.ceil(math.log2(size)))
        else:
            shares = qmc.Halton(dimensions, rng=seed).random(size)
        if kind == "hammersley":
            shares = np.column_stack([(np.arange(size) + 0.5) / size, shares[:, :-1]])
        codes = _placed(space, shares)
        codes = codes[space.allows(codes)]
        codes = codes[space.fresh(codes, existing)]
        if len(codes) >= n or size == _MOST_POINTS:
            break
        size = min(math.ceil(size * n / max(len(codes), 1)) + 1, _MOST_POINTS)
    if kind == "hammersley" and len(codes) > n:  # Its first points would miss one end of a range.
        return codes.take(np.linspace(0, len(codes) - 1, n).astype(int), axis=0)
    return codes[:n]


def latin_hypercube(space: Space, n: int, existing: Floats, rng: np.random.Generator) -> Floats:
    """The feasible rows of a maximin Latin hypercube (Morris and Mitchell 1995).

    Two runs that swap their settings of one variable leave the design Latin. Swaps first bring
    runs inside the rules, and then part the closest runs, existing ones included.
    """
    from scipy.stats import qmc

    shares = qmc.LatinHypercube(_dimensions(space), scramble=False, rng=rng).random(n)
    codes = _placed(space, shares)
    unit, broken = space.unit(np.vstack([codes, existing])), ~space.allows(codes)
    for _ in range(min(12 * n, 600) if n > 1 else 0):
        mend = broken.any() and rng.random() < 0.7
        row = rng.choice(np.flatnonzero(broken)) if mend else rng.integers(n)
        partners = (row + rng.integers(1, n, _PARTNERS)) % n
        pairs = np.concatenate([np.full(_PARTNERS, row), partners])
        swapped = np.tile(rng.integers(shares.shape[1], size=_PARTNERS), 2)
        trial = shares[pairs]
        trial[np.arange(len(pairs)), swapped] = shares[np.roll(pairs, _PARTNERS), swapped]
        placed = _placed(space, trial)
        breaks, moved = ~space.allows(placed), space.unit(placed)
        change = _crowding(space, moved, unit, pairs) - _crowding(space, unit[pairs], unit, pairs)
        more_broken = (1 * breaks - broken[pairs]).reshape(2, -1).sum(axis=0)
        change = change.reshape(2, -1).sum(axis=0)
        best = np.lexsort((change, more_broken))[0]
        if (more_broken[best], change[best]) < (0, 0):
            new = [best, best + _PARTNERS]
            rows = pairs[new]
            shares[rows], codes[rows] = trial[new], placed[new]
            unit[rows], broken[rows] = moved[new], breaks[new]
    codes = codes[~broken]
    return codes[space.fresh(codes, existing)]


def _crowding(space: Space, rows: Floats, unit: Floats, pairs: Rows) -> Floats:
    """How close each of `rows` is to the runs outside its own pair; the nearest count most."""
    closeness = (space.distances(rows, unit) + 1e-3) ** -12.0
    each = np.arange(len(pairs))
    closeness[each, pairs] = closeness[each, np.roll(pairs, _PARTNERS)] = 0
    return np.asarray(closeness.sum(axis=1))


def _dimensions(space: Space) -> int:
    return len(space.factors) - len(space.mixtures)


def _placed(space: Space, shares: Floats) -> Floats:
    """Points of the unit cube as recipes. An even spread stays even, on a simplex too."""
    codes, axes = space.blank(len(shares)), iter(shares.T)
    for factor in space.process:
        codes[:, factor.column] = factor.evenly(next(axes))
    for mixture in space.mixtures:
        left = [np.ones(len(shares))]
        for later in range(len(mixture.parts) - 1, 0, -1):  # Fang and Wang 1994.
            left.append(left[-1] * next(axes) ** (1 / later))
        parts = -np.diff(left, axis=0, append=0).T
        codes[:, mixture.columns] = mixture.rounded(mixture.amounts(parts))
    return codes
