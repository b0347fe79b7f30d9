"""Findings on single results. They are flagged, and stay in the model until a person decides."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from nextbatch.model.records import OutcomeDiagnostics, Prediction
from nextbatch.model.repeats import repeat_groups
from nextbatch.model.surrogate import Surrogate
from nextbatch.model.wording import Subject
from nextbatch.spec import Finding
from nextbatch.spec.words import counted, figure, listed

_AMEND = (
    'They stay in the model. Check them against the lab book, then use "nextbatch correct" or '
    '"nextbatch withdraw", or make them again.'
)


def result_findings(
    about: Subject, found: OutcomeDiagnostics, surrogate: Surrogate
) -> Iterator[Finding]:
    if found.held_out:
        yield _outliers(about, found.held_out)
    if found.noise.freedom:
        yield _repeats_agree(about, found, surrogate)
    if censored := int(np.count_nonzero(surrogate.results.own.bound)):
        summary = (
            f"{counted(censored, 'result')} of {about.name}, known only as above or below a value, "
            "entered the model as bounds, and no score counts them."
        )
        yield about.finding("censored", True, summary, results=censored)


def _rare(count: int) -> float:
    """The normal score that the most extreme of `count` honest results passes once in 50."""
    return max(3.0, float(-ndtri(0.01 / count)))


def _outliers(about: Subject, held_out: tuple[Prediction, ...]) -> Finding:
    limit = _rare(len(held_out))
    odd = sorted((p for p in held_out if abs(p.z or 0) > limit), key=lambda p: -abs(p.z or 0))
    if not odd:
        summary = f"No result of {about.name} is far from what the others predict."
        return about.finding("outliers", True, summary, results=0)
    cases = [
        f"run {p.run_id}{'' if p.age is None else f' at {about.spec.age} {p.age:g}'} "
        f"({about.amount(p.measured)}, expected {figure(p.low)} to {figure(p.high)})"
        for p in odd
    ]
    summary = f"Far from what the other results of {about.name} predict: {listed(cases, 3)}."
    return about.finding(
        "outliers", False, summary, _AMEND, [p.run_id for p in odd], results=len(odd)
    )


def _repeats_agree(about: Subject, found: OutcomeDiagnostics, surrogate: Surrogate) -> Finding:
    """Judged on the working scale, since noise often grows with the result."""
    exact, groups, _ = repeat_groups(about.spec, surrogate.results)
    working = surrogate.from_lab(surrogate.weights.new_tensor(exact.values)).numpy()
    sizes = np.bincount(groups)
    gaps = np.abs(working - (np.bincount(groups, working) / sizes)[groups])
    gaps = gaps / np.sqrt(np.maximum(1 - 1 / sizes, 0.5))[groups]
    repeated = gaps[sizes[groups] > 1]
    usual = float(surrogate.noise.median().sqrt())
    if found.noise.freedom >= 8 and (typical := np.median(repeated)):
        # A few wild repeats inflate the model's noise, and would hide behind it.
        usual = min(usual, 3 * float(typical))
    worst_first = np.argsort(-gaps, kind="stable")[: (gaps > usual * _rare(len(repeated))).sum()]
    odd = [exact.take(groups == group) for group in dict.fromkeys(groups[worst_first])]
    if not odd:
        recipes = counted(int((sizes > 1).sum()), "repeated recipe")
        summary = f"{about.name} agrees within noise on {recipes}."
        return about.finding("repeats_agree", True, summary, recipes=0)
    cases = [
        f"runs {', '.join(runs.run_ids[:6])} "
        f"({figure(runs.values.min())} to {about.amount(runs.values.max())})"
        for runs in odd
    ]
    return about.finding(
        "repeats_agree",
        False,
        f"Identical recipes disagree on {about.name}: {listed(cases, 3)}.",
        f"Something that is not a variable may have differed. {_AMEND}",
        [str(run) for runs in odd for run in runs.run_ids],
        recipes=len(odd),
    )
