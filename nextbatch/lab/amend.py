"""Amendments. Each adds to the ledger who, when and why, and leaves the original in it."""

import math
import re
from collections.abc import Mapping
from os import PathLike
from typing import Any

import pandas as pd

from nextbatch.errors import DataError, did_you_mean
from nextbatch.lab.book import Book
from nextbatch.lab.cells import NOT_MADE, SPOILED, Cell, failure, same, text_of
from nextbatch.lab.changes import fresh_id, testing_name
from nextbatch.lab.fields import locate
from nextbatch.lab.findings import outside
from nextbatch.lab.folder import Folder
from nextbatch.lab.frames import as_recipes, frame_grid, read_recipes
from nextbatch.lab.intake import entry_head
from nextbatch.lab.ledger import Line, Receipt, append
from nextbatch.lab.report import read_report
from nextbatch.lab.runs import WITHDRAWN, Run, Testing, is_value
from nextbatch.lab.schema import validate
from nextbatch.lab.table import goal_age
from nextbatch.spec import Spec, columns
from nextbatch.spec.batch import MAX_BATCH
from nextbatch.spec.words import named

Given = Mapping[str, Cell | None]


def correct(
    folder: Folder,
    spec: Spec,
    run_id: str,
    values: Mapping[str, Any],
    *,
    reason: str,
    who: str,
    age: float | None = None,
    confirm: bool = False,
) -> Receipt:
    """Set results or amounts as made. With no values, bring back a run that was set aside."""
    book = Book(folder, spec)
    run = book.find(run_id)
    given = _read(book, values, confirm)
    restored = run.status and (not given or given.keys() & book.results)
    told = [f"{run.id} counts again."] if restored else []
    if not given and not restored:
        raise DataError("Say what to correct, such as strength=41.2.")
    events: list[Line] = []
    if given:
        of_row = not given.keys() <= set(spec.recipe_variables)
        testing = _testing(book, run, age, given) if of_row or not run.testings else None
        testing = testing or next(iter(run.testings.values()))
        olds = {key: book.holder(testing, key).values.get(key, run.plan.get(key)) for key in given}
        news = {k: c for k, c in given.items() if not same(olds[k], c) or run.id in book.disputed}
        moved = news.get(spec.age or "")
        if moved is not None and set(book.at(run, moved)) - {testing}:
            raise DataError(f"{run.id} already has a row at {spec.age} {text_of(moved)}.")
        told += [
            f"{run.id}: {book.fields[key].headings[0]} was {text_of(olds[key]) or 'blank'} "
            f"and is now {text_of(cell)}."
            for key, cell in news.items()
        ]
        if news:
            events.append(_cells(book, testing, "correction", _without_stale_means(book, news)))
    if restored:
        events.append({"event": "restore", "run": run.id, "restores": True})
    if not events:
        return Receipt(summary=(f"{run.id} has these values already.",), changed=False)
    return _enter(folder, book, ("correct", who, reason), events, told)


def withdraw(
    folder: Folder,
    spec: Spec,
    run_id: str,
    *,
    reason: str,
    who: str,
    age: float | None = None,
    outcome: str | None = None,
) -> Receipt:
    """Stop using a run, or only its results at one age or of one outcome."""
    book = Book(folder, spec)
    run = book.find(run_id)
    if run.status == WITHDRAWN:
        return Receipt(summary=(f"{run.id} is withdrawn already.",), changed=False)
    events: list[Line] = [{"event": "withdraw", "run": run.id}]
    what = run.id
    if age is not None or outcome is not None:
        names = _outcomes(book, outcome)
        testings = list(run.testings.values()) if age is None else book.at(run, _age(book, age))
        struck = {testing: _struck(book, testing, names, WITHDRAWN) for testing in testings}
        events = [_cells(book, t, "withdraw", cells) for t, cells in struck.items() if cells]
        what = f"{outcome or 'The result'} of {run.id}{_at(book, age)}"
        if not events:
            raise DataError(f"{what} is not there to withdraw.")
    told = f"{what} is withdrawn. The ledger keeps it, but the model no longer uses it."
    return _enter(folder, book, ("withdraw", who, reason), events, [told])


def fail(
    folder: Folder,
    spec: Spec,
    run_id: str,
    how: str,
    *,
    reason: str,
    who: str,
    age: float | None = None,
    outcome: str | None = None,
) -> Receipt:
    """`how` is "could not be made", "not made", or "spoiled", which may be said of one test."""
    book = Book(folder, spec)
    run, how = book.find(run_id), failure(re.sub(r"[-_\s]+", " ", how.strip())) or ""
    if not how:
        raise DataError('Say how it failed: "could not be made", "spoiled" or "not made".')
    if how == SPOILED:
        names = _outcomes(book, outcome)
        testing = _testing(book, run, age, dict.fromkeys(names))
        waiting = [n for n in book.awaited(run) if n in names and not testing.is_settled(n)]
        if waiting and outcome is None:
            names = waiting
        cells = dict.fromkeys(names, SPOILED) | _struck(book, testing, names, SPOILED)
        event = _cells(book, testing, "fail", cells) | {"how": how}
        told = f"The test of {run.id}{_at(book, book.age(testing))} is spoiled: measure it again."
        return _enter(folder, book, ("fail", who, reason), [event], [told])
    if age is not None or outcome is not None:
        raise DataError(f'"{how}" is said of a whole run, not of one age or outcome.')
    _require_no_results(book, run)
    effect = "its place is free" if how == NOT_MADE else "the search will avoid its like"
    told = f'{run.id} is recorded as "{how}": {effect}.'
    event = {"event": "fail", "run": run.id, "how": how}
    return _enter(folder, book, ("fail", who, reason), [event], [told])


def veto(folder: Folder, spec: Spec, run_id: str, *, reason: str, who: str) -> Receipt:
    """Strike a run from its batch. Its recipe is not proposed again."""
    book = Book(folder, spec)
    run = book.find(run_id)
    _require_no_results(book, run)
    told = f"{run.id} is vetoed, and its recipe will not be proposed again."
    return _enter(folder, book, ("veto", who, reason), [{"event": "veto", "run": run.id}], [told])


def include(
    folder: Folder,
    spec: Spec,
    recipes: pd.DataFrame | str | PathLike[str],
    *,
    reason: str,
    who: str,
) -> Receipt:
    """Add the lab's own recipes, as a frame or a file, to the latest batch."""
    book = Book(folder, spec)
    if isinstance(recipes, pd.DataFrame):
        frame = as_recipes(spec, recipes)
    else:
        frame = read_recipes(spec, recipes)
    if not 0 < len(frame) <= MAX_BATCH:
        raise DataError(f"Give from 1 to {MAX_BATCH:,} recipes to include.")
    iteration = max((batch.iteration for batch in book.batches), default=0)
    events: list[Line] = []
    for row in frame[spec.recipe_variables].to_dict("records"):
        plan = {str(name): cell for name, cell in row.items()}
        run_id = fresh_id(book, "OWN", plan | {"_who": who, "_iteration": float(iteration)})
        book.runs[run_id] = Run(id=run_id)
        events.append({"event": "include", "run": run_id, "iteration": iteration, "planned": plan})
    ids = [event["run"] for event in events]
    told = [f"Included, and now pending: {named('run', ids, 20)}."]
    told += [found.summary for found in outside(spec, frame.assign(**{columns.RUN_ID: ids}))]
    return _enter(folder, book, ("include", who, reason), events, told)


def _enter(
    folder: Folder, book: Book, act: tuple[str, str, str], events: list[Line], told: list[str]
) -> Receipt:
    """`act` is the verb, who and why."""
    if not act[2].strip():
        raise DataError("Give a reason: it is kept in the ledger.")
    keys = [key for event in events for key in event.get("cells", ())]
    headings = {key: book.fields[key].headings[0] for key in keys}
    for event in events:
        for part in {"cells", "was"} & event.keys():
            event[part] = {headings[key]: cell for key, cell in event[part].items()}
        if (run := book.runs[event["run"]]).plan and not run.events:
            event["planned"] = run.plan
    append(folder, book.entries, entry_head(*act, book, headings), events)
    return Receipt(summary=tuple(told), runs=tuple(dict.fromkeys(e["run"] for e in events)))


def _cells(book: Book, testing: Testing, kind: str, given: Given) -> Line:
    """The event that puts these values in a row."""
    olds = {key: book.holder(testing, key).values.get(key) for key in given}
    cells = dict(given)
    if book.spec.age and not testing.entry:
        cells = {book.spec.age: book.age(testing)} | cells
    event: Line = {"event": kind, "run": testing.run.id, "cells": cells}
    event |= {"test": testing.name} if testing.name else {}
    was = {key: old for key, old in olds.items() if old is not None}
    return event | ({"was": was} if was else {})


def _read(book: Book, values: Mapping[str, Any], confirm: bool) -> dict[str, Cell]:
    """Typed values, checked as a file's would be."""
    fields = {key: one for key, one in book.fields.items() if key != columns.RUN_ID}
    names = [str(name) for name in values]
    for place in sorted(set(range(len(names))) - set(locate(fields, names)[0].values())):
        known = [one.headings[-1] for one in fields.values()]
        raise DataError(f'There is no "{names[place]}" to set. {did_you_mean(names[place], known)}')
    frame = pd.DataFrame([list(values.values())], columns=names, dtype=object)
    report = read_report(frame_grid(frame, ""), fields, book.spec.lab.decimal)
    validate(report, book, confirm=confirm)
    for key, column in report.values.items():
        if pd.isna(column[0]):
            report.fault([0], key, 'give a value. To take a result away, use "withdraw".')
    if report.problems:
        lines = [
            f"{report.heading(key or '')}: {text}" for (_, key), text in report.problems.items()
        ]
        raise DataError("\n".join(lines))
    return {key: column.tolist()[0] for key, column in report.values.items()}


def _without_stale_means(book: Book, given: Given) -> Given:
    """A mean that the sheet gave no longer holds once one of its specimens has changed."""
    return {book.results[key]: None for key in given if key in book.results} | dict(given)


def _testing(book: Book, run: Run, age: float | None, given: Given) -> Testing:
    """The row that is meant; a new one, if the run has none there."""
    spec, rows = book.spec, list(run.testings.values())
    if age is not None:
        wanted: float | None = _age(book, age)
    else:
        holding = [t for t in rows if any(is_value(t.values.get(key)) for key in given)]
        measured = [t for t in rows if any(is_value(cell) for _, cell in book.meant(t))]
        if len(holding) > 1 or (len(measured) > 1 and not holding):
            ages = ", ".join(text_of(book.age(testing)) for testing in measured)
            raise DataError(f"{run.id} has results at {spec.age} {ages}. Say which with --age.")
        if holding and not book.awaited(run):
            return holding[0]
        if holding and spec.age:
            raise DataError(f"{run.id} has a result, and one to come. Say which with --age.")
        wanted = goal_age(spec, next((book.results[k] for k in given if k in book.results), None))
    if found := book.at(run, wanted):
        return found[0]
    testing = book.open(run, testing_name(run, wanted))
    if spec.age and wanted is not None:
        testing.values[spec.age] = wanted
    return testing


def _age(book: Book, age: float) -> float:
    if not book.spec.age:
        raise DataError('--age needs an outcome with "at" in params.yaml.')
    if not math.isfinite(age):
        raise DataError(f"{age} is not an age.")
    return float(age)


def _at(book: Book, age: Cell | None) -> str:
    return "" if age is None else f" at {book.spec.age} {text_of(age)}"


def _outcomes(book: Book, outcome: str | None) -> list[str]:
    measured = book.spec.measured
    if outcome is not None and outcome not in measured:
        raise DataError(f'There is no outcome "{outcome}". {did_you_mean(outcome, measured)}')
    return list(measured) if outcome is None else [outcome]


def _struck(book: Book, testing: Testing, names: list[str], word: str) -> dict[str, Cell | None]:
    """A word in place of these outcomes' results, and nothing for their specimens and spreads."""
    held = [k for k, cell in testing.values.items() if k in book.fields and is_value(cell)]
    keys = {key: book.fields[key].outcome for key in held if book.fields[key].outcome in names}
    return dict.fromkeys(keys) | {name: word for name in keys.values() if name}


def _require_no_results(book: Book, run: Run) -> None:
    if book.has_results(run):
        raise DataError(f'{run.id} has results, so it was made. To set them aside, use "withdraw".')
