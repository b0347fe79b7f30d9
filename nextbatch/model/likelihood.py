"""The results as the Gaussian process is shown them, with their noise and their bounds."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextbatch.model.kernel import Points, RecipeKernel
from nextbatch.model.priors import Draws
from nextbatch.model.repeats import between_specimens
from nextbatch.model.results import Results
from nextbatch.model.scale import Scales
from nextbatch.spec.recipes import Floats

JITTER = 1e-6
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
SILENT = 1e10
"""The noise variance of a row that only pads a batch to equal lengths."""


class Rows(NamedTuple):
    """`n` results. Each field is `... x n x k`; `G` counts the working scales on offer."""

    columns: Tensor
    targets: Tensor
    """`G` values."""
    known: Tensor
    """`G` variances of the noise that need not be learned."""
    log_slope: Tensor
    """`G` Jacobians, which make the scales comparable."""
    learned: Tensor
    """1 where the noise is to be learned."""
    bound: Tensor
    source: Tensor
    run: Tensor

    def take(self, rows: Tensor) -> "Rows":
        return Rows(*(field[..., rows, :] for field in self))

    def at_most(self, count: int) -> "Rows":
        """Taken evenly from first to last."""
        total = len(self.run)
        return self.take(torch.arange(count) * total // count) if total > count else self

    def on_scale(self, choice: Tensor) -> "Rows":
        """With `G` = 1. `choice` broadcasts against `... x 1 x 1`."""
        return self._replace(
            targets=self.targets.take_along_dim(choice, -1),
            known=self.known.take_along_dim(choice, -1),
        )


def rows_of(results: Results, columns: Tensor, scales: Scales) -> Rows:
    stated = np.isfinite(results.noise)
    variance = np.where(stated, results.noise**2, specimen_variance(results))
    exact = results.bound == 0
    arrays = (
        scales.targets.T,
        (variance * scales.slopes**2).T + JITTER,
        (np.log(scales.slopes) * exact).T,
        ~stated[:, None] * 1.0,
        scales.plain.sign * results.bound[:, None],
        results.source[:, None],
        results.run[:, None],
    )
    return Rows(columns, *map(torch.tensor, arrays))


def specimen_variance(results: Results) -> Floats:
    """What the scatter of specimens adds to the variance of each result, in the lab's units.

    Three specimens say little about their own scatter, so it is pooled over all runs.
    """
    pooled = between_specimens(results.spread, results.count) or 0.0
    counts = results.count[np.isfinite(results.count)]
    usual = np.median(counts) if len(counts) else 3.0
    return np.asarray(pooled**2 / np.nan_to_num(results.count, nan=usual).clip(1))


class Likelihood:
    """Solves for given hyperparameters.

    A censored result stands in as an exact one with noise of its own, refined by one step of
    expectation propagation at each solve (Rasmussen and Williams 2006, section 3.6).
    """

    def __init__(self, kernel: RecipeKernel, rows: Rows) -> None:
        self.kernel, self.rows = kernel, rows
        self.source = rows.source[..., 0] if rows.source.any() else None
        same = rows.run == rows.run.mT
        self.same_run = same if same.sum() > rows.run.numel() else None
        self.censored = bool(rows.bound.any())
        # A stand-in is held as a precision and a distance past the bound, times that precision.
        self.precision = torch.ones((), dtype=torch.float64)
        self.pull = 0.5 * rows.bound

    def covariance(self, draws: Draws) -> tuple[Points, Tensor]:
        """Of the measurements, `... x n x n`. Its gradient holds against symmetric weights."""
        rows = self.rows
        points = self.kernel.embed(draws, rows.columns, self.source)
        # Both sides have the same gradient, so one is taken and doubled.
        fixed = Points(points.scaled.detach(), points.basis.detach(), self.source)
        doubled = (fixed.scaled.lerp(points.scaled, 2), fixed.basis.lerp(points.basis, 2))
        covariance = self.kernel.forward(Points(*doubled, self.source), fixed, draws)
        if self.same_run is not None:
            covariance = covariance + draws.run * (self.same_run * rows.learned * rows.learned.mT)
        noise = torch.addcmul(self.known, rows.learned, draws.noise)
        return fixed, covariance + noise[..., 0].diag_embed()

    @property
    def targets(self) -> Tensor:
        return (
            self.rows.targets + self.pull / self.precision if self.censored else self.rows.targets
        )

    @property
    def known(self) -> Tensor:
        rows = self.rows
        return rows.known + rows.bound.abs() / self.precision if self.censored else rows.known

    def log_density(self, draws: Draws) -> Tensor:
        return self.solve(self.covariance(draws)[1])[2]

    def solve(self, covariance: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The inverse of the covariance, its product with the targets, and their log density."""
        root, targets = torch.linalg.cholesky(covariance), self.targets
        inverse = torch.cholesky_inverse(root)
        weights = inverse @ targets
        if self.censored:
            self._refine(inverse, weights)
        each = (targets * weights)[..., 0] / 2 + (root.diagonal(0, -2, -1) * _ROOT_TWO_PI).log()
        return inverse, weights, -each.sum(-1)

    def share_stand_ins(self) -> None:
        """Averages them over the chains, so that any number of chains can go on from here."""
        if self.censored:
            self.precision, self.pull = (t.mean(1, True) for t in (self.precision, self.pull))

    def _refine(self, inverse: Tensor, weights: Tensor) -> None:
        side, diagonal = self.rows.bound, inverse.diagonal(0, -2, -1)[..., None]
        mean = self.pull / self.precision - weights / diagonal
        variance = (1 / diagonal - side.abs() / self.precision).clamp_min(JITTER)
        z = side * mean / variance.sqrt()
        hazard = (-0.5 * z * z - 0.5 * math.log(2 * math.pi) - torch.special.log_ndtr(z)).exp()
        shrink = (hazard * (z + hazard)).clamp(1e-6, 0.999)
        precision = shrink / (variance * (1 - shrink))
        pull = mean * precision + side * hazard / (variance.sqrt() * (1 - shrink))
        self.precision = (self.precision + precision) / 2
        self.pull = (self.pull + pull * side.abs()) / 2
