"""The columns that a spec expects of a lab's file, and which heading is which."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from nextbatch.lab import cells
from nextbatch.lab.cells import Cell, Mark, plain, text_of
from nextbatch.spec import Outcome, Spec, columns

LAB_ID = "_lab_id"
_UNIT = re.compile(r"(.+?)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|(?:,| /| in) (\S+))\s*", re.DOTALL)
_SYNONYMS = {"day": "d", "days": "d", "hr": "h", "hrs": "h", "hours": "h", "degc": "c", "oc": "c"}
_SYNONYMS |= {"percent": "%", "nmm2": "mpa", "minutes": "min", "sec": "s", "hour": "h"}
_SYNONYMS |= {"minute": "min", "mins": "min", "wk": "week", "weeks": "week", "months": "month"}


@dataclass(frozen=True)
class Field:
    """One column that means something to the campaign."""

    key: str
    headings: tuple[str, ...]
    """What it may be called; the first is what the lab calls it."""
    kind: Literal["number", "result", "category", "id"] = "number"
    unit: str = ""
    choices: tuple[str, ...] = ()
    codes: Mapping[str, str] = field(default_factory=dict)
    outcome: str | None = None
    """The outcome that it belongs to."""

    def read(self, cell: Any, mark: Mark = "point if it fits") -> Cell | None:
        """The cell in the form that the ledger keeps. A ValueError says what is wrong."""
        if self.kind == "number":
            return cells.number(cell, mark, self.unit)
        if self.kind == "id":
            return text_of(cell) or None
        if self.kind == "category":
            return self._choice(text_of(cell), mark)
        try:
            return cells.result(cell, mark, self.unit)
        except ValueError as error:
            if text_of(cell).casefold() in map(str.casefold, self.codes):
                return text_of(cell).casefold()
            if "not a number" not in str(error):
                raise
            raise ValueError(
                f'{error} Write a number, a bound such as <0.5, "could not be made", "spoiled" '
                f'or "not made", or say what it stands for under outcomes.{self.outcome}.codes.'
            ) from None

    @cached_property
    def _spellings(self) -> dict[Cell, list[str]]:
        found: dict[Cell, list[str]] = {}
        for choice in self.choices:
            for spelling in dict.fromkeys(_spellings(choice, ".")):
                found.setdefault(spelling, []).append(choice)
        return found

    def _choice(self, text: str, mark: Mark) -> str | None:
        if self._spellings.get(text) == [text]:
            return text
        for spelling in _spellings(text, mark) if text else ():
            if len(found := self._spellings.get(spelling, [])) == 1:
                return found[0]
        return text or None


def _spellings(text: str, mark: Mark) -> list[Cell]:
    """From the strictest form of a category to the loosest."""
    loose = "".join(text.casefold().split())
    forms: list[Cell] = [text, f"~{loose}"]
    with suppress(ValueError):
        if (amount := cells.number(text, mark)) is not None:
            forms.append(amount)
    return forms


def specimen(outcome: str, place: int) -> str:
    return f"_specimen_{outcome}_{place + 1}"


def fields_of(spec: Spec) -> dict[str, Field]:
    found = [Field(columns.RUN_ID, (columns.RUN_ID,), "id")]
    if spec.lab.id_column and plain(spec.lab.id_column) != plain(columns.RUN_ID):
        found.append(Field(LAB_ID, (spec.lab.id_column,), "id"))
    for name, v in spec.variables.items():
        kind: Literal["category", "number"] = "category" if v.choices else "number"
        found.append(Field(name, (v.column or name, name), kind, v.unit, v.choices or ()))
    for name, outcome in spec.measured.items():
        found += _outcome_fields(name, outcome)
    return {one.key: one for one in found}


def _outcome_fields(name: str, o: Outcome) -> list[Field]:
    results = {specimen(name, i): (heading,) for i, heading in enumerate(o.specimens)}
    figures = {
        columns.noise(name): o.noise_column,
        columns.spread(name): o.spread_column,
        columns.count(name): o.count_column,
    }
    return [
        Field(key, headings, "result", o.unit, codes=o.codes, outcome=name)
        for key, headings in (results | {name: (o.column or name, name)}).items()
    ] + [Field(key, (heading,), outcome=name) for key, heading in figures.items() if heading]


def split_unit(heading: str) -> tuple[str, str]:
    """ "Slag (kg/m3)" as "Slag" and "kg/m3"."""
    parts = _UNIT.fullmatch(heading)
    return (parts[1], parts[2] or parts[3] or parts[4] or "") if parts else (heading, "")


def plain_unit(unit: str) -> str:
    return _SYNONYMS.get(plain(unit), plain(unit))


def same_unit(one: str, other: str) -> bool:
    """Whatever the spelling. A bare % also stands for wt% and its like."""
    one, other = plain_unit(one), plain_unit(other)
    return one == other or ("%" in one and "%" in other and "%" in (one, other))


def locate(
    fields: Mapping[str, Field], headings: Sequence[str], empty: Collection[int] = ()
) -> tuple[dict[str, int], dict[str, str]]:
    """The place of each field that is present, and what is doubtful about others.

    Exact headings are settled first, so that a loose match never takes another field's column.
    Of two columns for one field, an `empty` one gives way.
    """
    places: dict[str, int] = {}
    doubts: dict[str, str] = {}
    predicted = {f"{key}_{figure}" for key in fields for figure in columns.PREDICTED}
    free = dict(enumerate(headings))
    for loosen in (str, plain, _without_unit):
        wanted = [one for one in fields.values() if one.key not in places | doubts]
        if not free or not wanted:
            break
        forms: dict[str, list[int]] = {}
        for place, heading in free.items():
            if loosen is str or heading not in predicted:
                forms.setdefault(loosen(heading), []).append(place)
        forms.pop("", None)
        for one in wanted:
            found = [[p for p in forms.get(loosen(h), ()) if p in free] for h in one.headings]
            filled = [[p for p in some if p not in empty] for some in found]
            if not (best := next(filter(None, filled), next(filter(None, found), [])[:1])):
                continue
            unit_counts = loosen is _without_unit
            if doubt := _doubt(one, [headings[p] for p in best], unit_counts):
                doubts[one.key] = doubt
            else:
                places[one.key] = best[0]
                del free[best[0]]
    return places, doubts


def _without_unit(heading: str) -> str:
    return plain(split_unit(heading)[0])


def _doubt(one: Field, headings: list[str], unit_counts: bool) -> str:
    name = one.outcome or one.key
    if len(headings) > 1:
        quoted = " and ".join(f'"{heading}"' for heading in headings)
        return f'{quoted} could each be {name}. Rename one, or name the right one as its "column".'
    given, stated = split_unit(headings[0])[1], split_unit(one.headings[0])[1]
    expected = [unit for unit in (one.unit, stated) if unit]
    if unit_counts and given and expected and not any(same_unit(given, u) for u in expected):
        return (
            f'"{headings[0]}" is in {given}, but {name} is in {expected[0]}. Convert the column, '
            'or, if the two are the same, give this heading as its "column" in params.yaml.'
        )
    return ""
