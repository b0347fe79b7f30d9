"""What one more run is worth, beside the runs that are pending or already in the batch.

Every strategy gives the logarithm of a gain, times the chances that the run can be made and that
it meets the limits on outcomes. Shapes are as in `draws`.
"""

import math
from abc import ABC, abstractmethod
from copy import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from nextbatch.search.draws import Anchored, Draws, Tabulated, members, normals, pooled
from nextbatch.search.utility import DRAWS, Utility

MOST_ANCHORS = 128
"""The most pending and chosen runs that a strategy reasons about together."""
_SOFT = 1e-3
"""The width, in standard deviations of the results, over which "no gain" turns into a gain."""
_OPTIMISM = 2.0
_WARINESS = 2.0
"""Good recipes are rare, so on a list one unlike any run starts this many deviations behind."""
_USUAL_LIST = 275


def log_expected_gain(mean: Tensor, sd: Tensor) -> Tensor:
    """log E[max(0, y)] for a normal y, accurate far into the tail."""
    return _LogGain.apply(mean / sd) + sd.log()  # type: ignore[no-any-return, no-untyped-call]


class _LogGain(torch.autograd.Function):
    """For a deviation of one: Ament et al., "Unexpected improvements to expected improvement"
    (2023), equation 9. The slope is in closed form, because a search asks for it at every step."""

    @staticmethod
    def forward(context: Any, z: Tensor) -> Tensor:
        near, low = z.clamp(-1e3, 20.0), z.clamp_max(20.0)
        mills = torch.special.erfcx(near / -math.sqrt(2)).mul_(math.sqrt(math.pi / 2))
        ratio, high = (near * mills).add_(1), z.clamp_min(20.0)
        context.save_for_backward(mills / ratio * (20.0 / high) + (near - low))
        scaled: Tensor = ratio * high / (20.0 * math.sqrt(2 * math.pi))
        return scaled.log_().addcmul_(low, low, value=-0.5)

    @staticmethod
    def backward(context: Any, outer: Tensor) -> Tensor:
        (slope,) = context.saved_tensors
        return outer * slope  # type: ignore[no-any-return]


def _soft_gain(gain: Tensor) -> Tensor:
    """max(0, gain), but never flat, so that a search far from any gain still finds its way."""
    root = (gain.square() + _SOFT**2).sqrt()
    return gain.clamp_min(0.0) + _SOFT**2 / 2 / (root + gain.abs())


class Strategy(ABC):
    """Call it on codes `n x d`; `add` each run as it joins the batch."""

    diminishing = True
    """No recipe is worth more once another is added, so old values bound new ones."""

    def __init__(self, utility: Utility, pending: Tensor, reference: Tensor) -> None:
        """`reference` is a sample of the region."""
        self.utility, self.reference = utility, reference
        self.pending = pending[-MOST_ANCHORS:]
        self._prepare()

    def __call__(self, codes: Tensor) -> Tensor:
        return self._log_gain(codes) + self._log_makeable(codes)

    def screen(self, codes: Tensor) -> Tensor:
        """About the same value, or more, and quicker where that is possible."""
        return self(codes)

    def add(self, codes: Tensor) -> None:
        self.pending = torch.cat([self.pending, codes])
        self._prepare()

    def _log_makeable(self, codes: Tensor) -> Tensor:
        """Below an even chance it falls steeply: a failed run teaches nothing of the outcomes."""
        chance = self.utility.model.makeable(codes).clamp_min(1e-300).log()
        return chance + 2 * (chance - math.log(0.5)).clamp_max(0.0)

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def _log_gain(self, codes: Tensor) -> Tensor: ...


class Improvement(Strategy):
    """Noisy expected improvement (Letham et al. 2019), or of hypervolume (Daulton et al. 2021).

    The best so far is itself uncertain, so each draw has its own: the best of the earlier and the
    pending runs that meet the limits in that draw.
    """

    def _prepare(self) -> None:
        utility = self.utility
        anchors = torch.cat([utility.rivals, self.pending])
        count = DRAWS // 2 if utility.plain and not utility.limits else DRAWS
        self.draws = {}
        for place, (name, surrogate) in enumerate(utility.surrogates.items()):
            # The same seed at each call keeps the draws at the earlier anchors as they were.
            surprises = normals(
                len(anchors) + 1, count, np.random.default_rng([utility.seed, place])
            )
            self.draws[name] = Draws(
                surrogate, anchors, members(surrogate.weights, count), surprises
            )
        working = {name: draws.at_anchors for name, draws in self.draws.items()}
        values = utility.values(anchors, working)
        merit = working[utility.plain][..., None] if utility.plain else utility.merit(values)
        if utility.limits or utility.pareto or not len(anchors):
            floor = -3.0 if utility.plain else utility.floor
            merit = torch.where(utility.meets(values)[..., None], merit, floor)
            merit = pad(merit, (0, 0, 0, 1), value=floor)
        self.best = merit.amax(1, keepdim=True)
        """`M x 1 x L`."""

    def _log_gain(self, codes: Tensor) -> Tensor:
        utility = self.utility
        within = {name: draws.at(codes) for name, draws in self.draws.items()}
        sampled = utility.limited if utility.plain else within
        working = {n: within[n][0] + within[n][1] * self.draws[n].own for n in sampled}
        values = utility.values(codes, working) if sampled or not utility.plain else {}
        if utility.plain:
            mean, sd = within[utility.plain]
            gain = self._gaussian(mean - self.best[..., 0], sd)
        else:
            gain = self._sampled(utility.merit(values) - self.best)
        if utility.limits:
            gain = gain + utility.log_meets(values, blur=0.1)
        return gain.logsumexp(0) - math.log(len(gain))

    def screen(self, codes: Tensor) -> Tensor:
        """Takes the best so far as known, which overstates a little and needs no draws."""
        utility = self.utility
        if not utility.plain or utility.limits:
            return self(codes)
        surrogate = utility.surrogates[utility.plain]
        means, variances = surrogate.moments(codes)
        gain = self._gaussian(means - self.best.quantile(0.25), variances.sqrt())
        return (gain + surrogate.weights.log()[:, None]).logsumexp(0) + self._log_makeable(codes)

    def _gaussian(self, mean: Tensor, sd: Tensor) -> Tensor:
        return log_expected_gain(mean, sd)

    def _sampled(self, gain: Tensor) -> Tensor:
        return _soft_gain(gain).mean(-1).log()


class ChanceOfImprovement(Improvement):
    """The chance of a gain. It must be a hundredth of the results' spread, or the search creeps."""

    def _gaussian(self, mean: Tensor, sd: Tensor) -> Tensor:
        return torch.special.log_ndtr((mean - 0.01) / sd)  # type: ignore[no-any-return]

    def _sampled(self, gain: Tensor) -> Tensor:
        return logsigmoid(gain.amax(-1) / 0.01 - 1)


class Believer(Strategy):
    """Expected improvement on the best predicted run, for one plain goal and a list of recipes.

    Pending runs are believed to come back as predicted (Ginsbourger, Le Riche and Carraro 2010).
    `Improvement` discounts the neighbours of the best run, which keeps a free search from creeping.
    A list leaves no room to creep, and its best recipe is often such a neighbour.
    """

    def __init__(self, utility: Utility, pending: Tensor, reference: Tensor, listed: int) -> None:
        # The longer the list, the more there is to find, and the longer exploring has to pay off.
        self._boldness = float(np.clip((listed / _USUAL_LIST) ** 0.25, 0.75, 1.6))
        super().__init__(utility, pending, reference)

    def _prepare(self) -> None:
        (surrogate,) = self.utility.surrogates.values()
        self._given = Anchored(surrogate, self.pending, measured=True)
        best = surrogate.weights @ surrogate.moments(self.utility.rivals)[0].amax(1)
        self._best = pad(self._given.means, (0, 1), value=float(best)).amax(1, keepdim=True)

    def _log_gain(self, codes: Tensor) -> Tensor:
        means, variances, _ = self._given.moments(codes)
        gain = log_expected_gain(means - self._best, self._boldness * variances.sqrt())
        return (gain + self._given.surrogate.weights.log()[:, None]).logsumexp(0)


class _OneView(Strategy):
    """Bets on one view of the outcomes, and on a Pareto front along one direction for each run."""

    diminishing = False

    def _log_gain(self, codes: Tensor) -> Tensor:
        utility = self.utility
        merit = self._merit(codes)
        gain = _soft_gain(merit[:, len(self.pending) % merit.shape[1]] - self._bar)
        return gain.log() + utility.log_within_limits(codes)

    def _set_bar(self) -> None:
        """A gain counts from the best run, so that a limit's chance weighs as it does in EI."""
        utility, self._bar = self.utility, self.utility.floor
        if len(utility.front):
            best = utility.merit_of(utility.front[None])[0].amax(0)
            self._bar = float(best[len(self.pending) % len(best)]) - 0.1 * (not utility.pareto)

    @abstractmethod
    def _merit(self, codes: Tensor) -> Tensor:
        """`n x L`."""


class UpperBound(_OneView):
    """The mean plus two of the standard deviations that pending runs will leave.

    Desautels, Krause and Burdick, "Parallelizing exploration-exploitation tradeoffs" (2014).
    """

    def _prepare(self) -> None:
        surrogates = self.utility.surrogates
        self._given = {
            name: Anchored(surrogates[name], self.pending, measured=True)
            for name in self.utility.goals
            if name in surrogates
        }
        self._set_bar()

    def _merit(self, codes: Tensor) -> Tensor:
        utility, working = self.utility, {}
        for name, given in self._given.items():
            mean, sd = pooled(given.surrogate, *given.moments(codes)[:2])
            hoped, goal = mean + _OPTIMISM * sd, utility.goals[name]
            if goal.goal == "match":
                aim = goal.target if goal.target is not None else sum(goal.window or ()) / 2
                aim_at = utility.model.surrogates[name].from_lab(mean.new_tensor(aim))
                # Of the recipes whose interval holds the target, prefer those centred on it.
                hoped = 0.9 * aim_at.clamp(mean - _OPTIMISM * sd, hoped) + 0.1 * mean
            working[name] = hoped[None]
        return utility.merit(utility.values(codes, working))[0]


class Thompson(_OneView):
    """Each run is the best of its own draw of the outcomes, fixed at a few hundred recipes."""

    def _prepare(self) -> None:
        utility, self._draws = self.utility, {}
        rng = np.random.default_rng([utility.seed, len(self.pending)])
        anchors = torch.cat([utility.rivals, self.pending, self.reference])
        for name in (name for name in utility.goals if name in utility.surrogates):
            surrogate = utility.surrogates[name]
            member = members(surrogate.weights, DRAWS)[rng.integers(DRAWS, size=1)]
            surprises = torch.from_numpy(rng.standard_normal((len(anchors) + 1, 1)))
            self._draws[name] = Draws(surrogate, anchors, member, surprises)
        self._set_bar()

    def _merit(self, codes: Tensor) -> Tensor:
        working = {name: draws.at(codes)[0] for name, draws in self._draws.items()}
        return self.utility.merit(self.utility.values(codes, working))[0]


class Exploration(Strategy):
    """The variance that a measurement removes, averaged over the region (Cohn et al. 1996)."""

    def _prepare(self) -> None:
        given = (Anchored(s, self.pending, True) for s in self.utility.surrogates.values())
        self._given = [(each, each.moments(self.reference)[2]) for each in given]

    def _log_gain(self, codes: Tensor) -> Tensor:
        removed = codes.new_full((len(codes),), 1e-300)
        for given, at_reference in self._given:
            surrogate = given.surrogate
            _, variances, loadings = given.moments(codes)
            shared = surrogate.covariance(codes, self.reference) - loadings @ at_reference.mT
            each = shared.square().mean(-1) / (variances + surrogate.noise[:, None])
            removed = removed + surrogate.weights @ each
        # Variance is largest where limits are broken; the square keeps the batch within them.
        return removed.log() + 2 * self.utility.log_within_limits(codes)


_STRATEGIES: dict[str, type[Strategy]] = {
    "ei": Improvement,
    "pi": ChanceOfImprovement,
    "ucb": UpperBound,
    "thompson": Thompson,
    "explore": Exploration,
}


def strategy_for(
    utility: Utility,
    pending: Tensor,
    reference: Tensor,
    listed: int = 0,
    shortlist: Tensor | None = None,
) -> Strategy:
    """The spec's strategy, for a pool of `listed` recipes or a free search. No goal means
    exploration. A `shortlist` is made quick to ask about, at the price of all gradients."""
    name = utility.spec.batch.acquisition if utility.goals else "explore"
    if name in ("ucb", "thompson") and not utility.goals.keys() & utility.surrogates.keys():
        name = "ei"  # A computed goal leaves nothing to be hopeful about, or to draw.
    surrogates = utility.surrogates
    believing = name == "ei" and listed and not utility.limits and len(utility.rivals)
    goal = utility.plain if believing else None
    if goal:
        surrogates = {goal: utility.model.surrogates[goal].raised(_WARINESS)}
    if shortlist is not None:
        known = torch.cat([utility.rivals, shortlist, pending[-MOST_ANCHORS:]])
        surrogates = {n: Tabulated(surrogate, known) for n, surrogate in surrogates.items()}
    utility = copy(utility)
    utility.surrogates = surrogates
    if goal:
        return Believer(utility, pending, reference, listed)
    return _STRATEGIES[name](utility, pending, reference)
