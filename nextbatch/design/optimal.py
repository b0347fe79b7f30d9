"""D-, A- and I-optimal designs in any region, by exchange from several random starts.

Each run in turn is exchanged for the best of some recipes from the pool (Cook and Nachtsheim
1980) and of its own feasible neighbours (Meyer and Nachtsheim 1995). Blocks and whole plots are
random effects as large as the noise (Goos and Jones 2011).

    X  the model matrix, n x p         W  the inverse of the runs' covariance, n x n
    M  the information, X' W X         B  the weights of a trace criterion, tr(M^-1 B)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextbatch.design.effects import Effects
from nextbatch.design.space import Rows, Space
from nextbatch.spec.recipes import Flags, Floats

_RIDGE = 1e-6
"""Keeps M invertible while a design is still singular."""
_WORK = 3e6
"""The starts that are made are this many over n * p * (p + 400), from 2 to 12."""
_SWEEPS = 60
_FROM_POOL = 48
_MOVES = 96


def precision(blocks: Rows) -> Floats:
    """W, for runs in these blocks."""
    together = blocks[:, None] == blocks
    return np.asarray(np.eye(len(blocks)) - together / (1 + together.sum(axis=1)))


@dataclass(frozen=True)
class Problem:
    space: Space
    effects: Effects
    criterion: str
    """One of "d", "a" and "i"."""
    blocks: Rows
    given: Floats
    """Runs that count towards the design and are not chosen."""
    hard: Sequence[int] = ()
    """The columns that stay the same throughout a block."""


def optimise(problem: Problem, rng: np.random.Generator) -> Floats:
    n, p = len(problem.blocks), len(problem.effects)
    searches = []
    for _ in range(int(np.clip(_WORK / (n * p * (p + 400)), 2, 12))):
        searches.append(_Search(problem, rng))
        searches[-1].run(patience=1, tolerance=2e-3)
    best = min(searches, key=lambda search: search.loss())
    best.run(patience=3, tolerance=2e-5)
    return best.codes


class _Search:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.space, self.rng = problem, problem.space, rng
        effects, blocks, pool = problem.effects, problem.blocks, problem.space.pool
        self.plots = [np.flatnonzero(blocks == block) for block in range(blocks.max() + 1)]
        self.codes = pool[rng.choice(len(pool), len(blocks), replace=len(pool) < len(blocks))]
        self.choices = [pool] * len(self.plots)
        for b, rows in enumerate(self.plots if problem.hard else ()):
            self.choices[b] = self.space.alike(self.codes[rows[0]], problem.hard)
            self.codes[rows] = rng.choice(self.choices[b], len(rows))
        self.X = effects(self.codes)
        self.W = precision(blocks) if blocks.any() else np.eye(len(blocks))
        given, whole = effects(problem.given), effects(pool)
        moments = whole.T @ whole / len(pool)
        self.prior = given.T @ given + _RIDGE * np.diag(np.diag(moments))
        self.B = {"d": None, "a": np.eye(len(effects)), "i": moments}[problem.criterion]

    def run(self, patience: int, tolerance: float) -> None:
        loss, idle = self.loss(), 0
        for _ in range(_SWEEPS):
            self._sweep_runs()
            for rows in self.plots if self.problem.hard else ():
                self._move_plot(rows)
            before, loss = loss, self.loss()
            idle = idle + 1 if before - loss < tolerance else 0
            if idle == patience:
                break

    def loss(self) -> float:
        return float(self._losses(self._information()))

    def _information(self) -> Floats:
        return np.asarray(self.prior + self.X.T @ self.W @ self.X)

    def _losses(self, information: Floats) -> Floats:
        """The log of the criterion, for matrices `... x p x p`; a change is a relative one."""
        if self.B is None:
            return np.asarray(-np.linalg.slogdet(information)[1] / len(self.prior))
        return np.asarray(np.log(np.abs((np.linalg.inv(information) * self.B).sum(axis=(-1, -2)))))

    def _sweep_runs(self) -> None:
        hard = list(self.problem.hard)
        easy = [j for j in self.space.columns if j not in hard]
        M = self._information()
        A = np.linalg.inv(M)
        for rows in np.array_split(np.arange(len(self.X)), 1 + self.X.size // 4000):
            tried, matrix, usable = self._candidates(rows, easy)
            usable &= (tried[..., hard] == self.codes[rows][:, None, hard]).all(axis=2)
            for i, codes, new, allowed in zip(rows, tried, matrix, usable, strict=True):
                d = new[allowed] - self.X[i]
                h = self.W[i] @ self.X + self.W[i, i] / 2 * d
                gains = self._gains(A, d, h)
                if len(gains) and gains[best := gains.argmax()] > 1e-9:
                    self.codes[i], self.X[i] = codes[allowed][best], new[allowed][best]
                    change = np.outer(d[best], h[best])
                    M += change + change.T
                    A = np.linalg.inv(M)

    def _gains(self, A: Floats, d: Floats, h: Floats) -> Floats:
        """The gain when M becomes M + d h' + h d', for each row of d and h, by Woodbury."""
        dA, hA = d @ A, h @ A
        dd, dh, hh = np.vecdot(dA, d), 1 + np.vecdot(dA, h), np.vecdot(hA, h)
        ratio = dh**2 - dd * hh
        if self.B is None:
            return np.asarray(ratio - 1)
        dB = dA @ self.B
        rise = hh * np.vecdot(dB, dA) - 2 * dh * np.vecdot(dB, hA) + dd * np.vecdot(hA @ self.B, hA)
        return np.where(ratio > 1e-4, -rise / np.maximum(ratio, 1e-4) / (A * self.B).sum(), -1.0)

    def _candidates(self, rows: Rows, columns: Sequence[int]) -> tuple[Floats, Floats, Flags]:
        """For each run: codes `k x d`, their model rows `k x p`, and which are feasible."""
        space, now, hard = self.space, self.codes[rows], self.problem.hard
        many = _FROM_POOL + _MOVES * space.listed
        pools = [self.choices[block] for block in self.problem.blocks[rows]]
        tried = np.array([pool[self.rng.integers(len(pool), size=many)] for pool in pools])
        if not space.listed:
            tried[..., hard] = now[:, None, hard]
            tried = np.concatenate([tried, neighbours(space, now, columns, self.rng)], axis=1)
        return self._judged(tried)

    def _judged(self, tried: Floats) -> tuple[Floats, Floats, Flags]:
        flat = tried.reshape(-1, tried.shape[-1])
        matrix = self.problem.effects(flat)
        usable = self.space.allows(flat) & np.isfinite(matrix).all(axis=1)
        return tried, matrix.reshape(*tried.shape[:2], -1), usable.reshape(tried.shape[:2])

    def _move_plot(self, rows: Rows) -> None:
        """Changes the hard-to-change settings of all the runs of a whole plot together."""
        hard = list(self.problem.hard)
        settings = neighbours(self.space, self.codes[rows[:1]], hard, self.rng)[0][:, hard]
        settings = np.unique(np.vstack([settings[:24], self.codes[:, hard]]), axis=0)
        tried = np.repeat(self.codes[None, rows], len(settings), axis=0)
        tried[..., hard] = settings[:, None]
        _, matrix, usable = self._judged(tried)
        tried, matrix = tried[usable.all(axis=1)], matrix[usable.all(axis=1)]
        W, M = self.W[np.ix_(rows, rows)], self._information()
        rest = M - self.X[rows].T @ W @ self.X[rows]
        best = self._losses(rest + matrix.swapaxes(1, 2) @ W @ matrix).argmin()
        self.codes[rows], self.X[rows] = tried[best], matrix[best]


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
        stepped = factor.coded(moved[rows, factor.column]) + reach[rows] * rng.normal(
            size=len(rows)
        )
        coded = np.where(jumps[rows], rng.integers(-1, 2, len(rows)), stepped.clip(-1, 1))
        moved[rows, factor.column] = factor.amounts(coded)
    each = np.arange(len(moved))
    for mixture in space.mixtures:
        amounts = moved[:, mixture.columns]
        low, high = np.array([part.levels[[0, -1]] for part in mixture.parts]).T
        changed = amounts != np.repeat(codes[:, mixture.columns], _MOVES, axis=0)
        turn = (rng.random(amounts.shape) + changed) + 2 * ~np.isin(mixture.columns, columns)
        for part in turn.argsort(axis=1).T:  # Each makes up as much of the total as it can.
            lack = (mixture.total - amounts @ mixture.weights) / mixture.weights[part]
            amounts[each, part] = (amounts[each, part] + lack).clip(low[part], high[part])
        moved[:, mixture.columns] = amounts
    return space.rounded(moved).reshape(len(codes), _MOVES, -1)
