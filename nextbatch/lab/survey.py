"""A guess at what each column of a results file is, for a first params.yaml."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nextbatch.errors import DataError, did_you_mean
from nextbatch.lab.cells import decimal_mark, plain, text_of
from nextbatch.lab.fields import Field, locate, split_unit
from nextbatch.lab.files import Grid
from nextbatch.lab.report import Report, read_column

SLIPS = 0.1
"""A column with no more gaps than this is still a variable, and `add` points them out."""

_ID = re.compile(
    r"\b(id|ids|name|sample|specimen|label|index|unnamed)\b|^$|"
    r"^(run|mix|exp\w*|trial|test|batch|row|no|nr)( (no|nr|number|order|code))?$"
)
_NOTE = re.compile(
    r"\b(notes?|comments?|remarks?|description|date|operator|technician|who|lot|status|why|order|timestamp)\b"
)
_SPREAD = re.compile(r"\b(std|sd|stdev|stddev|deviation)\b")
_COUNT = re.compile(
    r"^(number |no |n )?of (measurements|specimens|tests|cubes|cylinders)$|^(count|specimens)$"
)
_COMPUTED = re.compile(r"\b(gwp|cost|price|embodied|footprint|predicted)\b")
_MEASURED = re.compile(
    r"\b(measured|results?|strength|slump|density|modulus|viscosity|yield|porosity|hardness|"
    r"conductivity|toughness|elongation|shrinkage|efficiency|selectivity|conversion|error|std|sd)\b"
)
_AGE = re.compile(r"\b(age|days?)\b")
_TIME = re.compile(r"\b(time|curing|cure)\b")


@dataclass
class Seen:
    """One column."""

    heading: str
    texts: "pd.Series[str]"
    """NaN for a blank."""
    numbers: "pd.Series[float] | None"
    """None unless nearly all its cells are numbers."""
    odd: list[str]
    """The cells of a column of numbers that are none."""
    blank_is_zero: bool = False

    @property
    def words(self) -> str:
        return " ".join(
            re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.heading).casefold())
        )

    @property
    def values(self) -> pd.Series:
        return self.texts if self.numbers is None else self.numbers


@dataclass
class Survey:
    outcome: Seen
    variables: list[Seen] = field(default_factory=list)
    age: Seen | None = None
    ids: Seen | None = None
    specimens: list[Seen] = field(default_factory=list)
    spread: Seen | None = None
    count: Seen | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each other column is not a variable."""


def survey(grid: Grid, outcome: str) -> Survey:
    if not grid.rows:
        raise DataError(f"{grid.name} has headings, but no rows to draft params.yaml from.")
    places, doubts = locate({outcome: Field(outcome, (outcome,))}, grid.headings)
    if outcome not in places:
        problem = f'there is no column "{outcome}". {did_you_mean(outcome, grid.headings)}'
        raise DataError(f"{grid.name}: {doubts.get(outcome, problem)}")
    seen = _look(grid, places[outcome])
    found = Survey(seen[places[outcome]])
    if found.outcome.numbers is None and found.outcome.texts.notna().any():
        raise DataError(f'{grid.name}: "{found.outcome.heading}" holds text, not results.')
    rest = [column for column in seen if not _belongs_to_outcome(column, found)]
    names: list[Seen] = []
    late: list[Seen] = []
    for column in rest:
        is_late = grid.headings.index(column.heading) > places[outcome]
        if not is_late and not column.odd:
            _fill_blanks(column)
        if why := _why_not(column, Counter(grid.headings)[column.heading] > 1):
            found.left_out[column.heading] = why
            names += [column] * ("id" in why.split())
        elif twin := next((c for c in found.variables if _is_twin(column, c)), None):
            found.left_out[column.heading] = f'looks like "{twin.heading}" in another unit'
        else:
            (late if is_late else found.variables).append(column)
    in_front = len(found.variables) > 1 or len(found.variables) >= len(late) > 0
    for column in late:
        if in_front and column.numbers is not None and not _is_set(column):
            found.left_out[column.heading] = "follows the outcome, so it may be measured too"
        else:
            found.variables.append(column)
    found.age = next((c for c in found.variables if _is_age(c, found.variables)), None)
    found.ids = next((column for column in names if _names_runs(column, found)), None)
    if not [column for column in found.variables if column is not found.age]:
        causes = "".join(f' "{heading}" {why}.' for heading, why in found.left_out.items())
        raise DataError(
            f"{grid.name} has no column that looks like a variable.{causes} "
            "Write params.yaml yourself, and give it with --params."
        )
    return found


def _look(grid: Grid, outcome: int) -> list[Seen]:
    mark = decimal_mark(cell for column in grid.columns for cell in column[:5000]) or grid.mark
    seen = []
    for place, (heading, cells) in enumerate(zip(grid.headings, grid.columns, strict=True)):
        unit = "%" if any(text_of(cell).endswith("%") for cell in cells[:50]) else unit_of(heading)
        one = Field(heading, (heading,), "result" if place == outcome else "number", unit)
        values, faults = read_column(one, cells, decimal_mark(cells[:5000]) or mark)
        if doubts := {row: text for row, text in faults.items() if "ambiguous" in text}:
            mend = "Save the file with the numbers written plainly, as 1250 or 1.25."
            report = Report(grid, {heading: one}, {})
            for row, text in doubts.items():
                report.fault([row], heading, text.partition("Give")[0] + mend)
            report.refuse_if_faulty()
        texts = pd.Series([text_of(cell) or None for cell in cells], dtype="str")
        numbers = pd.to_numeric(pd.Series(values), errors="coerce")
        is_numeric = len(faults) < (1 if place == outcome else 0.25) * pd.notna(values).sum()
        odd = list(dict.fromkeys(texts[list(faults)])) if is_numeric else []
        seen.append(Seen(heading, texts, numbers if is_numeric else None, odd))
    return seen


def unit_of(heading: str) -> str:
    found = re.search(r"[(\[]([^()\[\]]*)[)\]]\s*$", heading)
    unit = found[1].strip() if found else ""
    return "" if re.fullmatch(r"mean|avg|average|measured|std|sd", unit, re.IGNORECASE) else unit


def _belongs_to_outcome(column: Seen, found: Survey) -> bool:
    """Notes the column if it holds the outcome's specimens, their spread or their number."""
    stem = re.sub(r"(mean|average|avg)", "", plain(re.split(r"[(\[]", found.outcome.heading)[0]))
    own = plain(re.split(r"[(\[]", column.heading)[0])
    if column is found.outcome or column.numbers is None:
        return column is found.outcome
    if stem and re.fullmatch(rf"{re.escape(stem)}#?[1-9]", own) and _is_mean(found.outcome):
        found.specimens.append(column)
    elif _SPREAD.search(column.words) and (stem in own or len(own) < 7) and not found.spread:
        found.spread = column
    elif _COUNT.search(column.words) and not found.count:
        found.count = column
    else:
        return False
    return True


def _is_mean(outcome: Seen) -> bool:
    """Beside plain "strength", "strength 7" is as likely an age as a specimen."""
    return bool(re.search(r"\b(mean|average|avg)\b", outcome.words))


def _why_not(column: Seen, is_twice: bool) -> str:
    values, n = column.values.dropna(), len(column.values)
    counts_up = column.numbers is not None and n > 9 and (column.numbers.diff()[1:] == 1).all()
    reasons = (
        (values.empty, "is empty"),
        (is_twice, "is the heading of more than one column"),
        (
            (_ID.search(column.words) and (values.nunique() > n / 8)) or counts_up,
            "looks like an id",
        ),
        (_NOTE.search(column.words) or not column.words, "looks like notes, kept for the record"),
        (values.nunique() == 1 and len(values) == n > 1, f"is always {text_of(values.min())}"),
        (_COMPUTED.search(column.words), "looks computed: it could be an outcome with a formula"),
        (_MEASURED.search(column.words), "looks measured: it could be another outcome"),
        (column.numbers is None and values.nunique() > max(n / 2, 4), "looks like an id or notes"),
        (len(values) < (1 - SLIPS) * n, f"has no value in {n - len(values)} of {n} rows"),
    )
    return next((why for applies, why in reasons if applies), "")


def _is_twin(column: Seen, other: Seen) -> bool:
    if column.numbers is None or other.numbers is None or not unit_of(column.heading):
        return False
    same_name = split_unit(column.heading)[0] == split_unit(other.heading)[0]
    return same_name and column.numbers.rank().corr(other.numbers.rank()) > 0.8


def _fill_blanks(column: Seen) -> None:
    """An ingredient is often left blank where it was not used."""
    numbers = column.numbers
    if numbers is not None and numbers.isna().mean() > SLIPS and numbers.min() > 0:
        column.numbers, column.blank_is_zero = numbers.fillna(0.0), True


def _is_set(column: Seen) -> bool:
    """A few values, used again and again, are settings and not measurements."""
    return bool(column.values.notna().all() and column.values.nunique() <= len(column.values) / 5)


def _recipes(variables: list[Seen]) -> "pd.Series[int]":
    frame = pd.DataFrame({i: column.values for i, column in enumerate(variables)})
    return frame.groupby(list(frame.columns), dropna=False).ngroup()


def _is_age(column: Seen, variables: list[Seen]) -> bool:
    """Named like an age, and one recipe has rows at several. A reaction's time is a setting."""
    others = [other for other in variables if other is not column]
    if column.numbers is None or not others:
        return False
    named = _AGE.search(column.words) or (_TIME.search(column.words) and 28 in set(column.numbers))
    return bool(named and np.mean(column.numbers.groupby(_recipes(others)).nunique() > 1) > 0.2)


def _names_runs(column: Seen, found: Survey) -> bool:
    """Ids can be relied on if each has one recipe and one row an age. Row numbers cannot."""
    recipe = [other for other in found.variables if other is not found.age]
    if column.numbers is not None or column.texts.isna().any() or not recipe:
        return False
    rows = pd.DataFrame({"id": column.texts, "age": found.age.numbers if found.age else 0})
    return not rows.duplicated().any() and _recipes(recipe).groupby(rows["id"]).nunique().max() == 1
