"""One cell as a person typed it, to a number, a bound such as "<0.5", or a category."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time
from typing import Any, Literal

import pandas as pd

from nextbatch.spec.outcomes import FAILURES

Cell = float | str
Mark = Literal[".", ",", "either", "point if it fits"]
"""The decimal mark. The last reads 1.250 as a fraction, but cannot tell what 1,250 is."""

UNMAKEABLE, SPOILED, NOT_MADE = FAILURES

_FAILURES = {word: word for word in FAILURES} | {
    "unmakeable": UNMAKEABLE,
    "cannot be made": UNMAKEABLE,
    "test spoiled": SPOILED,
    "spoilt": SPOILED,
}
_BLANKS = {"", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none"}
_BLANKS |= {"pending", "tbd", "not measured", "not tested"}
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "≤": "<", "≥": ">", "’": "'"})
_TYPOGRAPHY |= {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}  # full-width forms
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_GUARDED = re.compile(r"^'(?=[-+=@])")


def text_of(cell: Any) -> str:
    """A cell as text, without the ".0" that a spreadsheet gives a whole number."""
    if isinstance(cell, str):
        text = cell if cell.isascii() else unicodedata.normalize("NFC", cell).strip("\u200b\ufeff")
        return _GUARDED.sub("", text.strip())
    if cell is None or cell is pd.NA or cell is pd.NaT or cell != cell:
        return ""
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def unmistakable(digits: str) -> str:
    """1.125 as 1.1250, so that no reader takes the point for a thousands mark."""
    return digits + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", digits) else digits


def plain(text: str) -> str:
    """What is left of a heading or a unit without case, spacing and punctuation."""
    return re.sub(r"[^\w%#+]|_", "", unicodedata.normalize("NFKC", text).casefold())


def same(one: Cell | None, other: Cell | None) -> bool:
    """Equal, but for the digits that a spreadsheet drops when it saves."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-7)
    return one == other


def decimal_mark(cells: Iterable[Any]) -> Mark | None:
    """The mark that these cells prove, if they prove exactly one."""
    proved: set[Mark] = set()
    for cell in cells:
        if isinstance(cell, str) and ("," in cell or ("." in cell and "." not in proved)):
            readings = _readings(_tidy(cell).lstrip("<>= "))
            if len(readings) == 1:
                proved.add("." if "." in readings else ",")
    return proved.pop() if len(proved) == 1 else None


def number(cell: Any, mark: Mark, unit: str = "") -> float | None:
    """None for a blank. A ValueError says why the cell is no number."""
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        found = float(cell)
    elif (text := _tidy(text_of(cell))).casefold() in _BLANKS:
        return None
    else:
        found = _typed_number(text, mark, unit)
    if abs(found) > 1e100:
        raise ValueError(f'"{text_of(cell)}" is too large to be a measurement.')
    return None if math.isnan(found) else found + 0.0


def result(cell: Any, mark: Mark, unit: str = "") -> Cell | None:
    """A number, a bound in the form "<0.5", one of FAILURES, or None for a blank."""
    if isinstance(cell, str):
        text = _tidy(cell)
        if how := failure(text):
            return how
        if text[:1] in ("<", ">") and text[1:].strip("= "):
            limit = _typed_number(text[1:].lstrip("= "), mark, unit)
            return f"{text[0]}{number(limit, mark):.15g}"
    return number(cell, mark, unit)


def failure(text: str) -> str | None:
    """The one of FAILURES that these words mean."""
    return _FAILURES.get(text.casefold())


def size(cell: Cell | None) -> float:
    """The number in a result or a bound; NaN for anything else."""
    if isinstance(cell, str):
        return float(cell[1:]) if re.fullmatch(r"[<>]-?[\d.]+(e[-+]\d+)?", cell) else math.nan
    return math.nan if cell is None else cell


def _tidy(text: str) -> str:
    if text.isascii():
        return text.strip().removeprefix("'")
    return " ".join(text.translate(_TYPOGRAPHY).split()).removeprefix("'")


def _readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it."""
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, pattern in _WRITTEN.items()
        if pattern.fullmatch(text)
    }


def _typed_number(text: str, mark: Mark, unit: str) -> float:
    digits = text
    if unit and text.casefold().endswith(unit.casefold()):
        digits = text[: -len(unit)].rstrip()
    elif "%" in unit:
        digits = text.removesuffix("%").rstrip()
    readings = _readings(digits)
    if digits.endswith("%"):
        raise ValueError(f'"{text[:60]}" is a percentage. If that is meant, give it unit: "%".')
    if not readings:
        raise ValueError(f'"{text[:60]}" is not a number.')
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if mark in readings:
        return readings[mark]
    if mark == "point if it fits" and "." in digits:
        return readings["."]
    low, high = sorted(readings.values(), key=abs)
    raise ValueError(
        f'"{text}" is ambiguous: {low:g} or {high:g}. Give the decimal mark, with --decimal or '
        'as "decimal: point" or "decimal: comma" under lab in params.yaml.'
    )
