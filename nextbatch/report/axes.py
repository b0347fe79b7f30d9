"""One variable as the axis of a plot. A **share** runs from 0 at one end to 1 at the other."""

from dataclasses import dataclass, replace

import numpy as np

from nextbatch.report import style
from nextbatch.spec import Spec
from nextbatch.spec.recipes import Floats

MOST_CHOICES = 12


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    column: int
    title: str
    low: float
    high: float
    log: bool = False
    choices: tuple[str, ...] = ()
    """The categories shown, which are drawn at 0, 1, 2 and so on."""
    levels: tuple[float, ...] = ()
    """Their codes."""

    def position(self, shares: Floats) -> Floats:
        if self.log:
            return np.asarray(self.low * (self.high / self.low) ** shares)
        return self.low + (self.high - self.low) * shares

    def code(self, shares: Floats) -> Floats:
        return np.array(self.levels)[self.cell(shares)] if self.choices else self.position(shares)

    def cell(self, shares: Floats) -> np.ndarray:
        return (shares * len(self.choices)).astype(int).clip(max=len(self.choices) - 1)

    def place(self, codes: Floats) -> Floats:
        """Where recipes `n x d` are drawn; NaN for those off the axis."""
        own = codes[:, self.column]
        if not self.choices:
            return np.where((own >= self.low) & (own <= self.high), own, np.nan)
        matches = own[:, None] == self.levels
        return np.where(matches.any(axis=1), matches.argmax(axis=1), np.nan)

    def around(self, codes: Floats, margin: float) -> "Axis":
        """Narrowed to the recipes `n x d`, and a `margin` of their own extent on each side."""
        places = self.place(codes)
        places = places[np.isfinite(places)]
        if self.choices or not len(places) or np.ptp(places) < 1e-6 * (self.high - self.low):
            return self
        tight = replace(self, low=places.min(), high=places.max())
        low, high = tight.position(np.array([-margin, 1 + margin])).clip(self.low, self.high)
        return replace(self, low=float(low), high=float(high))

    def layout(self) -> style.Part:
        if self.choices:
            names = [style.short(choice) for choice in self.choices]
            ticks = {"tickvals": list(range(len(names))), "ticktext": names}
            return style.axis(self.title, range=[self.low, self.high], **ticks)
        if self.log:
            return style.axis(
                self.title, type="log", range=np.log10([self.low, self.high]).tolist()
            )
        return style.axis(self.title, range=[self.low, self.high])


def axis_for(spec: Spec, name: str, marked: Floats, runs: Floats) -> Axis:
    """Of too many categories, those of the `marked` recipes are kept, and then the most run."""
    variable, column = spec.variables[name], list(spec.variables).index(name)
    if not (choices := variable.choices):
        return Axis(name, column, spec.label(name), *variable.bounds, variable.scale == "log")
    used = runs[:, column]
    counts = np.bincount(used[np.isfinite(used)].astype(int), minlength=len(choices))
    first = marked[:, column][np.isfinite(marked[:, column])].astype(int)
    order = dict.fromkeys([*first.tolist(), *np.argsort(-counts, kind="stable").tolist()])
    kept = sorted(list(order)[:MOST_CHOICES])
    title = style.some(name, len(kept), len(choices))
    shown = tuple(choices[level] for level in kept)
    return Axis(name, column, title, -0.5, len(kept) - 0.5, False, shown, tuple(map(float, kept)))
