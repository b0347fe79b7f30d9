"""Findings on how well an outcome is predicted, and how honestly."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import bdtr, chdtri

from nextbatch.model.records import OutcomeDiagnostics, Prediction, rmse_of, share_inside
from nextbatch.model.validation import HeldOut, rmse_difference
from nextbatch.model.wording import Subject
from nextbatch.spec import Finding
from nextbatch.spec.words import counted, figure

_MIN_FREEDOM = 3
_METHODS = {"linear": "a linear model", "forest": "a random forest"}
_MAKE_REPEATS = "Make three or more recipes again from the start, on other days."


def accuracy_findings(
    about: Subject, found: OutcomeDiagnostics, held_out: Mapping[str, HeldOut]
) -> Iterator[Finding]:
    yield _learnable(about, found)
    if not held_out:
        summary = f"{about.name} has exact results for fewer than 3 recipes: too few to test it."
        yield about.finding("cross_validation", None, summary, "Measure more recipes.")
        return
    yield _error(about, found)
    yield _baselines(about, found, held_out)
    yield _coverage(about, found)
    yield _noise(about, found)
    if found.noise.repeatability and found.noise.freedom >= _MIN_FREEDOM:
        yield _headroom(about, found, found.noise.repeatability)
    yield _track_record(about, found.track_record)


def _learnable(about: Subject, found: OutcomeDiagnostics) -> Finding:
    name, share, recipes = about.name, found.noise.share, counted(found.recipes, "recipe")
    passed, summary, action = {
        "learnable": (True, f"{name} can be learned: noise is {share:.0%} of its variance.", ""),
        "unlearnable": (
            False,
            f"{name} cannot be learned from these {recipes}: the variables predict it no better "
            "than chance would.",
            "Batches will explore and repeat instead of optimising. Check the test method, and "
            "look for a cause that is not yet a variable, such as a lot or the humidity.",
        ),
        "too few": (
            None,
            f"With {recipes}, it is too early to tell whether {name} can be learned.",
            "Carry on: the search continues, and each batch sharpens this.",
        ),
    }[found.learnability]
    return about.finding("learnable", passed, summary, action, noise_share=share)


def _error(about: Subject, found: OutcomeDiagnostics) -> Finding:
    ours, mean = found.scores["model"], found.scores["mean"]
    better = ours.rmse < 0.95 * mean.rmse
    r2 = "" if ours.r2 is None else f", R² {ours.r2:.2f}"
    return about.finding(
        "cross_validation",
        better or (None if found.learnability == "too few" else False),
        f"Held-out {about.name} is predicted with an error of {about.amount(ours.rmse)} "
        f"(± {about.amount(ours.rmse_spread)} between folds{r2}), against "
        f"{about.amount(mean.rmse)} for guessing the mean.",
        "Rely on the intervals, not on the predicted values, until there are more results.",
        **ours.model_dump(exclude={"fold_rmse"}),
        mean_rmse=mean.rmse,
    )


def _baselines(about: Subject, found: OutcomeDiagnostics, held: Mapping[str, HeldOut]) -> Finding:
    rmse = {method: score.rmse for method, score in found.scores.items()}
    best = min(_METHODS, key=rmse.__getitem__)
    behind, margin = rmse_difference(held[best], held["model"])
    others = " and ".join(f"{words} by {about.amount(rmse[m])}" for m, words in _METHODS.items())
    return about.finding(
        "baselines",
        behind <= max(margin, 0.05 * rmse["model"]),
        f"On the same folds, the model misses {about.name} by {about.amount(rmse['model'])}, "
        f"{others}.",
        f"{_METHODS[best].capitalize()} does clearly better. Look for wrong results; if the "
        'response has steps or kinks, try "kernel: matern12" under model.',
        rmse=rmse["model"],
        linear_rmse=rmse["linear"],
        forest_rmse=rmse["forest"],
    )


def _coverage(about: Subject, found: OutcomeDiagnostics) -> Finding:
    share = next(c.share for c in found.coverage if c.level == 0.95)
    return about.finding(
        "coverage",
        _intervals_hold(share, len(found.held_out)),
        f"The 95% intervals for {about.name} hold {share:.0%} of "
        f"{counted(len(found.held_out), 'held-out result')}.",
        "Take the intervals as a lower limit of the doubt. Check any results flagged here, and "
        "add repeats.",
        (),
        **{f"coverage_{100 * c.level:.0f}": c.share for c in found.coverage},
    )


def _intervals_hold(share: float, count: int) -> bool | None:
    """False when too few are inside for chance; None when there are too few to vouch for."""
    if share < 0.9 and bdtr(round(share * count), count, 0.95) < 0.025:
        return False
    return True if count >= 10 else None


def _noise(about: Subject, found: OutcomeDiagnostics) -> Finding:
    noise = found.noise
    figures = noise.model_dump(exclude={"total", "share"})
    summary = f"The model takes the noise in {about.name} to be {about.amount(noise.inferred)}"
    if noise.specimens:
        summary += f" (specimens of one run differ by {about.amount(noise.specimens)})"
    if noise.repeatability is None or noise.freedom < _MIN_FREEDOM:
        summary += ", and there are too few repeats to check that."
        return about.finding("noise", None, summary, _MAKE_REPEATS, **figures)
    typed = figure(noise.repeatability).replace(",", "")
    high, low = noise.repeatability * np.sqrt(noise.freedom / chdtri(noise.freedom, [0.975, 0.025]))
    return about.finding(
        "noise",
        low / 1.5 <= noise.inferred <= high * 1.5,
        f"{summary}; repeats differ by {about.amount(noise.repeatability)}.",
        "The model calls noise what repeats do not show. A variable may be missing, or the "
        "repeats may be copies or specimens of one run rather than made afresh."
        if noise.inferred > high
        else "The model trusts results more than repeats warrant. Check the repeats that "
        f'disagree, or set "noise: {typed}" on {about.name}.',
        **figures,
    )


def _headroom(about: Subject, found: OutcomeDiagnostics, floor: float) -> Finding:
    rmse = found.scores["model"].rmse
    meaning = (
        "more runs or better features can still improve it"
        if rmse > 1.25 * floor
        else "it has reached that floor, and only a more repeatable test can improve it much"
    )
    return about.finding(
        "headroom",
        True,
        f"The error in {about.name} is {rmse / floor:.1f} times the repeatability of "
        f"{about.amount(floor)}: {meaning}.",
        rmse=rmse,
        repeatability=floor,
        ratio=rmse / floor,
    )


def _track_record(about: Subject, past: tuple[Prediction, ...]) -> Finding:
    if not past:
        summary = f"No run that was issued with a prediction of {about.name} has a result yet."
        return about.finding("track_record", None, summary)
    share, bias = share_inside(past), float(np.mean([p.predicted - p.measured for p in past]))
    holds = _intervals_hold(share, len(past))
    return about.finding(
        "track_record",
        holds,
        f"Of {counted(len(past), 'prediction')} of {about.name} frozen in earlier batches, "
        f"{round(share * len(past))} held the result in their interval; they missed by "
        f"{about.amount(rmse_of(past))}, and ran {about.amount(abs(bias))} "
        f"{'high' if bias > 0 else 'low'} on average.",
        "New runs behave unlike the old ones. Look for a change of materials or method, and "
        "add a control recipe to each batch."
        if holds is False
        else "",
        [p.run_id for p in past if not p.low <= p.measured <= p.high],
        coverage=share,
        rmse=rmse_of(past),
        bias=bias,
        predictions=len(past),
    )
