"""Recipes worth trying in an optimal design, beyond the random ones of the pool."""

from collections.abc import Sequence

import numpy as np

from nextbatch.design.space import Space
from nextbatch.spec.recipes import Floats

_MOVES = 96


def landmarks(space: Space, rng: np.random.Generator) -> Floats:
    """Feasible recipes of the kind that optimal designs favour and chance never draws: each amount
    at an end or the middle, and equal blends of one to three parts."""
    codes = space.pool.copy()
    for factor in space.process:
        if not factor.unordered:
            codes[:, factor.column] = factor.amounts(rng.choice([-1.0, -1, 0, 1, 1], len(codes)))
    for mixture in space.mixtures:
        ranks = rng.random((len(codes), len(mixture.parts))).argsort(axis=1)
        present = ranks < rng.choice([1, 2, 2, 2, 3], (len(codes), 1))
        codes[:, mixture.columns] = mixture.amounts(present / present.sum(axis=1, keepdims=True))
    codes = space.rounded(codes)
    return codes[space.allows(codes) & space.fresh(codes, codes[:0])]


def neighbours(
    space: Space, codes: Floats, columns: Sequence[int], rng: np.random.Generator
) -> Floats:
    """Recipes `n x k x d` that differ from each of `codes` in one or two of `columns`.

    An amount jumps to an end or the middle, or takes a step of any size; two at once can follow
    a slanting limit. A part of a mixture trades with another part. Some moves break a rule.
    """
    moved = np.repeat(codes, _MOVES, axis=0)
    factors = [factor for factor in space.factors if factor.column in columns]
    if not factors:
        return moved.reshape(len(codes), _MOVES, -1)
    first, second = rng.integers(len(factors), size=(2, len(moved)))
    second[rng.random(len(moved)) < 0.6] = -1
    reach = 10 ** rng.uniform(-2.7, 0, len(moved))
    jumps = rng.random(len(moved)) < 0.5
    for j, factor in enumerate(factors):
        rows = np.flatnonzero((first == j) | (second == j))
        if factor.unordered:
            moved[rows, factor.column] = rng.choice(factor.levels, len(rows))
            continue
        steps = reach[rows] * rng.normal(size=len(rows))
        stepped = factor.coded(moved[rows, factor.column]) + steps
        coded = np.where(jumps[rows], rng.integers(-1, 2, len(rows)), stepped.clip(-1, 1))
        moved[rows, factor.column] = factor.amounts(coded)
    each = np.arange(len(moved))
    for mixture in space.mixtures:
        amounts = moved[:, mixture.columns]
        low, high = mixture.bounds
        changed = amounts != np.repeat(codes[:, mixture.columns], _MOVES, axis=0)
        turn = (rng.random(amounts.shape) + changed) + 2 * ~np.isin(mixture.columns, columns)
        for part in turn.argsort(axis=1).T:  # Each makes up as much of the total as it can.
            lack = (mixture.total - amounts @ mixture.weights) / mixture.weights[part]
            amounts[each, part] = (amounts[each, part] + lack).clip(low[part], high[part])
        moved[:, mixture.columns] = amounts
    return space.rounded(moved).reshape(len(codes), _MOVES, -1)
