"""How many runs a comparison of two groups needs, and what a given budget can detect."""

import math

from nextbatch.design.basis import Sigma, Units, check_detectable, check_positive
from nextbatch.design.options import OptionError
from nextbatch.design.ttest import MAX_RUNS, Standard
from nextbatch.spec import Record
from nextbatch.spec.words import amount, figure


class Size(Record):
    """What it takes to detect `delta` through noise of `sigma`."""

    delta: float
    sigma: float
    n_per_group: int
    total_runs: int
    cost: float | None


class GroupPlan(Record):
    summary: str
    solved_for: str
    """One of "n_per_group", "delta" and "power"."""
    n_per_group: int
    total_runs: int
    cost: float | None
    delta: float
    power: float
    """The chance that these runs detect `delta`."""
    alpha: float
    one_sided: bool
    sigma: Sigma
    interval: tuple[float, float] | None
    """The figure solved for, across the 95% interval of a sigma from repeats."""
    other_deltas: tuple[Size, ...]
    less_noise: tuple[Size, ...]


def plan_groups(
    sigma: float | Sigma,
    delta: float | None = None,
    runs: int | None = None,
    standard: Standard | None = None,
    units: Units | None = None,
) -> GroupPlan:
    """From `delta`, the runs; from `runs` (both groups together), delta; from both, the power."""
    noise, test, units = Sigma.of(sigma), standard or Standard(), units or Units()
    check_positive(delta=delta)
    if runs is not None and not 4 <= runs <= MAX_RUNS:
        raise OptionError(f"Two groups need from 4 to {MAX_RUNS:,} runs in all, not {runs}.")
    if runs is None and delta is None:
        raise OptionError(_ask_for_delta(noise.value, test, units))
    if delta is not None:
        check_detectable(delta, noise.value)

    def solve(sd: float) -> dict[str, float]:
        n = runs // 2 if runs else test.group_size((delta or 0) / sd)
        gap = delta or test.detectable(2 * n - 2) * sd * math.sqrt(2 / n)
        return {"n_per_group": n, "delta": gap, "power": test.group_chance(gap / sd, n)}

    unknown = "n_per_group" if runs is None else "delta" if delta is None else "power"
    found = solve(noise.value)
    n, gap = int(found["n_per_group"]), found["delta"]
    ends = sorted(solve(sd)[unknown] for sd in (noise.low, noise.high) if sd)
    plan = GroupPlan(
        summary="",
        solved_for=unknown,
        n_per_group=n,
        total_runs=2 * n,
        cost=units.cost(2 * n),
        delta=gap,
        power=found["power"],
        alpha=test.alpha,
        one_sided=test.one_sided,
        sigma=noise,
        interval=(ends[0], ends[1]) if ends else None,
        other_deltas=tuple(
            _size(gap * k, noise.value, test, units) for k in (0.5, 0.75, 1, 1.5, 2)
        ),
        less_noise=tuple(_size(gap, noise.value * k, test, units) for k in (1, 0.75, 0.5, 0.25)),
    )
    return plan.model_copy(update={"summary": _summary(plan, test, units)})


def _size(delta: float, sigma: float, test: Standard, units: Units) -> Size:
    n = test.group_size(delta / sigma)
    return Size(delta=delta, sigma=sigma, n_per_group=n, total_runs=2 * n, cost=units.cost(2 * n))


def _ask_for_delta(sigma: float, test: Standard, units: Units) -> str:
    sizes = (_size(sigma * k, sigma, test, units) for k in (0.5, 1, 2))
    prices = ", ".join(
        f"{amount(s.delta, units.unit)} takes {units.runs(s.total_runs)}" for s in sizes
    )
    return (
        "Give delta, the smallest difference worth finding: it is a commercial decision, so it has "
        f"no default. In both groups together, a delta of {prices}."
    )


def _summary(plan: GroupPlan, test: Standard, units: Units) -> str:
    gap, chance = amount(plan.delta, units.unit), _percent(plan.power)
    runs = f"{plan.n_per_group:,} runs in each group, {units.runs(plan.total_runs)} in all"
    answer = {
        "n_per_group": f"To detect a difference of {gap} you need {runs}: power {chance}",
        "delta": f"With {runs}, you can detect a difference of {gap}: power {chance}",
        "power": f"With {runs}, the chance of detecting a difference of {gap} is {chance}",
    }[plan.solved_for]
    sentences = [f"{answer} ({test}).", plan.sigma.words(units.unit)]
    if plan.interval:
        low, high = map(_percent if plan.solved_for == "power" else figure, plan.interval)
        what = plan.solved_for.replace("n_per_group", "the size of a group")
        sentences.append(f"Across that interval, {what} goes from {low} to {high}.")
    now, _, halved, _ = plan.less_noise
    if saved := now.total_runs - halved.total_runs:
        sentences.append(f"Halving sigma would save {units.runs(saved)} of {now.total_runs:,}.")
    return " ".join(sentences)


def _percent(chance: float) -> str:
    """Never "100%", which no experiment has."""
    return "over 99%" if chance >= 0.995 else f"{chance:.0%}"
