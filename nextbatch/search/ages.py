"""Moving the age that counts for a goal leaves the other outcomes at theirs."""

from collections.abc import Callable

import torch
from torch import Tensor

from nextbatch.search.draws import Posterior


class AtOwnAge:
    """A posterior that overlooks the age in its codes: NaN there stands for the outcome's own."""

    def __init__(self, posterior: Posterior, is_age: Tensor) -> None:
        self._posterior, self._is_age = posterior, is_age
        self.weights, self.noise = posterior.weights, posterior.noise

    def moments(self, X: Tensor) -> tuple[Tensor, Tensor]:
        return self._posterior.moments(self._ageless(X))

    def covariance(self, X1: Tensor, X2: Tensor) -> Tensor:
        return self._posterior.covariance(self._ageless(X1), self._ageless(X2))

    def against(self, anchors: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]:
        return lambda X: (*self.moments(X), self.covariance(X, anchors))

    def _ageless(self, codes: Tensor) -> Tensor:
        return codes.masked_fill(self._is_age, torch.nan)
