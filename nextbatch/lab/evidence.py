"""What a file has in common with the ledger, and what follows from that.

Rows that agree with the ledger are paired first. How many of an earlier file's rows they cover
shows whether this file is that sheet saved again, and that decides what a differing row is.
"""

import re
from collections import Counter
from typing import Literal

from nextbatch.lab.book import IDS, Book
from nextbatch.lab.cells import text_of
from nextbatch.lab.changes import Changes, alike
from nextbatch.lab.report import ASK
from nextbatch.lab.rows import Row
from nextbatch.lab.runs import EXTRA, Run, Testing

Changed = Literal["correction", "repeat"] | None

NEAR = 50
"""How many runs of one recipe, or under one id, are weighed for each row."""
_LABEL = re.compile(r"(^#|mix|run|batch|sample|trial|exp)(id|no|name|number)$|date|^#(lot|batch)")


class Evidence:
    """The rows of the ledger that a file has been found to hold."""

    def __init__(self, book: Book, changes: Changes, changed: Changed) -> None:
        self.book, self.changes, self.changed = book, changes, changed
        self.paired: dict[Row, Testing] = {}
        self.taken: dict[Testing, Row] = {}
        self.old = [t for run in book.runs.values() for t in run.testings.values()]
        self._sizes = Counter(t.entry for t in self.old if self.has_results(t))
        self._agreed: Counter[str] = Counter()
        self._last = (-1, -1)
        keys = changes.report.values
        self._labels = [key for key in keys if key.startswith(EXTRA) and _LABEL.search(key)]
        self._labels += [name for name, v in book.spec.variables.items() if v.observed]
        self._labels += [key for key in IDS if key in keys]

    def has_results(self, testing: Testing) -> bool:
        return any(key in testing.values for key in self.book.results)

    def agree(self, row: Row, testing: Testing) -> None:
        self.paired[row], self.taken[testing] = testing, row
        self._agreed[testing.entry] += 1
        self._last = (max(self._last[0], row.place), max(self._last[1], testing.place))

    def part(self, row: Row) -> None:
        del self.taken[testing := self.paired.pop(row)]
        self._agreed[testing.entry] -= 1

    def write(self, row: Row, run: Run, testing: Testing | None) -> None:
        testing = self.changes.write(row, run, testing)
        self.paired[row] = testing
        self.taken.setdefault(testing, row)

    def overlaps(self, testing: Testing) -> bool:
        return self._agreed[testing.entry] > 0

    def siblings(self, testing: Testing) -> int:
        """How many other results came in the same file."""
        return self._sizes[testing.entry] - self.has_results(testing)

    def is_resaved(self, testing: Testing, paired: bool = False) -> bool:
        """Whether this file holds at least half of the other results that came with this one."""
        if others := self.siblings(testing):
            return 2 * (self._agreed[testing.entry] - paired) >= others
        return 0 < self._sizes.total() - 1 <= 2 * (self._agreed.total() - paired)

    def is_edit(self, row: Row, testing: Testing) -> bool:
        """A row is edited where it stands. One that comes after all known rows may be new."""
        return self.is_resaved(testing) and (
            row.place < self._last[0] or testing.place > self._last[1]
        )

    def clashes(self, row: Row, testing: Testing) -> list[str]:
        """The ids, dates and lots that say these are two runs."""
        return [
            key
            for key in self._labels
            if key in row.values
            and (holder := self.book.holder(testing, key)).conflicts({key: row.values[key]})
            and not alike(holder.values[key], row.values[key])
        ]

    def ask(self, row: Row, key: str | None, question: str) -> bool:
        """True for a correction. Unanswered, the question becomes one of the file's problems."""
        if self.changed is None:
            self.changes.report.fault([row.place], key, f"{question} {ASK}")
        return self.changed == "correction"

    def ask_of(self, row: Row, testing: Testing, what: str) -> bool:
        key = testing.conflicts(row.results)[0]
        return self.ask(
            row,
            key,
            f"{text_of(row.values[key])} differs from the {text_of(testing.values[key])} of {what}."
            " It may correct that, or be a repeat.",
        )
