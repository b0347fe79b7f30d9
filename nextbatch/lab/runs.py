"""A run as the ledger's events have left it, with every value that it ever had."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nextbatch.lab.cells import SPOILED, Cell, same
from nextbatch.lab.ledger import Line
from nextbatch.spec.outcomes import FAILURES

WITHDRAWN, VETOED = "withdrawn", "vetoed"
EXTRA = "#"
"""Starts the key of a column that the spec has no use for."""

Values = dict[str, Cell]


def is_value(cell: Cell | None) -> bool:
    """False for a blank, and for a word that says why there is no result."""
    return cell is not None and (isinstance(cell, float) or cell not in (*FAILURES, WITHDRAWN))


@dataclass(eq=False, slots=True)
class Cells:
    """Values by field, and those that they replaced."""

    values: Values = field(default_factory=dict)
    former: dict[str, list[Cell]] = field(default_factory=dict)

    def put(self, key: str, cell: Cell | None) -> None:
        if (old := self.values.pop(key, None)) is not None and old != cell:
            self.former.setdefault(key, []).append(old)
        if cell is not None:
            self.values[key] = cell

    def has_had(self, key: str, cell: Cell) -> bool:
        now = self.values.get(key)
        if now == cell or same(now, cell):
            return True
        return key in self.former and any(same(cell, old) for old in self.former[key])

    def conflicts(self, given: Mapping[str, Cell]) -> list[str]:
        """The keys whose given value is new, and would replace another."""
        return [
            key
            for key, cell in given.items()
            if not self.has_had(key, cell) and is_value(self.values.get(key))
        ]


@dataclass(eq=False, slots=True, kw_only=True)
class Testing(Cells):
    """What was measured on a run at one age: a row of the table."""

    run: "Run"
    name: str
    """Tells it from the run's others. It is the age as first reported, or empty."""
    entry: str = ""
    """The entry that first reported it."""
    place: int = 0
    """Its place among all of them, in the order reported."""
    asked: frozenset[str] = frozenset()
    """The outcomes that its files had a column for."""

    def is_settled(self, key: str) -> bool:
        return self.values.get(key, SPOILED) != SPOILED


@dataclass(eq=False, slots=True, kw_only=True)
class Run(Cells):
    """One recipe made once. `values` holds its ids, and its recipe as far as it was reported."""

    id: str
    plan: Values = field(default_factory=dict)
    """The recipe as issued or included; empty for a run that the lab only reported."""
    iteration: int | None = None
    why: str = ""
    since: str = ""
    """When it was issued, or else first reported."""
    status: str | None = None
    """Withdrawn, vetoed, not made or could not be made."""
    outcomes: frozenset[str] | None = None
    """The campaign's outcomes when it was first reported: one added later is not awaited."""
    testings: dict[str, Testing] = field(default_factory=dict)
    events: list[tuple[Line, Line]] = field(default_factory=list)
    """Each with the head of its entry."""
    recipes: list[Values] = field(default_factory=list)
    """Its recipe before each correction."""
