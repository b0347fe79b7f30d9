"""The covariance between recipes, for a batch of hyperparameter draws.

    k(x, x') = level + basis(x) . basis(x') + signal * shape(x / length, x' / length)

The basis is a line and a parabola in each input alone, and one dome over all of them, since ranges
are often set around the best guess. It carries what a few results can teach. `shape` is the kernel
named in the spec, and carries interactions and detail.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import torch
from botorch.models.kernels import InfiniteWidthBNNKernel
from gpytorch.kernels import Kernel, MaternKernel, RBFKernel
from torch import Tensor
from torch.nn.functional import pad

from nextbatch.model.priors import Draws

_LEVEL = 0.5
"""The variance of the level."""
_DOME = 2.0


class Points(NamedTuple):
    """`n` recipes as each draw sees them."""

    scaled: Tensor
    """`... x n x c`: the columns over their length scales."""
    basis: Tensor
    """`... x n x b`: functions whose weights have a standard normal prior."""
    source: Tensor | None
    """`... x n`: the campaign each belongs to; None when all are this campaign's."""

    def joined(self, own: "Points") -> "Points":
        """Followed by recipes of this campaign."""
        source = None if self.source is None else pad(self.source, (0, own.basis.shape[-2]))
        return Points(
            torch.cat([self.scaled, own.scaled], -2), torch.cat([self.basis, own.basis], -2), source
        )


class RecipeKernel(Kernel):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.shape = name, _shape(name)

    def embed(self, draws: Draws, columns: Tensor, source: Tensor | None = None) -> Points:
        """`columns` is `... x n x c`, and each field of `draws` is `... x 1 x k`."""
        p = draws.bend.shape[-1]
        shares = columns[..., :p]
        bent = _asinh(shares * draws.bend) / _asinh(draws.bend) - 0.5
        parabolas = bent * bent - 1 / 12
        dome = ((shares - 0.5).square() - 1 / 12).sum(-1, keepdim=True) * (
            _DOME / math.sqrt(p or 1)
        )
        if columns.shape[-1] > p:
            bent = torch.cat([bent, columns[..., p:].expand(*bent.shape[:-1], -1)], -1)
        basis = [bent * draws.trend, parabolas * draws.curve, dome.expand(*bent.shape[:-1], 1)]
        if draws.own.shape[-1]:
            # An input that did nothing in a related campaign may still act in this one.
            own = draws.own if source is None else draws.own * (source == 0)[..., None]
            basis += [bent * own, 2 * parabolas * own]
        return Points(bent * draws.reach, torch.cat(basis, -1), source)

    def forward(self, a: Points, b: Points, draws: Draws) -> Tensor:
        """The prior covariance `... x n x m`."""
        shape = self.shape.forward(a.scaled, b.scaled, tails=draws.tails)
        covariance = torch.addcmul(a.basis @ b.basis.mT, shape, draws.signal)
        if a.source is None and b.source is None:
            return covariance.add_(_LEVEL)
        # Each related campaign is a multiple of this one, plus a response and a level of its own.
        here = torch.zeros(1, dtype=torch.long)
        sources = [here if points.source is None else points.source for points in (a, b)]
        same = sources[0][..., :, None] == sources[1][..., None, :]
        sizes = [_of_source(draws.size, each) for each in sources]
        ties = [_of_source((1 - draws.doubt) / (1 + draws.doubt), each) for each in sources]
        shared = torch.where(same, 1.0, ties[0] * ties[1].mT) * (sizes[0] * sizes[1].mT)
        return torch.where(same, covariance * shared + _LEVEL, covariance * shared)

    def variance(self, a: Points, draws: Draws) -> Tensor:
        """The prior variance `... x n` at recipes of this campaign."""
        shape = self.shape.forward(a.scaled, a.scaled, diag=True) if self.name == "ibnn" else 1.0
        return (a.basis * a.basis).sum(-1) + (draws.signal[..., 0] * shape + _LEVEL)


def _asinh(x: Tensor) -> Tensor:
    """Several times quicker than torch's own."""
    return (x + (x * x + 1).sqrt()).log()


def _of_source(figures: Tensor, source: Tensor) -> Tensor:
    """`... x 1 x sources` and `... x n` to `... x n x 1`."""
    return (figures * (source[..., None] == torch.arange(figures.shape[-1]))).sum(-1, keepdim=True)


class _Matern52(torch.autograd.Function):
    """With its gradient in closed form, because a fit spends most of its time here."""

    @staticmethod
    def forward(context: Any, a: Tensor, b: Tensor) -> Tensor:
        squares = (a @ b.mT).mul_(-10).add_((a * a).sum(-1, keepdim=True), alpha=5)
        squares = squares.add_((b * b).sum(-1)[..., None, :], alpha=5).clamp_min_(1e-30)
        r = squares.rsqrt().mul_(squares)  # rsqrt and exp2 take half the time of sqrt and exp.
        decay = (r * -math.log2(math.e)).exp2_()
        slope = r.mul_(decay).add_(decay)
        context.save_for_backward(a, b, slope)
        return torch.addcmul(slope, decay, squares, value=1 / 3, out=squares)

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor | None, Tensor | None]:
        a, b, slope = context.saved_tensors
        pull, (for_a, for_b) = outer * slope, context.needs_input_grad
        return (
            5 / 3 * (pull @ b - pull.sum(-1)[..., None] * a) if for_a else None,
            5 / 3 * (pull.mT @ a - pull.sum(-2)[..., None] * b) if for_b else None,
        )


class _QuickMatern(MaternKernel):  # type: ignore[misc]
    def forward(self, x1: Tensor, x2: Tensor, **options: Any) -> Any:
        return _Matern52.apply(x1, x2)  # type: ignore[no-untyped-call]


class _RationalQuadratic(Kernel):  # type: ignore[misc]
    """GPyTorch's own cannot take a different exponent for each draw."""

    def forward(self, x1: Tensor, x2: Tensor, tails: Tensor) -> Any:
        return (1 + self.covar_dist(x1, x2, square_dist=True) / (2 * tails)) ** -tails


@cache
def _shape(name: str) -> Kernel:
    """The named kernel on inputs that are already scaled."""
    kernel = {
        "matern12": lambda: MaternKernel(0.5),
        "matern32": lambda: MaternKernel(1.5),
        "matern52": _QuickMatern,
        "rbf": RBFKernel,
        "rq": _RationalQuadratic,
        "ibnn": lambda: InfiniteWidthBNNKernel(depth=3),
    }[name]().double()
    one = torch.ones((), dtype=torch.float64)
    if kernel.has_lengthscale:
        kernel.lengthscale = one
    if name == "ibnn":
        kernel.weight_var, kernel.bias_var = 2 * one, 0.1 * one
    return kernel.requires_grad_(False)
