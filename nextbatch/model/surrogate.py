"""The posterior of one outcome: a mixture of Gaussian processes, one for each draw."""

import torch
from botorch.models.model import Model as BoTorchModel
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from torch import Tensor

from nextbatch.model.encoding import Encoding
from nextbatch.model.results import Results
from nextbatch.model.scale import scale_for
from nextbatch.spec import Outcome, Spec


class Surrogate(BoTorchModel):
    num_outputs = 1

    def __init__(self, spec: Spec, outcome: Outcome, results: Results) -> None:
        super().__init__()
        self.results = results
        self.encoding = Encoding(spec, results.codes, outcome.at)
        self.scale = scale_for(outcome, results.values)
        self.to_lab, self.from_lab = self.scale.to_lab, self.scale.from_lab
        self.columns = self.encoding(torch.tensor(results.codes))
        y = self.from_lab(torch.tensor(results.values))
        grid = torch.tensor([0.25, 0.5, 1.0, 2.0], dtype=y.dtype)
        self.lengths = grid.repeat(2)[:, None, None] * len(self.encoding.inputs) ** 0.5
        self.noise = torch.tensor([0.02] * 4 + [0.2] * 4, dtype=y.dtype)
        eye = torch.eye(len(y), dtype=y.dtype)
        root = torch.linalg.cholesky(
            self._kernel(self.columns, self.columns) + self.noise[:, None, None] * eye
        )
        self.whiten = torch.linalg.solve_triangular(root, eye, upper=False).mT
        self.white = y @ self.whiten
        evidence = -0.5 * self.white.square().sum(-1) - root.diagonal(0, -1, -2).log().sum(-1)
        self.weights = evidence.softmax(0)
        observed = self.encoding.filled(torch.tensor(results.own.codes))
        for name, age in (outcome.at or {}).items():
            observed[:, self.encoding.place[name]] = age
        self.observed = observed.unique(dim=0)
        self.learnability = "learnable" if len(y) > 20 else "too few"

    def _kernel(self, a: Tensor, b: Tensor) -> Tensor:
        a, b = a / self.lengths, b / self.lengths
        squares = a.square().sum(-1)[..., None] + b.square().sum(-1)[:, None] - 2 * a @ b.mT
        r = (5 * squares).clamp_min(1e-30).sqrt()
        return (1 + r + r * r / 3) * (-r).exp()

    def moments(self, X: Tensor) -> tuple[Tensor, Tensor]:
        cross = self._kernel(self.encoding(X), self.columns) @ self.whiten
        return (cross * self.white[:, None]).sum(-1), (1 - cross.square().sum(-1)).clamp_min(1e-12)

    def covariance(self, X1: Tensor, X2: Tensor) -> Tensor:
        a, b = self.encoding(X1), self.encoding(X2)
        left, right = (self._kernel(x, self.columns) @ self.whiten for x in (a, b))
        return self._kernel(a, b) - left @ right.mT

    def posterior(self, X: Tensor, *args: object, **options: object) -> GPyTorchPosterior:
        best = self.weights.argmax()
        return GPyTorchPosterior(
            MultivariateNormal(self.moments(X)[0][best], self.covariance(X, X)[best])
        )
