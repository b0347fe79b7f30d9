"""The events that rows add to the ledger, once it is known which run each row belongs to."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from nextbatch.lab.book import IDS, Book
from nextbatch.lab.cells import SPOILED, Cell, same, text_of
from nextbatch.lab.frames import empty_cell
from nextbatch.lab.ledger import Line
from nextbatch.lab.report import Report
from nextbatch.lab.rows import Row
from nextbatch.lab.runs import EXTRA, WITHDRAWN, Run, Testing, Values, is_value
from nextbatch.spec import columns

KINDS = ("corrected", "new", "late", "known", "blank")


def fresh_id(book: Book, prefix: str, content: Mapping[str, Cell]) -> str:
    """An id made from content: two clones give one row the same id, and different rows two."""
    digest = hashlib.sha256(repr(sorted(content.items())).encode(errors="replace")).hexdigest()
    run_id = first = f"{prefix}-{digest[:8]}"
    while run_id in book.runs or run_id in book.aliases:
        book.twins[first] += 1
        run_id = f"{first}-{book.twins[first] + 1}"
    return run_id


def testing_name(run: Run, age: Cell | None) -> str:
    name = text_of(age)
    while name in run.testings:
        name += "+"
    return name


def alike(one: Cell | None, other: Cell | None) -> bool:
    """For kept columns, where a spreadsheet may respell a date or drop a leading zero."""

    def gist(cell: Cell | None) -> list[str]:
        text = text_of(cell).casefold()
        if re.fullmatch(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ t][\d:]+)?", text):
            return sorted(str(int(part) % 100) for part in re.findall(r"\d+", text)[:3])
        return [word.lstrip("0") for word in text.split()]

    return same(one, other) or gist(one) == gist(other)


class Changes:
    """Writes rows into the book, and gathers the events that would repeat that from the ledger."""

    def __init__(
        self, book: Book, report: Report, headings: Mapping[str, str], *, revert: bool
    ) -> None:
        self.book, self.report, self.headings = book, report, headings
        self.revert = revert
        """Whether a value that was replaced may come back."""
        self.events: list[Line] = []
        self.corrections: list[dict[str, Any]] = []
        self.outdated: set[int] = set()
        """The places of rows with a value that has since been corrected or withdrawn."""
        self.unused: dict[str, None] = {}
        """Withdrawn runs that got a result."""
        self.touched: dict[Testing, None] = {}
        self._kinds: dict[int, str] = {}

    def counts(self) -> dict[str, int]:
        counted = Counter(self._kinds.values())
        counted["blank"] += len(self.report) - len(self._kinds)
        return {kind: counted[kind] for kind in KINDS}

    def new_run(self, row: Row, given: str | None = None) -> Run:
        if given is None or given in self.book.runs:
            given = fresh_id(self.book, given or "R", self._content(row))
        return self.book.runs.setdefault(given, Run(id=given))

    def _content(self, row: Row) -> Values:
        return {k: c for k, c in row.values.items() if k in self.book.spec.variables} | row.results

    def write(self, row: Row, run: Run, testing: Testing | None) -> Testing:
        """Record whatever `row` adds to a row of the ledger; with None, to a new one."""
        book, is_new = self.book, testing is None
        expected = bool(run.plan) or not is_new
        testing = testing or book.open(run, testing_name(run, row.age))
        if run.values or run.plan or not is_new:
            given, was = self._differences(row, testing)
        else:
            given, was = row.values, {}
        event: Line = {"event": "result", "run": run.id, "row": self.report.grid.rows[row.place]}
        if corrected := [key for key in was if key in book.fields and is_value(was[key])]:
            event["event"] = "correction"
            self._note(row, run, given, {key: was[key] for key in corrected})
        if (run.plan or testing.entry) and row.results and not row.values.keys() & IDS:
            self._alias(row, given, event)
        measured = any(key in row.results for key in given)
        if measured and run.status == WITHDRAWN:
            if corrected and len(run.testings) == 1:
                event["restores"], run.status = True, None
            else:
                self.unused[run.id] = None
        for key, cell in given.items():
            book.holder(testing, key).put(key, cell)
        if not run.plan or given.keys() - {book.spec.age, *IDS}:
            self._record(row, testing, event, given, was)
        elif is_new:
            del run.testings[testing.name]
        kind = ("late" if expected else "new") if measured else "known" if row.results else "blank"
        kind = "corrected" if corrected else kind
        self._kinds[row.place] = min(kind, self._kinds.get(row.place, kind), key=KINDS.index)
        return testing

    def _alias(self, row: Row, given: Values, event: Line) -> None:
        """A clone that sees this row only as it is now makes another id for the same run."""
        if given.keys() & (content := self._content(row)):
            event["also"] = fresh_id(self.book, "R", content)
            self.book.aliases[event["also"]] = event["run"]

    def _differences(self, row: Row, testing: Testing) -> tuple[Values, Values]:
        """The cells that are news, and the values that they replace."""
        book, run, given, was = self.book, testing.run, {}, {}
        for key, cell in row.values.items():
            holder = book.holder(testing, key)
            old = holder.values.get(key)
            if old == cell or (key in book.results and cell == run.status):
                continue
            if holder is run and run.plan and same(cell, run.plan.get(key)):
                if old is None or same(old, cell) or self._is_on_another_row(row, key, old):
                    continue
                if not self.revert:
                    self.outdated |= {row.place} if row.results else set()
                    continue
            if old is None and holder is run and key in run.plan and self._was_measured(run):
                old = run.plan[key]
            if old is not None and (alike if key.startswith(EXTRA) else same)(old, cell):
                continue
            if holder.has_had(key, cell) and not (
                (self.revert and is_value(old)) or self._is_retested(row, testing, key)
            ):
                if key in book.fields and is_value(cell):
                    self.outdated.add(row.place)
                continue
            if not row.results and key.startswith(EXTRA) and old and any(book.meant(testing)):
                continue
            given[key] = cell
            if old is not None:
                was[key] = old
        return given, was

    def _is_on_another_row(self, row: Row, key: str, amount: Cell) -> bool:
        """An amount as made is often overtyped at one age only."""
        found = self.report.values
        ids = found.get(columns.RUN_ID)
        return ids is not None and amount in found[key][ids == ids[row.place]]

    def _is_retested(self, row: Row, testing: Testing, key: str) -> bool:
        """Whether a new test replaces one that was set aside. One specimen may read as before."""
        outcome = self.book.fields[key].outcome if key in self.book.fields else None
        own = {k: c for k, c in row.results.items() if self.book.results[k] == outcome}
        return (
            testing.values.get(outcome or "") in (SPOILED, WITHDRAWN)
            and not any(is_value(testing.values.get(k)) for k in own)
            and any(is_value(c) and not testing.has_had(k, c) for k, c in own.items())
        )

    def _was_measured(self, run: Run) -> bool:
        """Until its first result, an amount that differs from the plan corrects nothing."""
        return any(t.entry and t.values.keys() & self.book.results for t in run.testings.values())

    def _note(self, row: Row, run: Run, given: Mapping[str, Cell], was: Mapping[str, Cell]) -> None:
        self.corrections += [
            {
                "run_id": run.id,
                "row": self.report.grid.rows[row.place],
                "column": self.headings[key],
                "was": old,
                "now": given[key],
            }
            for key, old in was.items()
        ]

    def _record(
        self,
        row: Row,
        testing: Testing,
        event: Line,
        given: Mapping[str, Cell],
        was: Mapping[str, Cell],
    ) -> None:
        if not given:
            return
        if testing.name:
            event["test"] = testing.name
        event["cells"] = {self.headings[key]: cell for key, cell in given.items()}
        if was:
            event["was"] = {self.headings[key]: cell for key, cell in was.items()}
        if testing.run.plan and not testing.run.events:
            event["planned"] = testing.run.plan
        self.events.append(event)
        self.touched[testing] = None
        self._check_complete(row, testing)

    def _check_complete(self, row: Row, testing: Testing) -> None:
        """A run needs a whole recipe, and a result its observed variables."""
        run, report = testing.run, self.report
        for name, v in self.book.spec.variables.items():
            if name in row.values or name in run.values or name in testing.values:
                continue
            if v.observed:
                seen = any(name in other.values for other in run.testings.values())
                known = seen or not any(map(is_value, row.results.values())) or v.blank is not None
            else:
                known = name in run.plan or bool(testing.entry)
            if known or (name not in report.places and (v.earlier, v.value) != (None, None)):
                continue
            if name in report.places:
                report.fault([row.place], name, empty_cell(name))
            else:
                report.lacks(name)
