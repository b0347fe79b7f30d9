"""Plots of one outcome's diagnostics. Each is None where there are too few results to draw it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv, ndtri

from nextbatch.model.records import OutcomeDiagnostics, Prediction
from nextbatch.report import style
from nextbatch.report.style import Figure, Part

_MOST_ROWS = 30


def parity(name: str, found: OutcomeDiagnostics) -> Figure | None:
    """Each result against the prediction made without it."""
    if not found.held_out:
        return None
    worst = np.argsort([-abs(p.z or 0) for p in found.held_out], kind="stable")[:20]
    shown = [found.held_out[row] for row in style.thinned(len(found.held_out), worst.tolist())]
    ends = style.extent([(p.measured, p.predicted) for p in shown], margin=0.1)
    traces = [style.guide("", ends, ends)]
    for inside, label in ((True, "Interval holds the result"), (False, "Missed")):
        if group := [p for p in shown if _held(p) == inside]:
            count = sum(_held(p) == inside for p in found.held_out)
            measured, predicted, low, high = _columns(group)
            marker = style.DOT | {"size": 7} if inside else style.CROSS
            label = style.some(label, len(group), count)
            trace = style.points(label, measured, predicted, marker, map(_run, group))
            traces.append(trace | {"error_y": style.bars(predicted, low, high, "#c5ccd2")})
    x, y = (style.with_unit(f"{side} {name}", found.unit) for side in ("Measured", "Predicted"))
    return style.chart(traces, style.axis(x, range=ends), style.axis(y))


def calibration(name: str, found: OutcomeDiagnostics) -> Figure | None:
    """How often the intervals of each level held the result."""
    if not found.coverage or not found.held_out:
        return None
    from scipy.stats import binom

    levels, shares = np.array([(c.level, c.share) for c in found.coverage]).T
    count, ends = len(found.held_out), [levels[0] - 0.05, 1.0]
    fine = np.linspace(ends[0], ends[1], 12)
    low, high = np.array(binom.interval(0.95, count, fine)) / count
    traces = [
        style.band("Expected by chance", fine, low, high),
        style.guide("", ends, ends),
        style.points("Observed", levels, shares, style.DOT) | style.JOINED,
    ]
    x = style.axis(f"Level of the interval for {name}", range=[ends[0], 1.01], **style.PERCENT)
    return style.chart(traces, x, style.axis("Results inside it", **style.PERCENT))


def qq(name: str, found: OutcomeDiagnostics) -> Figure | None:
    """The held-out errors, in predicted standard deviations, against those of an honest model."""
    scored = sorted((p for p in found.held_out if p.z is not None), key=lambda p: p.z or 0.0)
    if not (count := len(scored)):
        return None
    tails = [row for row in range(count) if min(row, count - 1 - row) < 20]
    rows = np.array(style.thinned(count, tails))
    # The k-th smallest of n uniform draws follows Beta(k, n + 1 - k).
    low, middle, high = ndtri(betaincinv(rows + 1, count - rows, [[0.025], [0.5], [0.975]]))
    shown, label = [scored[row] for row in rows], style.some("Result", len(rows), count)
    errors, ends = [p.z or 0.0 for p in shown], middle[[0, -1]]
    traces = [
        style.band("Expected by chance", middle, low, high),
        style.guide("", ends, ends),
        style.points(label, middle.round(2), errors, style.DOT | {"size": 7}, map(_run, shown)),
    ]
    y = style.axis(f"Error in {name} (SD)")
    return style.chart(traces, style.axis("Error expected of an honest model (SD)"), y)


def learning_curve(name: str, found: OutcomeDiagnostics) -> Figure | None:
    """The held-out error against the number of results learned from."""
    if not found.learning_curve:
        return None
    runs, errors = np.array([(p.runs, p.rmse) for p in found.learning_curve]).T
    ends = [0, 1.08 * runs.max()]
    traces = [style.points("", runs.round(), errors, style.DOT) | style.JOINED]
    if guess := found.scores.get("mean"):
        traces.append(style.guide("Guessing the mean", ends, [guess.rmse] * 2))
    if floor := found.noise.repeatability:
        traces.append(style.guide("Repeatability", ends, [floor] * 2, "dot"))
    y = style.axis(style.with_unit(f"Typical error in {name}", found.unit), rangemode="tozero")
    return style.chart(traces, style.axis("Results learned from", range=ends), y)


def length_scales(name: str, found: OutcomeDiagnostics) -> Figure | None:
    """The shortest first: the inputs that the outcome follows most closely."""
    if not (scales := found.length_scales[:_MOST_ROWS]):
        return None
    traces = []
    for known, label, marker in (
        (True, "Determined", style.DOT),
        (False, "Not determined", style.RING),
    ):
        if rows := [row for row, scale in enumerate(scales) if scale.determined == known]:
            value, low, high = np.array([(s.value, s.low, s.high) for s in scales])[rows].T
            trace = style.points(label, value, rows, marker)
            traces.append(trace | {"error_x": style.bars(value, low, high)})
    ticks = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50]
    title = style.some(f"Length scale of {name} (× range)", len(scales), len(found.length_scales))
    x = style.axis(title, type="log", tickvals=ticks, showgrid=True, hoverformat=".2~r")
    rows_axis = style.named_rows([scale.name for scale in scales])
    return style.chart(traces, x, rows_axis, **_height(len(scales)))


def last_batch(name: str, found: OutcomeDiagnostics) -> Figure | None:
    """The predictions frozen with the latest batch that has results, beside those results."""
    if not (latest := latest_record(found)):
        return None
    shown = latest[:_MOST_ROWS]
    measured, predicted, low, high = _columns(shown)
    rows, held = np.arange(len(shown)), np.array([_held(p) for p in shown])
    label = style.some("Predicted, 95% interval", len(shown), len(latest))
    promised = style.points(
        label, predicted, rows, style.marker("line-ns", 12, "white", style.GREY)
    )
    traces = [
        promised | {"error_x": style.bars(predicted, low, high, "#d5dade") | {"thickness": 8}}
    ]
    for kind, label, marker in ((held, "Measured", style.DOT), (~held, "Missed", style.CROSS)):
        if kind.any():
            traces.append(style.points(label, measured[kind], rows[kind], marker | {"size": 11}))
    x = style.axis(style.with_unit(name, found.unit), showgrid=True)
    return style.chart(traces, x, style.named_rows([p.run_id for p in shown]), **_height(len(rows)))


def latest_record(found: OutcomeDiagnostics) -> tuple[Prediction, ...]:
    last = max((p.iteration or 0 for p in found.track_record), default=0)
    return tuple(p for p in found.track_record if (p.iteration or 0) == last)


def _held(prediction: Prediction) -> bool:
    return prediction.low <= prediction.measured <= prediction.high


def _run(prediction: Prediction) -> str:
    return prediction.run_id + ("" if prediction.age is None else f", at {prediction.age:g}")


def _columns(predictions: Sequence[Prediction]) -> np.ndarray:
    return np.array([(p.measured, p.predicted, p.low, p.high) for p in predictions]).T


def _height(rows: int) -> Part:
    return {"height": 100 + 17 * rows} if rows > 11 else {}
