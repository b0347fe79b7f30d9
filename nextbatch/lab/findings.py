"""What the ledger shows before any model is fitted."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nextbatch.lab.book import Book
from nextbatch.lab.cells import same, text_of
from nextbatch.lab.table import goal_age
from nextbatch.spec import Finding, Spec, columns
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import Floats, by_name, checks, to_codes
from nextbatch.spec.words import amount, counted, named

DRIFT_LEVEL = 0.01
"""How often each test of a steady control raises a false alarm."""
ROUNDING = 0.002
"""Amounts as written down add up to their total only this nearly."""
NOTABLE_DEVIATION = 0.1
"""As a share of a variable's range."""


def findings(book: Book, table: pd.DataFrame, retired: list[str]) -> list[Finding]:
    return [
        *outside(book.spec, table),
        *_deviations(book),
        *_control(book, table),
        *_left_aside(book, retired),
    ]


def _finding(check: str, verdict: Any, summary: str, **rest: Any) -> Finding:
    return Finding(check=check, stage="before fitting", verdict=verdict, summary=summary, **rest)


def outside(spec: Spec, table: pd.DataFrame) -> Iterator[Finding]:
    """Runs that the search would not propose. They are data all the same."""
    codes = to_codes(spec, table)
    broken = {name: ~passed for name, passed in checks(spec, codes).items()}
    for name, rule in spec.recipe_rules.items():
        if rule.op == "==":
            left, right = (evaluate(side, by_name(spec, codes)) for side in rule.args)
            broken[name] &= ~np.isclose(left, right, rtol=ROUNDING, atol=0)
    bounds = {n: broken[f"{n} bounds"] for n in spec.recipe_variables}
    rules = {name: broken[name] for name in spec.recipe_rules}
    for check, flags, words in (
        ("outside_bounds", bounds, "Outside the search bounds"),
        ("breaks_rule", rules, "Against a rule"),
    ):
        if names := [name for name, flagged in flags.items() if flagged.any()]:
            runs = tuple(table[columns.RUN_ID][np.any(list(flags.values()), axis=0)].unique())
            yield _finding(
                check,
                "failed",
                f"{words} ({', '.join(names)}): {named('run', runs, 3)}.",
                action="The model learns from such runs, but the search does not go there.",
                figures={"runs": len(runs)},
                runs=runs,
            )


def _deviations(book: Book) -> Iterator[Finding]:
    found = []
    for run in book.runs.values():
        for name in book.spec.recipe_variables if run.plan and run.values else ():
            planned, made = run.plan.get(name), run.values.get(name)
            if planned is not None and made is not None and not same(planned, made):
                low, high = book.spec.variables[name].bounds
                share = 1.0
                if isinstance(made, float) and isinstance(planned, float) and high > low:
                    share = abs(made - planned) / (high - low)
                text = f"{run.id} had {name} {text_of(made)} for a planned {text_of(planned)}"
                found.append((share, run.id, text))
    if found:
        found.sort(key=lambda deviation: -deviation[0])
        runs = tuple(dict.fromkeys(run_id for _, run_id, _ in found))
        notable = found[0][0] > NOTABLE_DEVIATION
        yield _finding(
            "as_made",
            "failed" if notable else "passed",
            f"{counted(len(runs), 'run')} differed from the plan: "
            f"{'; '.join(text for *_, text in found[:3])}{'; ...' if found[3:] else '.'}",
            action="The model learns from what was made."
            + " Check that the larger differences are not slips of typing." * notable,
            figures={"largest_share_of_range": found[0][0]},
            runs=runs,
        )


def _control(book: Book, table: pd.DataFrame) -> Iterator[Finding]:
    spec = book.spec
    control = book.settings(spec.batch.control or {})
    is_control = np.array([book.runs[r].why == "control" for r in table[columns.RUN_ID]], bool)
    given = [name for name in spec.recipe_variables if name in control]
    if not given:
        return
    as_planned = [
        all(same(book.runs[r].plan.get(n), control[n]) for n in given)
        for r in table[columns.RUN_ID]
    ]
    as_made = np.all([[same(cell, control[n]) for cell in table[n]] for n in given], axis=0)
    rows = table[(is_control & np.array(as_planned, bool)) | as_made.astype(bool)]
    rows = rows.iloc[np.argsort([book.runs[r].since for r in rows[columns.RUN_ID]], kind="stable")]
    for name, outcome in spec.measured.items():
        own = rows[rows[name].notna()]
        if spec.age and outcome.at:
            own = own[own[spec.age] == goal_age(spec, name)]
        yield _drift(spec, name, own[name].to_numpy(), tuple(own[columns.RUN_ID]))


def _drift(spec: Spec, name: str, results: Floats, runs: tuple[str, ...]) -> Finding:
    noise, unit = spec.outcomes[name].noise, spec.unit(name)
    about = {"outcome": name, "runs": runs}
    if len(results) < (least := 2 if noise else 4):
        summary = f"The control has {len(results)} of the {least} {name} results that drift needs."
        return _finding("control_drift", "not assessable", summary, **about)
    chance, cut = _likeliest_shift(results, noise)
    before, after = (amount(float(part.mean()), unit) for part in np.split(results, [cut]))
    if chance >= DRIFT_LEVEL:
        mean = amount(float(results.mean()), unit)
        summary = f"The control's {name} is steady at {mean} over {len(results)} runs."
        return _finding("control_drift", "passed", summary, figures={"p": chance}, **about)
    return _finding(
        "control_drift",
        "failed",
        f"The control's {name} has moved from {before} to {after}, since run {runs[cut]}.",
        action="Look for a new lot, operator or calibration, and add it as an observed variable.",
        figures={"p": chance, "shift": float(results[cut:].mean() - results[:cut].mean())},
        **about,
    )


def _likeliest_shift(results: Floats, noise: float | None) -> tuple[float, int]:
    """The place that best splits the results in two levels, and its Bonferroni p-value.

    A two-sample t test at each place, or a z test where the noise is known. A steady trend shows
    as a shift near its middle.
    """
    from scipy.special import stdtr

    n, found = len(results), []
    for cut in range(1, n):
        before, after = results[:cut], results[cut:]
        squares = before.var() * cut + after.var() * (n - cut)
        # Results are rounded, so that equal ones do not prove the absence of noise.
        resolution = np.diff(np.unique(results)).min(initial=np.ptp(results)) / np.sqrt(12)
        sd = noise or max(np.sqrt(squares / (n - 2)), resolution, 1e-300)
        t = abs(after.mean() - before.mean()) / (sd * np.sqrt(1 / cut + 1 / (n - cut)))
        found.append((float(2 * stdtr(1e9 if noise else n - 2, -t)), cut))
    chance, cut = min(found)
    return min(chance * (n - 1), 1.0), cut


def _left_aside(book: Book, retired: list[str]) -> Iterator[Finding]:
    if retired:
        yield _finding(
            "unlisted_category",
            "failed",
            f"Left out for a category that params.yaml does not list: {named('run', retired, 3)}.",
            action="To learn from such runs, list the category, and forbid it with a constraint.",
            runs=tuple(retired),
        )
    if disputed := list(book.disputed):
        yield _finding(
            "two_values",
            "failed",
            f"Two copies of the campaign reported different values for {named('run', disputed)}.",
            action='The later one is used. See both with "explain", and settle it with "correct".',
            runs=tuple(disputed),
        )
    for doubt in book.doubts:
        yield _finding(
            "unit_changed",
            "failed",
            f"In an earlier file, {doubt}",
            action="Nothing is converted. If the units differ, put the old unit back.",
        )
