"""A design's runs before they are checked, blocked and put in order."""

from dataclasses import dataclass

from nextbatch.design.space import Rows
from nextbatch.spec.recipes import Floats


@dataclass(frozen=True)
class Layout:
    codes: Floats
    points: tuple[str, ...] = ()
    """What each run is in a classical design: a corner, an axial point, and so on."""
    notes: tuple[str, ...] = ()
    blocks: Rows | None = None
    """The block of each run, where the design itself decides it."""
