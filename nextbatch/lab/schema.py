"""The pandera schema that a file must pass: built from the spec and from the results so far."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from nextbatch.lab.book import Book
from nextbatch.lab.cells import Cell, size
from nextbatch.lab.fields import Field
from nextbatch.lab.frames import amounts_of, impossible, limits_of
from nextbatch.lab.report import Report, unknown_choice
from nextbatch.lab.runs import Testing
from nextbatch.lab.table import meanings
from nextbatch.spec.recipes import Floats

SLIP = 8.0
""""About ten times": a slipped decimal point on a value a little below the largest is caught."""
ENOUGH = 5
"""Results needed before they say what is usual."""
CONFIRM = "If it is right, give the command again with --confirm."

Rule = tuple[Callable[[Any], Any], Callable[[Any], str]]
"""Which values of a column pass, and what to say of one that does not."""


def validate(report: Report, book: Book, *, confirm: bool) -> None:
    """Add each implausible cell to the report's problems. What the ledger holds has passed."""
    import pandera.pandas as pa

    frame, schema, words = {}, {}, {}
    testings = (testing for run in book.runs.values() for testing in run.testings.values())
    ages = {testing: "former" if testing.run.status else book.age(testing) for testing in testings}
    for key, column in report.values.items():
        one = book.fields.get(key)
        if one is None or one.kind == "id":
            continue
        frame[key] = pd.Series(column if one.choices else amounts_of(book.spec, one, column))
        known = [] if confirm else _known(book, one, ages)
        checks = []
        for i, (passes, why) in enumerate([] if confirm else _rules(book, report, one, known)):
            words[name := f"{key} {i}"] = why
            checks.append(pa.Check(_unless_known(passes, known), name=name, error=name))
        schema[key] = pa.Column(str if one.choices else float, checks, nullable=True, coerce=True)
    try:
        pa.DataFrameSchema(schema).validate(pd.DataFrame(frame), lazy=True)
    except pa.errors.SchemaErrors as errors:
        for case in errors.failure_cases.to_dict("records"):
            text = words[case["check"]](case["failure_case"])
            report.fault([case["index"]], case["column"], f"{text} {CONFIRM}")


def _unless_known(passes: Callable[[Any], Any], known: list[tuple[Any, Any]]) -> Any:
    return lambda column: passes(column) | column.isin({cell for _, cell in known})


def _known(
    book: Book, one: Field, ages: dict[Testing, Cell | None]
) -> list[tuple[Cell | None, Any]]:
    """Each value that a field has had, with its age; a replaced one has the age "former"."""
    coded = meanings(book.spec.outcomes[one.outcome]) if one.outcome else {}
    found: list[tuple[Cell | None, Cell]] = []
    for testing, age in ages.items():
        holder = book.holder(testing, one.key)
        if (cell := holder.values.get(one.key)) is not None:
            found.append((age, cell))
        if holder.former:
            found += [("former", cell) for cell in holder.former.get(one.key, ())]
    distinct = dict.fromkeys(found)
    return [(age, c if one.choices else size(c)) for age, c in distinct if c not in coded]


def _rules(book: Book, report: Report, one: Field, known: list[tuple[Any, Any]]) -> Iterable[Rule]:
    if one.choices:
        yield lambda column: column.isin(one.choices), lambda text: unknown_choice(text, one)
        return
    if limits := limits_of(book.spec, one):
        yield lambda column: column.between(*limits), lambda value: impossible(value, limits)
    if one.key in book.spec.variables and one.key != book.spec.age:
        low, high = book.spec.variables[one.key].bounds
        outside = (report.values[one.key] < low) | (report.values[one.key] > high)
        usual = np.array([cell for age, cell in known if age != "former"])
        if np.count_nonzero(usual) >= ENOUGH:
            yield from _slips(usual, outside, "amount so far")
        else:
            yield from _slips(np.append(usual, [low, high]), outside, "amount expected")
    elif one.kind == "result":
        yield from _result_slips(book, report, one, known)


def _result_slips(
    book: Book, report: Report, one: Field, known: list[tuple[Any, Any]]
) -> Iterable[Rule]:
    """Results are compared at like ages: a month's strength may well be ten times a day's."""
    outcome, amounts = book.spec.outcomes[one.outcome or ""], report.values[one.key]
    amounts = amounts_of(book.spec, one, amounts)
    ages = report.values.get(book.spec.age or "", np.zeros(len(report)))
    so_far = pd.DataFrame(
        [
            (age if book.spec.age in report.values else 0.0, c)
            for age, c in known
            if age != "former"
        ],
        columns=["age", "value"],
    ).dropna()
    aims = [aim for aim in (outcome.target, *(outcome.window or ())) if aim is not None]
    for age in pd.Series(ages).value_counts().index[:20]:
        usual, rows = so_far["value"][so_far["age"] == age].to_numpy(float), ages == age
        if np.count_nonzero(usual) < ENOUGH:
            usual = _without_lone_extreme(amounts[rows])
        if np.count_nonzero(usual) >= ENOUGH:
            yield from _slips(np.append(usual, aims), rows, "result so far")


def _without_lone_extreme(amounts: Floats) -> Floats:
    """With no history, a file's largest value is judged by the rest, if they are many and alike."""
    rest = np.sort(np.abs(amounts[~np.isnan(amounts)]))[:-1]
    alike = len(rest) >= 2 * ENOUGH and rest[-1] < SLIP / 2 * np.median(rest)
    return np.append(rest, 0.0) if alike else rest[:0]


def _slips(usual: Floats, rows: Any, noun: str) -> Iterable[Rule]:
    least, most = np.nanmin(usual), np.nanmax(np.abs(usual))

    def times(ratio: float) -> str:
        return "ten times" if round(ratio) == 10 else f"{ratio:,.0f} times"

    if most > 0:
        yield (
            lambda column: (column.abs() < SLIP * most) | ~rows[column.index],
            lambda value: (
                f"{value:.10g} is {times(abs(value) / most)} the largest {noun} "
                f"({most:.10g}). Is it in another unit?"
            ),
        )
    # Where values already span orders of magnitude, a small one is no surprise.
    if 0 < most < 3 * SLIP * least:
        yield (
            lambda column: (column.abs() > least / SLIP) | (column == 0) | ~rows[column.index],
            lambda value: (
                f"{value:.10g} is {times(least / abs(value))} below the smallest {noun} "
                f"({least:.10g}). Is it in another unit?"
            ),
        )
