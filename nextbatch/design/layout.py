"""A design's runs before they are checked, blocked and put in order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from nextbatch.design.factors import Factor
from nextbatch.design.options import OptionError, Options, check_size
from nextbatch.design.space import Rows, Space
from nextbatch.errors import did_you_mean
from nextbatch.spec.recipes import Floats


@dataclass(frozen=True)
class Layout:
    codes: Floats
    points: tuple[str, ...] = ()
    """What each run is in a classical design: a corner, an axial point, and so on."""
    notes: tuple[str, ...] = ()
    blocks: Rows | None = None
    """The block of each run, where the design itself decides it."""


def crossed(layout: Layout, factors: Sequence[Factor]) -> Layout:
    """The whole of `layout` at each category, and each end of the amounts, among `factors`."""
    if not factors:
        return layout
    levels = [f.levels if f.unordered else f.levels[[0, -1]] for f in factors]
    copies = math.prod(map(len, levels))
    check_size("crossed", copies * len(layout.codes), None)
    codes = np.tile(layout.codes, (copies, 1))
    settings = np.repeat(list(product(*levels)), len(layout.codes), axis=0)
    codes[:, [f.column for f in factors]] = settings
    note = f"It is made {copies} times, to cover {', '.join(f.name for f in factors)}."
    return Layout(codes, layout.points * copies, (*layout.notes, note))


def studied(space: Space, options: Options) -> list[Factor]:
    """The factors, each within the levels that `options.at` gives it."""
    names = [factor.name for factor in space.factors]
    for name in sorted(options.at.keys() - names):
        raise OptionError(f'"{name}" is not varied by this design. {did_you_mean(name, names)}')
    return [
        replace(f, levels=_given(f, options)) if f.name in options.at else f for f in space.factors
    ]


def _given(factor: Factor, options: Options) -> Floats:
    try:
        levels = np.unique([factor.variable.code(level) for level in options.at[factor.name]])
    except ValueError as error:
        raise OptionError(f"The levels of {factor.name}: {error}") from None
    if len(levels) < 2 or not np.isfinite(levels).all():
        raise OptionError(f"Give {factor.name} two levels or more, or hold it.")
    return levels
