"""The prediction, its uncertainty or the acquisition over two variables."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nextbatch.report import style
from nextbatch.report.sections import ACQUISITION, PREDICTION, UNCERTAINTY, Section, hatching
from nextbatch.report.style import Figure, Part
from nextbatch.spec.recipes import Floats

_SHADES = {
    PREDICTION: ("#f6f9f1", "#b5dcd0", "#6db9b8", "#3590a0"),
    UNCERTAINTY: ("#faf8fc", "#d9d2ea", "#aa9dd0", "#7563b0"),
    ACQUISITION: ("#fffdf5", "#fbe8b0", "#f2c261", "#d99420"),
}
"""Each runs from light to dark, and so survives a grey printer."""
LABEL_ONLY = {"hovertemplate": "%{text}<extra></extra>"}
_RUN = style.marker("circle", 5, "white", style.INK)


def colouring(section: Section, show: str, outcome: str) -> Part:
    """A trace's colour scale and its key."""
    shades = _SHADES[show]
    title = {
        "text": style.plain(section.title(show, outcome)),
        "side": "right",
        "font": {"size": 12},
    }
    return {
        "colorscale": [[i / (len(shades) - 1), shade] for i, shade in enumerate(shades)],
        "colorbar": style.IN_FULL
        | {"title": title, "thickness": 10, "outlinewidth": 0, "xpad": 4, "ypad": 0},
    }


def beneath(key: Part) -> Part:
    """A colour key laid under its plot, for plots that need all their width."""
    place = {"orientation": "h", "y": 0, "yanchor": "top", "len": 0.7}
    return key | place | {"title": key["title"] | {"side": "bottom"}}


class Marks(NamedTuple):
    name: str
    places: Floats
    """`n x k`."""
    marker: Part
    labels: Iterable[str]


def marks(section: Section) -> list[Marks]:
    """The runs, the batch and the anchor."""
    landscape = section.landscape
    runs, batch = landscape.runs, slice(style.MOST_POINTS)
    rows = style.thinned(len(runs))
    kinds = (
        Marks(style.some("Runs", len(rows), len(runs)), runs.codes[rows], _RUN, runs.ids[rows]),
        Marks("Next batch", landscape.batch[batch], style.DIAMOND, landscape.batch_ids[batch]),
        Marks("Reference recipe", landscape.anchor[None], style.STAR, ["Reference recipe"]),
    )
    return [k._replace(places=section.places(k.places)) for k in kinds if len(k.places)]


class Map:
    """The figures of one plane. They share its masks and marks."""

    def __init__(self, section: Section) -> None:
        self.section = section

    def figure(self, show: str, outcome: str) -> Figure:
        x, y = (axis.layout() | {"showgrid": False} for axis in self.section.axes)
        return style.chart([self.field(show, outcome), *self.masks, *self.marks], x, y)

    def field(self, show: str, outcome: str) -> Part:
        section = self.section
        values, (x, y) = section.values(show, outcome), section.positions(section.ticks)
        # The colours are spent on what can be made.
        low, high = style.extent(
            values[section.allowed] if section.allowed.any() else values, margin=0
        )
        trace = colouring(section, show, outcome) | {
            "x": style.numbers(x),
            "y": style.numbers(y),
            "z": style.numbers(values.T, 3),
            "zmin": low,
            "zmax": high,
            "hovertemplate": "<b>%{z:,.4~r}</b> at %{x}, %{y}<extra></extra>",
        }
        font = {"size": 11, "color": style.INK}
        if section.tiled:
            digits = "%{z:,.3~r}" if high - low < 20 else "%{z:,.0f}"
            return trace | {
                "type": "heatmap",
                "xgap": 2,
                "ygap": 2,
                "texttemplate": digits,
                "textfont": font,
            }
        return trace | {
            "type": "contour",
            "ncontours": 10,
            "contours": {"showlabels": True, "labelformat": ",.6~r", "labelfont": font},
            "line": {"color": "rgba(28,38,48,0.3)", "width": 0.6},
        }

    @cached_property
    def masks(self) -> list[Part]:
        edges = self.section.masks.items()
        return [hatching(n, *self.section.positions(edge.T)) for n, edge in edges if len(edge)]

    @cached_property
    def marks(self) -> list[Part]:
        traces = []
        for name, places, marker, labels in marks(self.section):
            x, y = (places + self._aside(len(places), marker is _RUN)).T
            trace = style.points(name, x, y, marker, labels)
            traces.append(trace | LABEL_ONLY if self.section.tiled else trace)
        return traces

    def _aside(self, count: int, below: bool) -> Floats:
        """Within a tile, the marks keep clear of its number and of each other."""
        across, up = (bool(axis.choices) for axis in self.section.axes)
        shift = np.full(count, -0.3 if below else 0.3)
        spread = (np.arange(count) * 0.618 + 0.5) % 1 - 0.5
        if across and up:
            return np.column_stack([shift * 1.15, 0.6 * spread])
        return np.column_stack([across * shift, up * shift])
