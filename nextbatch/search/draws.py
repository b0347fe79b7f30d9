"""Possible worlds: joint draws of one outcome at a few recipes, and what each implies elsewhere.

| S | Gaussian processes in the mixture | A | anchors, the recipes drawn at |
| M | draws                             | n | other recipes                 |
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

_JITTER = 1e-6


class Posterior(Protocol):
    """What a search needs of a `model.Surrogate`."""

    @property
    def weights(self) -> Tensor: ...
    @property
    def noise(self) -> Tensor: ...
    def moments(self, X: Tensor) -> tuple[Tensor, Tensor]: ...
    def covariance(self, X1: Tensor, X2: Tensor) -> Tensor: ...
    def against(self, anchors: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]: ...


class Tabulated:
    """A posterior that looks up a shortlist of recipes, since a batch returns to them often."""

    def __init__(self, posterior: Posterior, codes: Tensor) -> None:
        self._posterior, self.weights, self.noise = posterior, posterior.weights, posterior.noise
        self._places = {row.tobytes(): i for i, row in enumerate(codes.numpy())}
        self._means, self._variances = posterior.moments(codes)
        self._covariance = posterior.covariance(codes, codes)

    def moments(self, X: Tensor) -> tuple[Tensor, Tensor]:
        if (rows := self._rows(X)) is None:
            return self._posterior.moments(X)
        return self._means.index_select(1, rows), self._variances.index_select(1, rows)

    def covariance(self, X1: Tensor, X2: Tensor) -> Tensor:
        rows, columns = self._rows(X1), self._rows(X2)
        if rows is None or columns is None:
            return self._posterior.covariance(X1, X2)
        return self._covariance[:, rows[:, None], columns]

    def against(self, anchors: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]:
        return lambda X: (*self.moments(X), self.covariance(X, anchors))

    def _rows(self, codes: Tensor) -> Tensor | None:
        rows = [self._places.get(row.tobytes()) for row in codes.numpy()]
        return None if None in rows else torch.tensor(rows, dtype=torch.long)


def normals(rows: int, draws: int, rng: np.random.Generator) -> Tensor:
    """Standard normal draws `rows x draws`, as a Latin hypercube: no row is lopsided."""
    levels = torch.special.ndtri((torch.arange(draws, dtype=torch.float64) + 0.5) / draws)
    return torch.from_numpy(rng.permuted(np.tile(levels.numpy(), (rows, 1)), axis=1))


def members(weights: Tensor, draws: int) -> Tensor:
    """The process that each draw comes from, in proportion to `weights`."""
    places = (torch.arange(draws, dtype=weights.dtype) + 0.5) / draws
    return torch.searchsorted(weights.cumsum(0), places).clamp_max(len(weights) - 1)


def pooled(surrogate: Posterior, means: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
    """The mixture's mean and standard deviation `n`, from its processes' moments `S x n`."""
    mean = surrogate.weights @ means
    return mean, (surrogate.weights @ (variances + (means - mean) ** 2)).sqrt()


class Anchored:
    """An outcome once it is known at the anchors: exactly, or from one `measured` result each."""

    def __init__(self, surrogate: Posterior, anchors: Tensor, measured: bool = False) -> None:
        self.surrogate = surrogate
        self._joint = surrogate.against(anchors) if len(anchors) else None
        self.means = anchors.new_zeros(len(surrogate.weights), 0)
        """At the anchors, `S x A`."""
        self.root = anchors.new_zeros(len(surrogate.weights), 0, 0)
        """The Cholesky factor `S x A x A` of the anchors' covariance."""
        if self._joint:
            self.means, _, covariance = self._joint(anchors)
            eye = torch.eye(len(anchors), dtype=torch.float64)
            nugget = _JITTER + surrogate.noise[:, None, None] * measured
            self.root = torch.linalg.cholesky(covariance + nugget * eye)
            self._whiten = torch.linalg.solve_triangular(self.root, eye, upper=False).mT

    def moments(self, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Today's means and the variances that will be left, `S x n`, and the loadings `S x n x A`:
        how far each recipe moves with each independent surprise at the anchors."""
        if self._joint is None:
            return *self.surrogate.moments(codes), codes.new_zeros(len(self.root), len(codes), 0)
        means, variances, covariance = self._joint(codes)
        loadings = covariance.bmm(self._whiten)
        return means, (variances - (loadings * loadings).sum(-1)).clamp_min(1e-12), loadings


class Draws:
    """`M` draws at the anchors, given their `member` and `normals` (at least `A + 1` rows).

    Within a draw every other recipe is still Gaussian. Keeping it so, instead of sampling it, lets
    a few dozen draws resolve improvements that are far too rare to sample.
    """

    def __init__(
        self, surrogate: Posterior, anchors: Tensor, member: Tensor, normals: Tensor
    ) -> None:
        self._anchored, self._member = Anchored(surrogate, anchors), member
        self.own = normals[0, :, None]
        """`M x 1`: the surprise with which to sample a recipe within each draw."""
        owns = member[:, None] == torch.arange(len(surrogate.weights))
        self._surprises = (owns[..., None] * normals[1 : len(anchors) + 1].T[:, None]).flatten(1)
        self.at_anchors = self._shifted(self._anchored.means, self._anchored.root)
        """`M x A`."""

    def at(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation `M x n` within each draw."""
        means, variances, loadings = self._anchored.moments(codes)
        return self._shifted(means, loadings), variances.sqrt().index_select(0, self._member)

    def _shifted(self, means: Tensor, loadings: Tensor) -> Tensor:
        return means.index_select(0, self._member).addmm(self._surprises, loadings.mT.flatten(0, 1))
