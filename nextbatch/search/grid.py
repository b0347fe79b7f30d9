"""What each variable can be set to, before any rule: bounds, steps, lists and holds."""

import math
from collections.abc import Mapping

import numpy as np

from nextbatch.errors import SpecError, did_you_mean
from nextbatch.spec import Setting, Spec
from nextbatch.spec.recipes import Floats, checks, tidy

_DIGITS = 4
"""An amount without a step is given to this many digits of its range, where the rules allow."""


def held_codes(spec: Spec, hold: Mapping[str, Setting] | None, steps: bool = True) -> Floats:
    """The code `d` of each variable that is held or has a `value`; NaN for the others."""
    hold = hold or {}
    for name in hold:
        if name not in spec.variables:
            hint = did_you_mean(name, spec.variables)
            raise SpecError(f'cannot hold "{name}": it is not a variable. {hint}')
    held = np.full(len(spec.variables), np.nan)
    for j, (name, variable) in enumerate(spec.variables.items()):
        if (setting := hold.get(name, variable.value)) is not None:
            try:
                held[j] = variable.code(setting)
            except ValueError as error:
                raise SpecError(f"cannot hold {name}: {error}") from None
            passed = checks(spec, held[None], steps)
            for check in ("bounds", "step"):
                if not (math.isfinite(held[j]) and np.all(passed.get(f"{name} {check}", True))):
                    raise SpecError(
                        f"cannot hold {name} at {setting}: that is off its {check}. "
                        f"Choose a setting that params.yaml allows, or change {name} there."
                    )
    return held


class Grid:
    """Arrays `d` over the variables. One that is not searched has `low` equal to `high`.

    The age, and an observed variable without a value, are `unset`: zero while a search runs, and
    NaN in the codes that it returns.
    """

    def __init__(self, spec: Spec, held: Floats) -> None:
        variables = list(spec.variables.values())
        chosen = np.array([name in spec.recipe_variables for name in spec.variables])
        self.unset = ~chosen & np.isnan(held)
        searched = chosen & np.isnan(held)
        low, high = np.array([v.bounds for v in variables], dtype=float).T
        self.categorical = np.array([bool(v.choices) for v in variables]) & searched
        self.stepless = np.array([not (v.step or v.values or v.choices) for v in variables])
        self.stepless &= searched
        self.logarithmic = np.array([v.scale == "log" for v in variables]) & searched
        self.lists = {
            j: np.array(v.values) for j, v in enumerate(variables) if v.values and searched[j]
        }
        size = np.where(self.logarithmic, np.minimum(10 * low, high - low), high - low)
        digits = -np.floor(np.log10(np.where(size > 0, size, 1.0)))
        self.step = np.array([v.step or 1.0 for v in variables])
        self.step[self.stepless] = 10.0 ** -(digits + _DIGITS)[self.stepless]
        for j, listed in self.lists.items():
            self.step[j] = np.diff(listed).min(initial=np.inf) if len(listed) > 1 else 1.0
        self._origin = np.where(self.stepless, 0.0, low)
        stepped = np.array([bool(v.step) for v in variables])
        high = np.where(stepped, low + np.floor((high - low) / self.step + 1e-9) * self.step, high)
        self.low = np.where(searched, low, np.nan_to_num(held))
        self.high = np.where(searched, tidy(high), self.low)
        self.span = np.where(self.high > self.low, self.high - self.low, 1.0)
        least = np.array([v.min_nonzero or 0.0 for v in variables]) * searched
        self.gapped = least > np.maximum(self.low, 0)
        """Variables that are zero or at least `least`."""
        self.least = self._rounded(np.maximum(least, self.step / 2)[None], np.ones(1))[0]
        """The least amount above zero."""
        self.least = np.where(self.stepless & (least > 0), least, self.least)
        self.low = np.where(least > 0, np.maximum(self.low, 0), self.low)
        self.low = np.where(self.gapped & (self.low > 0), np.minimum(self.least, high), self.low)
        self.gapped &= self.low == 0
        self.high = np.where(self.gapped & (self.least > self.high), 0.0, self.high)
        self.free = self.high > self.low
        self.numeric = self.free & ~self.categorical

    @property
    def size(self) -> float:
        """How many recipes there are before the rules."""
        if (self.stepless & self.free).any():
            return math.inf
        counts = np.rint((self.high - self.low) / self.step) + 1
        counts[list(self.lists)] = [len(listed) for listed in self.lists.values()]
        return math.prod(counts[self.free].tolist())

    def everything(self) -> Floats:
        """All `size` recipes."""
        axes = [
            self.lists.get(j, np.arange(low, high + step / 2, step)) if high > low else [low]
            for j, (low, high, step) in enumerate(zip(self.low, self.high, self.step, strict=True))
        ]
        codes = np.empty((1, 0))
        for axis in axes:
            codes = np.column_stack([codes.repeat(len(axis), axis=0), np.tile(axis, len(codes))])
        return self.nearest(codes)

    def spread(self, shares: Floats) -> Floats:
        """Codes from shares `n x d` of the ranges. Even shares favour no setting over another."""
        margin = np.where(self.stepless | ~self.free, 0.0, self.step / 2)
        codes = self.low - margin + shares * (self.high - self.low + 2 * margin)
        log = self.logarithmic
        codes[:, log] = self.low[log] * (self.high[log] / self.low[log]) ** shares[:, log]
        for j, listed in self.lists.items():
            codes[:, j] = listed[(shares[:, j] * len(listed)).astype(int).clip(0, len(listed) - 1)]
        codes[:, self.categorical] = np.rint(codes[:, self.categorical])
        return np.asarray(np.clip(codes, self.low, self.high))

    def shares(self, codes: Floats) -> Floats:
        """Codes as shares of their ranges, on the scale on which `spread` is even."""
        shares = (codes - self.low) / self.span
        if (log := self.logarithmic & self.free).any():
            ratio = np.maximum(codes[..., log] / self.low[log], 1e-300)
            shares[..., log] = np.log(ratio) / np.log(self.high[log] / self.low[log])
        return shares

    def nearest(self, codes: Floats, direction: Floats | None = None) -> Floats:
        """The nearest settings, or the next ones up (`direction` 1) or down (-1)."""
        side = np.zeros(1) if direction is None else direction
        rounded = self._rounded(codes, side)
        if self.gapped.any():
            between = self.gapped & (rounded < self.least) & (rounded > 0)
            up = np.where(side == 0, codes >= self.least / 2, side > 0)
            rounded = np.where(between, up * self.least, rounded)
        return np.asarray(np.clip(rounded, self.low, self.high) + 0.0)  # Adding zero mends -0.0.

    def exact(self, codes: Floats) -> Floats:
        """`nearest`, but stepless amounts keep their digits, for equalities that no grid meets."""
        rounded = self.nearest(codes)
        off_grid = self.stepless & (np.abs(codes - rounded) > 1e-7 * self.step)
        return np.where(off_grid, tidy(codes), rounded)

    def _rounded(self, codes: Floats, direction: Floats) -> Floats:
        steps = np.rint((codes - self._origin) / self.step + 0.499999 * direction)
        rounded = self._origin + steps * self.step
        rounded = tidy(np.where(np.abs(rounded) < 1e-9 * self.step, 0.0, rounded))
        for j, listed in self.lists.items():
            side = np.broadcast_to(direction, codes.shape)[..., j]
            place = np.interp(codes[..., j], listed, np.arange(len(listed)))
            rounded[..., j] = listed[np.rint(place + 0.499999 * side).astype(int)]
        return rounded
