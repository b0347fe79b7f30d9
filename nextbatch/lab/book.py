"""The ledger and the issued batches, read under today's spec.

The ledger keeps cells under the lab's own headings. They are matched to the spec afresh at each
reading, so that a column which was only kept can become a variable or an outcome later.
"""

import gc
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from nextbatch.errors import DataError, did_you_mean
from nextbatch.lab.batches import Batch, read_batches
from nextbatch.lab.cells import NOT_MADE, UNMAKEABLE, Cell, plain, same, text_of
from nextbatch.lab.fields import LAB_ID, fields_of, locate
from nextbatch.lab.folder import Folder
from nextbatch.lab.ledger import Entry, Line, read_ledger
from nextbatch.lab.runs import EXTRA, VETOED, WITHDRAWN, Run, Testing, Values, is_value
from nextbatch.lab.table import goal_age, meanings
from nextbatch.spec import Spec, columns

IDS = (columns.RUN_ID, LAB_ID)
NEAR_AGE = 0.9
"""A test at this share of the goal's age, or later, ends the wait: 27 days will do for 28."""


@contextmanager
def without_collection() -> Iterator[None]:
    """A large ledger is millions of objects and no garbage: searching it takes half the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Book:
    """Every run that the campaign knows."""

    @without_collection()
    def __init__(self, folder: Folder, spec: Spec, before: int | None = None) -> None:
        self.spec = spec
        self.fields = fields_of(spec)
        self.results = {k: f.outcome or "" for k, f in self.fields.items() if f.kind == "result"}
        """The outcome of each field that holds results."""
        self.entries = read_ledger(folder)
        self.batches = read_batches(folder, before)
        self.runs: dict[str, Run] = {}
        self.disputed: dict[str, None] = {}
        """Runs with two values for one cell, neither correcting the other: a merge does that."""
        self.doubts: dict[str, None] = {}
        """Earlier files' headings whose unit is not today's."""
        self.twins: Counter[str] = Counter()
        """How many further ids have been made from each content."""
        self.aliases: dict[str, str] = {
            e["also"]: e["run"] for entry in self.entries for e in entry.events if "also" in e
        }
        """The run that is meant by an id which another clone may have made for it."""
        self._size = 0
        self._codes = {name: meanings(o) for name, o in spec.measured.items()}
        self._of_run = {*spec.recipe_variables, *IDS}
        headed = {v.column: name for name, v in spec.variables.items() if v.column}
        self._renamed = {old: name for old, name in headed.items() if old not in self.fields}
        keys = [self._keys(entry.head) for entry in self.entries]
        for entry, known in zip(self.entries, keys, strict=True):
            self._replay(entry, known)
        for batch in self.batches:
            self.issue(batch)

    def find(self, run_id: str) -> Run:
        """The run with this id, or with this as the lab's own id."""
        if run := self.runs.get(self.aliases.get(run_id, run_id)):
            return run
        loose = run_id.strip().casefold()
        found = [
            run
            for run in self.runs.values()
            if loose in (run.id.casefold(), str(run.values.get(LAB_ID, run.id)).casefold())
        ]
        if len(found) != 1:
            raise DataError(f'There is no run "{run_id}". {did_you_mean(run_id, self.runs)}')
        return found[0]

    def open(self, run: Run, name: str, entry: str = "") -> Testing:
        if name not in run.testings:
            self._size += 1
            run.testings[name] = Testing(run=run, name=name, entry=entry, place=self._size)
        return run.testings[name]

    def holder(self, testing: Testing, key: str) -> Run | Testing:
        """The recipe belongs to the run, and all else to the row."""
        return testing.run if key in self._of_run and key not in testing.values else testing

    def setting(self, run: Run, name: str, testing: Testing | None = None) -> Cell | None:
        """A variable as made: as reported, else as planned, else as the spec fills it in."""
        if testing and (found := testing.values.get(name)) is not None:
            return found
        if (found := run.values.get(name, run.plan.get(name))) is not None and (
            name != self.spec.age
        ):
            return found
        v = self.spec.variables[name]
        if name == self.spec.age:
            return self.fields[name].read(v.earlier) or found or goal_age(self.spec)
        others = [t.values[name] for t in run.testings.values() if name in t.values]
        given = [*others, v.earlier, v.blank, v.value]
        return next((self.fields[name].read(one) for one in given if one is not None), None)

    def age(self, testing: Testing) -> Cell | None:
        return self.setting(testing.run, self.spec.age, testing) if self.spec.age else None

    def at(self, run: Run, age: Cell | None) -> list[Testing]:
        return [t for t in run.testings.values() if same(self.age(t), age)]

    def meant(self, testing: Testing) -> Iterator[tuple[str, Cell | None]]:
        """Each reported result, after `codes`."""
        for key, cell in testing.values.items():
            if key in self.results:
                yield key, self._codes[self.results[key]].get(cell, cell)

    def has_results(self, run: Run) -> bool:
        return any(is_value(c) for t in run.testings.values() for _, c in self.meant(t))

    def status(self, run: Run) -> str | None:
        """Why a run has no results to use, if it has none and none will come."""
        if run.status == WITHDRAWN:
            return WITHDRAWN
        said = [cell for t in run.testings.values() for _, cell in self.meant(t)]
        if any(map(is_value, said)):
            return None
        return run.status or next((how for how in (UNMAKEABLE, NOT_MADE) if how in said), None)

    def awaited(self, run: Run) -> list[str]:
        """The measured goals whose result is still to come."""
        measured = self.spec.measured
        goals = [name for name in self.spec.goals if name in measured] or list(measured)
        waiting = [name for name in goals if self._awaits(run, name)]
        return waiting if waiting and not self.status(run) else []

    def _awaits(self, run: Run, name: str) -> bool:
        outcome, testings = self.spec.outcomes[name], list(run.testings.values())
        if outcome.at:
            least = NEAR_AGE * next(iter(outcome.at.values()))
            testings = [t for t in testings if isinstance(a := self.age(t), float) and a >= least]
        for testing in testings:
            if any(of == name and testing.is_settled(key) for key, of in self.results.items()):
                return False
            if self.means_blank(testing, name):
                return False
        planned = bool(run.plan) and (run.outcomes is None or name in run.outcomes)
        return planned or any(name in testing.asked for testing in testings)

    def means_blank(self, testing: Testing, name: str) -> bool:
        """Whether `blank` stands in. A planned run's row with no result at all is only pending."""
        if self.spec.outcomes[name].blank is None or name not in testing.asked:
            return False
        said = [self.results[key] for key, _ in self.meant(testing)]
        return name not in said and (bool(said) or not testing.run.plan)

    def settings(self, named: Mapping[str, Any]) -> Values:
        """A stored recipe, under today's names."""
        today = {self._renamed.get(name, name): cell for name, cell in named.items()} | {**named}
        read = {n: self._read(n, today[n]) for n in self.spec.variables if n in today}
        return {name: cell for name, cell in read.items() if cell is not None}

    def _keys(self, head: Line) -> dict[str, str]:
        """What each of an entry's headings means today: what it matches, else what it meant."""
        then = head.get("columns", {})
        headings = list(then)
        places, doubts = locate(self.fields, headings)
        keys = {headings[place]: key for key, place in places.items()}
        for heading, key in then.items():
            if heading not in keys and key in self.fields and key not in places:
                keys[heading] = key
                if " is in " in doubts.get(key, ""):
                    self.doubts[doubts[key].partition(" Convert")[0]] = None
            elif heading in keys and key and key not in self.fields:
                self._renamed[key] = keys[heading]
        return {heading: keys.get(heading, EXTRA + plain(heading)) for heading in headings}

    def _read(self, key: str, cell: Any) -> Cell | None:
        """Text that today's spec cannot read stays, for whoever needs it to complain of."""
        if key not in self.fields:
            return float(cell) if isinstance(cell, int) else cell
        try:
            return self.fields[key].read(cell)
        except ValueError:
            return text_of(cell)

    def _replay(self, entry: Entry, keys: dict[str, str]) -> None:
        head = entry.head
        asked = frozenset(self.results[key] for key in keys.values() if key in self.results)
        outcomes = frozenset(self._renamed.get(name, name) for name in head.get("outcomes", ()))
        of_run = self._of_run - {keys.get(head.get("age", ""))}
        as_is = {k for k in keys.values() if k not in self.fields or not self.fields[k].choices}
        as_is -= set(IDS)
        for event in entry.events:
            run_id: str = self.aliases.get(event["run"]) or event["run"]
            run = self.runs.get(run_id)
            if run is None:
                run = self.runs[run_id] = Run(id=run_id, since=head["time"])
            run.events.append((head, event))
            self._mark(run, event)
            if "cells" not in event:
                continue
            testing = self.open(run, event.get("test", ""), head["entry"])
            testing.asked = testing.asked | asked if testing.asked else asked
            run.outcomes = run.outcomes or outcomes
            given = {
                keys[h]: c if type(c) is float and keys[h] in as_is else self._read(keys[h], c)
                for h, c in event["cells"].items()
            }
            if head["act"] == "correct":
                self.disputed.pop(run.id, None)
            replaced = [keys[heading] for heading in event.get("was", ())]
            self._take(testing, given, of_run, replaced)

    def _take(
        self, testing: Testing, given: dict[str, Cell | None], of_run: set[str], was: list[str]
    ) -> None:
        run = testing.run
        if run.values and any(key in of_run for key in was):
            run.recipes.append(dict(run.values))
        for key, cell in given.items():
            holder = run if key in of_run else testing
            if cell is not None and key not in holder.values:
                holder.values[key] = cell
                continue
            unasked = key not in was and key in self.fields
            if unasked and cell is not None and holder.conflicts({key: cell}):
                self.disputed[run.id] = None
            holder.put(key, cell)

    def _mark(self, run: Run, event: Line) -> None:
        if "planned" in event:
            run.plan = self.settings(event["planned"])
        match event["event"]:
            case "include":
                run.iteration, run.why = event["iteration"], "own"
            case "veto":
                run.status = VETOED
            case "withdraw" if "cells" not in event:
                run.status = WITHDRAWN
            case "fail" if "cells" not in event:
                run.status = event["how"]
        if event.get("restores"):
            run.status = None

    def issue(self, batch: Batch) -> None:
        for row in batch.runs:
            run_id = row[columns.RUN_ID]
            run = self.runs.setdefault(run_id, Run(id=run_id))
            run.plan = self.settings(row)
            run.iteration, run.since = batch.iteration, batch.issued
            run.why = row.get(columns.WHY, "")
