"""The arithmetic of a t test's power (Cohen 1988), and the noise that it rests on.

`shift` is a true difference over its standard error: the noncentrality. Only `scipy.special` is
used, because importing `scipy.stats` takes longer than the whole command may.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal, Self

from scipy.special import chdtri, nctdtr, stdtr, stdtrit

from nextbatch.design.options import OptionError
from nextbatch.spec import Record
from nextbatch.spec.words import amount, counted, figure

MAX_RUNS = 10**9
KNOWN = 1e7
"""Degrees of freedom that stand for a sigma known exactly."""


def check_positive(**figures: float | None) -> None:
    for name, value in figures.items():
        if value is not None and not 1e-100 < value < 1e100:
            raise OptionError(f"{name} must be a number above zero, not {value:g}.")


@dataclass(frozen=True)
class Standard:
    """The standard of proof: the risk of a false alarm, and the wanted chance of detection."""

    alpha: float = 0.05
    power: float = 0.8
    one_sided: bool = False

    def __post_init__(self) -> None:
        if not 1e-9 <= self.alpha < 0.5:
            raise OptionError("alpha must lie between 0 and 0.5: write 0.05 for 5%.")
        if not self.alpha < self.power <= 0.999999:
            raise OptionError("power must lie between alpha and 1: write 0.8 for 80%.")

    def __str__(self) -> str:
        return f"{'one' if self.one_sided else 'two'}-sided, alpha {self.alpha:g}"

    def critical(self, freedom: float) -> float:
        return -float(stdtrit(freedom, self.alpha / (1 if self.one_sided else 2)))

    def p_value(self, shift: float, freedom: float) -> float:
        return float(stdtr(freedom, -shift) if self.one_sided else 2 * stdtr(freedom, -abs(shift)))

    def chance(self, shift: float, freedom: float) -> float:
        """The power against a true `shift`."""
        t = self.critical(freedom)
        tails = [nctdtr(freedom, side * shift, -t) for side in (-1, 1)[: 2 - self.one_sided]]
        # SciPy gives NaN where a tail is 0 or 1 to machine precision.
        right = float(shift > t) if math.isnan(tails[0]) else tails[0]
        return min(1.0, float(right + sum(p for p in tails[1:] if not math.isnan(p))))

    def group_chance(self, effect: float, n: int) -> float:
        """The power of two groups of `n` against a difference of `effect` sigmas."""
        return self.chance(effect * math.sqrt(n / 2), 2 * n - 2)

    def group_size(self, effect: float) -> int:
        """The fewest runs in each of two groups that detect `effect` sigmas."""
        sizes = range(2, MAX_RUNS)
        place = bisect_left(sizes, self.power, key=lambda n: self.group_chance(effect, n))
        return sizes.start + place

    def detectable(self, freedom: float) -> float:
        """The least shift that is detected with the wanted power."""
        grain = (10 * self.critical(freedom) + 10) / 2**40
        return grain * bisect_left(
            range(2**40), self.power, key=lambda i: self.chance(i * grain, freedom)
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


def percent(chance: float) -> str:
    """Never "100%", which no experiment has."""
    return "over 99%" if chance >= 0.995 else f"{chance:.0%}"
