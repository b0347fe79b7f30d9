"""What `diagnose` returns: findings in words, and the figures and plot data behind them.

Figures are in the lab's units unless they say otherwise. This module imports no torch.
"""

import re
from typing import Literal

from nextbatch.spec import Finding, Record


class Score(Record):
    """How one method predicted held-out results, over every fold of every repeat."""

    rmse: float
    mae: float
    r2: float | None
    log_score: float | None
    """The mean log density of the results, higher being better. None without a distribution."""
    fold_rmse: tuple[float, ...]
    rmse_spread: float
    """The standard deviation of `fold_rmse`."""


class Prediction(Record):
    """A result beside its prediction and 95% interval, made without it."""

    run_id: str
    measured: float
    predicted: float
    low: float
    high: float
    z: float | None = None
    """The normal score of the result: standard normal if the model is right."""
    age: float | None = None
    iteration: int | None = None
    """In the track record, the iteration that froze the prediction."""


class Coverage(Record):
    level: float
    share: float
    """Of held-out results inside the interval of that level."""


class CurvePoint(Record):
    runs: float
    """The mean number of results trained on."""
    rmse: float


class LengthScale(Record):
    """As a multiple of the input's range: the shorter, the faster the outcome changes with it."""

    name: str
    value: float
    low: float
    high: float
    """With `low`, an 80% interval."""
    determined: bool
    """False at a bound, or where the results have not moved it from its prior."""
    log: bool = False
    """Whether the input is seen on something near a log scale."""


class Effect(Record):
    """The mean change in the outcome from a low setting of a variable to a high one."""

    name: str
    change: float
    chance_rises: float


class Noise(Record):
    """Standard deviations."""

    inferred: float
    """Of a new measurement about the true response, by the model."""
    total: float
    """Of all results."""
    share: float
    """Noise as a share of the total variance."""
    repeatability: float | None = None
    freedom: int = 0
    """The degrees of freedom of `repeatability`."""
    specimens: float | None = None
    """Between the specimens of one run."""


class Ratio(Record):
    """An undeclared feature that would help."""

    name: str
    formula: str
    odds: float
    """The Bayes factor in favour of adding it."""


class OutcomeDiagnostics(Record):
    unit: str
    results: int
    recipes: int
    inputs: int
    learnability: Literal["learnable", "unlearnable", "too few"]
    folds: int
    repeats: int
    scores: dict[str, Score]
    """Of "model", "mean", "linear" and "forest", on the same folds. Empty with under 3 recipes."""
    held_out: tuple[Prediction, ...]
    coverage: tuple[Coverage, ...]
    learning_curve: tuple[CurvePoint, ...]
    length_scales: tuple[LengthScale, ...]
    """Shortest first."""
    effects: tuple[Effect, ...]
    noise: Noise
    track_record: tuple[Prediction, ...]
    ratios: tuple[Ratio, ...]

    def metrics(self) -> dict[str, float]:
        figures: dict[str, float | None] = {
            "results": self.results,
            "runs_per_input": self.recipes / self.inputs,
            "noise": self.noise.inferred,
            "noise_share": self.noise.share,
            "repeatability": self.noise.repeatability,
        }
        for method, score in self.scores.items():
            prefix = "cv" if method == "model" else method
            for key in ("rmse", "mae", "r2", "log_score", "rmse_spread"):
                figures[f"{prefix}_{key}"] = getattr(score, key)
        figures |= {f"coverage_{100 * c.level:.0f}": c.share for c in self.coverage}
        figures |= {f"length_scale/{scale.name}": scale.value for scale in self.length_scales}
        if past := self.track_record:
            figures["track_coverage_95"] = share_inside(past)
            figures["track_rmse"] = rmse_of(past)
        return {name: float(value) for name, value in figures.items() if value is not None}


class Diagnostics(Record):
    findings: tuple[Finding, ...]
    outcomes: dict[str, OutcomeDiagnostics]

    def metrics(self) -> dict[str, float]:
        """Every figure, under names such as "strength/cv_rmse" that MLflow accepts."""
        figures = {
            re.sub(r"[^\w/]", "_", f"{name}/{key}"): value
            for name, outcome in self.outcomes.items()
            for key, value in outcome.metrics().items()
        }
        return figures | {"checks_failed": float(sum(f.verdict == "failed" for f in self.findings))}


class Comparison(Record):
    """Two encodings of one outcome, cross-validated on the same folds."""

    outcome: str
    inputs: tuple[tuple[str, ...], tuple[str, ...]]
    scores: tuple[Score, Score]
    difference: float
    """The second's RMSE less the first's."""
    low: float
    high: float
    """With `low`, a 95% interval for `difference`."""
    summary: str


def share_inside(predictions: tuple[Prediction, ...]) -> float:
    return sum(p.low <= p.measured <= p.high for p in predictions) / len(predictions)


def rmse_of(predictions: tuple[Prediction, ...]) -> float:
    return float(
        (sum((p.measured - p.predicted) ** 2 for p in predictions) / len(predictions)) ** 0.5
    )
