"""How every plot looks.

A figure is a plain dict in Plotly's schema. `plotly.graph_objects` would take longer to validate
a page's hundreds of figures than the model takes to compute them.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nextbatch.spec import Spec

Part = dict[str, Any]
"""A trace, an axis, or any other piece of a figure."""
Figure = dict[str, Any]

INK, GREY, PALE, GRID = "#1c2630", "#5d6974", "#a3adb6", "#e9ecee"
TEAL, TINT, ORANGE = "#0d6875", "rgba(13,104,117,0.14)", "#c2500f"
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
COLOURS = (TEAL, ORANGE, "#5b4b9a", GREY, "#9a7b0a", "#a83a6b")

MOST_POINTS = 400
"""A plot of more runs than this shows a selection, and says so."""

IN_FULL = {"exponentformat": "power", "minexponent": 5, "separatethousands": True}
"""Plotly would write 12k and 5µ, which read as units."""

_AXIS = IN_FULL | {
    "automargin": True,
    "gridcolor": GRID,
    "hoverformat": ",.6~r",
    "linecolor": PALE,
    "title": {"font": {"size": 12}, "standoff": 8},
    "zeroline": False,
}
_AXIS_3D = IN_FULL | {
    "hoverformat": ",.6~r",
    "gridcolor": "#d5dade",
    "showspikes": False,
    "tickfont": {"size": 10},
    "nticks": 6,
}
TEMPLATE = {
    "layout": {
        "font": {
            "family": '-apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif',
            "size": 12,
            "color": GREY,
        },
        "hoverlabel": {"bgcolor": "white", "bordercolor": PALE, "font": {"color": INK}},
        "hovermode": "closest",
        "legend": {
            "orientation": "h",
            "bgcolor": "rgba(0,0,0,0)",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
        },
        "margin": {"l": 10, "r": 14, "t": 14, "b": 10},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "scene": {f"{side}axis": _AXIS_3D | {"title": {"font": {"size": 12}}} for side in "xyz"},
        "xaxis": _AXIS
        | {"showline": True, "showgrid": False, "ticks": "outside", "tickcolor": PALE},
        "yaxis": _AXIS | {"ticklabelstandoff": 4},
    }
}


def plain(text: str) -> str:
    """A user's text, safe from being read by Plotly as markup, as a template or as TeX."""
    return escape(text, quote=False).replace("{", "&#123;").replace("$", "&#36;")


def short(text: str, most: int = 24) -> str:
    """`plain`, and cut in the middle so that a tick label leaves room for its plot."""
    return plain(text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}")


def with_unit(words: str, unit: str) -> str:
    return f"{words} ({unit})" if unit else words


def numbers(values: ArrayLike, digits: int = 4) -> Any:
    """Lists for JSON: to `digits` of their range and three of their own; None where unknown."""
    array = np.asarray(values, dtype=float)
    known = np.isfinite(array)
    array = np.where(known, array, 0.0)
    span = np.ptp(array[known]) if known.any() else 0.0
    with np.errstate(divide="ignore"):
        own = np.floor(np.log10(np.abs(array)))
        places = np.maximum(digits - 1 - (np.floor(np.log10(span)) if span else own), 2 - own)
    scale = 10.0 ** places.clip(0, 22)
    return np.where(known, np.rint(array * scale) / scale + 0.0, np.array(None)).tolist()


def extent(*values: ArrayLike, margin: float = 0.05) -> list[float]:
    """An axis range that holds all the values."""
    known = np.concatenate([np.ravel(np.asarray(each, dtype=float)) for each in values])
    known = known[np.isfinite(known)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    room = margin * (high - low) if high > low else 0.05 * abs(high) or 1.0
    return list(numbers([low - room, high + room]))


def thinned(count: int, keep: Iterable[int] = ()) -> list[int]:
    """About `MOST_POINTS` rows at even intervals, with those to `keep`."""
    even = np.linspace(0, count - 1, min(count, MOST_POINTS)).round().astype(int)
    return sorted({*even.tolist(), *keep})


def some(name: str, shown: int, count: int) -> str:
    """A legend entry that owns up to thinning."""
    return name if shown == count else f"{name} ({shown:,} of {count:,} shown)"


def axis(title: str, **settings: Any) -> Part:
    return {"title": {"text": plain(title)}, **settings}


def named_rows(names: Sequence[str]) -> Part:
    """An axis with one row for each name, the first on top."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [short(name) for name in names],
        "range": [len(names) - 0.5, -0.5],
        "tickfont": {"color": INK},
        "showgrid": False,
    }


def whole_numbers(title: str, low: int, high: int) -> Part:
    ticks = {"dtick": 1} if high - low < 8 else {}
    room = max(0.5, 0.02 * (high - low))
    return axis(title, range=[low - room, high + room], **ticks)


def chart(traces: Iterable[Part], x: Part, y: Part, **layout: Any) -> Figure:
    return {"data": list(traces), "layout": {"xaxis": x, "yaxis": y, "showlegend": True, **layout}}


def line(name: str, x: ArrayLike, y: ArrayLike, colour: str = TEAL, **look: Any) -> Part:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": plain(name),
        "showlegend": bool(name),
        "x": numbers(x),
        "y": numbers(y),
        "line": {"color": colour, "width": 2, **look},
        "hovertemplate": "%{x}, %{y}<extra></extra>",
    }


def guide(name: str, x: ArrayLike, y: ArrayLike, dash: str = "dash") -> Part:
    """A thin line to judge the data by."""
    return line(name, x, y, GREY, width=1.2, dash=dash) | {"hoverinfo": "skip", "hovertemplate": ""}


def band(name: str, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> Part:
    across, edges = np.asarray(x), np.concatenate([low, np.asarray(high)[::-1]])
    outline = guide(name, np.concatenate([across, across[::-1]]), edges)
    return outline | {"fill": "toself", "fillcolor": TINT, "line": {"width": 0}}


def points(name: str, x: ArrayLike, y: ArrayLike, marker: Part, labels: Iterable[str] = ()) -> Part:
    """`labels` head the hover text."""
    texts = [plain(label) for label in labels]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": plain(name),
        "showlegend": bool(name),
        "x": numbers(x, 5),
        "y": numbers(y, 5),
        "marker": marker,
        "cliponaxis": False,
        "hovertemplate": ("<b>%{text}</b><br>" if texts else "") + "%{x}, %{y}<extra></extra>",
    } | ({"text": texts} if texts else {})


def bars(middle: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str = PALE) -> Part:
    """Error bars. The mean of a skewed prediction may lie outside its interval."""
    above, below = np.subtract(high, middle).clip(0), np.subtract(middle, low).clip(0)
    sizes = {"array": numbers(above, 3), "arrayminus": numbers(below, 3)}
    return sizes | {"type": "data", "color": colour, "thickness": 1.3, "width": 0}


def marker(symbol: str, size: float, colour: str, edge: str = "white") -> Part:
    return {"symbol": symbol, "size": size, "color": colour, "line": {"color": edge, "width": 1}}


DOT = marker("circle", 8, TEAL)
RING = marker("circle", 7, "white", GREY)
CROSS = marker("x", 9, ORANGE)
DIAMOND = marker("diamond", 11, ORANGE)
STAR = marker("star", 16, INK)
JOINED = {"mode": "lines+markers", "line": {"color": TEAL, "width": 2}}
PERCENT = {"tickformat": ".0%", "hoverformat": ".0%"}


def targets(spec: Spec, outcome: str, x: Sequence[float]) -> list[Part]:
    """The outcome's target or window, drawn across `x`."""
    wanted = spec.outcomes[outcome]
    if wanted.window:
        low, high = wanted.window
        return [guide("Target window", [*x, np.nan, *x], [low, low, np.nan, high, high])]
    return [] if wanted.target is None else [guide("Target", x, [wanted.target] * 2)]
