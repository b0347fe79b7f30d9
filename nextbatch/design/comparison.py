"""What a campaign's runs can tell: whether two recipes differ, and what was never varied."""

import math
from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from nextbatch.design.basis import Sigma, Units, check_detectable, check_positive
from nextbatch.design.options import OptionError
from nextbatch.design.ttest import KNOWN, Standard
from nextbatch.errors import DataError, did_you_mean
from nextbatch.spec import Record, Setting, Spec, columns
from nextbatch.spec.recipes import own_rows
from nextbatch.spec.words import amount, counted, figure


class Group(Record):
    """A recipe, named by one of its runs, with all its repeats."""

    run_id: str
    runs: tuple[str, ...]
    mean: float


class Comparison(Record):
    summary: str
    groups: tuple[Group, Group]
    sigma: Sigma
    difference: float
    """The second recipe less the first."""
    low: float
    high: float
    p_value: float
    differs: bool
    detectable: float
    """The least true difference that these runs would detect with the wanted power."""
    n_per_group: int | None
    """The runs of each recipe that `delta` needs, if it was given."""


def compare_recipes(
    spec: Spec,
    table: pd.DataFrame,
    outcome: str,
    run_ids: Sequence[str],
    sigma: float | Sigma,
    delta: float | None = None,
    standard: Standard | None = None,
) -> Comparison:
    """Test the recipes of two runs against each other, using every repeat of each."""
    noise, test, unit = Sigma.of(sigma), standard or Standard(), spec.unit(outcome)
    check_positive(delta=delta)
    if test.one_sided:
        raise OptionError("A comparison of results already seen is two-sided.")
    first, second = _groups(spec, table, outcome, run_ids)
    error = noise.value * math.sqrt(1 / len(first.runs) + 1 / len(second.runs))
    freedom = noise.degrees_of_freedom or KNOWN
    difference, margin = second.mean - first.mean, test.critical(freedom) * error
    detectable = test.detectable(freedom) * error
    low, high = difference - margin, difference + margin
    found = f"{amount(difference, unit)}; {100 * (1 - test.alpha):.10g}% interval"
    found += f" {figure(low)} to {figure(high)}"
    if differs := abs(difference) > margin:
        direction = "higher" if difference > 0 else "lower"
        sentences = [f"{second.run_id} gives {direction} {outcome} than {first.run_id} ({found})."]
    else:
        sentences = [
            f"No difference in {outcome} was found between {first.run_id} and {second.run_id} "
            f"({found}). With {len(first.runs)} and {counted(len(second.runs), 'run')}, only a "
            f"difference of {amount(detectable, unit)} or more could have been detected with "
            f"{test.wanted}."
        ]
    needed = None
    if delta:
        check_detectable(delta, noise.value)
        needed = test.group_size(delta / noise.value)
        runs = Units(unit, spec.lab.run_cost, spec.lab.currency).runs(2 * needed)
        if max(-low, high) < delta:
            sentences.append(f"A difference as large as {amount(delta, unit)} is ruled out.")
        elif not differs:
            sentences.append(f"Detecting {amount(delta, unit)} takes {needed:,} of each, {runs}.")
    return Comparison(
        summary=" ".join([*sentences, noise.words(unit)]),
        groups=(first, second),
        sigma=noise,
        difference=difference,
        low=low,
        high=high,
        p_value=test.p_value(difference / error, freedom),
        differs=differs,
        detectable=detectable,
        n_per_group=needed,
    )


def never_varied(spec: Spec, table: pd.DataFrame) -> dict[str, Setting]:
    """The variables with one setting in every measured run: no number of repeats shows their
    effect."""
    rows = own_rows(table).dropna(subset=list(spec.measured), how="all")
    settings = {name: rows[name].dropna().drop_duplicates().tolist() for name in spec.variables}
    return {name: seen[0] for name, seen in settings.items() if len(seen) == 1}


def _groups(spec: Spec, table: pd.DataFrame, outcome: str, ids: Sequence[str]) -> list[Group]:
    repeats = [_repeats(spec, own_rows(table), outcome, run_id) for run_id in ids]
    if set(repeats[0][columns.RUN_ID]) & set(repeats[1][columns.RUN_ID]):
        raise DataError(f"{ids[0]} and {ids[1]} are the same recipe. Name runs of two recipes.")
    if spec.age:
        at = spec.outcomes[outcome].at
        ages = set(repeats[0][spec.age]) & set(repeats[1][spec.age])
        if not ages or (at and at[spec.age] not in ages):
            wanted = f"{spec.age} {at[spec.age]:g}" if at else f"the same {spec.age}"
            raise DataError(f"{ids[0]} and {ids[1]} do not both have {outcome} at {wanted} yet.")
        repeats = [rows[rows[spec.age] == (at[spec.age] if at else max(ages))] for rows in repeats]
    for run_id, rows in zip(ids, repeats, strict=True):
        if columns.bound(outcome) in rows and rows[columns.bound(outcome)].fillna(0).any():
            raise DataError(
                f'The recipe of {run_id} has a result such as "<200", which has no mean to compare.'
            )
    return [
        Group(run_id=run_id, runs=tuple(rows[columns.RUN_ID]), mean=fmean(rows[outcome]))
        for run_id, rows in zip(ids, repeats, strict=True)
    ]


def _repeats(spec: Spec, table: pd.DataFrame, outcome: str, run_id: str) -> pd.DataFrame:
    """The measured rows of the recipe that `run_id` was made to."""
    recipes = table[spec.recipe_variables]
    named = recipes[table[columns.RUN_ID] == run_id]
    if named.empty:
        hint = did_you_mean(run_id, table[columns.RUN_ID])
        raise DataError(f'No run called "{run_id}" has results. {hint}')
    rows = table[(recipes == named.iloc[0]).all(axis=1) & table[outcome].notna()]
    if rows.empty:
        raise DataError(f"The recipe of {run_id} has no result for {outcome} yet.")
    return rows
