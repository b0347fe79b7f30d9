"""Where a limited quantity lies, in the runs and in what could be made, and so where to try it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from nextbatch.advice.dials import Dial, round_step, tidy, without
from nextbatch.advice.measured import Measured
from nextbatch.advice.optima import Optima
from nextbatch.advice.optimum import todays_optimum
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import Floats, by_name, to_codes

_COUNTABLE = 12
"""A quantity with no more settings than this is tried at each."""


class Range:
    def __init__(self, optima: Optima, measured: Measured, dial: Dial) -> None:
        self.optima, self.dial, spec = optima, dial, optima.spec
        table = measured.table.dropna(subset=list({optima.aim.name} & spec.measured.keys()))
        values = by_name(spec, to_codes(spec, table))
        values |= {name: table[name].to_numpy(dtype=float) for name in spec.measured}
        runs = evaluate(dial.quantity, values) + np.zeros(len(table))
        self.runs: Floats = runs[np.isfinite(runs)]
        """The quantity in each run that has a result."""
        self.variable = spec.variables.get(dial.quantity.name)

    def of(self, codes: Floats) -> Floats:
        """The quantity in recipes, with outcomes as predicted."""
        utility, points = self.optima.aim.utility, torch.tensor(codes)
        predicted = self.dial.quantity.names & self.optima.spec.measured.keys()
        values = utility.central(points) if predicted else utility.values(points, {})
        found = evaluate(self.dial.quantity, values, torch).double().flatten().numpy()
        return np.asarray(found + np.zeros(len(codes)))

    @cached_property
    def at_optimum(self) -> float:
        return float(self.of(self.optima.codes[[todays_optimum(self.optima)]])[0])

    @cached_property
    def _possible(self) -> Floats:
        """The quantity in recipes that this limit alone may keep out."""
        optima, dial, variable = self.optima, self.dial, self.variable
        if variable and not variable.choices:
            return np.array(variable.values or variable.bounds, dtype=float)
        lifted = optima.case(without(optima.spec, [dial.name]))
        codes = lifted.region.sample(128, np.random.default_rng(0))
        best = optima.best(lifted)
        found = self.of(np.vstack([codes, optima.codes[[] if best is None else [best]]]))
        # A ratio may be huge in odd corners, which would leave no point among the runs.
        seen = np.concatenate([self.runs, found[len(codes) :], [dial.current]])
        seen = seen[np.isfinite(seen)]
        reach = np.ptp(seen) / 2 or np.inf
        found = found[(found >= seen.min() - reach) & (found <= seen.max() + reach)]
        return np.append(found, self.runs)

    @cached_property
    def _settings(self) -> list[float]:
        """Every value that the quantity can take, if there are few."""
        variable = self.variable
        if variable and variable.step:
            low, high = variable.bounds
            few = (high - low) / variable.step < _COUNTABLE
            return tidy(np.arange(low, high + variable.step / 2, variable.step)) if few else []
        continuous = variable and not variable.values
        settings = tidy(self._possible)
        return [] if continuous or len(settings) > _COUNTABLE else settings

    @cached_property
    def width(self) -> float:
        return float(np.ptp([*self._possible, self.dial.current])) or abs(self.dial.current) or 1.0

    def next_step(self) -> float:
        """A limit a little looser than today's."""
        dial = self.dial
        listed = self._settings or (self.variable and self.variable.values) or ()
        if beyond := [v for v in listed if (v - dial.current) * dial.looser > 0]:
            return min(beyond, key=lambda value: abs(value - dial.current))
        return tidy(dial.current + dial.looser * self._spacing(self.width / 20))[0]

    def values(self, points: int) -> list[float]:
        """About `points` limits: from tighter than today's to as loose as can matter."""
        dial, variable = self.dial, self.variable
        low = min(self._possible, default=dial.current)
        high = max(self._possible, default=dial.current)
        if self._settings and (not dial.is_bound or (variable and variable.values)):
            return tidy([*self._settings, dial.current])
        if variable and variable.scale == "log" and dial.current > 0 and not variable.step:
            return self._by_factors(points)
        if dial.is_bound:
            low, high = self._past_bound(low, high)
        elif dial.side != "equal":
            at = self.at_optimum if np.isfinite(self.at_optimum) else dial.current
            low = max(low, min(at, dial.current) - self.width / 4) if dial.side == "max" else low
            high = min(high, max(at, dial.current) + self.width / 4) if dial.side == "min" else high
        low, high = min(low, dial.current), max(high, dial.current)
        step = self._spacing(1.6 * ((high - low) or self.width) / points)
        # A bound moves in whole steps from where it is; a rule's limit goes to round numbers.
        origin = 0.0 if dial.around else dial.current
        if not variable:  # Far enough to hold the optimum without this limit.
            low = np.floor(low / step + 1e-9) * step if dial.side == "min" else low
            high = np.ceil(high / step - 1e-9) * step if dial.side == "max" else high
        places = np.arange(np.ceil((low - origin) / step - 1e-9), (high - origin) / step + 1e-9)
        values = np.round(origin / step + places, 9) * step
        values = values[:: 1 + len(values) // (2 * points)]
        kept = [dial.current, *([low if dial.side == "min" else high] if variable else [])]
        return tidy([*(v for v in values if np.abs(v - np.array(kept)).min() > step / 3), *kept])

    def _by_factors(self, points: int) -> list[float]:
        """On a log scale: across the range, or for a bound a factor of ten either side."""
        dial, variable = self.dial, self.variable
        assert variable is not None
        ends = (dial.current / 10, dial.current * 10) if dial.is_bound else variable.bounds
        values = np.geomspace(*ends, points | 1).clip(*variable.limits or (0, np.inf))
        return tidy([*(float(f"{value:.2g}") for value in values), dial.current])

    def _past_bound(self, low: float, high: float) -> tuple[float, float]:
        """Half the range either side of a bound, as far as is physically possible."""
        variable, current = self.variable, self.dial.current
        assert variable is not None
        floor = low / 10 if variable.scale == "log" else 0.0 if low >= 0 else -np.inf
        least, most = variable.limits or (floor, np.inf)
        return max(current - self.width / 2, least), min(current + self.width / 2, most)

    def _spacing(self, size: float) -> float:
        step = round_step(size)
        least = self.variable and self.variable.step
        return max(round(step / least), 1) * least if least else step


def tightest(optima: Optima, measured: Measured, dials: Sequence[Dial]) -> Range:
    """Of a rule's numbers, or a variable's bounds, the one that the optimum is nearest to."""
    ranges = [Range(optima, measured, dial) for dial in dials]
    if len(ranges) == 1:
        return ranges[0]
    gaps = [abs(r.at_optimum - r.dial.current) / r.width + (r.dial.side == "equal") for r in ranges]
    return ranges[int(np.nan_to_num(gaps, nan=np.inf).argmin())]
