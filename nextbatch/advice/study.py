"""Trials to target: which campaigns to replay, and what they show."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, get_args

import numpy as np
from scipy.special import stdtrit

from nextbatch.advice.measured import with_targets
from nextbatch.advice.records import Arm, Estimate, Simulation, Spend
from nextbatch.advice.replay import Ending, Replay
from nextbatch.advice.targets import Wanted, target_for
from nextbatch.advice.words import interval
from nextbatch.advice.worlds import Posterior, World
from nextbatch.errors import DataError, SpecError, did_you_mean
from nextbatch.spec import Finding, Spec
from nextbatch.spec.batch import MAX_BATCH, BatchSettings
from nextbatch.spec.words import amount, counted, figure, listed

ENOUGH_SEEDS = 15
MAX_SEEDS, MAX_RUNS, MAX_POLICIES = 1000, 5000, 100
STRATEGIES = (*get_args(BatchSettings.model_fields["acquisition"].annotation), "random")
_TOGETHER = {"pool": 10, "function": 4, "posterior": 4}
"""Seeds in one unit of work, never set by the number of workers, lest a result depend on that.
On a pool most of the time goes in small fits, which are quicker together."""


class Policy(NamedTuple):
    strategy: str
    encoding: str
    batch_size: int


class Study:
    """Every strategy with every encoding and batch size, and random search, on the same seeds.

    Each list defaults to the spec's own setting. An encoding is "spec", "auto", "variables",
    "features", "one-hot", or inputs joined by commas. `start` is the size of the initial design,
    and `max_runs` what a campaign may spend after it.
    """

    def __init__(
        self,
        world: World,
        *,
        strategies: Sequence[str] = (),
        encodings: Sequence[str] = (),
        batch_sizes: Sequence[int] = (),
        target: Wanted = None,
        seeds: int = 20,
        start: int | None = None,
        max_runs: int = 100,
    ) -> None:
        self.world, self.seeds, self.max_runs, spec = world, seeds, max_runs, world.spec
        self.policies = _policies(spec, strategies, encodings, batch_sizes)
        for name, value, most in [
            ("seeds", seeds, MAX_SEEDS),
            ("runs", max_runs, MAX_RUNS),
            ("starting runs", 1 if start is None else start, MAX_BATCH),
            ("combinations to compare", len(self.policies), MAX_POLICIES),
        ]:
            if not 1 <= value <= most:
                raise DataError(f"A simulation takes from 1 to {most:,} {name}, not {value:,}.")
        if start and world.results is not None:
            raise DataError(
                "Draws from the model go on from today's results, so they take no start."
            )
        specs = {policy: _spec_for(spec, policy) for policy in self.policies}
        survey = world.survey()
        self.target = target_for(spec, target, *survey)
        self.share = float(self.target.met(*survey).mean())
        if not self.share and world.source == "pool":
            raise DataError(f"No allowed recipe of the pool has {self.target}. Ease the target.")
        size = _TOGETHER[world.source]
        parts = [range(seeds)[first : first + size] for first in range(0, seeds, size)]
        self.replays = [
            Replay(world, self.target, specs[p], p.strategy == "random", part, start, max_runs)
            for p, part in product(self.policies, parts)
        ]

    def run(self) -> Simulation:
        """In this process, recording nothing."""
        return self.result(replay() for replay in self.replays)

    def result(self, endings: Iterable[Sequence[Ending]]) -> Simulation:
        """From what each of `replays` returned, in their order."""
        flat = [ending for part in endings for ending in part]
        ends = {p: flat[i * self.seeds : (i + 1) * self.seeds] for i, p in enumerate(self.policies)}
        arms = [self._arm(policy, ends) for policy in self.policies]
        first = flat[: self.seeds]
        untested = sum(ending.at_start for ending in first)
        return Simulation(
            source=self.world.source,
            target=str(self.target),
            share=self.share,
            seeds=self.seeds,
            start=max(ending.start for ending in first),
            max_runs=self.max_runs,
            reached_at_start=untested,
            currency=self.world.spec.lab.currency,
            arms=tuple(arms),
            findings=tuple(self._findings(untested, arms)),
            summary=self._summary(arms, ends, untested),
        )

    def _name(self, policy: Policy) -> str:
        varied = {p.encoding for p in self.policies if p.strategy != "random"} != {"spec"}
        sizes = len({p.batch_size for p in self.policies}) > 1
        extras = [policy.encoding] * varied + [f"batches of {policy.batch_size}"] * sizes
        return ", ".join(filter(None, [policy.strategy, *extras]))

    def _arm(self, policy: Policy, ends: dict[Policy, list[Ending]]) -> Arm:
        own, lab, name = ends[policy], self.world.spec.lab, self._name(policy)
        runs = [e.runs if e.arrived else math.inf for e in own]
        batches = [e.batches if e.arrived else math.inf for e in own]
        random = Policy("random", "", policy.batch_size)
        arm = Arm(
            name=name,
            **policy._asdict(),
            trials=tuple(e.runs if e.arrived else None for e in own),
            never_arrived=sum(not e.arrived for e in own),
            runs=_spend(runs, 1),
            cost=_spend(runs, lab.run_cost) if lab.run_cost else None,
            days=_spend(batches, lab.turnaround_days) if lab.turnaround_days else None,
            saved=None if policy == random else _saving(ends[random], own),
            summary="",
        )
        understated = not arm.never_arrived and not all(e.arrived for e in ends[random])
        return arm.model_copy(update={"summary": _sentence(arm, lab.currency, understated)})

    def _summary(self, arms: list[Arm], ends: dict[Policy, list[Ending]], untested: int) -> str:
        opening = (
            f"The target is {self.target}, which {figure(100 * self.share, 2)}% of the space meets."
        )
        if untested == self.seeds:
            return f"{opening} The starting sample already reaches it, so no strategy was tested."
        planned = [p for p in self.policies if p.strategy != "random"] or self.policies
        best, *others = sorted(
            planned, key=lambda p: sum(e.runs + (not e.arrived) for e in ends[p])
        )
        sentences = [opening, arms[self.policies.index(best)].summary]
        level = [p for p in others if not (s := _saving(ends[p], ends[best])) or s.low <= 0]
        if level:
            sentences.append(
                f"These seeds cannot tell it from {'; '.join(map(self._name, level))}."
            )
        elif others:
            sentences.append("It needs fewer runs than each of the others.")
        return " ".join(sentences)

    def _findings(self, untested: int, arms: list[Arm]) -> Iterator[Finding]:
        def finding(check: str, verdict: Any, summary: str, action: str) -> Finding:
            return Finding(
                check=check, stage="planning", verdict=verdict, summary=summary, action=action
            )

        world = self.world
        if self.seeds < ENOUGH_SEEDS:
            summary = f"{counted(self.seeds, 'seed')}: too few to tell strategies from luck."
            yield finding("seeds", "failed", summary, f"Use at least {ENOUGH_SEEDS}.")
        if untested:
            summary = (
                f"The starting sample already reaches the target on {untested} of "
                f"{counted(self.seeds, 'seed')}, so no strategy was tested on those."
            )
            smaller = " or a smaller start (--start)" if world.results is None else ""
            own = world.source != "pool" and with_targets(world.spec)
            hint = ", such as the one in params.yaml (--target spec)" if own else " (--target)"
            action = f"Set a harder target{hint}{smaller}."
            verdict = "failed" if 2 * untested >= self.seeds else "not assessable"
            yield finding("reached_at_start", verdict, summary, action)
        if all(arm.never_arrived == self.seeds for arm in arms):
            action = "Allow more runs (--max-runs) or ease the target (--target)."
            yield finding("never_arrived", "failed", "No campaign reached the target.", action)
        if isinstance(world, Posterior) and world.doubtful:
            summary = f"The model has not shown that it can predict {listed(world.doubtful)}."
            action = "Its draws are mostly guesses: simulate again when there are more results."
            yield finding("model_unproven", "not assessable", summary, action)


def simulate(world: World, **options: Any) -> Simulation:
    """`Study(world, **options).run()`."""
    return Study(world, **options).run()


def _policies(
    spec: Spec, strategies: Sequence[str], encodings: Sequence[str], sizes: Sequence[int]
) -> list[Policy]:
    for name in strategies:
        if name not in STRATEGIES:
            raise SpecError(f'"{name}" is not a strategy. {did_you_mean(name, STRATEGIES)}')
    planned = [name for name in strategies or [spec.batch.acquisition] if name != "random"]
    sizes = sizes or [spec.batch.size]
    every = [*product(planned, encodings or ["spec"], sizes), *product(["random"], [""], sizes)]
    return [Policy(*each) for each in dict.fromkeys(every)]


def _spec_for(spec: Spec, policy: Policy) -> Spec:
    batch = spec.batch.model_dump() | {"size": policy.batch_size}
    if policy.strategy == "random":
        return spec.changed(batch=batch)
    batch["acquisition"], variables = policy.strategy, spec.variables
    if policy.encoding == "one-hot":
        variables = {n: v.model_copy(update={"descriptors": None}) for n, v in variables.items()}
    if policy.encoding == "features" and not spec.features:
        raise SpecError('The encoding "features" needs features in params.yaml.')
    inputs = {
        "spec": spec.model.inputs,
        "one-hot": spec.model.inputs,
        "auto": "auto",
        "variables": list(variables),
        "features": list(spec.features),
    }.get(policy.encoding, [name.strip() for name in policy.encoding.split(",")])
    model = spec.model.model_dump() | {"inputs": inputs}
    return spec.changed(batch=batch, variables=variables, model=model)


def _spend(amounts: Sequence[float], each: float) -> Spend:
    """A campaign that never arrived is infinite, and so ranks last."""
    order, n = sorted(amounts), len(amounts)
    three = ((order[(n - 1) // 2] + order[n // 2]) / 2, order[-(-9 * n // 10) - 1], order[-1])
    median, ninetieth, worst = (v * each if math.isfinite(v) else None for v in three)
    return Spend(median=median, ninetieth=ninetieth, worst=worst)


def _saving(theirs: Sequence[Ending], ours: Sequence[Ending]) -> Estimate | None:
    """The paired t interval."""
    saved = np.array([a.runs - b.runs for a, b in zip(theirs, ours, strict=True)], dtype=float)
    if len(saved) < 2:
        return None
    half = stdtrit(len(saved) - 1, 0.975) * saved.std(ddof=1) / math.sqrt(len(saved))
    return Estimate(mean=saved.mean(), low=saved.mean() - half, high=saved.mean() + half)


def _sentence(arm: Arm, currency: str, understated: bool) -> str:
    never = f"{arm.never_arrived} of {counted(len(arm.trials), 'campaign')} never arrived"
    if arm.runs.median is None:
        return f"With {arm.name}, {never}."
    prices = [
        amount(spend.median, unit)
        for spend, unit in ((arm.cost, currency), (arm.days, "d"))
        if spend and spend.median is not None
    ]
    text = f"With {arm.name}, the median campaign takes {figure(arm.runs.median)} runs"
    text += f" ({listed(prices)})" if prices else ""
    if arm.runs.ninetieth is not None:
        text += f", and nine in ten take at most {figure(arm.runs.ninetieth)}"
    text += f"; {never}." if arm.never_arrived else "."
    if arm.saved:
        saved = f"{figure(arm.saved.mean)} runs ({interval(arm.saved)})"
        text += f" It saves {'at least ' * understated}{saved} over random search."
    return text
