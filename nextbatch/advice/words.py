"""Phrases that the answers share."""

from collections.abc import Iterable, Mapping

from nextbatch.advice.records import Estimate
from nextbatch.spec import Setting
from nextbatch.spec.words import amount, figure, listed


def recipe_text(recipe: Mapping[str, Setting]) -> str:
    return ", ".join(f"{n} {v if isinstance(v, str) else figure(v, 4)}" for n, v in recipe.items())


def percent(chance: float) -> str:
    """A model is never certain."""
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def interval(estimate: Estimate) -> str:
    return f"{figure(estimate.low)} to {figure(estimate.high)}"


def estimated(estimate: Estimate, unit: str, signed: bool = False) -> str:
    """As in "+4.7 MPa (2.1 to 7.3)"."""
    text = ("+" if signed and estimate.mean >= 0 else "") + amount(estimate.mean, unit)
    return text if estimate.low == estimate.high else f"{text} ({interval(estimate)})"


def at_doubtful_bounds(names: Iterable[str]) -> str:
    return (
        f"The optimum lies at a bare search bound of {listed(names)}, though the results do not "
        "yet show that this matters. If a real limit applies there, declare it as a constraint."
    )
