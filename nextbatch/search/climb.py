"""Local search from many recipes at once: gradients for amounts, trial and error for the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextbatch.search.repair import project
from nextbatch.search.space import Space
from nextbatch.spec.recipes import Floats

Objective = Callable[[Tensor], Tensor]
"""Codes `n x d` to values `n`, higher better. Each value depends on its own row alone."""

_CHUNK = 512


class Effort(NamedTuple):
    starts: int
    steps: int
    neighbours: int
    rounds: int
    tolerance: float
    """A start stops when a step promises less than this share of its rise so far."""


def values_at(objective: Objective, codes: Floats) -> Floats:
    """In pieces that fit a cache. What is undefined counts as worst."""
    with torch.no_grad():
        points = torch.tensor(codes)
        parts = [objective(points[i : i + _CHUNK]).numpy() for i in range(0, len(codes), _CHUNK)]
    values = np.concatenate([np.empty(0), *parts])
    return np.where(np.isnan(values), -np.inf, values)


def climb(
    space: Space, objective: Objective, starts: Floats, effort: Effort, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The allowed recipes met on the way up from `starts`, and their values."""
    grid = space.grid
    coarse = grid.free & (grid.categorical | (grid.step > grid.span / 50) | space.rules.switched)
    found, values = starts[:0], np.empty(0)

    def keep(codes: Floats) -> None:
        nonlocal found, values
        codes = space.snap(codes, rng)
        codes = codes[space.allows(codes)]
        found = np.vstack([found, codes])
        values = np.concatenate([values, values_at(objective, space.outward(codes))])

    best = -np.inf
    for turn in range(effort.rounds):
        keep(_ascend(space, objective, starts, effort) if grid.numeric.any() else starts)
        if not len(found) or not (coarse.any() or turn + 1 < effort.rounds > 3):
            break
        leaders = found[np.argsort(-values, kind="stable")[: 1 if turn else 3]]
        best, before = values.max(), len(values)
        keep(neighbours(space, leaders, effort.neighbours, rng))
        if values.max() <= best:
            break
        starts = found[before + np.argsort(-values[before:], kind="stable")[:2]]
    return found, values


def neighbours(space: Space, centres: Floats, n: int, rng: np.random.Generator) -> Floats:
    """`n` codes that differ from a centre by a step or two, a new setting, or a swap."""
    grid, each = space.grid, np.arange(n)
    codes = centres[each % len(centres)].copy()
    free = np.flatnonzero(grid.free)
    if not len(free):
        return codes
    first, second = rng.choice(free, (2, n))
    kind = rng.integers(3, size=n)
    fresh = grid.spread(rng.random(codes.shape))
    sign = rng.choice([-1.0, 1.0], (n, 1))
    up, down = (grid.nearest(codes + s * 1e-3 * grid.step, s) for s in (sign, -sign))
    redraw = grid.categorical[first] | (kind == 0)
    codes[each, first] = np.where(redraw, fresh[each, first], up[each, first])
    other = np.where(grid.categorical[second], fresh[each, second], down[each, second])
    codes[each, second] = np.where((kind == 1) & (first != second), other, codes[each, second])
    if len(switched := np.flatnonzero(space.rules.switched)):
        rows = each[kind == 2]
        used = (codes[rows][:, switched] != 0) + rng.random((len(rows), len(switched)))
        gone, new = switched[used.argmax(axis=1)], switched[used.argmin(axis=1)]
        codes[rows, new], codes[rows, gone] = codes[rows, gone], 0.0
    return np.clip(codes, grid.low, grid.high)


def _ascend(space: Space, objective: Objective, codes: Floats, effort: Effort) -> Floats:
    """Spectral projected gradient (Birgin, Martinez and Raydan 2000), every start in one call."""
    grid, rules = space.grid, space.rules
    values, slopes = _with_slopes(space, objective, codes)
    best, best_values, first_values = codes.copy(), values.copy(), values.copy()
    rows = np.arange(len(codes))
    ease = _ease(space, codes)
    pace = 0.1 / np.sqrt((slopes**2 * ease).sum(axis=1) + 1e-300)
    recent = values
    for _ in range(effort.steps):
        pace = np.minimum(pace, 30 / np.sqrt((slopes**2 * ease).sum(axis=1) + 1e-300))
        trial = project(grid, rules, codes + pace[:, None] * ease * slopes, ease, near=codes)
        moved = trial - codes
        promise = np.abs((moved * slopes).sum(axis=1))
        going = promise > effort.tolerance * (best_values - first_values)[rows].clip(1e-12)
        if not going.any():
            break
        state = (rows, codes, values, slopes, ease, pace, recent, trial, moved)
        rows, codes, values, slopes, ease, pace, recent, trial, moved = (a[going] for a in state)
        trial_values, trial_slopes = _with_slopes(space, objective, trial)
        if len(rules):
            trial_values[rules.misses(rules.gaps(trial)).max(axis=1) > 1e-6] = -np.inf
        taken = trial_values > np.minimum(values, recent)
        bend = (moved * (slopes - trial_slopes)).sum(axis=1)
        spectral = (moved**2 / ease).sum(axis=1) / np.maximum(bend, 1e-300)
        pace = np.where(taken, np.minimum(spectral, 10 * pace), np.minimum(spectral, pace / 3))
        recent, values = np.where(taken, values, recent), np.where(taken, trial_values, values)
        codes = np.where(taken[:, None], trial, codes)
        slopes = np.where(taken[:, None], trial_slopes, slopes)
        better = values > best_values[rows]
        best[rows[better]], best_values[rows[better]] = codes[better], values[better]
    return best


def _ease(space: Space, codes: Floats) -> Floats:
    """The square of each variable's natural unit: its range, or for a log scale its amount."""
    grid = space.grid
    unit = np.tile(grid.span, (len(codes), 1))
    log = grid.logarithmic & grid.free
    unit[:, log] = codes[:, log] * np.log(grid.high[log] / grid.low[log])
    return np.asarray(unit**2)


def _with_slopes(space: Space, objective: Objective, codes: Floats) -> tuple[Floats, Floats]:
    points = torch.tensor(space.outward(codes), requires_grad=True)
    with torch.enable_grad():
        values = objective(points)
        slopes = np.zeros_like(codes)
        if values.requires_grad:
            slopes = torch.autograd.grad(values.sum(), points, materialize_grads=True)[0].numpy()
    slopes = np.where(np.isfinite(slopes) & space.grid.numeric, slopes, 0.0)
    return np.nan_to_num(values.detach().numpy(), nan=-1e300, neginf=-1e300), slopes
