"""Where a campaign stands: its table, and what is pending, due and vetoed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nextbatch.errors import DataError, SpecError
from nextbatch.lab.book import Book, without_collection
from nextbatch.lab.cells import UNMAKEABLE, Cell, size
from nextbatch.lab.fields import plain_unit
from nextbatch.lab.findings import findings
from nextbatch.lab.folder import Folder
from nextbatch.lab.report import Column
from nextbatch.lab.runs import EXTRA, VETOED, Run, Testing, is_value
from nextbatch.lab.table import build_table
from nextbatch.spec import Finding, Spec, columns
from nextbatch.spec.words import named

_DAYS = {"": 1.0, "d": 1.0, "h": 1 / 24, "min": 1 / 1440, "week": 7.0, "month": 365.25 / 12}


def read_state(folder: Folder, spec: Spec, before: int | None = None) -> "State":
    """The whole ledger, and the batches issued before iteration `before`."""
    return State(Book(folder, spec, before))


class State:
    """Each part is worked out when it is first asked for."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._spec = book.spec

    @cached_property
    @without_collection()
    def table(self) -> pd.DataFrame:
        """A row for each run and age with a result, and for each run that could not be made."""
        book, spec = self._book, self._spec
        rows: list[tuple[Run, Testing | None]] = []
        for run in self._usable:
            if (status := book.status(run)) == UNMAKEABLE:
                rows.append((run, None))
            elif status is None:
                tested = sorted(run.testings.values(), key=lambda t: size(book.age(t)))
                rows += [(run, testing) for testing in tested]
        values = self._variables(rows) | self._results(rows)
        made = np.array([testing is not None for _, testing in rows], dtype=bool)
        table = build_table(spec, values | ({} if made.all() else {columns.MADE: made}))
        table = table[table[list(spec.measured)].notna().any(axis=1) | ~made].copy()
        for name, v in spec.variables.items():
            if v.observed and not made.all():
                # Nothing was observed of a recipe that could not be made: any usual value will do.
                usual = [*table[name].mode(), v.choices[0] if v.choices else sum(v.bounds) / 2]
                table.loc[~table[columns.MADE] & table[name].isna(), name] = usual[0]
        self._require(table, list(spec.variables))
        return table.reset_index(drop=True)

    @cached_property
    def pending(self) -> pd.DataFrame:
        """run_id and the recipe of each run whose goal results are still awaited."""
        return self._recipes([run for run in self._usable if run.id in self._awaited])

    @cached_property
    def avoid(self) -> pd.DataFrame:
        """The recipes that were vetoed."""
        vetoed = [run for run in self._usable if self._book.status(run) == VETOED]
        return self._recipes(vetoed).drop(columns=columns.RUN_ID)

    @cached_property
    def issued(self) -> pd.DataFrame:
        """Every run that an iteration proposed, as planned, with its frozen predictions."""
        book, names = self._book, list(self._spec.variables)
        rows = [
            row | book.runs[row[columns.RUN_ID]].plan | {"iteration": batch.iteration}
            for batch in book.batches
            for row in batch.runs
        ]
        first = ["iteration", columns.RUN_ID, *names, columns.WHY]
        frame = pd.DataFrame(rows)
        return frame.reindex(columns=[*first, *(c for c in frame.columns if c not in first)])

    @cached_property
    def open_batches(self) -> int:
        """How many batches are still wholly or partly unmeasured."""
        waiting = {self._book.runs[run_id].iteration for run_id in self._awaited}
        return len(waiting & {batch.iteration for batch in self._book.batches})

    @cached_property
    def measured(self) -> int:
        """Results: one for each run and age, blanks left out."""
        return int(self.table[list(self._spec.measured)].notna().any(axis=1).sum())

    @cached_property
    def findings(self) -> list[Finding]:
        return findings(self._book, self.table, self._retired)

    def due(self, today: date) -> pd.DataFrame:
        """A row for each awaited result, earliest first: run_id, outcome, due (ISO), overdue.

        `due` is None where neither an age nor `lab.turnaround_days` says when.
        """
        rows = []
        for run_id, names in self._awaited.items():
            for name in names:
                day = self._due(self._book.runs[run_id], name)
                late = day is not None and day.isoformat() < today.isoformat()[:10]
                rows.append((run_id, name, day.isoformat() if day else None, late))
        rows.sort(key=lambda row: (row[2] is None, row[2] or ""))
        frame = pd.DataFrame(rows, columns=[columns.RUN_ID, "outcome", "due", "overdue"])
        return frame.astype({"overdue": bool})

    def history(self, run_id: str) -> list[dict[str, Any]]:
        """What happened to a run, oldest first: each event with its time, who, reason and file."""
        shown = ("time", "who", "reason", "file", "sheet", "stored")
        run = self._book.find(run_id)
        return [
            {key: head[key] for key in shown if key in head}
            | {key: value for key, value in event.items() if key not in ("format", "n")}
            | {"run": run.id}
            for head, event in run.events
        ]

    @cached_property
    def _awaited(self) -> dict[str, list[str]]:
        return {r.id: names for r in self._book.runs.values() if (names := self._book.awaited(r))}

    @cached_property
    def _retired(self) -> list[str]:
        """The runs made with a category that the spec does not list."""
        known = {n: {*v.choices, None} for n, v in self._spec.variables.items() if v.choices}
        return [
            run.id
            for run in self._book.runs.values()
            if any(
                self._book.setting(run, name, testing) not in choices
                for name, choices in known.items()
                for testing in run.testings.values() or [None]
            )
        ]

    @cached_property
    def _usable(self) -> list[Run]:
        retired = set(self._retired)
        return [run for run in self._book.runs.values() if run.id not in retired]

    def _recipes(self, runs: list[Run]) -> pd.DataFrame:
        frame = pd.DataFrame(self._variables([(run, None) for run in runs]))
        self._require(frame, self._spec.recipe_variables)
        return frame.astype({name: "str" for name in frame if frame[name].dtype == object})

    def _variables(self, rows: Sequence[tuple[Run, Testing | None]]) -> dict[str, Column]:
        found = {columns.RUN_ID: np.array([run.id for run, _ in rows], dtype=object)}
        for name, variable in self._spec.variables.items():
            cells = [self._book.setting(run, name, testing) for run, testing in rows]
            if not variable.choices:
                self._readable(name, rows, [isinstance(cell, str) for cell in cells], cells)
            found[name] = np.array(cells, dtype=object if variable.choices else float)
        return found

    def _results(self, rows: Sequence[tuple[Run, Testing | None]]) -> dict[str, Column]:
        found: dict[str, Column] = {}
        for key, one in self._book.fields.items():
            if one.outcome is None:
                continue
            cells = [testing.values.get(key) if testing else None for _, testing in rows]
            codes = {code.casefold() for code in one.codes}
            odd = [is_value(c) and np.isnan(size(c)) and c not in codes for c in cells]
            self._readable(key, rows, odd, cells)
            if key == one.outcome and (blank := self._spec.outcomes[key].blank) is not None:
                means = [bool(t and self._book.means_blank(t, key)) for _, t in rows]
                cells = [blank if yes else cell for yes, cell in zip(means, cells, strict=True)]
            if key == one.outcome or any(cell is not None for cell in cells):
                found[key] = np.array(cells, dtype=object)
        return found

    def _readable(
        self, key: str, rows: Sequence[tuple[Run, Any]], odd: list[bool], cells: Sequence[Any]
    ) -> None:
        if any(odd):
            shown = [f'{rows[i][0].id} ("{cells[i]}")' for i, is_odd in enumerate(odd) if is_odd]
            one = self._book.fields[key]
            mend = f", or say what it stands for under {one.outcome}.codes" if one.outcome else ""
            raise DataError(
                f'"{one.headings[0]}" is not a number in {named("run", shown)}. '
                f'Give the number with "nextbatch correct"{mend}.'
            )

    def _require(self, frame: pd.DataFrame, names: Sequence[str]) -> None:
        for name in names:
            if (blank := frame[name].isna()).any():
                runs = list(dict.fromkeys(frame[columns.RUN_ID][blank]))
                raise SpecError(
                    f"{name} has no value in {named('run', runs, 4)}. Give the value that they "
                    f'had as "earlier" under {name} in params.yaml, or add a file with that column.'
                )

    def _due(self, run: Run, name: str) -> date | None:
        """The day on which it was made, or else issued, plus the age or the lab's turnaround."""
        at, days, made = self._spec.outcomes[name].at or {}, [], _made_on(run)
        for age, value in at.items():
            if factor := _DAYS.get(plain_unit(self._spec.unit(age))):
                days.append(value * factor)
        if self._spec.lab.turnaround_days and not (days and made):
            days.append(self._spec.lab.turnaround_days)
        start = made or date.fromisoformat(run.since[:10])
        return start + timedelta(days=round(min(max(days), 36_500))) if days else None


def _made_on(run: Run) -> date | None:
    """Only a date that cannot be mistaken counts: 01/02/2024 is kept, but not read."""
    days = []
    for testing in run.testings.values():
        cell: Cell = testing.values.get(f"{EXTRA}date", "")
        with suppress(ValueError):
            if found := re.match(r"20\d\d-\d\d-\d\d", str(cell)):
                days.append(date.fromisoformat(found[0]))
    return min(days, default=None)
