"""`add`: a results file into the ledger, whole or not at all."""

import hashlib
import re
from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd

from nextbatch.errors import DataError
from nextbatch.lab.book import IDS, Book, without_collection
from nextbatch.lab.byid import ById
from nextbatch.lab.byrecipe import ByRecipe
from nextbatch.lab.cells import text_of
from nextbatch.lab.changes import Changes
from nextbatch.lab.evidence import Changed, Evidence
from nextbatch.lab.files import read_bytes, read_grid
from nextbatch.lab.findings import outside
from nextbatch.lab.folder import Folder
from nextbatch.lab.ledger import Line, Receipt, append, write_whole
from nextbatch.lab.report import Report, read_report
from nextbatch.lab.rows import Row, extra_columns, read_rows
from nextbatch.lab.schema import validate
from nextbatch.lab.weighing import take_weighings, weighing
from nextbatch.spec import Spec, columns
from nextbatch.spec.words import counted, named

REFUSED = "Nothing from this file was added."
SHOWN = 20
"""Corrections spelled out in a receipt's summary."""


@without_collection()
def add(
    folder: Folder,
    spec: Spec,
    path: str | PathLike[str],
    *,
    who: str,
    confirm: bool = False,
    changed: Changed = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
) -> Receipt:
    """Record what is new in a results file, and keep the file.

    `confirm` accepts implausible values. `changed` says what a differing result is, where the
    file leaves that in doubt. A file with any problem raises a DataError that lists them all.
    """
    if changed not in (None, "correction", "repeat") or decimal not in (None, "point", "comma"):
        raise DataError('changed is "correction" or "repeat", and decimal "point" or "comma".')
    content, name = read_bytes(Path(path)), Path(path).name
    book = Book(folder, spec)
    fields = book.fields | {one.key: one for one, _ in weighing(spec).values()}
    grid = read_grid(content, name, fields, sheet=sheet)
    report = read_report(grid, fields, decimal or spec.lab.decimal)
    take_weighings(report, book)
    validate(report, book, confirm=confirm)
    _check_headings(report, book)
    known = [*report.values, *([spec.age] if spec.age else [])]
    headings = {key: report.heading(key) for key in known} | extra_columns(report, book)
    changes = Changes(book, report, headings, revert=changed == "correction")
    _match(Evidence(book, changes, changed), read_rows(report, book))
    report.refuse_if_faulty(REFUSED)

    changes.events.sort(key=lambda event: event["row"])
    receipt = _receipt(changes, _keep(folder, name, content))
    if changes.events:
        head = entry_head("add", who, "", book, headings)
        head |= {"file": name, "stored": receipt.stored, "confirmed": confirm}
        head |= {"sheet": grid.sheet} if grid.sheet else {}
        append(folder, book.entries, head, changes.events)
    return receipt


def entry_head(act: str, who: str, reason: str, book: Book, headings: dict[str, str]) -> Line:
    """Who did what, and what the headings of the entry's cells meant at the time."""
    head: Line = {"act": act, "who": who} | ({"reason": reason} if reason else {})
    if headings:
        head["columns"] = {h: key if key in book.fields else None for key, h in headings.items()}
        head["outcomes"] = list(book.spec.measured)
    if book.spec.age in headings:
        head["age"] = headings[book.spec.age or ""]
    return head


def _check_headings(report: Report, book: Book) -> None:
    spec = book.spec
    if not report.places.keys() & book.results:
        for name in [name for name in spec.goals if name in spec.measured] or spec.measured:
            report.lacks(name)
    if not report.places.keys() & set(IDS):
        for name in spec.recipe_variables:
            v = spec.variables[name]
            if name not in report.places and v.earlier is None and v.value is None:
                report.lacks(name, f'A file without "{columns.RUN_ID}" needs every variable.')
    if report.general:
        found = ", ".join(f'"{heading}"' for heading in report.grid.headings[:30] if heading)
        report.refuse_if_faulty(f"Its headings are {found}. {REFUSED}")


def _match(evidence: Evidence, rows: list[Row]) -> None:
    by_id = ById(evidence)
    rows = [row for row in rows if by_id.is_usable(row)]
    with_id = [row for row in rows if by_id.known(row)]
    claimed = {run for row in with_id for run in by_id.known(row)}
    by_recipe = ByRecipe(evidence, [row for row in rows if not by_id.known(row)], claimed)
    by_id.pair_agreeing(with_id)
    by_recipe.pair_agreeing()
    with_id += by_recipe.settle()
    by_id.index()
    for row in sorted(with_id, key=lambda row: (row not in evidence.paired, row.place)):
        by_id.settle(row)


def _keep(folder: Folder, name: str, content: bytes) -> str:
    """Store the file under a name that starts with its SHA-256, unless it is there already."""
    digest = hashlib.sha256(content).hexdigest()[:16]
    copy = min(folder.received.glob(f"{digest}-*"), default=None)
    if copy is None:
        safe = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII)[-80:].rstrip(".")
        write_whole(copy := folder.received / f"{digest}-{safe}", [content])
    return f"{Folder.received}/{copy.name}"


def _receipt(changes: Changes, stored: str) -> Receipt:
    report, counts = changes.report, changes.counts()
    parts = {
        "new": counted(counts["new"], "new result"),
        "late": counted(counts["late"], "awaited result"),
        "corrected": f"{counts['corrected']:,} corrected",
        "known": f"{counts['known']:,} already known",
        "blank": f"{counts['blank']:,} without a result",
    }
    told = ", ".join(text for kind, text in parts.items() if counts[kind])
    first = f"{report.grid.name}: {counted(len(report), 'row')}{': ' * bool(told)}{told}."
    corrections = sorted(changes.corrections, key=lambda change: change["row"])
    shown = [
        f'Row {c["row"]}, run {c["run_id"]}: "{c["column"]}" was {text_of(c["was"])} '
        f"and is now {text_of(c['now'])}."
        for c in corrections[:SHOWN]
    ]
    if corrections[SHOWN:]:
        shown.append(f"... and {len(corrections) - SHOWN:,} more corrections; --json lists all.")
    return Receipt(
        summary=(first + " Nothing is new." * (not changes.events), *shown, *_notes(changes)),
        changed=bool(changes.events),
        runs=tuple(dict.fromkeys(event["run"] for event in changes.events)),
        file=report.grid.name,
        stored=stored,
        rows=len(report),
        corrections=tuple(corrections),
        **counts,
    )


def _notes(changes: Changes) -> list[str]:
    """What the scientist would want to know, and would not expect."""
    book, report, spec = changes.book, changes.report, changes.book.spec
    notes = []
    if outdated := [report.grid.rows[place] for place in sorted(changes.outdated)]:
        notes.append(
            f"Values that were since corrected or withdrawn stay so: {named('row', outdated)}. "
            'To go back to one, use "nextbatch correct".'
        )
    if changes.unused:
        notes.append(f"Kept, but unused while withdrawn: {named('run', list(changes.unused))}.")
    if report.grid.skipped:
        notes.append(f"Left out as totals or remarks: {named('row', report.grid.skipped)}.")
    if not changes.touched:
        return notes
    if spec.age and spec.age not in report.places:
        notes.append(f"The file has no {spec.age}: each result was taken at the one that counts.")
    for name in (n for n in spec.variables if n not in report.places and n != spec.age):
        if assumed := [t for t in changes.touched if name not in t.run.values | t.run.plan]:
            value = text_of(book.setting(assumed[0].run, name, assumed[0]))
            notes += [f"The file has no {name}: it was taken as {value}."] * bool(value)
    if extra := [f'"{h}"' for key, h in changes.headings.items() if key not in book.fields]:
        notes.append(f"Kept, but not modelled: {named('column', extra)}.")
    made = {n: [book.setting(t.run, n, t) for t in changes.touched] for n in spec.variables}
    table = pd.DataFrame(made | {columns.RUN_ID: [t.run.id for t in changes.touched]})
    for name in (name for name, v in spec.variables.items() if not v.choices):
        table[name] = pd.to_numeric(table[name], errors="coerce")
    return notes + [f"{f.summary} {f.action}" for f in outside(spec, table.dropna())]
