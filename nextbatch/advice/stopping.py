"""Whether to go on. How well the model fits is never a reason to stop."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from nextbatch.advice.measured import Measured, merit, with_targets
from nextbatch.advice.records import Limits, Progress, Stop, StopCheck
from nextbatch.advice.words import percent
from nextbatch.spec import Spec
from nextbatch.spec.words import amount, counted, figure, listed

ADVISED_PATIENCE = 5
"""Without `no_progress`, stopping is advised after this many iterations with no better result."""


def stop_for(
    measured: Measured,
    history: Sequence[Progress],
    overridden: Collection[str],
    limits: Limits | None,
) -> Stop:
    """`history` ends with today."""
    spec, now = measured.spec, history[-1]
    allowed = _runs_allowed(spec)
    checks = (
        *_budgets(spec, now, allowed),
        *_target(measured),
        *_no_progress(spec, history),
        *_small_gain(spec, now, limits),
    )
    firing = [check for check in checks if check.fires]
    rules = [c.rule for c in firing if c.configured and c.rule not in overridden]
    if rules:
        summary = "Stop. " + " ".join(c.summary for c in firing if c.rule in rules)
    elif firing:
        waived = [c.rule for c in firing if c.configured]
        opening = (
            f"Continuing, with {listed(waived)} overridden." if waived else "Consider stopping."
        )
        summary = " ".join([opening, *(check.summary for check in firing)])
    else:
        summary = f"Continue. {_outlook(spec, now, limits)}"
    left = [max(most - now.runs, 0) for rule, most in allowed.items() if rule not in overridden]
    return Stop(
        rules=rules,
        advised=bool(firing),
        checks=checks,
        runs_left=min(left, default=None),
        summary=summary,
    )


def idle_rules(spec: Spec) -> Iterator[tuple[str, str]]:
    """Each rule that is set but can never fire, and what it lacks."""
    goals = list(spec.goals.values())
    if spec.stop.target_confirmed and not with_targets(spec):
        yield "target_confirmed", "Give a goal a target; to match, a smallest_difference too."
    if spec.stop.no_progress and not goals:
        yield "no_progress", "Give an outcome a goal."
    priced = any(g.smallest_difference or (g.worth and spec.lab.run_cost) for g in goals[:1])
    if spec.stop.small_gain and not priced:
        yield (
            "small_gain",
            "Give the first goal a smallest_difference, or a worth and lab.run_cost.",
        )


def _runs_allowed(spec: Spec) -> dict[str, int]:
    allowed = {"max_runs": spec.stop.max_runs} if spec.stop.max_runs else {}
    if spec.stop.budget and spec.lab.run_cost:
        allowed["budget"] = int(spec.stop.budget / spec.lab.run_cost + 1e-9)
    return allowed


def _budgets(spec: Spec, now: Progress, allowed: dict[str, int]) -> Iterator[StopCheck]:
    for rule, most in allowed.items():
        used = f"{now.runs:,} of the {counted(most, 'run')} allowed are made or pending"
        if rule == "budget":
            whole = amount(spec.stop.budget or 0, spec.lab.currency)
            used = f"{figure(now.spent or 0)} of the budget of {whole} is spent or committed"
        more = f": {counted(most - now.runs, 'run')} to go" if now.runs < most else ""
        yield StopCheck(rule=rule, configured=True, fires=not more, summary=f"{used}{more}.")


def _target(measured: Measured) -> Iterator[StopCheck]:
    spec = measured.spec
    if not (goals := list(with_targets(spec))):
        return
    summary = f"No repeats have yet confirmed a recipe on target for {listed(goals)}."
    if (recipe := measured.target_confirmed()) is not None:
        runs = measured.runs_of(recipe, goals[0]).run_ids
        means = (f"{n} {measured.words(n, measured.values[n][recipe])}" for n in goals)
        summary = f"Runs {listed(map(str, runs))} confirm a recipe on target, with {listed(means)}."
    yield StopCheck(
        rule="target_confirmed",
        configured=spec.stop.target_confirmed,
        fires=recipe is not None,
        summary=summary,
    )


def _no_progress(spec: Spec, history: Sequence[Progress]) -> Iterator[StopCheck]:
    if not history[-1].front:
        return
    stalled, later = 0, history[-1]
    for earlier in reversed(history[:-1]):
        # A gain in its day stays one, though a tighter rule or a withdrawal has since undone it.
        if _improves(spec, history[-1], earlier) or _improves(spec, later, earlier):
            break
        stalled, later = stalled + (later.results > earlier.results), earlier
    yield StopCheck(
        rule="no_progress",
        configured=spec.stop.no_progress is not None,
        fires=stalled >= (spec.stop.no_progress or ADVISED_PATIENCE),
        summary=f"The last {counted(stalled, 'iteration')} with new results found nothing better."
        if stalled
        else "No iteration with new results has passed since the best recipe was found.",
    )


def _improves(spec: Spec, now: Progress, earlier: Progress) -> bool:
    """Whether a recipe beats each of the earlier best on some goal, by enough to matter."""
    goals = spec.goals
    if not earlier.front or earlier.front[0].keys() != goals.keys():
        return True
    new, old = (
        np.column_stack([merit(g, np.array([row[n] for row in p.front])) for n, g in goals.items()])
        for p in (now, earlier)
    )
    gain, least = new[:, None] - old, [goal.smallest_difference or 0.0 for goal in goals.values()]
    return any(each.any(axis=1).all() for each in (gain > 0) & (gain >= least))


def _small_gain(spec: Spec, now: Progress, limits: Limits | None) -> Iterator[StopCheck]:
    if limits is None or limits.optimum.tentative or now.expected_gain is None:
        return
    goal, lab = spec.goals[limits.outcome], spec.lab
    gain = f"The most promising run is expected to gain {amount(now.expected_gain, goal.unit, 2)}"
    verdicts = []
    if goal.worth and lab.run_cost:
        worth = now.expected_gain * goal.worth
        money = (
            f"worth {amount(worth, lab.currency)} against a run's cost of {figure(lab.run_cost)}"
        )
        verdicts.append((worth < lab.run_cost, money))
    if least := goal.smallest_difference:
        size = f"where the smallest difference that matters is {amount(least, goal.unit)}"
        verdicts.append((now.expected_gain < least, size))
    if verdicts:
        fires, reason = max(verdicts, key=lambda verdict: verdict[0])
        yield StopCheck(
            rule="small_gain",
            configured=spec.stop.small_gain,
            fires=fires,
            summary=f"{gain}, {reason}.",
        )


def _outlook(spec: Spec, now: Progress, limits: Limits | None) -> str:
    if limits is None or now.chance_of_gain is None or now.expected_gain is None:
        return "No stopping rule is met."
    least = spec.goals[limits.outcome].smallest_difference
    by = f" by {amount(least, limits.unit)}" if least and len(spec.goals) == 1 else ""
    return (
        f"The best chance that one more run beats the best so far{by} is "
        f"{percent(now.chance_of_gain)}, "
        f"and the best expected gain is {amount(now.expected_gain, limits.unit, 2)}."
    )
