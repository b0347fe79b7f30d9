"""Draws of the hyperparameters from their posterior, for many data sets at once.

Each chain starts from a draw of the prior, climbs towards a mode (Adam; Kingma and Ba 2015), and
then wanders by underdamped Langevin dynamics (Leimkuhler and Matthews 2013). One that is left far
behind, say taking signal for noise, restarts from a better one. Tensors are
`data sets x chains x blocks x rows x k`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextbatch.model.blocks import in_blocks
from nextbatch.model.likelihood import SILENT, Likelihood
from nextbatch.model.priors import Prior
from nextbatch.model.problem import Problem

_SAMPLED_ROWS = 2080
"""More results than this no longer sharpen the hyperparameters."""
_CLIMB_STEP, _WALK_STEP = 0.6, 0.5
"""In standard deviations: of the prior while climbing, and of the posterior while wandering."""
_MOMENTUM = 0.7
_HOPELESS = 20.0
"""In log likelihood. Less would also drop the wary draws that guard against a few tied results."""
_FULL_STEPS = 12
"""Later steps of a climb shrink, to land on a posterior far narrower than one full step."""
_GRACE = 3
"""The steps before any chain is judged."""
_LARGE_BLOCK = 30_000_000
_TWO_READINGS = 100
"""With more results than this, the usual prior no longer hides fine detail."""


class Plan(NamedTuple):
    chains: int
    climb: int
    walk: int
    climbers: int = 16
    """With many results every climb ends at one mode, so chains can share theirs."""
    sparse: bool = True
    """Whether the climb may switch inputs off. Many results can resolve weak effects, which a
    chain never finds again once it has."""


_PLANS = {
    24: Plan(16, 6, 10),
    100: Plan(16, 9, 16),
    140: Plan(8, 12, 12, 4),
    520: Plan(4, 12, 10, 2, sparse=False),
}


def plan_for(rows: int, share: float = 1.0) -> Plan:
    """With more results, the posterior is narrower and farther from the prior."""
    plan = next(
        (plan for most, plan in _PLANS.items() if rows <= most), Plan(2, 18, 8, sparse=False)
    )
    return plan._replace(chains=max(2, round(share * plan.chains)))


def sample(problems: Sequence[Problem], plan: Plan) -> tuple[Tensor, Tensor]:
    """Draws `data sets x chains x P` for each one's prior, and each one's working scale.

    The problems have one spec and as many sources. Each meets the same random numbers, so its
    draws do not depend on its company.
    """
    # Once glibc has seen a large block freed, it keeps smaller ones for reuse. Otherwise each step
    # would get its matrices from the system afresh, which takes a third of the time.
    np.empty(_LARGE_BLOCK, dtype=np.uint8)
    usual = _Posterior(problems)
    place, choice = _draws(usual, problems, plan), usual.choice.flatten()
    # An optimum tends to lie on a limit, where detail taken for noise misplaces the boundary.
    # Chains do not cross from one reading to the other, so both are sampled and compared.
    if rows := [i for i, p in enumerate(problems) if p.limited and len(p.results) <= _TWO_READINGS]:
        limited = [problems[i] for i in rows]
        fine = _Posterior(limited, limited[0].prior.fine)
        other = _draws(fine, limited, plan)
        better = fine.fit(other) > usual.fit(place)[rows]
        taken = torch.tensor(rows)[better]
        place[taken], choice[taken] = other[better], fine.choice.flatten()[better]
    return place, choice


def _draws(target: "_Posterior", problems: Sequence[Problem], plan: Plan) -> Tensor:
    generator = torch.Generator().manual_seed(problems[0].spec.seed)
    shape = (plan.walk + 2, plan.chains // 2, target.prior.size)
    half = torch.randn(shape, generator=generator, dtype=torch.float64)
    start, speed, *kicks = torch.cat([half, -half], 1)  # Mirrored pairs steady the average.
    climbers = start[:: max(1, plan.chains // plan.climbers)]
    free = torch.ones(target.prior.size, dtype=torch.float64)
    free[-1] = plan.sparse  # The last normal is the inputs' inequality.
    place: Tensor = (target.centre + 0.7 * free * climbers).expand(len(problems), -1, -1)
    drift = power = torch.zeros_like(place)
    for step in range(1, plan.climb + 1):
        force = free * target.force(place, rescale=step % 3 == 0)
        drift, power = drift.lerp(force, 0.5), power.lerp(force.square(), 0.2)
        if step > _GRACE:
            place, drift, power = target.culled(place, drift, power)
        length = _CLIMB_STEP * 0.7 ** max(0, step - _FULL_STEPS)
        place = place + length * drift / (1 - 0.5**step) / (power / (1 - 0.8**step) + 1).sqrt()
    # In equilibrium the mean squared force is the curvature, which is the mass that suits it.
    mass = power.mean(1, keepdim=True) + 1
    if len(climbers) < len(start):
        place = target.forked(place, len(start) // len(climbers))
    for step, kick in enumerate(kicks, 1):
        force = target.force(place, rescale=step % 3 == 0 and step <= plan.walk / 2)
        place, force = target.culled(place, force)
        mass = mass.lerp(force.square().mean(1, keepdim=True), 0.2).clamp_min(1)
        stride = _WALK_STEP * mass.rsqrt()
        pushed = speed + stride * force
        speed = _MOMENTUM * pushed + math.sqrt(1 - _MOMENTUM**2) * kick
        place = place + stride * (pushed + speed) / 2
    return place


class _Posterior:
    def __init__(self, problems: Sequence[Problem], centre: Tensor | float = 0.0) -> None:
        self.centre = centre
        self.prior = Prior.stacked([problem.prior for problem in problems])
        self.choice = torch.zeros(len(problems), 1, 1, 1, 1, dtype=torch.long)
        self._rows, _ = in_blocks([problem.rows.at_most(_SAMPLED_ROWS) for problem in problems])
        self._bounded = self._rows.bound.flatten(1).any(1, keepdim=True)
        self._scale_prior = torch.stack([torch.from_numpy(p.scales.log_prior) for p in problems])
        self._likelihood = Likelihood(problems[0].kernel, self._rows.on_scale(self.choice))

    def force(self, place: Tensor, rescale: bool = False) -> Tensor:
        """The gradient of the log posterior (Rasmussen and Williams 2006, equation 5.9)."""
        with torch.enable_grad():
            place = place.detach().requires_grad_()
            _, covariance = self._likelihood.covariance(self.prior(place[:, :, None]))
        inverse, weights, self._density = self._likelihood.solve(covariance.detach())
        (gradient,) = torch.autograd.grad(covariance, place, (weights * weights.mT).sub_(inverse))
        if rescale:
            self._choose_scale(inverse)
        return gradient / 2 - place.detach() + self.centre

    def culled(self, *states: Tensor) -> Sequence[Tensor]:
        """Chains that were hopelessly behind at the last `force` become copies of the others.

        With censored results none is, since each chain's likelihood is of its own stand-ins.
        """
        height = self._density.sum(2)
        kept = (height > height.amax(1, keepdim=True) - _HOPELESS) | self._bounded
        if kept.all():
            return states
        chains, order = torch.arange(kept.shape[1]), (-height).argsort(dim=1, stable=True)
        source = torch.where(kept, chains, order.gather(1, chains % kept.sum(1, keepdim=True)))
        return [each.take_along_dim(source[..., None], 1) for each in states]

    def forked(self, place: Tensor, count: int) -> Tensor:
        """Each chain as `count` of them."""
        self._likelihood.share_stand_ins()
        return place.repeat_interleave(count, 1)

    def fit(self, place: Tensor) -> Tensor:
        """The draws' mean log likelihood of each data set, in the lab's units."""
        density = self._likelihood.log_density(self.prior(place[:, :, None])).sum(2).mean(1)
        slopes = self._rows.log_slope.take_along_dim(self.choice, -1)
        return density + slopes.flatten(1).sum(1)

    def _choose_scale(self, inverse: Tensor) -> None:
        """By evidence, with the overall size of the covariance left free to suit each scale."""
        rows = self._rows
        targets = rows.targets + (self._likelihood.targets - self._likelihood.rows.targets)
        count = (rows.known[..., :1] < SILENT).sum((2, 3))
        misfit = (targets * (inverse @ targets)).sum((2, 3)) + 1e-9
        evidence = rows.log_slope.sum((2, 3)) - count / 2 * misfit.log()
        self.choice = (evidence.mean(1) + self._scale_prior).argmax(-1).view_as(self.choice)
        self._likelihood.rows = rows.on_scale(self.choice)
