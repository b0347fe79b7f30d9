"""The arithmetic of a t test's power (Cohen 1988).

`shift` is a true difference over its standard error: the noncentrality. Only `scipy.special` is
used, because importing `scipy.stats` takes longer than the whole command may.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

from scipy.special import nctdtr, stdtr, stdtrit

from nextbatch.design.options import OptionError

MAX_RUNS = 10**9
KNOWN = 1e7
"""Degrees of freedom that stand for a sigma known exactly."""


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

    @property
    def wanted(self) -> str:
        return f"power {100 * self.power:.10g}%"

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
