"""The first screen: five answers for a manager."""

from dataclasses import dataclass

import numpy as np

from nextbatch.advice import Best, best_measured
from nextbatch.advice.measured import as_recipe, merit
from nextbatch.advice.records import Recipe
from nextbatch.model import MIN_RESULTS
from nextbatch.report.contents import Contents
from nextbatch.report.decks import MOST_OUTCOMES
from nextbatch.report.runs import Runs
from nextbatch.spec import columns
from nextbatch.spec.words import amount, counted, figure

_DECISIVE = ("learnable", "cross_validation", "baselines", "coverage", "track_record")
"""The checks that say whether predictions can be relied on."""
_KINDS = {
    "physical": "It is physical, and cannot be moved.",
    "practical": "Moving it takes a change of process.",
    "economic": "Moving it is a business decision.",
}


@dataclass(frozen=True)
class Answer:
    word: str
    detail: str = ""
    tone: str = ""
    """One of good, care, bad and halt, or nothing."""
    unit: str = ""


@dataclass(frozen=True)
class Standing:
    """One goal's best recipe beside the starting one."""

    best: Best
    """The best confirmed recipe, or the best measured while no confirmed one beats the start."""
    other: Best | None
    """Whichever of those two is not `best`."""
    results: dict[str, float]
    """What `best` gave for every outcome."""
    start: Recipe | None
    start_results: dict[str, float]
    change: str


def standings(contents: Contents, runs: Runs) -> list[Standing]:
    return [
        _standing(contents, runs, best) for best in contents.advice.best_measured[:MOST_OUTCOMES]
    ]


def _standing(contents: Contents, runs: Runs, top: Best) -> Standing:
    spec, name, measured = contents.spec, top.outcome, runs.measured
    order, control = measured.ranked(name), runs.issued_as("control")
    early = runs.recipe[control] if control.any() else runs.recipe[: runs.starting]
    start = next((int(row) for row in order if row in early), None)
    value = None if start is None else float(measured.values[name][start])
    confirmed = top if top.confirmed else _best_confirmed(runs, name)

    def beats_start(best: Best) -> bool:
        ours, theirs = merit(spec.goals[name], np.array([best.value, value], dtype=float))
        return not ours <= theirs

    best = confirmed if confirmed and beats_start(confirmed) else top
    origin = "the control" if control.any() else "the best starting recipe"
    if value is None:
        change = "No starting recipe met the limits."
    elif beats_start(best):
        gap, way = abs(best.value - value), "above" if best.value > value else "below"
        change = f"{amount(gap, spec.unit(name))} {way} {origin}, which gave {figure(value)}."
    else:
        change = f"This is {'still ' * (runs.starting < len(runs))}{origin}."
    return Standing(
        best=best,
        other=None if confirmed is top else top if best is confirmed else confirmed,
        results=_results(runs, runs.recipe[runs.ids == best.run_ids[0]][0]),
        start=None if start is None else as_recipe(spec, measured.codes[start]),
        start_results={} if start is None else _results(runs, start),
        change=change,
    )


def _results(runs: Runs, recipe: int) -> dict[str, float]:
    means = {name: float(runs.measured.values[name][recipe]) for name in runs.spec.outcomes}
    return {name: mean for name, mean in means.items() if np.isfinite(mean)}


def _best_confirmed(runs: Runs, name: str) -> Best | None:
    """Sets the better recipes aside until the best of the rest is one that repeats bear out."""
    measured = runs.measured
    if name not in measured.results:
        return None
    order = measured.ranked(name)
    repeats = np.bincount(measured.results[name].recipe, minlength=len(measured.codes))
    for place in np.flatnonzero(repeats[order] > 1)[:5]:
        aside = runs.ids[np.isin(runs.recipe, order[:place])]
        rest = measured.table[~measured.table[columns.RUN_ID].isin(aside)]
        for best in best_measured(runs.spec, rest):
            if best.outcome == name and best.confirmed:
                return best
    return None


def decision(contents: Contents) -> Answer:
    stop = contents.advice.stop
    if contents.batch.empty and not stop.rules:
        return Answer("No new runs", contents.note, "halt")
    word, _, why = stop.summary.partition(". ")
    return Answer(word, why, "halt" if stop.rules else "care" if stop.advised else "good")


def spending(contents: Contents, runs: Runs) -> Answer:
    now, lab, stop = contents.advice.history[-1], contents.spec.lab, contents.advice.stop
    sentences = []
    if now.spent:
        sentences.append(
            f"{amount(now.spent, lab.currency)}, at {figure(lab.run_cost or 0)} a run."
        )
    if (waiting := now.runs - len(runs)) > 0:
        sentences.append(f"{waiting:,} of them await{'s' * (waiting == 1)} results.")
    if count := len(contents.batch):
        cost = f" for {amount(count * lab.run_cost, lab.currency)}" if lab.run_cost else ""
        sentences.append(f"The next batch adds {counted(count, 'run')}{cost}.")
    if stop.runs_left is not None:
        sentences.append(f"The budget has {counted(stop.runs_left, 'run')} left.")
    return Answer(f"{now.runs:,}", " ".join(sentences), unit="run" if now.runs == 1 else "runs")


def trust(contents: Contents) -> Answer:
    """Goes by the outcomes that steer the search: the goals, and those under a limit."""
    spec = contents.spec
    found = contents.diagnostics.outcomes if contents.diagnostics else {}
    limited = {name for rule in spec.outcome_rules.values() for name in rule.names}
    steering = dict.fromkeys([*spec.goals, *(n for n in spec.measured if n in limited)])
    if not (names := [name for name in steering if name in found] or list(found)):
        return Answer("No model yet", f"It is fitted once each goal has {MIN_RESULTS} results.")
    checks = [f for f in contents.findings if f.outcome in names and f.check in _DECISIVE]
    failed = [finding for finding in checks if finding.verdict == "failed"]
    if noise := [finding for finding in failed if finding.check == "learnable"]:
        return Answer("No", noise[0].summary, "bad")
    if failed:
        return Answer("With care", failed[0].summary, "care")
    if early := [name for name in names if found[name].learnability != "learnable"]:
        recipes = counted(found[early[0]].recipes, "recipe")
        return Answer("Too early to say", f"{recipes} do not yet show what drives {early[0]}.")
    name, lead = names[0], found[names[0]]
    shares = [c.share for name in names for c in found[name].coverage if c.level == 0.95]
    if not shares or "model" not in lead.scores:
        return Answer("Too early to say", f"{name} has too few exact results to test the model.")
    detail = (
        f"It typically misses {name} by {amount(lead.scores['model'].rmse, lead.unit, 2)}. Its 95% "
        f"intervals held {min(shares):.0%}{' or more' * (len(names) > 1)} of unseen results."
    )
    return Answer("Yes", detail, "good")


def costliest(contents: Contents) -> Answer:
    if not contents.spec.constraints:
        return Answer("None declared", "Only the variables' own ranges limit the search.")
    if (limits := contents.advice.limits) is None:
        return Answer("Not known yet", "Costs need a model that can be trusted.")
    top = max(limits.constraints, key=lambda cost: cost.cost, default=None)
    if top is None or top.cost <= 0:
        whole = amount(limits.together.mean, limits.unit, 2) if limits.together else ""
        if limits.together and limits.together.mean > 0:
            return Answer("None alone", f"Lifting them all is worth {whole} of {limits.outcome}.")
        return Answer("None", "Lifting a constraint is predicted to gain nothing.")
    detail = (
        f"Lifting it is worth {amount(top.cost, limits.unit, 2)} of {limits.outcome} "
        f"({figure(top.low, 2)} to {figure(top.high, 2)}){', beyond the data' * top.beyond_data}. "
    )
    detail += _KINDS[top.kind]
    movable = [cost for cost in limits.constraints if cost.kind != "physical" and cost.cost > 0]
    if top.kind == "physical" and movable:
        other = max(movable, key=lambda cost: cost.cost)
        detail += f" Next is {other.name}, at {amount(other.cost, limits.unit, 2)}."
    return Answer(top.name, detail)
