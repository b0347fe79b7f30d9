"""The posterior of one outcome: a mixture of Gaussian processes, one for each draw."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from botorch.models.model import Model as BoTorchModel
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from torch import Tensor

from nextbatch.model.conditioning import condition, left_out
from nextbatch.model.kernel import Points
from nextbatch.model.predictive import Predictive
from nextbatch.model.priors import Draws
from nextbatch.model.problem import Problem

Learnability = Literal["learnable", "unlearnable", "too few"]

_CELLS = 250_000
"""Long lists of recipes are predicted in pieces of this many covariances, which stay in cache."""


class Surrogate(BoTorchModel):  # type: ignore[misc]
    """`S` Gaussian processes on a working scale on which higher is better.

    `X` is codes `n x d`. NaN in a column stands for the age that counts, the planned value, or
    what is typical. `normals` (`S x P`) and `choice` are what the sampler found.
    """

    num_outputs = 1
    batch_shape = torch.Size()

    def __init__(self, problem: Problem, normals: Tensor, choice: int) -> None:
        super().__init__()
        self.problem, self.normals, self.choice = problem, normals, choice
        self.results, self.encoding, self.kernel = problem.results, problem.encoding, problem.kernel
        self.scale, self.draws = problem.scales[choice], problem.prior(normals)
        self.to_lab, self.from_lab = self.scale.to_lab, self.scale.from_lab
        self.weights = torch.full((len(normals),), 1 / len(normals), dtype=torch.float64)
        self.rows = problem.rows.on_scale(torch.tensor([[choice]]))
        self.conditioned = condition(self.kernel, self.draws, self.rows)

    @cached_property
    def noise(self) -> Tensor:
        """The variance `S` of a new measurement about the latent response."""
        own = self.rows.source == 0
        learned = (self.rows.learned > 0) & (own if own.any() else ~own)
        if not learned.any():
            return self.rows.known.mean().expand(len(self.weights))
        shared = self.draws.run if self.results.run.max() + 1 < len(self.results) else 0
        return (self.draws.noise + shared).flatten() + self.rows.known[learned].mean()

    @cached_property
    def observed(self) -> Tensor:
        """Codes of this campaign's measured recipes, each once, at the age that counts."""
        own, spec = self.results.own, self.encoding.spec
        codes = own.codes[np.unique(own.recipe, return_index=True)[1]]
        codes[:, [name not in spec.recipe_variables for name in spec.variables]] = np.nan
        return self.encoding.filled(torch.from_numpy(codes))

    @cached_property
    def skill(self) -> float:
        """The share of the variance that is predicted when each recipe in turn is left out."""
        results, spec = self.results, self.encoding.spec
        missed = left_out(self.kernel, self.draws, self.rows, torch.from_numpy(results.recipe))
        own = results.source == 0
        errors = missed.numpy()[own]
        errors = np.where(self.rows.bound.numpy()[own, 0] * errors < 0, 0.0, errors)
        # That results grow with age is no knowledge of recipes, so each age has its own mean.
        ages = results.codes[own, self.encoding.place[spec.age]] if spec.age else own[own]
        groups = np.unique(ages, return_inverse=True)[1]
        groups *= groups.max(initial=0) < len(groups) / 3
        targets = self.rows.targets.numpy()[own, 0]
        means = np.bincount(groups, targets) / np.bincount(groups)
        total = ((targets - means[groups]) ** 2).sum()
        return float(1 - (errors**2).sum() / total) if total > 1e-9 else 0.0

    @cached_property
    def learnability(self) -> Learnability:
        recipes = len(self.observed)
        # Shuffled results seldom reach this skill.
        if recipes >= 8 and self.skill > 0.03 + 11 / (recipes + 8):
            return "learnable"
        enough = recipes >= max(30, 5 * len(self.encoding.spec.recipe_variables))
        return "unlearnable" if enough else "too few"

    def raised(self, amount: float) -> "Surrogate":
        """With the same hyperparameters, had every result been better by `amount`.

        Near the runs the mean rises by all of it, and far from them by less.
        """
        whiten, other = self.conditioned.whiten, copy(self)
        lift = amount * whiten @ whiten.sum(-2)[..., None]
        other.conditioned = self.conditioned._replace(weights=self.conditioned.weights + lift)
        return other

    def moments(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of the latent response, each `S x n`."""
        piece = max(256, _CELLS // self.conditioned.weights.numel())
        if len(X) > piece:
            means, variances = zip(*map(self.moments, torch.split(X, piece)), strict=True)
            return torch.cat(means, 1), torch.cat(variances, 1)
        points, mean, loads = self._project(X)
        return mean, self._variance(points, loads)

    def against(self, anchors: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]:
        """`moments`, and `covariance` with the anchors, for a third of the work of calling both."""
        (runs, weights, whiten), (fixed, _, right) = self.conditioned, self._project(anchors)
        both, sizes = runs.joined(fixed), [weights.shape[1], len(anchors)]
        through_runs = torch.cat([weights, whiten @ right.mT], -1)

        def joint(X: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            points = self.kernel.embed(self.draws, self.encoding(X))
            cross, prior = torch.split(self.kernel.forward(points, both, self.draws), sizes, -1)
            mean, known = torch.split(cross.bmm(through_runs), [1, len(anchors)], -1)
            return mean.squeeze(-1), self._variance(points, cross.bmm(whiten)), prior - known

        return joint

    def covariance(self, X1: Tensor, X2: Tensor) -> Tensor:
        """Of the latent response, `S x n x m`."""
        a, _, left = first = self._project(X1)
        b, _, right = first if X2 is X1 else self._project(X2)
        return self.kernel.forward(a, b, self.draws) - left @ right.mT

    def predictive(self, X: Tensor, noise: Tensor | None = None) -> Predictive:
        """A new measurement at each recipe. `noise` is its known deviation in the lab's units."""
        means, variances = self.moments(X)
        added = self.noise[:, None]
        if noise is not None:
            known = (noise * self.scale.slope(self.to_lab(means.mean(0)))).square()
            added = torch.where(noise.isnan(), added, known)
        return Predictive(
            self.scale, means, (variances + added).sqrt(), self.problem.outcome.limits
        )

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool = False,
        posterior_transform: Any = None,
    ) -> Any:
        """For BoTorch: a normal with the mixture's mean and covariance, at codes `... x q x d`."""
        shape, eye = X.shape[:-1], torch.eye(X.shape[-2], dtype=X.dtype)
        points, means, loads = self._project(X.flatten(0, -2))
        parts = (points.scaled, points.basis, loads, (means - means.mean(0))[..., None])
        scaled, basis, loads, apart = (torch.unflatten(t, 1, (-1, len(eye))) for t in parts)
        points, draws = Points(scaled, basis, None), Draws(*(d[:, None] for d in self.draws))
        within = self.kernel.forward(points, points, draws) - loads @ loads.mT
        added = (self.noise.mean() if observation_noise else 0) + 1e-9
        covariance = (within + apart @ apart.mT).mean(0) + added * eye
        normal = MultivariateNormal(means.mean(0).view(shape), covariance.view(*shape, shape[-1]))
        posterior = GPyTorchPosterior(normal)
        return posterior_transform(posterior=posterior, X=X) if posterior_transform else posterior

    def _variance(self, points: Points, loads: Tensor) -> Tensor:
        return (self.kernel.variance(points, self.draws) - (loads * loads).sum(-1)).clamp_min(1e-12)

    def _project(self, X: Tensor) -> tuple[Points, Tensor, Tensor]:
        anchors, weights, whiten = self.conditioned
        points = self.kernel.embed(self.draws, self.encoding(X))
        cross = self.kernel.forward(points, anchors, self.draws)
        return points, (cross @ weights)[..., 0], cross @ whiten
