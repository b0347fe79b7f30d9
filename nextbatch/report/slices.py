"""One outcome against one variable, with the others at the anchor."""

import numpy as np

from nextbatch.model.results import results_of
from nextbatch.report import style
from nextbatch.report.sections import Section, hatching
from nextbatch.report.style import Figure, Part
from nextbatch.spec.recipes import Floats

_MOST_LETTERS = 40
"""Categories that need more room than this across the foot go down the side."""
_ROWS = {"showgrid": False, "tickfont": {"size": 11}}
_FAINT = style.marker("circle", 5, "rgba(93,105,116,0.45)", "rgba(0,0,0,0)")


def slice_of(section: Section, outcome: str, ends: list[float] | None = None) -> Figure:
    """`ends` is the range of the outcome's axis, for slices that are to be compared."""
    (axis,), landscape = section.axes, section.landscape
    (x,) = section.positions(section.ticks)
    mean, low, high = (section.figures(f"{outcome}_{part}") for part in ("mean", "low", "high"))
    ends = ends or outcome_range([section], outcome)
    traces = [
        hatching(name, axis.position(edge[:, 0]), ends[0] + edge[:, 1] * (ends[1] - ends[0]))
        for name, edge in section.masks.items()
        if len(edge)
    ]
    ids, codes, values = _results(section, outcome)
    rows = style.thinned(len(ids))
    label, aside = style.some("Runs", len(rows), len(ids)), 0.2 * bool(axis.choices)
    traces.append(
        style.points(label, axis.place(codes[rows]) + aside, values[rows], _FAINT, ids[rows])
    )
    if axis.choices:
        curve = style.points("Prediction", x, mean, style.DOT)
        traces.append(curve | {"error_y": style.bars(mean, low, high, style.TEAL)})
    else:
        traces += [style.band("95% interval", x, low, high), style.line("Prediction", x, mean)]
    traces += _marks(section, outcome, x, mean, ends)
    y = style.axis(landscape.spec.label(outcome), range=ends)
    if len(axis.choices) * max(map(len, axis.choices), default=0) > _MOST_LETTERS:
        return style.chart(map(_turned, traces), y | {"showgrid": True}, axis.layout() | _ROWS)
    return style.chart(traces, axis.layout(), y)


def _turned(trace: Part) -> Part:
    swaps = {"x": "y", "y": "x", "error_y": "error_x"}
    hover = trace["hovertemplate"].replace("%{x}<extra>", "%{y}<extra>")
    return {swaps.get(key, key): value for key, value in trace.items()} | {"hovertemplate": hover}


def outcome_range(sections: list[Section], outcome: str) -> list[float]:
    """Holds the results and the allowed intervals, and the curves unless they run far off."""
    ends = [s.figures(f"{outcome}_{end}")[s.allowed] for s in sections for end in ("low", "high")]
    ends.append(sections[0].landscape.runs.values(outcome))
    least, most = style.extent(*ends, margin=0.5)
    curves = [section.figures(f"{outcome}_mean").clip(least, most) for section in sections]
    return style.extent(*ends, *curves, margin=0.08)


def _results(section: Section, outcome: str) -> tuple[np.ndarray, Floats, Floats]:
    """At the age that counts, unless the age is what varies."""
    spec, runs = section.spec, section.landscape.runs
    if outcome not in spec.measured:
        return runs.ids, runs.codes, runs.values(outcome)
    found = runs.measured.results[outcome]
    if section.axes[0].name == spec.age:
        found = results_of(spec, runs.measured.table, outcome)
    return found.run_ids, found.codes, found.values


def _marks(
    section: Section, outcome: str, x: Floats, mean: Floats, ends: list[float]
) -> list[Part]:
    """The anchor on the curve, and the batch along the foot: its other variables differ."""
    (axis,), landscape = section.axes, section.landscape
    anchor = landscape.anchor.copy()
    if axis.name == section.spec.age and np.isnan(anchor[axis.column]):
        anchor[axis.column] = (section.spec.outcomes[outcome].at or {}).get(axis.name, np.nan)
    here, batch = axis.place(anchor[None]), axis.place(landscape.batch[: style.MOST_POINTS])
    marks = []
    if np.isfinite(batch).any():
        foot = style.points(
            "Next batch",
            batch,
            np.full(len(batch), ends[0]),
            style.DIAMOND | {"size": 9},
            landscape.batch_ids[: len(batch)],
        )
        marks.append(foot | {"hovertemplate": "<b>%{text}</b><br>%{x}<extra></extra>"})
    if np.isfinite(here).all():
        star = style.STAR | {"size": 14}
        marks.append(style.points("Reference recipe", here, np.interp(here, x, mean), star))
    return marks
