"""What a new measurement may be, in the lab's units."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.special import ndtr, ndtri

from nextbatch.model.scale import Scale

_NODES, _WEIGHTS = map(torch.from_numpy, np.polynomial.hermite_e.hermegauss(12))
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class Predictive:
    """An equal mixture of normals on the working scale. `means` and `deviations` are `S x n`."""

    scale: Scale
    means: Tensor
    deviations: Tensor
    limits: tuple[float, float] | None = None
    """What is physically possible."""

    def moments(self) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation, each `n`, by Gauss-Hermite quadrature."""
        values = self._in_lab(self.means[..., None] + self.deviations[..., None] * _NODES)
        mean = (values @ _WEIGHTS).mean(0) / _ROOT_TWO_PI
        return mean, (((values - mean[:, None]).square() @ _WEIGHTS).mean(0) / _ROOT_TWO_PI).sqrt()

    def interval(self, level: float = 0.95) -> tuple[Tensor, Tensor]:
        """The central interval, by Newton's method on the normal score of the mixture."""
        tail = torch.tensor([[(1 - level) / 2], [(1 + level) / 2]], dtype=torch.float64)
        means, deviations, score = self.means[:, None], self.deviations[:, None], ndtri(tail)
        each = means + deviations * score
        ends, least, most = each.mean(0), each.amin(0), each.amax(0)
        for _ in range(5):
            z = (ends - means) / deviations
            now = ndtri(ndtr(z).mean(0).clamp(1e-12, 1 - 1e-12))
            slope = (((now * now - z * z) / 2).exp() / deviations).mean(0)
            ends = (ends - (now - score) / slope.clamp_min(1e-12)).clamp(least, most)
        ends = self._in_lab(ends)
        return ends.amin(0), ends.amax(0)

    def below(self, values: Tensor) -> Tensor:
        """The probability of a measurement below each value."""
        probability: Tensor = ndtr(self.scale.sign * self._scores(values)).mean(0)
        return probability

    def log_density(self, values: Tensor) -> Tensor:
        each = -self._scores(values).square() / 2 - (self.deviations * _ROOT_TWO_PI).log()
        return each.logsumexp(0) - math.log(len(each)) + self.scale.slope(values).log()

    def _scores(self, values: Tensor) -> Tensor:
        return (self.scale.from_lab(values) - self.means) / self.deviations

    def _in_lab(self, working: Tensor) -> Tensor:
        values = self.scale.to_lab(working)
        return values.clamp(*self.limits) if self.limits else values
