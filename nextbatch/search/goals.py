"""The goals and the limits on outcomes, as functions of draws `M x n` in the lab's units."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, relu

from nextbatch.spec import Outcome
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node

Values = Mapping[str, Tensor]
"""Variables `n` and outcomes `M x n`, by name."""

_INSIDE = 0.1
"""Within a window, nearness to its middle still counts for this much: it is the safer recipe."""
_NEVER = -1e4
_DIRECTIONS = 48
"""In each draw: enough for about one to pass through each gap in a front."""


def desirability(outcome: Outcome, values: Tensor) -> Tensor:
    """An outcome in its own units, turned so that higher is better."""
    if outcome.goal != "match":
        return -values if outcome.goal == "minimize" else values
    if outcome.window is None:
        assert outcome.target is not None
        return -(values - outcome.target).abs()
    low, high = outcome.window
    middle = (low + high) / 2 if outcome.target is None else outcome.target
    outside = relu(low - values) + relu(values - high)
    return -_INSIDE * (values - middle).abs() - (1 - _INSIDE) * outside


def log_meets(rule: Node, values: Values, measured: frozenset[str], blur: float) -> Tensor:
    """Near zero in the draws where a simplified `rule` holds, and far below where it does not.

    Each edge is blurred by a share of its own spread over the draws, so that there is a slope.
    """
    if not rule.names & measured:
        return torch.where(evaluate(rule, values, torch), 0.0, _NEVER).double()
    if rule.op in ("and", "or"):
        parts = (log_meets(arg, values, measured, blur) for arg in rule.args)
        return reduce(torch.minimum if rule.op == "and" else torch.maximum, parts)
    left, right = (evaluate(side, values, torch) for side in rule.args)
    room = right.double() - left.double()
    known = room.nan_to_num(0.0, 0.0, 0.0)
    spread = (known - known.mean(0)).abs().mean(0) + 1e-9 * known[0].abs() + 1e-100
    room = -room.abs() if rule.op == "==" else room
    return logsigmoid((room / (blur * spread)).nan_to_num(_NEVER, -_NEVER, _NEVER))


def worst_allowed(outcome: Outcome, tree: Node, rule: Node) -> float:
    """The least desirability that a simplified `rule` leaves to a goal computed as `tree`."""
    if rule.op == "and":
        return max((worst_allowed(outcome, tree, arg) for arg in rule.args), default=-np.inf)
    if rule.op in ("<", "<=") and outcome.goal != "match":
        sign = 1 if outcome.goal == "maximize" else -1
        edge, limited = rule.args[::sign]
        if limited == tree and edge.op == "number":
            return sign * edge.number
    return -np.inf


def undominated(scores: Tensor, rivals: Tensor) -> Tensor:
    """Which of `... x n x K` are better than each of `... x A x K` on at least one goal."""
    return (scores[..., None, :] > rivals[..., None, :, :]).any(-1).all(-1)


class Hypervolume:
    """The volume that a set of scores `K` dominates, as an average over directions.

    Along one direction from the reference point only the run that reaches farthest counts, so any
    number of goals becomes a search for one best figure (Zhang and Golovin, "Random hypervolume
    scalarizations for provable multi-objective black box optimization", 2020).
    """

    def __init__(self, front: Tensor, least: Tensor, draws: int, rng: np.random.Generator) -> None:
        """`front` holds the best trade-offs so far, in standard deviations of the results, and
        `least` the worst score that the limits allow each goal, or minus infinity."""
        worst, best = front.amin(0), front.amax(0)
        self.reference = torch.where(least.isfinite(), least, worst - 0.1 * (best - worst) - 0.5)
        best = torch.maximum(best, self.reference + 0.1)
        self.reference = torch.maximum(self.reference, worst - (best - worst) - 1.0)
        goals = front.shape[1]
        engine = torch.quasirandom.SobolEngine(goals, True, int(rng.integers(2**31)))  # type: ignore[no-untyped-call]
        even = engine.draw(draws * _DIRECTIONS, dtype=torch.float64).clamp(1e-9, 1 - 1e-9)
        directions = torch.special.ndtri(0.5 + even / 2).view(draws, 1, _DIRECTIONS, goals)
        lengths = directions.norm(dim=-1, keepdim=True)
        self._rates = lengths / directions / (best - self.reference)

    def __call__(self, scores: Tensor) -> Tensor:
        """Scores `M x n x K` to volumes `M x n x L`; below zero short of the reference point."""
        rates = self._rates[: len(scores)]
        above = (scores - self.reference)[..., None, :]
        reach = reduce(torch.minimum, map(torch.mul, above.unbind(-1), rates.unbind(-1)))
        return reach * reach.abs() ** (scores.shape[-1] - 1)
