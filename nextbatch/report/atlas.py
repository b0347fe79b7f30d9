"""Which views of the model go on the page.

The script in the page holds no model, so each view that a reader can choose is predicted here. A
prediction's cost grows with the results and the variables, so the views share a budget of grid
points, and the variables that move the goals most are served first. The budget is a count and not
a time, so that the same inputs give the same page.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np

from nextbatch.report import solids
from nextbatch.report.decks import Deck, deck
from nextbatch.report.landscape import Landscape
from nextbatch.report.maps import Map
from nextbatch.report.sections import ACQUISITION, PREDICTION, UNCERTAINTY, Section
from nextbatch.report.slices import outcome_range, slice_of
from nextbatch.report.style import Figure
from nextbatch.report.ternary import Ternary, Triangle

_WORK = 1_900_000
"""Grid points of the maps times results: about a second."""
_MOST_POINTS = 9000
_FINE, _COARSE, _BEADS = 21, 11, 7
"""Grid points along an axis."""
_MOST_OUTCOMES, _MOST_SLICES, _MOST_MAPS, _MOST_FINE = 4, 30, 135, 4


class Atlas:
    def __init__(self, landscape: Landscape) -> None:
        self.landscape = landscape
        self.outcomes = landscape.outcomes[:_MOST_OUTCOMES]
        results = sum(len(s.results) + 50 for s in landscape.model.surrogates.values())
        width = max(1, (len(landscape.spec.variables) + 30) / 40)
        self._budget = int(min(_WORK // results, _MOST_POINTS) / width)
        self._sections: dict[tuple[str, ...], Section] = {}

    def decks(self) -> dict[str, Deck]:
        return {
            "slice": self._slices(),
            "map": self._maps(),
            "ternary": self._ternaries(),
            "surface": self._surfaces(),
            "volume": self._volumes(),
        }

    @cached_property
    def _lines(self) -> dict[str, Section]:
        """Each variable's slice, that which moves the goals most first."""
        landscape = self.landscape
        size = int(np.clip(self._budget // (3 * len(landscape.axes) or 1), 9, 41))
        lines = {name: Section(landscape, [name], size) for name in landscape.axes}
        goals = [name for name in self.outcomes if name in landscape.spec.goals] or self.outcomes
        swings = np.array(
            [[np.ptp(line.figures(f"{goal}_mean")) for goal in goals] for line in lines.values()]
        ).reshape(len(lines), len(goals))
        swings = np.nan_to_num(swings, posinf=0.0)
        shares = (swings / swings.max(axis=0, initial=1e-300)).sum(axis=1).round(6)
        names = list(lines)
        return {names[i]: lines[names[i]] for i in np.argsort(-shares, kind="stable")}

    @cached_property
    def _ranked(self) -> list[str]:
        return [name for name in self._lines if name in self.landscape.chosen]

    @cached_property
    def amounts(self) -> list[str]:
        return [name for name in self._ranked if not self.landscape.axes[name].choices]

    @cached_property
    def _fine(self) -> list[str]:
        """The amounts whose planes get a grid fine enough for a surface."""
        return _afford(self.amounts[:_MOST_FINE], 2, self._budget // 2 // _FINE**2)

    @cached_property
    def _views(self) -> dict[str, tuple[str, str]]:
        spec = self.landscape.spec
        measured = [name for name in self.outcomes if name in spec.measured]
        mapped = [name for name in self.outcomes if name in spec.goals or name in measured]
        views = {f"Predicted {name}": (PREDICTION, name) for name in mapped}
        views |= {f"Uncertainty of {name}": (UNCERTAINTY, name) for name in measured}
        return views | {"Worth of a run (acquisition)": (ACQUISITION, "")}

    def _slices(self) -> Deck:
        lines = list(self._lines.items())[:_MOST_SLICES]
        sections = [section for _, section in lines]
        ends = {o: outcome_range(sections, o) for o in self.outcomes if sections}
        return deck((o, [n], slice_of(s, o, ends[o])) for o in ends for n, s in lines)

    def _plane(self, pair: tuple[str, ...]) -> Section:
        if pair not in self._sections:
            # Names of categories read best down the side.
            names = sorted(pair, key=lambda name: len("".join(self.landscape.axes[name].choices)))
            size = _FINE if set(pair) <= set(self._fine) else _COARSE
            self._sections[pair] = Section(self.landscape, names, size)
        return self._sections[pair]

    def _maps(self) -> Deck:
        fine = comb(len(self._fine), 2)
        planes = fine + max(self._budget - fine * _FINE**2, 0) // _COARSE**2
        names = _afford(self._ranked, 2, min(planes, _MOST_MAPS // len(self._views)))
        return deck(self._drawn({pair: Map(self._plane(pair)) for pair in combinations(names, 2)}))

    def _ternaries(self) -> Deck:
        """Of the mixture with the most parts."""
        parts = max(self.landscape.mixtures, key=len, default={})
        names = [name for name in self._ranked if name in parts][:5]
        triangles = {
            three: Triangle(self.landscape, three, _FINE if i == 0 else _COARSE + 2, parts)
            for i, three in enumerate(combinations(_afford(names, 3, self._budget // 600), 3))
        }
        return deck(self._drawn({k: Ternary(t) for k, t in triangles.items() if not t.is_point}))

    def _drawn(
        self, maps: dict[tuple[str, ...], Map]
    ) -> Iterator[tuple[str, Sequence[str], Figure]]:
        for names, one in maps.items():
            yield from ((label, names, one.figure(*view)) for label, view in self._views.items())

    def _surfaces(self) -> Deck:
        return deck(
            (label, pair, solids.surface(self._plane(pair), *view))
            for pair in combinations(self._fine, 2)
            for label, view in self._views.items()
        )

    def _volumes(self) -> Deck:
        names = _afford(self._ranked[:_MOST_FINE], 3, self._budget // 3 // _BEADS**3)
        boxes = {three: Section(self.landscape, three, _BEADS) for three in combinations(names, 3)}
        return deck(
            (label, three, solids.volume(box, *view))
            for three, box in boxes.items()
            for label, view in self._views.items()
            if view[0] != ACQUISITION
        )


def _afford(names: list[str], count: int, sets: int) -> list[str]:
    """The first of `names`, as many as make at most so many `sets` of `count`: one at least."""
    return names[: max(n for n in range(count, 202) if comb(n, count) <= max(sets, 1))]
