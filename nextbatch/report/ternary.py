"""Three parts of a mixture on a triangle, with the other parts at the anchor.

Plotly's ternary axes take no contours, so the triangle is drawn on a plain plane.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from nextbatch.report import style
from nextbatch.report.axes import Axis
from nextbatch.report.landscape import Landscape
from nextbatch.report.maps import LABEL_ONLY, Map, beneath, marks
from nextbatch.report.sections import Section
from nextbatch.report.style import Figure, Part
from nextbatch.spec.recipes import Flags, Floats
from nextbatch.spec.words import figure

_HEIGHT = 3**0.5 / 2
_CORNERS = np.array([[0.5, _HEIGHT], [0.0, 0.0], [1.0, 0.0]])


class Triangle(Section):
    """Each corner has the most of one part, and the least of the other two (pseudo-components)."""

    def __init__(
        self, landscape: Landscape, names: Sequence[str], size: int, weights: Mapping[str, float]
    ) -> None:
        super().__init__(landscape, names, size)
        self.ticks, self.shape = self.ticks[:2], self.shape[:2]
        self._columns = [axis.column for axis in self.axes]
        weight = np.array([weights[name] for name in names])
        low, high = np.array([(axis.low, axis.high) for axis in self.axes]).T
        total = landscape.anchor[self._columns] @ weight
        self.floor = np.maximum(low, high + (total - high @ weight) / weight)
        self.room = (total - self.floor @ weight) / weight
        """How far each part can rise above its floor; zero if the three have no freedom."""

    def _axes(self, names: Sequence[str]) -> list[Axis]:
        return [self.landscape.axes[name] for name in names]

    @property
    def is_point(self) -> bool:
        return bool(self.room[0] <= 1e-9 * (self.axes[0].high - self.axes[0].low))

    def blend(self, shares: Floats) -> Floats:
        """The three corners' weights `n x 3`. One is negative outside the triangle."""
        u, v = shares.T
        return np.column_stack([v, 1 - u - v / 2, u - v / 2])

    def codes(self, shares: Floats) -> Floats:
        blend = self.blend(shares).clip(0)
        amounts = self.floor + self.room * blend / blend.sum(axis=1, keepdims=True)
        return self.landscape.moved(self.axes, amounts)

    def positions(self, shares: Sequence[Floats] | Floats) -> list[Floats]:
        return [shares[0], shares[1] * _HEIGHT]

    def places(self, codes: Floats) -> Floats:
        """By the ratios of the three parts, scaled to the anchor's total of them."""
        amounts = codes[:, self._columns] / self.room
        with np.errstate(invalid="ignore"):
            scaled = (
                amounts / amounts.sum(axis=1, keepdims=True) * (1 + sum(self.floor / self.room))
            )
        blend = scaled - self.floor / self.room
        return np.where((blend > -1e-9).all(axis=1, keepdims=True), blend @ _CORNERS, np.nan)

    @cached_property
    def allowed(self) -> Flags:
        inside = (self.blend(self.shares) > -1e-9).all(axis=1)
        return (inside & ~self.forbids(self.shares)).reshape(self.shape)

    def steps(self, shares: Floats) -> list[Floats]:
        return list((shares * (np.array(self.shape) - 1)).T)


class Ternary(Map):
    section: Triangle

    def figure(self, show: str, outcome: str) -> Figure:
        field = self.field(show, outcome)
        field["hovertemplate"] = "%{z:,.4~r}<extra></extra>"
        field["colorbar"] = beneath(field["colorbar"])
        bare = {"visible": False, "fixedrange": True, "constrain": "domain"}
        x, y = bare | {"range": [-0.13, 1.13]}, bare | {"range": [-0.17, 0.95], "scaleanchor": "x"}
        traces = [field, *self.masks, *self._frame, *self.marks]
        return style.chart(traces, x, y, annotations=self._titles)

    @cached_property
    def marks(self) -> list[Part]:
        return [
            style.points(name, places[:, 0].round(3), places[:, 1].round(3), marker, labels)
            | LABEL_ONLY
            for name, places, marker, labels in marks(self.section)
        ]

    @cached_property
    def _frame(self) -> list[Part]:
        """White over the corners of the square, then the sides, the grid and its figures."""
        top, edge = _HEIGHT + 0.01, 0.01
        x = [0, 0.5, 1, 1 + edge, 1 + edge, -edge, -edge, 0]
        cover = style.guide("", x, [0, _HEIGHT, 0, 0, top, top, 0, 0])
        rules, spots, texts = [], [], []
        for k in range(3):
            corner, zero, other = _CORNERS[k], _CORNERS[(k + 2) % 3], _CORNERS[(k + 1) % 3]
            outward = zero - other
            for amount, share in _round_amounts(self.section.floor[k], self.section.room[k]):
                start, end = (share * corner + (1 - share) * side for side in (zero, other))
                rules += [start + 0.02 * outward, end, [np.nan, np.nan]]
                spots.append(start + 0.055 * outward)
                texts.append(figure(amount, 4))
        grid = style.guide("", *np.transpose(rules))
        figures = style.guide("", *np.transpose(spots)) | {"mode": "text", "text": texts}
        return [
            cover | {"fill": "toself", "fillcolor": "white", "line": {"width": 0}},
            grid | {"line": {"color": "rgba(28,38,48,0.18)", "width": 0.7}},
            style.guide("", [0.5, 0, 1, 0.5], [_HEIGHT, 0, 0, _HEIGHT], "solid"),
            figures | {"textfont": {"size": 11}},
        ]

    @cached_property
    def _titles(self) -> list[Part]:
        spots = ((0.89, 0.51, 60), (0.11, 0.51, -60), (0.5, -0.13, 0))
        return [
            {
                "text": style.plain(axis.title),
                "x": x,
                "y": y,
                "textangle": angle,
                "showarrow": False,
            }
            for axis, (x, y, angle) in zip(self.section.axes, spots, strict=True)
        ]


def _round_amounts(floor: float, room: float) -> list[tuple[float, float]]:
    """A few round amounts of a part, each with its share of the way to that part's corner."""
    unit = 10 ** np.floor(np.log10(room / 6))
    step = next(unit * times for times in (1, 2, 5, 10) if room / (unit * times) <= 6)
    amounts = step * np.arange(np.ceil(floor / step), (floor + room) / step)
    shares = (amounts - floor) / room
    return [(a, s) for a, s in zip(amounts, shares, strict=True) if 0.03 < s < 0.97]
