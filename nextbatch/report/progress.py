"""Plots of the results themselves: progress, and the trade-off between two goals."""

import numpy as np
import pandas as pd

from nextbatch.advice.measured import merit
from nextbatch.report import style
from nextbatch.report.runs import Runs
from nextbatch.report.style import Figure, Part
from nextbatch.spec import columns
from nextbatch.spec.recipes import Flags, Floats


def progress(runs: Runs, outcome: str) -> Figure | None:
    """Each result in turn, and the best allowed recipe so far, by the mean of its repeats."""
    values, number = runs.values(outcome), np.arange(1, len(runs) + 1, dtype=float)
    if not np.isfinite(values).any():
        return None
    x = style.whole_numbers("Run, in the order reported", 1, len(runs))
    traces = style.targets(runs.spec, outcome, x["range"])
    records = _records(runs, outcome)
    if records:
        best = runs.measured.values[outcome][runs.recipe[[*records, records[-1]]]]
        steps = [*number[records], len(runs)]
        traces.append(style.line("Best so far", steps, best, style.INK, shape="hv"))
    traces += _results(runs, number, values, runs.bounds(outcome), records)
    shapes = []
    if 0 < runs.starting < len(runs):
        label = {"text": "Starting results", "textposition": "top left", "padding": 5}
        across = {"x0": x["range"][0], "x1": runs.starting + 0.5}
        look = {"fillcolor": "#f4f5f5", "line": {"width": 0}, "layer": "below", "label": label}
        shapes.append({"type": "rect", "yref": "paper", "y0": 0, "y1": 1} | across | look)
    low, high = style.extent(*(trace["y"] for trace in traces))
    y = style.axis(runs.spec.label(outcome), range=[low, high + 0.1 * (high - low) * len(shapes)])
    return style.chart(traces, x, y, shapes=shapes)


def _records(runs: Runs, outcome: str) -> list[int]:
    """The runs whose recipe ranks above every earlier one."""
    if outcome not in runs.spec.goals:
        return []
    order = runs.measured.ranked(outcome)
    places = np.full(len(runs.measured.codes), np.inf)
    places[order] = np.arange(len(order))
    place = np.where(np.isfinite(runs.values(outcome)), places[runs.recipe], np.inf)
    before = np.minimum.accumulate(np.append(np.inf, place[:-1]))
    return list(map(int, np.flatnonzero(place < before)))


def _results(runs: Runs, x: Floats, y: Floats, bounds: Floats, keep: list[int]) -> list[Part]:
    known = np.isfinite(x) & np.isfinite(y)
    shown = np.isin(np.arange(len(runs)), style.thinned(len(runs), keep))
    exact = bounds == 0
    kinds = {
        "Result": (exact & runs.allowed, style.DOT),
        "Not within the limits": (exact & ~runs.allowed, style.RING),
        "Less than this": (bounds < 0, style.marker("triangle-down", 10, style.GREY)),
        "More than this": (bounds > 0, style.marker("triangle-up", 10, style.GREY)),
    }
    return [
        style.points(
            style.some(name, rows.sum(), (kind & known).sum()),
            x[rows],
            y[rows],
            marker,
            runs.ids[rows],
        )
        for name, (kind, marker) in kinds.items()
        if (rows := kind & known & shown).any()
    ]


def pareto(runs: Runs, batch: pd.DataFrame, first: str, second: str) -> Figure | None:
    """The allowed recipes that no other beats on both goals, and where the batch aims."""
    spec, measured, names = runs.spec, runs.measured, (first, second)
    x, y = map(runs.values, names)
    if not (np.isfinite(x) & np.isfinite(y)).any():
        return None
    rows = np.intersect1d(measured.ranked(first), measured.ranked(second))
    rows = rows[_undominated(*(merit(spec.goals[n], measured.values[n][rows]) for n in names))]
    rows = rows[np.argsort(measured.values[first][rows], kind="stable")]
    on_front = [int((runs.recipe == row).argmax()) for row in rows]
    faint = {"opacity": 0.55}
    traces = [trace | faint for trace in _results(runs, x, y, runs.bounds(second), on_front)]
    across, up = (measured.values[name][rows] for name in names)
    front = style.points(
        "Best trade-offs", across, up, style.marker("square", 9, style.INK), runs.ids[on_front]
    )
    traces.append(front | {"mode": "lines+markers", "line": {"color": style.INK, "width": 1.5}})
    if len(batch) and all(f"{name}_mean" in batch for name in names):
        traces.append(_aims(batch.head(style.MOST_POINTS), first, second))
    words = {"maximize": "higher is better", "minimize": "lower is better", "match": "to match"}
    titles = (f"{spec.label(name)}, {words[spec.goals[name].goal or '']}" for name in names)
    return style.chart(traces, *map(style.axis, titles))


def _undominated(first: Floats, second: Floats) -> Flags:
    order = np.lexsort((-second, -first))
    kept = np.zeros(len(order), dtype=bool)
    kept[order] = second[order] > np.maximum.accumulate(np.append(-np.inf, second[order]))[:-1]
    return kept


def _aims(batch: pd.DataFrame, first: str, second: str) -> Part:
    x, y = (
        [batch[f"{name}_{figure}"].to_numpy(dtype=float) for figure in ("mean", "low", "high")]
        for name in (first, second)
    )
    trace = style.points("Next batch, predicted", x[0], y[0], style.DIAMOND, batch[columns.RUN_ID])
    colour = "rgba(194,80,15,0.35)"
    return trace | {
        "error_x": style.bars(x[0], x[1], x[2], colour),
        "error_y": style.bars(y[0], y[1], y[2], colour),
    }
