"""Draws of the hyperparameters from their posterior, for many data sets at once.

Each chain starts from its own draw of the prior, climbs towards a mode (Adam; Kingma and Ba 2015),
and then wanders by underdamped Langevin dynamics (Leimkuhler and Matthews 2013). Tensors are
`data sets x chains x blocks x rows x k`.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from nextbatch.model.blocks import in_blocks
from nextbatch.model.kernel import RecipeKernel
from nextbatch.model.knobs import X
from nextbatch.model.likelihood import SILENT, Likelihood, Rows
from nextbatch.model.priors import Prior


def sample(
    kernel: RecipeKernel,
    prior: Prior,
    sets: Sequence[Rows],
    log_prior: Tensor,
    chains: int,
    seed: int,
) -> tuple[Tensor, Tensor]:
    """Draws `data sets x chains x P` for `prior`, and the working scale chosen for each data set."""
    rows, _ = in_blocks(sets)
    generator = torch.Generator().manual_seed(seed)
    half = torch.randn(
        X.climb + X.walk + 2,
        (chains + 1) // 2,
        prior.size,
        generator=generator,
        dtype=torch.float64,
    )
    kicks = iter(torch.cat([half, -half], 1)[:, :chains])
    choice = torch.zeros(len(sets), 1, 1, 1, 1, dtype=torch.long)
    likelihood = Likelihood(kernel, rows.on_scale(choice))
    place = (0.7 * next(kicks)).expand(len(sets), -1, -1)
    speed = size = torch.zeros_like(place)
    for step in range(1, X.climb + 1):
        force, inverse = _force(likelihood, prior, place)
        speed, size = speed.lerp(force, 0.5), size.lerp(force.square(), 0.2)
        place = place + X.lr * speed / (1 - 0.5**step) / (size / (1 - 0.8**step) + 1).sqrt()
        if step % 3 == 0:
            choice = _best_scale(rows, likelihood, inverse, log_prior)
            likelihood.rows = rows.on_scale(choice)
    mass = (size.mean(1, keepdim=True)) + 1
    speed = next(kicks)
    for step in range(X.walk):
        force, inverse = _force(likelihood, prior, place)
        mass = mass.lerp(force.square().mean(1, keepdim=True), 0.2).clamp_min(1)
        stride = X.h * mass.rsqrt()
        speed = speed + stride * force
        fresh = X.keep * speed + math.sqrt(1 - X.keep**2) * next(kicks)
        place, speed = place + stride * (speed + fresh) / 2, fresh
        if step % 3 == 2 and step < X.walk / 2:
            choice = _best_scale(rows, likelihood, inverse, log_prior)
            likelihood.rows = rows.on_scale(choice)
    return place, choice.flatten()


def _force(likelihood: Likelihood, prior: Prior, place: Tensor) -> tuple[Tensor, Tensor]:
    """The gradient of the log posterior (Rasmussen and Williams 2006, equation 5.9)."""
    with torch.enable_grad():
        place = place.detach().requires_grad_()
        _, covariance = likelihood.covariance(prior(place[:, :, None]))
    inverse, weights = likelihood.solve(covariance.detach())
    (gradient,) = torch.autograd.grad(covariance, place, (weights * weights.mT).sub_(inverse))
    return gradient / 2 - place.detach(), inverse


def _best_scale(rows: Rows, likelihood: Likelihood, inverse: Tensor, log_prior: Tensor) -> Tensor:
    """By evidence, with the overall size of the covariance left free to suit each scale."""
    targets = rows.targets + (likelihood.targets - likelihood.rows.targets)
    count = (rows.known[..., :1] < SILENT).sum((2, 3))
    misfit = (targets * (inverse @ targets)).sum((2, 3)) + 1e-9
    evidence = rows.log_slope.sum((2, 3)) - count / 2 * misfit.log()
    return (evidence.mean(1) + log_prior).argmax(-1).view(-1, 1, 1, 1, 1)
