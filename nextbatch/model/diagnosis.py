"""Whether a model can be trusted: the figures, then the findings drawn from them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtri

from nextbatch.model.accuracy_checks import accuracy_findings
from nextbatch.model.baselines import baselines
from nextbatch.model.influence import effects, length_scales
from nextbatch.model.input_checks import input_findings
from nextbatch.model.prediction import Model
from nextbatch.model.ratios import helpful_ratios
from nextbatch.model.records import (
    Coverage,
    CurvePoint,
    Diagnostics,
    Noise,
    OutcomeDiagnostics,
    Prediction,
)
from nextbatch.model.repeats import between_repeats, between_specimens
from nextbatch.model.result_checks import result_findings
from nextbatch.model.results import MIN_RESULTS, results_of
from nextbatch.model.surrogate import Surrogate
from nextbatch.model.validation import (
    FOLDS,
    Fold,
    HeldOut,
    Validation,
    cross_validate,
    make_folds,
    thinned,
)
from nextbatch.model.wording import Subject
from nextbatch.spec import Finding, columns
from nextbatch.spec.recipes import Floats
from nextbatch.spec.words import counted

LEVELS = (0.5, 0.68, 0.8, 0.9, 0.95, 0.99)
_PLENTY = 500
"""With more results than this, the scores hardly depend on how the folds are dealt."""


class Effort(NamedTuple):
    repeats: int
    draws: float
    """The share of the usual number of hyperparameter draws that each fold gets."""
    trees: int
    curve: tuple[float, ...]
    """The shares of the training results at which the error is also measured."""


QUICK = Effort(repeats=2, draws=0.5, trees=30, curve=(0.25, 0.5))
THOROUGH = Effort(repeats=10, draws=1.0, trees=200, curve=(0.2, 0.4, 0.6, 0.8))


def diagnose(
    model: Model, issued: pd.DataFrame | None = None, *, thorough: bool = False
) -> Diagnostics:
    """`issued` holds earlier batches: iteration, run_id and the predictions frozen with them."""
    findings: list[Finding] = []
    outcomes = {}
    for name in model.spec.measured:
        about = Subject(model.spec, name)
        if (surrogate := model.surrogates.get(name)) is None or len(surrogate.results.own) < 2:
            count = len(results_of(model.spec, model.table, name).own)
            summary = f"{name} has {counted(count, 'result')} here: too few to check a model."
            action = f"It needs {MIN_RESULTS}."
            findings.append(about.finding("enough_results", None, summary, action, results=count))
            continue
        outcomes[name], held_out = _examine(
            name, surrogate, issued, THOROUGH if thorough else QUICK
        )
        findings += accuracy_findings(about, outcomes[name], held_out)
        findings += input_findings(about, outcomes[name])
        findings += result_findings(about, outcomes[name], surrogate)
    return Diagnostics(findings=tuple(findings), outcomes=outcomes)


def _examine(
    name: str, surrogate: Surrogate, issued: pd.DataFrame | None, effort: Effort
) -> tuple[OutcomeDiagnostics, dict[str, HeldOut]]:
    problem, results = surrogate.problem, surrogate.results
    if len(results) > _PLENTY:
        effort = effort._replace(repeats=effort.repeats // 2)
    folds = make_folds(results, effort.repeats, problem.spec.seed)
    ours = cross_validate(problem, folds, effort.draws) if folds else None
    held_out = {"model": ours.held_out, **baselines(problem, folds, effort.trees)} if ours else {}
    found = OutcomeDiagnostics(
        unit=problem.outcome.unit,
        results=len(results.own),
        recipes=len(surrogate.observed),
        inputs=len(surrogate.encoding.inputs),
        learnability=surrogate.learnability,
        folds=len(folds) // effort.repeats,
        repeats=effort.repeats,
        scores={method: each.score() for method, each in held_out.items()},
        held_out=_predictions(surrogate, ours) if ours else (),
        coverage=tuple(
            Coverage(level=level, share=float(np.mean(np.abs(ours.below - 0.5) <= level / 2)))
            for level in LEVELS
            if ours
        ),
        learning_curve=_learning_curve(surrogate, folds, ours.held_out, effort) if ours else (),
        length_scales=length_scales(surrogate),
        effects=effects(surrogate),
        noise=_noise(surrogate),
        track_record=() if issued is None else _track_record(name, surrogate, issued),
        ratios=helpful_ratios(surrogate) if surrogate.learnability == "learnable" else (),
    )
    return found, held_out


def _predictions(surrogate: Surrogate, ours: Validation) -> tuple[Prediction, ...]:
    """One for each result, averaged over the repeats of the cross-validation."""
    results, age = surrogate.results, surrogate.problem.spec.age
    rows, place = np.unique(ours.held_out.rows, return_inverse=True)
    figures = (ours.held_out.mean, ours.low, ours.high, ndtri(ours.below.clip(1e-15, 1 - 1e-15)))
    mean, low, high, z = (np.bincount(place, each) / np.bincount(place) for each in figures)
    return tuple(
        Prediction(
            run_id=str(results.run_ids[row]),
            measured=results.values[row],
            predicted=mean[i],
            low=low[i],
            high=high[i],
            z=z[i],
            age=results.codes[row, surrogate.encoding.place[age]] if age else None,
        )
        for i, row in enumerate(rows)
    )


def _learning_curve(
    surrogate: Surrogate, folds: list[Fold], full: HeldOut, effort: Effort
) -> tuple[CurvePoint, ...]:
    """Every point is tested on the same results."""
    problem, own = surrogate.problem, surrogate.results.source == 0
    folds = folds[: 2 if len(own) > _PLENTY else max(FOLDS, len(folds) // 3)]

    def point(used: list[Fold], errors: Floats) -> CurvePoint:
        runs = np.mean([own[fold.train].sum() for fold in used])
        return CurvePoint(runs=runs, rmse=np.sqrt(np.mean(errors**2)))

    points = []
    for share in effort.curve:
        fewer = thinned(problem.results, folds, share, problem.spec.seed)
        if min(len(fold.train) for fold in fewer) >= MIN_RESULTS:
            held = cross_validate(problem, fewer, effort.draws / 2).held_out
            points.append(point(fewer, held.measured - held.mean))
    return (*points, point(folds, (full.measured - full.mean)[full.fold < len(folds)]))


def _noise(surrogate: Surrogate) -> Noise:
    own = surrogate.results.own
    runs = torch.from_numpy(own.codes[:: 1 + len(own) // 500])
    latent, deviation = surrogate.moments(runs)[0].mean(0), surrogate.noise.mean().sqrt()
    widths = surrogate.to_lab(latent + deviation) - surrogate.to_lab(latent - deviation)
    inferred, total = float((widths / 2).square().mean().sqrt()), float(own.values.std(ddof=1))
    repeatability, freedom = between_repeats(surrogate.problem.spec, own) or (None, 0)
    return Noise(
        inferred=inferred,
        total=total,
        share=(inferred / total) ** 2 if inferred < total else 1.0,
        repeatability=repeatability,
        freedom=freedom,
        specimens=between_specimens(own.spread, own.count),
    )


def _track_record(name: str, surrogate: Surrogate, issued: pd.DataFrame) -> tuple[Prediction, ...]:
    """Exact results, at the age that counts, of runs that were issued with a prediction."""
    frozen = {"predicted": f"{name}_mean", "low": f"{name}_low", "high": f"{name}_high"}
    if not set(frozen.values()) <= set(issued.columns):
        return ()
    own = surrogate.results.own
    counts = own.bound == 0
    for age, value in (surrogate.problem.outcome.at or {}).items():
        counts &= np.isclose(own.codes[:, surrogate.encoding.place[age]], value)
    measured = dict(zip(own.run_ids[counts], own.values[counts], strict=True))
    return tuple(
        Prediction(
            run_id=run[columns.RUN_ID],
            iteration=run.get("iteration"),
            measured=measured[run[columns.RUN_ID]],
            **{key: run[column] for key, column in frozen.items()},
        )
        for run in issued.dropna(subset=[*frozen.values()]).to_dict("records")
        if run[columns.RUN_ID] in measured
    )
