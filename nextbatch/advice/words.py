"""Phrases that the answers share."""

import math
from collections.abc import Iterable, Mapping

from nextbatch.advice.records import Estimate
from nextbatch.spec import Setting
from nextbatch.spec.words import amount, figure, listed


def recipe_text(recipe: Mapping[str, Setting]) -> str:
    return ", ".join(f"{n} {v if isinstance(v, str) else figure(v, 6)}" for n, v in recipe.items())


def percent(chance: float) -> str:
    """A model is never certain."""
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def digits_for(value: float, detail: float) -> int:
    """From 3 to 6: enough to show a change of `detail`, as in a purity of 99.96%."""
    if not value or not detail:
        return 3
    size, change = (math.floor(math.log10(abs(each))) for each in (value, detail))
    return min(max(size - change + 1, 3), 6)


def digits_of(estimate: Estimate) -> int:
    return digits_for(estimate.mean, estimate.high - estimate.low)


def interval(estimate: Estimate) -> str:
    digits = digits_of(estimate)
    return f"{figure(estimate.low, digits)} to {figure(estimate.high, digits)}"


def estimated(estimate: Estimate, unit: str, signed: bool = False) -> str:
    """As in "+4.7 MPa (2.1 to 7.3)"."""
    sign = "+" if signed and estimate.mean >= 0 else ""
    text = sign + amount(estimate.mean, unit, digits_of(estimate))
    return text if estimate.low == estimate.high else f"{text} ({interval(estimate)})"


def at_doubtful_bounds(names: Iterable[str]) -> str:
    return (
        f"The optimum lies at a bare search bound of {listed(names)}, though the results do not "
        "yet show that this matters. If a real limit applies there, declare it as a constraint."
    )
