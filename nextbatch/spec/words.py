"""Figures as a person writes them, for the sentences that every package makes."""

import math
from collections.abc import Iterable, Sequence


def figure(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits and every whole one: 0.0816, 42.7, 10,335."""
    if not math.isfinite(value) or not 1 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    text = f"{value:,.{max(digits - 1 - int(math.log10(abs(value))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def amount(value: float, unit: str, digits: int = 3) -> str:
    return f"{figure(value, digits)} {unit}".strip()


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    items = list(names)
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most + 1 else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def named(noun: str, names: Sequence[object], most: int = 8) -> str:
    """Such as "row 3", or "rows 3, 4 and 20 more"."""
    return f"{noun}{'s' * (len(names) > 1)} {listed(map(str, names), most)}"
