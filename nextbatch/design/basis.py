"""What a question of power rests on: the noise, and the units and prices of the answer."""

import math
from dataclasses import dataclass, field
from typing import Literal, Self

from scipy.special import chdtri

from nextbatch.design.options import OptionError
from nextbatch.spec import Record, Setting
from nextbatch.spec.words import amount, counted, figure

SMALLEST_EFFECT = 1e-3
"""In sigmas. Detecting this takes tens of millions of runs."""


def check_positive(**figures: float | None) -> None:
    for name, value in figures.items():
        if value is not None and not 1e-100 < value < 1e100:
            raise OptionError(f"{name} must be a number above zero, not {value:g}.")


def check_detectable(delta: float, sigma: float) -> None:
    if delta < SMALLEST_EFFECT * sigma:
        raise OptionError(
            f"A difference of {delta:g} is under a thousandth of sigma ({sigma:g}), and would take "
            "millions of runs. Check that both are in the same unit."
        )


class Sigma(Record):
    """The standard deviation between repeats of one recipe, and how well it is known."""

    value: float
    source: Literal["repeats", "assumed"] = "assumed"
    degrees_of_freedom: int | None = None
    low: float | None = None
    """With `high`, the 95% interval of a sigma from repeats."""
    high: float | None = None

    @classmethod
    def from_repeats(cls, value: float, freedom: float) -> Self:
        low, high = (value * math.sqrt(freedom / chdtri(freedom, p)) for p in (0.025, 0.975))
        return cls(
            value=value, source="repeats", degrees_of_freedom=int(freedom), low=low, high=high
        )

    @classmethod
    def of(cls, given: "float | Self") -> Self:
        """A bare number is an assumption."""
        sigma = given if isinstance(given, Sigma) else cls(value=given)
        check_positive(sigma=sigma.value)
        return sigma

    def words(self, unit: str) -> str:
        text = f"Sigma is {amount(self.value, unit)}"
        if self.low is None or self.high is None:
            return f"{text}, assumed."
        freedom = counted(self.degrees_of_freedom or 0, "degree of freedom", "degrees of freedom")
        span = f"{figure(self.low)} to {figure(self.high)}"
        return f"{text}, from repeats (95% interval {span}; {freedom})."


@dataclass(frozen=True)
class Units:
    """What answers are told in: the outcome's unit, and the price of a run if it is known."""

    unit: str = ""
    run_cost: float | None = None
    currency: str = ""

    def __post_init__(self) -> None:
        check_positive(run_cost=self.run_cost)

    def cost(self, runs: int) -> float | None:
        return runs * self.run_cost if self.run_cost else None

    def affordable(self, budget: float) -> int:
        check_positive(budget=budget)
        if not self.run_cost:
            raise OptionError(
                "A budget needs --run-cost, or run_cost in params.yaml's lab section."
            )
        return int(budget / self.run_cost + 1e-9)

    def runs(self, runs: int) -> str:
        """Such as "34 runs (13,600 EUR)"."""
        cost = self.cost(runs)
        return counted(runs, "run") + (f" ({amount(cost, self.currency)})" if cost else "")


@dataclass(frozen=True)
class Basis:
    """What the options, and then the campaign if there is one, bring to the question."""

    sigma: float | Sigma | None
    units: Units
    outcome: str | None = None
    never_varied: dict[str, Setting] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
