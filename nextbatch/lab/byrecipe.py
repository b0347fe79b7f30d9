"""Matches the rows of a file by recipe: nothing may be lost, and nothing counted twice."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from nextbatch.lab.book import IDS
from nextbatch.lab.cells import Cell, same, text_of
from nextbatch.lab.evidence import NEAR, Evidence
from nextbatch.lab.rows import Row
from nextbatch.lab.runs import Run, Testing, is_value

Key = tuple[Any, ...]


def rounded(cell: Cell | None) -> Cell | None:
    """A number to 20 bits, about six digits, to look it up by (Veltkamp's splitting).

    Typed decimals lie on the edges of decimal rounding, where the last bit would decide.
    """
    return (big := cell * (2.0**33 + 1)) - (big - cell) if isinstance(cell, float) else cell


class ByRecipe:
    """Matches the rows that have no id which the ledger knows."""

    def __init__(self, evidence: Evidence, rows: list[Row], claimed: set[Run]) -> None:
        self.evidence, self.book, self.rows = evidence, evidence.book, rows
        self.claimed = claimed
        report, spec = evidence.changes.report, self.book.spec
        self.names = [name for name in spec.recipe_variables if name in report.places]
        self.runs: dict[Key, dict[Run, None]] = defaultdict(dict)
        self.free: dict[Key, deque[Run]] = {}
        """The runs of each recipe that no row has claimed, those still awaited first."""
        self.masks: dict[tuple[str, ...], None] = {}
        """Each set of variables that some run is known by."""
        self.news = 0
        """How many of the file's runs have a recipe that the ledger lacks."""
        self.rivals: Counter[str] = Counter()
        """By entry, its rows that share their recipe with an unpaired run of this file."""
        self.absent: dict[Key, list[Testing]] = defaultdict(list)
        """By their results, the rows that a sheet saved again no longer shows."""
        for run in self.book.runs.values() if rows else ():
            if run not in claimed:
                for recipe in self._recipes(run):
                    mask = tuple(name for name in self.names if name in recipe)
                    self.masks[mask] = None
                    self.runs[self._key(recipe, mask)][run] = None

    def _recipes(self, run: Run) -> Iterator[Mapping[str, Cell]]:
        """Every recipe that a sheet may show for this run: as made, as planned, or since mended."""
        rows = [] if self.book.spec.age else [t.values for t in run.testings.values()]
        for values in (run.values, *run.recipes):
            for own in rows or [{}]:
                yield run.plan | values | own
        if run.plan and run.values:
            yield run.plan

    @staticmethod
    def _key(values: Mapping[str, Cell], mask: Sequence[str]) -> Key:
        return (tuple(mask), *map(rounded, map(values.get, mask)))

    def _keys(self, row: Row) -> list[Key]:
        """A run from before a variable was added is known by the variables that it has."""
        keys = (self._key(row.values, mask) for mask in self.masks)
        return [key for key in keys if key in self.runs]

    def pair_agreeing(self) -> None:
        """Pair each row with one of the same recipe and age that shares results with it."""
        evidence, index = self.evidence, self._index()
        rows = sorted((r for r in self.rows if r.results), key=lambda row: -len(row.results))
        for wholly in (True, False) if index else ():
            for row in rows:
                if row not in evidence.paired and (found := self._agreeing(row, index, wholly)):
                    evidence.agree(row, found)
        has_news = any(row not in evidence.paired for row in rows)
        for row in [r for r in rows if r in evidence.paired and self._is_repeat(r, has_news)]:
            evidence.part(row)

    def _is_repeat(self, row: Row, has_news: bool) -> bool:
        """Whether an id, a date, a lot or a pending repeat shows that equal results are two."""
        evidence, testing = self.evidence, self.evidence.paired[row]
        clashes = evidence.clashes(row, testing)
        if not evidence.is_resaved(testing, paired=True):
            twins = (r for key in self._keys(row) for r in islice(reversed(self.runs[key]), NEAR))
            pending = (run.plan and not run.testings and not run.status for run in twins)
            return bool(clashes) or (has_news and any(pending))
        if not clashes:
            return False
        question = f"this is run {testing.run.id} with another id, or a repeat of it."
        return clashes[-1] in IDS and not evidence.ask(row, clashes[-1], question)

    def _index(self) -> dict[Key, deque[Testing]]:
        index: dict[Key, deque[Testing]] = defaultdict(deque)
        for recipe, runs in self.runs.items():
            for testing in (t for run in runs for t in run.testings.values()):
                ages = [self.book.age(testing), *testing.former.get(self.book.spec.age or "", ())]
                for key in self.book.results:
                    for cell in (testing.values.get(key), *testing.former.get(key, ())):
                        for age in ages if cell is not None else ():
                            index[recipe, age, key, rounded(cell)].append(testing)
        return dict(index)

    def _agreeing(self, row: Row, index: dict[Key, deque[Testing]], wholly: bool) -> Testing | None:
        taken, best = self.evidence.taken, None
        for recipe in self._keys(row):
            for key, cell in islice(row.results.items(), 1 if wholly else None):
                found = index.get((recipe, row.age, key, rounded(cell)), deque())
                while found and found[0] in taken:
                    found.popleft()
                for testing in (t for t in found if t not in taken):
                    known = all(testing.has_had(k, c) for k, c in row.results.items())
                    if known or not (wholly or testing.conflicts(row.results)):
                        if not self.evidence.clashes(row, testing):
                            return testing
                        best = best or testing
        return best

    def settle(self) -> list[Row]:
        """Write each row into the run that it agrees with, fills in or corrects, or a new one.

        Gives back the rows of new runs that bring their own id.
        """
        evidence = self.evidence
        trials = self._trials()
        self.claimed |= {testing.run for testing in evidence.taken}
        unknown = [t for t in trials if not any(row in evidence.paired for row in t)]
        self.news = sum(not self._keys(trial[0]) for trial in unknown)
        self.rivals = Counter(
            testing.entry
            for runs in {key: self.runs[key] for t in unknown for key in self._keys(t[0])}.values()
            for run in runs
            for testing in run.testings.values()
        )
        for testing in evidence.old:
            if testing not in evidence.taken and evidence.is_resaved(testing):
                self.absent[self._signature(testing.values)].append(testing)
        # A row that was blank and still is keeps its place. Other blank rows choose last.
        for trial in unknown:
            if not any(row.results for row in trial):
                self._keep_blank(trial[0])
        trials.sort(key=lambda trial: not any(row.results for row in trial))
        return [row for trial in trials for row in self._settle(trial)]

    def _keep_blank(self, row: Row) -> None:
        evidence = self.evidence
        for run in self._candidates(row):
            blank = not any(map(evidence.has_results, run.testings.values()))
            for testing in self.book.at(run, row.age) if blank and not run.plan else ():
                if not evidence.clashes(row, testing):
                    evidence.paired[row], evidence.taken[testing] = testing, row
                    self.claimed.add(run)
                    return

    def _signature(self, values: Mapping[str, Cell]) -> Key:
        return tuple(rounded(values.get(key)) for key in self.book.results)

    def _trials(self) -> list[list[Row]]:
        """The file's rows, grouped in runs: one recipe, with no age twice."""
        if not self.book.spec.age and not any(key in IDS for key in self.evidence.changes.headings):
            return [[row] for row in self.rows]
        trials: dict[Key, list[dict[Cell | None, Row]]] = defaultdict(list)
        order, last = [], None
        for row in self.rows:
            ids = tuple(row.values.get(key) for key in IDS)
            twins = trials[ids if any(ids) else self._key(row.values, self.names)]
            # Twins come run by run, or age by age.
            near: list[Any] = [last] if twins and last is twins[-1] and len(twins[0]) > 1 else []
            last = next((t for t in (*near, *twins[-NEAR:]) if t and row.age not in t), None)
            if last is None:
                twins.append(last := {})
                order.append(last)
            last[row.age] = row
        return [list(trial.values()) for trial in order]

    def _settle(self, trial: list[Row]) -> list[Row]:
        evidence = self.evidence
        homes = [evidence.paired[row].run for row in trial if row in evidence.paired]
        home = homes[0] if homes else self._home(trial)
        if home is None and any(key in trial[0].values for key in IDS):
            return trial
        for row in trial:
            testing = evidence.paired.get(row)
            if testing is None and home is not None:
                there = self.book.at(home, row.age)
                testing = next((t for t in there if t not in evidence.taken), None)
                if testing is None and there:
                    home = self._home([row])
                    testing = next(iter(self.book.at(home, row.age)), None) if home else None
                elif testing is None and row.results:
                    testing = self._edited(row, home)
            if testing is None and home is None:
                first = min(trial, key=lambda r: (not r.results, text_of(r.age).zfill(20)))
                home = evidence.changes.new_run(first)
            run = testing.run if testing else home
            assert run is not None
            self.claimed.add(run)
            evidence.write(row, run, testing)
        return []

    def _home(self, trial: list[Row]) -> Run | None:
        """The run that rows with nothing in common with the ledger fill in, or correct."""
        evidence, fitting, differing = self.evidence, [], []
        for run in self._candidates(trial[0]):
            pairs = [(row, t) for row in trial for t in self.book.at(run, row.age)]
            resaved = any(evidence.is_resaved(t) for t in run.testings.values())
            clashes = {k for t in run.testings.values() for k in evidence.clashes(trial[0], t)}
            if clashes & set(IDS) or (clashes and not resaved):
                continue
            if conflicts := [(row, t) for row, t in pairs if t.conflicts(row.results)]:
                differing.append(conflicts[0])
            elif pairs or resaved or self._continues(run, trial):
                fitting.append((not (resaved and pairs), not self.book.awaited(run), run))
        best = min(fitting, key=lambda fit: fit[:2], default=None)
        if best and not best[0]:
            return best[2]
        if edits := [(row, t) for row, t in differing if evidence.is_edit(row, t)]:
            return min(edits, key=lambda pair: len(pair[1].conflicts(pair[0].results)))[1].run
        if best:
            return best[2]
        for row, testing in differing:
            if evidence.overlaps(testing) or not self.news or self._is_whole_file(testing):
                what = f"run {testing.run.id}, which has the same recipe"
                return testing.run if evidence.ask_of(row, testing, what) else None
        if differing and evidence.changed == "correction":
            return differing[0][1].run
        edited = (self._edited(row, None) for row in trial if row.results)
        return next((testing.run for testing in edited if testing), None)

    def _is_whole_file(self, testing: Testing) -> bool:
        """Whether this file has the recipe of every row that came with this one."""
        return self.rivals[testing.entry] > self.evidence.siblings(testing)

    def _candidates(self, row: Row) -> Iterator[Run]:
        """The unclaimed runs of this recipe, or the likeliest of them if there are very many."""
        for key in self._keys(row):
            if key not in self.free:
                free = (run for run in self.runs[key] if run not in self.claimed)
                self.free[key] = deque(sorted(free, key=lambda run: not self.book.awaited(run)))
            while self.free[key] and self.free[key][0] in self.claimed:
                self.free[key].popleft()
            near = islice((run for run in self.free[key] if run not in self.claimed), NEAR)
            yield from (run for run in near if self._is_open(run, row))

    def _is_open(self, run: Run, row: Row) -> bool:
        if row.results and self.book.status(run):
            return False
        for name in self.names:
            if name not in run.values and name not in run.plan:
                assumed = self.book.setting(run, name)
                resaved = any(map(self.evidence.is_resaved, run.testings.values()))
                if not (resaved or assumed is None or same(assumed, row.values.get(name))):
                    return False
        return True

    def _continues(self, run: Run, trial: list[Row]) -> bool:
        """Whether these can be later results of the run."""
        ages = [self.book.age(t) for t in run.testings.values() if self.evidence.has_results(t)]
        numbers = [age for age in (*ages, *(row.age for row in trial)) if isinstance(age, float)]
        return bool(self.book.awaited(run)) or not ages or max(numbers, default=None) not in ages

    def _edited(self, row: Row, home: Run | None) -> Testing | None:
        """A row that the sheet has lost, with just these results: its recipe or age was mended."""
        evidence = self.evidence
        if (
            not self.absent
            or not any(map(is_value, row.results.values()))
            or row.values.keys() & set(IDS)
        ):
            return None
        for testing in self.absent.get(self._signature(row.results), ())[:NEAR]:
            run = testing.run
            if testing in evidence.taken or run is not (home or run):
                continue
            differing = [
                name
                for name in self.book.spec.variables
                if name in row.values
                and not same(row.values[name], self.book.setting(run, name, testing))
            ]
            if len(differing) > 1 and 2 * len(differing) > len(self.names):
                continue
            question = (
                f"this row has the results of run {run.id}, which the sheet no longer shows. "
                "It may correct that run, or be another."
            )
            if evidence.is_edit(row, testing) or evidence.ask(row, None, question):
                return testing
        return None
