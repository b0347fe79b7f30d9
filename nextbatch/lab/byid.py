"""Matches the rows of a file that name their run."""

from collections import defaultdict

from nextbatch.errors import did_you_mean
from nextbatch.lab.batches import ISSUED_ID
from nextbatch.lab.book import IDS
from nextbatch.lab.cells import same, text_of
from nextbatch.lab.evidence import NEAR, Evidence
from nextbatch.lab.fields import LAB_ID
from nextbatch.lab.rows import Row
from nextbatch.lab.runs import Run, Testing, Values
from nextbatch.spec import columns


def id_of(row: Row) -> str | None:
    return next((text_of(row.values[key]) for key in IDS if key in row.values), None)


class ById:
    """Matches the rows that have an id which the ledger knows, or that start a run with one."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.book = evidence, evidence.book
        self.runs: dict[str, list[Run]] = defaultdict(list)
        """An id names several runs once a row under it has been called a repeat."""
        self._stated: dict[Run, Values] = defaultdict(dict)
        self.index()

    def index(self) -> None:
        self.runs.clear()
        for run in self.book.runs.values():
            names = [text_of(run.values[key]) for key in IDS if key in run.values]
            for name in dict.fromkeys([run.id, *names]):
                self.runs[name].append(run)

    def known(self, row: Row) -> list[Run]:
        for key in IDS:
            if key in row.values:
                name = text_of(row.values[key])
                if ISSUED_ID.fullmatch(name) and name.upper() in self.runs:
                    row.values[key] = name = name.upper()
                if found := self.runs.get(name):
                    return found
        return []

    def is_usable(self, row: Row) -> bool:
        """An id that nobody knows needs a recipe, and must not be one that a batch will get."""
        name = id_of(row)
        if name is None or self.known(row):
            return True
        if ISSUED_ID.fullmatch(name) or not row.values.keys() & self.book.spec.recipe_variables:
            report = self.evidence.changes.report
            hint = did_you_mean(name, self.runs) if len(report.problems) < 20 else ""
            key = columns.RUN_ID if columns.RUN_ID in row.values else LAB_ID
            report.fault([row.place], key, f'this campaign has no run "{name}". {hint}'.strip())
            return False
        return True

    def pair_agreeing(self, rows: list[Row]) -> None:
        for row in rows:
            for run in self.known(row) if row.results else ():
                found = [t for t in self._free(run, row) if self._holds(t, row)]
                if found and not self._differing(run, row):
                    self.evidence.agree(row, found[0])
                    break

    def settle(self, row: Row) -> None:
        evidence = self.evidence
        if testing := evidence.paired.get(row):
            run: Run | None = testing.run
        else:
            run, testing = self._place(row, self.known(row))
        if run is None:
            run = evidence.changes.new_run(row, name := id_of(row) or "")
            self.runs[name].append(run)
        evidence.write(row, run, testing)
        for name in self.book.spec.recipe_variables:
            if name in row.values and same(row.values[name], run.values.get(name)):
                self._stated[run][name] = row.values[name]

    def _free(self, run: Run, row: Row) -> list[Testing]:
        return [t for t in self.book.at(run, row.age) if t not in self.evidence.taken]

    @staticmethod
    def _holds(testing: Testing, row: Row) -> bool:
        return all(testing.has_had(key, cell) for key, cell in row.results.items())

    def _differing(self, run: Run, row: Row) -> list[str]:
        """The variables in which the row shows a recipe that the run has never had."""
        recipe = {n: row.values[n] for n in self.book.spec.recipe_variables if n in row.values}
        return [n for n in run.conflicts(recipe) if not same(recipe[n], run.plan.get(n))]

    def _place(self, row: Row, runs: list[Run]) -> tuple[Run | None, Testing | None]:
        """The run and the row of the ledger that this one goes into; None for a new one."""
        evidence = self.evidence
        options = []
        for run in runs[:1] + runs[1:][-NEAR:]:
            there = self._free(run, row) or self.book.at(run, row.age)
            testing = there[0] if there else None
            conflicts = testing.conflicts(row.results) if testing else []
            rank = (bool(self._differing(run, row)), testing in evidence.taken, bool(conflicts))
            options.append((rank, run, testing))
        if not options:
            return None, None
        (_, again, conflict), run, testing = min(options, key=lambda option: option[0])
        if not self._is_same_run(row, run, testing):
            return None, None
        if testing and again and conflict:
            number = evidence.changes.report.grid.rows[evidence.taken[testing].place]
            belongs = evidence.ask_of(row, testing, f"row {number}, which has the same id")
        elif testing and evidence.changed == "repeat" and row.results:
            belongs = not again and (not conflict or evidence.is_edit(row, testing))
        else:
            belongs = True
        return (run, testing or self._moved(row, run)) if belongs else (None, None)

    def _is_same_run(self, row: Row, run: Run, testing: Testing | None) -> bool:
        """A lab that numbers each week's mixes from 1 must not overwrite last week's."""
        differing = self._differing(run, row)
        if twice := [name for name in differing if name in self._stated.get(run, ())]:
            question = (
                f"another row gives {run.id} a different {twice[0]}. (If that is the age at "
                'testing, name it in the outcome\'s "at".) This may correct it, or be another run.'
            )
            return self.evidence.ask(row, twice[0], question)
        if not differing or (testing and row.results and self._holds(testing, row)):
            return True
        if testing and self.evidence.is_edit(row, testing):
            return True
        if len(differing) == 1 and not (testing and testing.conflicts(row.results)):
            return True
        question = (
            f"run {run.id} was reported with another recipe. "
            "This may correct it, or be another run under the same id."
        )
        return self.evidence.ask(row, differing[0], question)

    def _moved(self, row: Row, run: Run) -> Testing | None:
        """The row of this run whose age was mended, in this sheet or since it was saved."""
        evidence, age = self.evidence, self.book.spec.age
        for testing in run.testings.values() if age and row.age is not None and row.results else ():
            if testing not in evidence.taken and testing.entry and self._holds(testing, row):
                assert age and row.age is not None
                if testing.has_had(age, row.age) or evidence.is_edit(row, testing):
                    return testing
        return None
