"""What the optimum is the optimum of: the goals as one figure, in the first goal's units."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from nextbatch.errors import DataError, SpecError, did_you_mean
from nextbatch.model import Model
from nextbatch.search import Utility
from nextbatch.search.draws import Draws, members, normals
from nextbatch.search.goals import Values
from nextbatch.search.rules import simplified
from nextbatch.spec import Spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node
from nextbatch.spec.recipes import Floats
from nextbatch.spec.words import listed

DRAWS = 1024


class NoOptimumError(DataError):
    """The campaign has no goal, or its results do not say where the goal is best met."""


class Aim:
    """The goals that can be predicted, or just `outcome`. Several are blended as in the search."""

    def __init__(self, model: Model, outcome: str | None = None) -> None:
        self.model = model
        goals = _goals(model.spec, outcome)
        known = {n: s.learnability for n, s in model.surrogates.items() if n in goals}
        self.noise = [name for name, verdict in known.items() if verdict == "unlearnable"]
        """The goals that are left out because their results look like noise."""
        if known and len(self.noise) == len(known):
            raise NoOptimumError(
                f"The results for {listed(self.noise)} look like noise, so no optimum is "
                "predicted. See `nextbatch diagnose` for what to check."
            )
        self.tentative = "too few" in known.values()
        self.spec = _aiming_at(model.spec, [name for name in goals if name not in self.noise])
        self.utility = Utility(model, self.spec, seed=self.spec.seed)
        if not len(self.utility.runs):
            raise NoOptimumError("A predicted optimum needs results of this campaign's own.")
        self.name, self.goal = next(iter(self.spec.goals.items()))
        self.spread = self._spread()
        """One standard deviation of the results, in the units of `score`."""
        self._at_runs = self.utility.central(self.utility.runs)

    def score(self, codes: Tensor) -> Tensor:
        """What is expected of each recipe `n x d`, higher better."""
        if self.utility.plain:
            mean = self.model.surrogates[self.name].predictive(codes).moments()[0]
            return -mean if self.goal.goal == "minimize" else mean
        return self.utility.expected(codes) * (self.spread if len(self.spec.goals) > 1 else 1.0)

    def worth(self, values: Values) -> Tensor:
        """`score` for draws of the outcomes, `M x n`."""
        return self.utility.scores(values).mean(-1) * self.spread

    def limits(self, spec: Spec) -> list[Node]:
        """Each condition on outcomes that must hold, of those that have results enough."""
        judged = (rule for name, rule in spec.outcome_rules.items() if name in self.utility.limits)
        return [part for rule in judged for part in simplified(rule).conjuncts]

    def margins(self, limits: Iterable[Node], values: Values) -> list[Tensor]:
        """The room left by each limit, in units of its spread over the runs."""
        return [self._margin(limit, values) for limit in limits]

    def worlds(self, codes: Floats) -> Values:
        """Joint posterior draws `M x n` of the true outcomes."""
        points, rng, working = torch.tensor(codes), np.random.default_rng(self.spec.seed), {}
        for name, surrogate in self.utility.surrogates.items():
            surprises = normals(len(points) + 1, DRAWS, rng)
            member = members(surrogate.weights, DRAWS)
            working[name] = Draws(surrogate, points, member, surprises).at_anchors
        values = dict(self.utility.values(points, working))
        for name in working:
            if limits := self.spec.outcomes[name].limits:
                values[name] = values[name].clamp(*limits)
        return values

    def _margin(self, limit: Node, values: Values) -> Tensor:
        if not limit.names & self.spec.measured.keys():
            return torch.where(evaluate(limit, values, torch), 10.0, -10.0).double()
        if limit.op in ("and", "or"):
            join = torch.minimum if limit.op == "and" else torch.maximum
            return reduce(join, self.margins(limit.args, values))
        room, at_runs = (
            evaluate(limit.args[1], given, torch).double()
            - evaluate(limit.args[0], given, torch).double()
            for given in (values, self._at_runs)
        )
        at_runs = at_runs[at_runs.isfinite()].numpy()
        room = room / (float(at_runs.std()) if len(at_runs) and np.ptp(at_runs) else 1.0)
        # No prediction is ever exactly equal to anything, so equal means near.
        return (0.05 - room.abs() if limit.op == "==" else room).nan_to_num(-1e3, 1e3, -1e3)  # type: ignore[no-any-return]

    def _spread(self) -> float:
        """The change in the first goal that moves the search's score by one."""
        goal, values = self.goal, dict(self.utility.central(self.utility.runs))
        seen = values[self.name].nan_to_num(0.0, 0.0, 0.0)
        far = max(float(seen.abs().max()), *map(abs, goal.window or (goal.target or 0.0,))) or 1.0
        near, further = (
            self.utility.scores(values | {self.name: torch.full_like(seen, k * far)}).mean(-1)
            for k in (1.0, 2.0)
        )
        return far / float((further - near).abs().max())


def _goals(spec: Spec, outcome: str | None) -> list[str]:
    if not spec.goals:
        raise NoOptimumError(
            "No outcome has a goal, so there is no optimum. Give one a goal in params.yaml."
        )
    if outcome is not None and outcome not in spec.goals:
        raise SpecError(f'"{outcome}" is not a goal. {did_you_mean(outcome, spec.goals)}')
    return list(spec.goals) if outcome is None else [outcome]


def _aiming_at(spec: Spec, goals: list[str]) -> Spec:
    if len(goals) == len(spec.goals):
        return spec
    aimless = {"goal": None, "weight": None, "window": None}
    return spec.changed(
        outcomes={
            name: outcome if name in goals else outcome.model_copy(update=aimless)
            for name, outcome in spec.outcomes.items()
        }
    )
