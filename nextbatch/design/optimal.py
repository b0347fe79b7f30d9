"""D-, A- and I-optimal designs in any region, by exchange from several random starts.

Each run in turn is exchanged for the best of some recipes from the pool (Cook and Nachtsheim
1980) and of its own feasible neighbours (Meyer and Nachtsheim 1995). Blocks and whole plots are
random effects as large as the noise (Goos and Jones 2011).

    X  the model matrix, n x p         W  the inverse of the runs' covariance, n x n
    M  the information, X' W X         B  the weights of a trace criterion, tr(M^-1 B)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextbatch.design.effects import Effects
from nextbatch.design.moves import landmarks, neighbours
from nextbatch.design.space import Rows, Space
from nextbatch.spec.recipes import Flags, Floats

_RIDGE = 1e-6
"""Keeps M invertible while a design is still singular."""
_WORK = 3e8
"""Effort is counted, not timed, so that a seed gives one design: a sweep costs n p (p + 400)."""
_FROM_POOL = 48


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

    @cached_property
    def moments(self) -> Floats:
        """B for the I criterion: the mean of x x' over the region."""
        rows = self.effects(self.space.pool)
        return rows.T @ rows / len(rows)


def optimise(problem: Problem, rng: np.random.Generator) -> Floats:
    """Rough searches from many starts, fewer for a large design; then the best is polished."""
    n, p = len(problem.blocks), len(problem.effects)
    sweeps = int(_WORK / (n * p * (p + 400)))
    searches = [_Search(problem, rng) for _ in range(np.clip(sweeps // 50, 1, 16))]
    for search in searches:
        search.run(np.clip(sweeps // 2, 12, 40), patience=1, tolerance=2e-3)
    best = min(searches, key=lambda search: search.loss())
    best.run(np.clip(sweeps // 2, 12, 60), patience=3, tolerance=2e-5)
    return best.codes


class _Search:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.space, self.rng = problem, problem.space, rng
        effects, blocks, pool = problem.effects, problem.blocks, problem.space.pool
        if not self.space.listed:
            marks = landmarks(self.space, rng)
            pool = np.vstack([marks, pool[: max(len(marks) // 2, 1000 - 8 * len(marks))]])
            pool = effects.defined(pool)
        self.plots = [np.flatnonzero(blocks == block) for block in range(blocks.max() + 1)]
        self.codes = pool[rng.choice(len(pool), len(blocks), replace=len(pool) < len(blocks))]
        self.choices = [pool] * len(self.plots)
        for b, rows in enumerate(self.plots if problem.hard else ()):
            self.choices[b] = self.space.alike(self.codes[rows[0]], problem.hard)
            self.codes[rows] = rng.choice(self.choices[b], len(rows))
        self.X = effects(self.codes)
        self.W = precision(blocks) if blocks.any() else np.eye(len(blocks))
        given, moments = effects(problem.given), problem.moments
        self.prior = given.T @ given + _RIDGE * np.diag(np.diag(moments))
        self.B = {"d": None, "a": np.eye(len(effects)), "i": moments}[problem.criterion]

    def run(self, sweeps: int, patience: int, tolerance: float) -> None:
        loss, idle = self.loss(), 0
        for _ in range(sweeps):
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
        return np.asarray(self.prior + self.X.T @ (self.W @ self.X))

    def _inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self._information()), dtype=float)

    def _losses(self, information: Floats) -> Floats:
        """The log of the criterion, for matrices `... x p x p`; a change is a relative one."""
        if self.B is None:
            return np.asarray(-np.linalg.slogdet(information)[1] / len(self.prior))
        return np.asarray(np.log(np.abs((np.linalg.inv(information) * self.B).sum(axis=(-1, -2)))))

    def _sweep_runs(self) -> None:
        hard = list(self.problem.hard)
        easy = [j for j in self.space.columns if j not in hard]
        for rows in np.array_split(np.arange(len(self.X)), 1 + self.X.size // 4000):
            A = self._inverse()
            tried, matrix, usable = self._candidates(rows, easy)
            usable &= (tried[..., hard] == self.codes[rows][:, None, hard]).all(axis=2)
            usable &= (tried != self.codes[rows, None])[..., easy].any(axis=2)
            for i, codes, new, allowed in zip(rows, tried, matrix, usable, strict=True):
                if allowed.any():
                    A = self._exchange(i, codes[allowed], new[allowed], A)

    def _exchange(self, i: int, codes: Floats, new: Floats, A: Floats) -> Floats:
        """Puts the best of `codes` in the place of run `i`, if that gains; A is M's inverse.

        M becomes M + d h' + h d', with d the change in the run's row and h = X' W_i + w d, so
        Woodbury's identity gives each candidate's criterion, and the new A.
        """
        d, g, w = new - self.X[i], self.W[i] @ self.X, self.W[i, i] / 2
        dA, gA = d @ A, g @ A
        dd, dg = np.vecdot(dA, d), dA @ g
        dh, hh = 1 + dg + w * dd, gA @ g + 2 * w * dg + w * w * dd
        ratio = dh**2 - dd * hh
        gains = ratio - 1
        if self.B is not None:
            gB = gA @ self.B
            dBd, dBg = np.vecdot(dA @ self.B, dA), dA @ gB
            rise = hh * dBd - 2 * dh * (dBg + w * dBd) + dd * (gB @ gA + 2 * w * dBg + w * w * dBd)
            gains = np.where(ratio > 1e-4, -rise / ratio.clip(1e-4) / np.vdot(A, self.B), -1.0)
        if gains[k := gains.argmax()] < 1e-9:
            return A
        self.codes[i], self.X[i] = codes[k], new[k]
        if not 1e-2 < ratio[k] < 1e2:  # Near a singular design, an update would lose its digits.
            return self._inverse()
        U = np.array([dA[k], gA + w * dA[k]])
        return np.asarray(A + U.T @ (np.array([[hh[k], -dh[k]], [-dh[k], dd[k]]]) / ratio[k]) @ U)

    def _candidates(self, rows: Rows, columns: Sequence[int]) -> tuple[Floats, Floats, Flags]:
        """For each run: codes `k x d`, their model rows `k x p`, and which are feasible."""
        space, now, hard = self.space, self.codes[rows], self.problem.hard
        many = _FROM_POOL * (4 if space.listed else 1)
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
