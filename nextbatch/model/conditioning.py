"""From hyperparameters and results to what a prediction needs: exactly, or by inducing points."""

from typing import NamedTuple

import torch
from torch import Tensor

from nextbatch.model.blocks import in_blocks, in_order
from nextbatch.model.kernel import Points, RecipeKernel
from nextbatch.model.likelihood import JITTER, Likelihood, Rows
from nextbatch.model.priors import Draws

EXACT_ROWS = 2000
"""Past this many results, the response is carried by this many of them."""
_SETTLING_STEPS = 12


class Conditioned(NamedTuple):
    """With `k` the prior covariance of new recipes with `points` (`S x n x m`), the posterior
    mean is `k @ weights`, and the covariance falls by the outer product of `k @ whiten`."""

    points: Points
    weights: Tensor
    whiten: Tensor


def condition(kernel: RecipeKernel, draws: Draws, rows: Rows) -> Conditioned:
    if rows.bound.any():
        rows = _with_stand_ins(kernel, draws, rows)
    if len(rows.run) > EXACT_ROWS:
        return _by_inducing_points(kernel, draws, rows)
    points, covariance = Likelihood(kernel, rows).covariance(draws)
    whiten = _inverse_root(covariance)
    return Conditioned(points, whiten @ (whiten.mT @ rows.targets), whiten)


def left_out(kernel: RecipeKernel, draws: Draws, rows: Rows, groups: Tensor) -> Tensor:
    """Each result's error `n` when its whole group is predicted from the rest of its block."""
    likelihood, index, inverse, weights = _settled(kernel, draws, rows)
    labels = groups[index][..., None]
    # Not linalg.solve: its batched LU fails or hangs once torch.set_num_threads has been called.
    root = torch.linalg.cholesky(inverse * (labels == labels.mT))
    errors = torch.cholesky_solve(weights, root)
    return in_order(errors + likelihood.rows.targets - likelihood.targets, index).mean(0)[:, 0]


def _settled(
    kernel: RecipeKernel, draws: Draws, rows: Rows
) -> tuple[Likelihood, Tensor, Tensor, Tensor]:
    blocks, index = in_blocks([rows])
    likelihood, draws = Likelihood(kernel, blocks), Draws(*(d[None, :, None] for d in draws))
    for _ in range(_SETTLING_STEPS if likelihood.censored else 1):
        inverse, weights, _ = likelihood.solve(likelihood.covariance(draws)[1])
    return likelihood, index, inverse, weights


def _with_stand_ins(kernel: RecipeKernel, draws: Draws, rows: Rows) -> Rows:
    likelihood, index, _, _ = _settled(kernel, draws, rows)
    targets, known = in_order(likelihood.targets, index), in_order(likelihood.known, index)
    return rows._replace(targets=targets, known=known, bound=torch.zeros_like(rows.bound))


def _by_inducing_points(kernel: RecipeKernel, draws: Draws, rows: Rows) -> Conditioned:
    """Every result still counts (Snelson and Ghahramani 2006, "Sparse Gaussian processes using
    pseudo-inputs"). The best quarter of the points are the best results, where a search looks."""
    count = len(rows.run)
    rank = torch.rand(count, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    rank[rows.targets.view(-1, count).mean(0).topk(EXACT_ROWS // 4).indices] = -1

    def embedded(part: Rows) -> Points:
        return kernel.embed(draws, part.columns, part.source[:, 0] if rows.source.any() else None)

    points = embedded(rows.take(rank.argsort(stable=True)[:EXACT_ROWS]))
    eye = torch.eye(EXACT_ROWS, dtype=torch.float64)
    whiten = _inverse_root(kernel.forward(points, points, draws) + JITTER * eye)
    precision, pull = eye, torch.zeros((), dtype=torch.float64)
    for chunk in torch.split(torch.arange(count), EXACT_ROWS):
        part = rows.take(chunk)
        others = embedded(part)
        loads = kernel.forward(others, points, draws) @ whiten
        missed = (kernel.variance(others, draws) - loads.square().sum(-1)).clamp_min(0)
        deviation = (part.known + part.learned * draws.noise + missed[..., None]).sqrt()
        loads /= deviation
        precision, pull = precision + loads.mT @ loads, pull + loads.mT @ (part.targets / deviation)
    remaining = torch.cholesky_inverse(torch.linalg.cholesky(precision))
    explained = torch.linalg.cholesky((1 + 1e-9) * eye - remaining)
    return Conditioned(points, whiten @ (remaining @ pull), whiten @ explained)


def _inverse_root(covariance: Tensor) -> Tensor:
    eye = torch.eye(covariance.shape[-1], dtype=covariance.dtype)
    root = torch.linalg.cholesky(covariance)
    inverse: Tensor = torch.linalg.solve_triangular(root, eye, upper=False)
    return inverse.mT
