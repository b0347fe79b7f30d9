"""The plots that can be turned: a surface over two variables, and a volume of three."""

from html import unescape

import numpy as np

from nextbatch.report import style
from nextbatch.report.maps import LABEL_ONLY, beneath, colouring, marks
from nextbatch.report.sections import Section
from nextbatch.report.style import Figure, Part
from nextbatch.spec.recipes import Floats

_SYMBOLS = {"circle": ("circle", 2.5, style.INK), "diamond": ("diamond", 5, style.ORANGE)}
_REFERENCE = ("cross", 10, style.INK)
"""Plotly has no star in three dimensions."""


def surface(section: Section, show: str, outcome: str) -> Figure:
    """What is not allowed is cut away. The marks lie on the floor: their other variables differ."""
    values = np.where(section.allowed, section.values(show, outcome), np.nan)
    x, y = section.positions(section.ticks)
    ends = style.extent(values, margin=0.15)
    lines = {"show": True, "color": "rgba(28,38,48,0.35)", "highlight": False}
    sheet = colouring(section, show, outcome) | {
        "type": "surface",
        "x": style.numbers(x),
        "y": style.numbers(y),
        "z": style.numbers(values.T, 3),
        "showscale": False,
        "contours": {"x": {"highlight": False}, "y": {"highlight": False}, "z": lines},
        "lighting": {"ambient": 0.85, "diffuse": 0.3, "specular": 0},
        "hovertemplate": "<b>%{z:,.4~r}</b> at %{x}, %{y}<extra></extra>",
    }
    height = style.axis(
        section.title(show, outcome).replace(" of the highest here", ""), range=ends
    )
    floor = ends[0] + 0.01 * (ends[1] - ends[0])
    return _scene([sheet, *_marks(section, floor)], [*(a.layout() for a in section.axes), height])


def volume(section: Section, show: str, outcome: str) -> Figure:
    """A bead at each allowed point of the grid: the higher the value, the larger and darker."""
    kept = section.allowed.ravel()
    values = section.values(show, outcome).ravel()[kept]
    low, high = style.extent(values, margin=0)
    sizes = np.nan_to_num(4 + 16 * ((values - low) / (high - low)).clip(0, 1) ** 2, nan=4)
    look = colouring(section, show, outcome)
    look["colorbar"] = beneath(look["colorbar"])
    beads = _cloud("", np.column_stack(section.positions(section.shares[kept].T))) | {
        "marker": look
        | {"color": style.numbers(values, 3), "size": sizes.round().astype(int).tolist()}
        | {"opacity": 0.85, "line": {"width": 0}},
        "hovertemplate": "<b>%{marker.color:,.4~r}</b> at %{x}, %{y}, %{z}<extra></extra>",
    }
    return _scene([beads, *_marks(section)], [axis.layout() for axis in section.axes])


def _marks(section: Section, floor: float | None = None) -> list[Part]:
    traces = []
    for name, places, flat, labels in marks(section):
        symbol, size, colour = _SYMBOLS.get(flat["symbol"], _REFERENCE)
        if floor is not None:
            places = np.column_stack([places, np.full(len(places), floor)])
        look = {
            "marker": {"symbol": symbol, "size": size, "color": colour},
            "text": [style.plain(label) for label in labels],
        }
        traces.append(_cloud(name, places) | look | LABEL_ONLY)
    return traces


def _cloud(name: str, places: Floats) -> Part:
    sides = {side: style.numbers(each) for side, each in zip("xyz", places.T, strict=True)}
    return sides | {"type": "scatter3d", "mode": "markers", "name": name, "showlegend": bool(name)}


def _wall(axis: Part) -> Part:
    """A scene leaves out the points that lie on its walls, and reads tags but not entities."""

    def literal(text: str) -> str:
        return unescape(text).replace("<", "\N{FULLWIDTH LESS-THAN SIGN}")

    names = {"ticktext": list(map(literal, axis["ticktext"]))} if "ticktext" in axis else {}
    title = {"text": literal(axis["title"]["text"])}
    return axis | names | {"title": title, "range": style.extent(axis["range"], margin=0.03)}


def _scene(traces: list[Part], axes: list[Part]) -> Figure:
    scene: Part = {f"{side}axis": _wall(axis) for side, axis in zip("xyz", axes, strict=True)}
    scene["camera"] = {"eye": {"x": -1.35, "y": -1.6, "z": 0.7}, "center": {"z": -0.17}}
    scene |= {"aspectmode": "manual", "aspectratio": {"x": 1, "y": 1, "z": 0.8}}
    margin = {"l": 0, "r": 0, "t": 0, "b": 0}
    legend = {"itemsizing": "constant", "y": 1, "yanchor": "top"}
    return {"data": traces, "layout": {"scene": scene, "margin": margin, "legend": legend}}
