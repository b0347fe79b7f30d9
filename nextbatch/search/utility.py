"""What a campaign wants of a recipe, as differentiable functions of its codes `n x d`."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from botorch.utils.multi_objective.pareto import is_non_dominated
from torch import Tensor

from nextbatch.search.ages import AtOwnAge
from nextbatch.search.draws import Draws, Posterior, members, normals
from nextbatch.search.goals import (
    Hypervolume,
    Values,
    desirability,
    log_meets,
    undominated,
    worst_allowed,
)
from nextbatch.search.nearness import distinct
from nextbatch.search.rules import simplified
from nextbatch.spec import Spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node
from nextbatch.spec.recipes import Floats, by_name, feasible, planned, to_codes

if TYPE_CHECKING:
    from nextbatch.model import Model
    from nextbatch.search.acquisition import Strategy

Working = Mapping[str, Tensor]
"""Draws `M x n` of measured outcomes, on their working scales."""

DRAWS = 128
_CHANCE_DRAWS = 1024
_RIVALS = 24
"""The most runs, for each goal on a Pareto front, that are kept as contenders for the best."""


class Utility:
    """The goals and limits of `spec`, which is the model's own unless a limit is being moved.

    `held` gives codes `d` for the age and observed variables at which earlier runs are compared.
    """

    def __init__(
        self, model: "Model", spec: Spec | None = None, held: Floats | None = None, seed: int = 0
    ) -> None:
        self.model, self.seed = model, seed
        self.spec = spec = spec or model.spec
        unknown = spec.measured.keys() - model.surrogates.keys()
        self.goals = {name: goal for name, goal in spec.goals.items() if name not in unknown}
        self.limits = {
            name: simplified(rule)
            for name, rule in spec.outcome_rules.items()
            if not rule.names & unknown
        }
        """The limits on outcomes that have results enough to be judged."""
        limited = {name for rule in self.limits.values() for name in rule.names}
        self.limited = [name for name in spec.measured if name in limited]
        self.surrogates: dict[str, Posterior] = {
            name: surrogate
            for name, surrogate in model.surrogates.items()
            if name in self.goals or name in limited or not self.goals
        }
        goal = next(iter(self.goals.values()), None)
        self.pareto = len(self.goals) > 1 and goal is not None and goal.weight is None
        plain = len(self.goals) == 1 and goal and goal.goal != "match" and not goal.formula
        self.plain = next(iter(self.goals)) if plain else None
        """The one measured goal, if it is just to rise or fall: its score is then Gaussian."""
        self._planned = torch.from_numpy(planned(spec))
        runs = torch.cat(
            [model.surrogates[name].observed for name in self.surrogates or model.surrogates]
        ).numpy()
        chosen = np.array([name in spec.recipe_variables for name in spec.variables])
        runs = np.where(chosen, runs, np.nan if held is None else held)
        self.runs = torch.from_numpy(runs[distinct(runs)])
        """Each recipe measured so far."""
        if spec.age and held is not None and np.isfinite(by_name(spec, held)[spec.age]):
            self.keep_other_ages()

    def keep_other_ages(self) -> None:
        """A limit on the slump at one day stays there while strength is judged at 56, not 28."""
        spec = self.spec
        is_age = torch.tensor([name == spec.age for name in spec.variables])
        ages = [o.at for o in (*self.goals.values(), *spec.outcomes.values()) if o.at]
        for name, surrogate in self.surrogates.items():
            if spec.outcomes[name].at and spec.outcomes[name].at != ages[0]:
                self.surrogates[name] = AtOwnAge(surrogate, is_age)

    def expected(self, codes: Tensor) -> Tensor:
        """The posterior mean of what is optimised, higher better.

        One goal is in its own units: negated to minimise, or minus the miss to match. Several are
        blended in standard deviations of their results, equally where they have no weights.
        """
        if not self.goals:
            return codes.new_zeros(len(codes))
        values = self.values(
            codes, self.sampled(codes, [n for n in self.goals if n in self.surrogates])
        )
        if len(self.goals) == 1:
            ((name, goal),) = self.goals.items()
            return desirability(goal, values[name]).mean(0)
        return self.scores(values).mean((0, -1))

    def within_limits(self, codes: Tensor) -> Tensor:
        """The chance that the true outcomes meet every limit."""
        return self.log_within_limits(codes).exp()

    def log_within_limits(self, codes: Tensor, measured: bool = False) -> Tensor:
        """With `measured`, the chance is that of one new measurement, noise and all."""
        if not self.limits:
            return codes.new_zeros(len(codes))
        values = self.values(codes, self.sampled(codes, self.limited, _CHANCE_DRAWS, measured))
        return self.log_meets(values, blur=0.05).logsumexp(0) - float(np.log(_CHANCE_DRAWS))

    def acquisition(self, codes: Tensor) -> Tensor:
        """What one next run is worth, by the spec's strategy, on a log scale."""
        return self._strategy(codes)

    def chance_to_beat_best(self, codes: Tensor) -> Tensor:
        """The chance of meeting the limits and being truly better than each run that does."""
        rivals, rng = self.rivals, np.random.default_rng(self.seed)
        here, there = {}, {}
        for name, surrogate in self.surrogates.items():
            member = members(surrogate.weights, 512)
            draws = Draws(surrogate, rivals, member, normals(len(rivals) + 1, 512, rng))
            mean, sd = draws.at(codes)
            here[name], there[name] = mean + sd * draws.own, draws.at_anchors
        new, old = self.values(codes, here), self.values(rivals, there)
        standing = torch.where(self.meets(old)[..., None], self.scores(old), -torch.inf)
        return (undominated(self.scores(new), standing) & self.meets(new)).double().mean(0)

    def looks_best(self, codes: Tensor) -> Tensor:
        """Which may well meet the limits, and come within a quarter of a deviation of the best."""
        near = undominated(self.scores(self.central(codes))[0] + 0.25, self.front)
        return near & (self.within_limits(codes) >= 0.2)

    def sampled(
        self, codes: Tensor, names: list[str], draws: int = DRAWS, measured: bool = False
    ) -> Working:
        """Draws of each recipe by itself, with the same surprises whatever the recipe."""
        surprises = normals(len(names), draws, np.random.default_rng(self.seed))
        working = {}
        for name, surprise in zip(names, surprises, strict=True):
            surrogate = self.surrogates[name]
            means, variances = surrogate.moments(codes)
            sds = (variances + measured * surrogate.noise[:, None]).sqrt()
            member = members(surrogate.weights, draws)
            working[name] = means[member] + sds[member] * surprise[:, None]
        return working

    def central(self, codes: Tensor) -> Values:
        """Each outcome at its most central value, as one draw."""
        means = {n: (s.weights @ s.moments(codes)[0])[None] for n, s in self.surrogates.items()}
        return self.values(codes, means)

    def values(self, codes: Tensor, working: Working) -> Values:
        values = by_name(self.spec, torch.where(codes.isnan(), self._planned, codes))
        for name, goal in self.goals.items():
            if goal.formula:
                figure = evaluate(self.spec.formulas[name], values, torch)
                values[name] = figure.double().expand(1, len(codes))
        return values | {name: self.model.surrogates[name].to_lab(z) for name, z in working.items()}

    def scores(self, values: Values) -> Tensor:
        """`M x n x K`, in standard deviations of the results: `K` is 1 except on a Pareto front."""
        parts = [
            desirability(g, values[name]) / self._spreads[name] for name, g in self.goals.items()
        ]
        scores = torch.stack(torch.broadcast_tensors(*parts), -1).nan_to_num(-1e6, 1e6, -1e6)  # type: ignore[no-untyped-call]
        if self.pareto:
            return scores
        weights = scores.new_tensor([goal.weight or 1.0 for goal in self.goals.values()])
        return scores @ (weights / weights.sum())[:, None]

    def merit(self, values: Values) -> Tensor:
        """`M x n x L`: the mean over `L` of a set's best merit is what a batch should raise."""
        return self.merit_of(self.scores(values))

    def merit_of(self, scores: Tensor) -> Tensor:
        return self._hypervolume(scores) if self.pareto else scores

    def log_meets(self, values: Values, blur: float) -> Tensor:
        names = frozenset(self.limited)
        parts = (log_meets(rule, values, names, blur) for rule in self.limits.values())
        return sum(parts, torch.zeros(1, 1, dtype=torch.float64))

    def meets(self, values: Values) -> Tensor:
        met = torch.ones(1, 1, dtype=torch.bool)
        for rule in self.limits.values():
            met = met & evaluate(rule, values, torch)
        return met

    @cached_property
    def allowed(self) -> Tensor:
        """The runs that today's bounds and rules allow. No other can be the best."""
        return self.runs[torch.tensor(feasible(self.spec, self.runs.numpy(), steps=False))]

    @cached_property
    def rivals(self) -> Tensor:
        """The allowed runs that might be the best, likeliest first."""
        codes, most = self.allowed, _RIVALS * (len(self.goals) if self.pareto else 1)
        if not len(codes) or not self.goals:
            return codes[:0]
        working = self.sampled(codes, list(self.surrogates))
        shuffle = np.random.default_rng(self.seed).permuted  # Independent recipes: more contenders.
        working = {n: torch.from_numpy(shuffle(z.numpy(), axis=0)) for n, z in working.items()}
        values = self.values(codes, working)
        merit = torch.where(self.meets(values)[..., None], self.merit(values), -torch.inf)
        top, winners = merit.max(1)
        wins = torch.bincount(winners[top.isfinite()], minlength=len(codes))
        return codes[wins.argsort(descending=True, stable=True)[: min(most, int((wins > 0).sum()))]]

    @cached_property
    def front(self) -> Tensor:
        """The predicted scores `A x K` of the allowed runs that no other such run beats."""
        runs = self.allowed if self.pareto else self.rivals
        values = self.central(runs)
        scores = self.scores(values)[0][self.meets(values)[0].expand(len(runs))]
        return scores[is_non_dominated(scores)]

    @cached_property
    def floor(self) -> float:
        """The merit of having no run within the limits: a little below the worst run's."""
        if self.pareto:
            return 0.0
        return float(self.scores(self.central(self._seen)).min()) - 1.0

    @cached_property
    def _seen(self) -> Tensor:
        """Recipes that set the scale: the runs, or before the first, a related campaign's."""
        return self.runs if len(self.runs) else torch.tensor(to_codes(self.spec, self.model.table))

    @cached_property
    def _hypervolume(self) -> Hypervolume:
        front = self.front if len(self.front) else self.scores(self.central(self._seen))[0]
        rules = Node("and", tuple(map(simplified, self.spec.rules.values())))
        least = [
            worst_allowed(goal, self.spec.formulas.get(n, Node("name", name=n)), rules)
            / self._spreads[n]
            for n, goal in self.goals.items()
        ]
        return Hypervolume(front, front.new_tensor(least), DRAWS, np.random.default_rng(self.seed))

    @cached_property
    def _spreads(self) -> dict[str, float]:
        computed, table, spreads = self.values(self._seen, {}), self.model.table, {}
        for name, goal in self.goals.items():
            seen = np.asarray(computed[name] if goal.formula else table[name], float)
            known = np.isfinite(seen)
            for age, at in () if goal.formula else (goal.at or {}).items():
                if (on_time := known & (table[age].to_numpy() == at)).sum() >= 3:
                    known = on_time
            seen = seen[known]
            spreads[name] = float(seen.std()) if len(seen) and np.ptp(seen) else 1.0
        return spreads

    @cached_property
    def _strategy(self) -> "Strategy":
        from nextbatch.search.acquisition import strategy_for

        return strategy_for(self, self.runs[:0], self._seen[:256])
