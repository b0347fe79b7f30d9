"""A line, plane or box through the anchor, with the model's figures on a grid over it."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from scipy.ndimage import map_coordinates

from nextbatch.report import style
from nextbatch.report.axes import Axis
from nextbatch.report.landscape import Landscape
from nextbatch.report.outline import outline
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import Flags, Floats, by_name, feasible, planned, to_recipes

PREDICTION, UNCERTAINTY, ACQUISITION = SHOWN = ("prediction", "uncertainty", "acquisition")

_TILES = 7
_PIECE = 256


class Section:
    """`size` grid points along each of `k` numeric axes. Shares are `n x k`.

    A line spans its variable's range. A plane or a box closes in on what the rules allow, where
    its few points are worth most; a plane keeps a margin, to show the mask.
    """

    def __init__(self, landscape: Landscape, names: Sequence[str], size: int) -> None:
        self.landscape, self.spec = landscape, landscape.spec
        self.axes = self._axes(names)
        self.tiled = len(names) == 2 and any(axis.choices for axis in self.axes)
        """A plane with categories is drawn as tiles, each with the value at its middle."""
        self.ticks = [
            (np.arange(count) + 0.5) / count
            if (count := len(axis.choices) or _TILES * self.tiled)
            else np.linspace(0, 1, size)
            for axis in self.axes
        ]
        """The shares of the grid along each axis."""
        self.shape = tuple(map(len, self.ticks))

    def _axes(self, names: Sequence[str]) -> list[Axis]:
        axes = [self.landscape.axes[name] for name in names]
        if len(axes) == 1 or not self.spec.recipe_rules:
            return axes
        probes = _mesh(
            [axis.code(np.linspace(0, 1, 33 if len(axes) == 2 else 13)) for axis in axes]
        )
        codes = self.landscape.moved(axes, probes)
        codes = np.vstack([codes[feasible(self.spec, codes, steps=False)], self.landscape.anchor])
        return [axis.around(codes, 0.25 if len(axes) == 2 else 0.0) for axis in axes]

    def codes(self, shares: Floats) -> Floats:
        settings = [axis.code(share) for axis, share in zip(self.axes, shares.T, strict=True)]
        return self.landscape.moved(self.axes, np.column_stack(settings))

    def positions(self, shares: Sequence[Floats] | Floats) -> list[Floats]:
        """The plot's coordinates, from the shares along each axis."""
        return [axis.position(share) for axis, share in zip(self.axes, shares, strict=True)]

    def places(self, codes: Floats) -> Floats:
        """Where recipes are drawn, `n x k`, whatever their other variables."""
        return np.column_stack([axis.place(codes) for axis in self.axes])

    def steps(self, shares: Floats) -> list[Floats]:
        """Places on the grid, counted in its points."""
        return [
            axis.cell(share) if axis.choices else np.interp(share, ticks, range(len(ticks)))
            for axis, share, ticks in zip(self.axes, shares.T, self.ticks, strict=True)
        ]

    @cached_property
    def shares(self) -> Floats:
        return _mesh(self.ticks)

    @cached_property
    def predicted(self) -> pd.DataFrame:
        return self.landscape.model.predict(to_recipes(self.spec, self.codes(self.shares)))

    @cached_property
    def allowed(self) -> Flags:
        return ~self.forbids(self.shares).reshape(self.shape)

    def figures(self, column: str) -> Floats:
        """A column of `Model.predict`, on the grid."""
        return self.predicted[column].to_numpy(dtype=float).reshape(self.shape)

    def values(self, show: str, outcome: str) -> Floats:
        if show == ACQUISITION:
            return self._acquisition
        return self.figures(f"{outcome}_{'mean' if show == PREDICTION else 'sd'}")

    def title(self, show: str, outcome: str) -> str:
        if show == ACQUISITION:
            return "Worth of a run (% of the highest here)"
        words = f"Predicted {outcome}" if show == PREDICTION else f"SD of {outcome}"
        return style.with_unit(words, self.spec.unit(outcome))

    def forbids(self, shares: Floats) -> Flags:
        return ~feasible(self.spec, self.codes(shares), steps=False)

    def misses(self, shares: Floats) -> Flags:
        """Which allowed recipes break a limit on an outcome, going by the grid's predictions."""
        codes, utility = self.codes(shares), self.landscape.utility
        steps = self.steps(shares)
        values = by_name(self.spec, np.where(np.isnan(codes), planned(self.spec), codes)) | {
            name: map_coordinates(self.figures(f"{name}_mean"), steps, order=1, mode="nearest")
            for name in utility.limited
        }
        met = np.all([evaluate(rule, values) for rule in utility.limits.values()], axis=0)
        return np.asarray(~met & feasible(self.spec, codes, steps=False))

    @cached_property
    def masks(self) -> dict[str, Floats]:
        """The outlines, in shares, of what is ruled out. Those of a line are upright stripes."""
        tests = {"Not allowed": self.forbids}
        if self.landscape.utility.limits:
            tests["Likely to miss a limit"] = self.misses
        return {name: self._outline(test) for name, test in tests.items()}

    def _outline(self, test: Callable[[Floats], Flags]) -> Floats:
        if len(self.axes) > 1:
            return outline(test)
        return outline(lambda shares: test(shares[:, :1]), (101, 2))

    @cached_property
    def _acquisition(self) -> Floats:
        pieces = torch.split(torch.from_numpy(self.codes(self.shares)), _PIECE)
        logs = torch.cat([self.landscape.utility.acquisition(piece) for piece in pieces]).numpy()
        logs = np.nan_to_num(logs, nan=-1e300).reshape(self.shape)
        top = logs[self.allowed].max() if self.allowed.any() else logs.max()
        return np.asarray((100 * np.exp((logs - top).clip(max=0))).round(1))


def _mesh(ticks: Sequence[Floats]) -> Floats:
    return np.column_stack([each.ravel() for each in np.meshgrid(*ticks, indexing="ij")])


def hatching(name: str, x: Floats, y: Floats) -> style.Part:
    """A mask: dense stripes over what the rules forbid, dots over what is only likely to fail."""
    hard = name == "Not allowed"
    pattern = {
        "shape": "/" if hard else ".",
        "size": 7 if hard else 6,
        "solidity": 0.1 if hard else 0.05,
        "fgcolor": "#b9c1c8" if hard else "#8b96a0",
        "bgcolor": "rgba(255,255,255,0.93)" if hard else "rgba(255,255,255,0.45)",
    }
    edge = {"color": style.PALE, "width": 1}
    return style.guide(name, x, y) | {"fill": "toself", "fillpattern": pattern, "line": edge}
