"""The working scale of an outcome: standardised, bent to suit the data, and higher is better."""

import math

import numpy as np
import torch
from torch import Tensor

from nextbatch.model.results import Indices, Results
from nextbatch.spec import Outcome, Record
from nextbatch.spec.recipes import Floats

BENDS = (
    0.0,
    *(side * size for size in (0.5, 1, 1.5, 2, 2.5, 3, 6, 10, 14) for side in (1.0, -1.0)),
)
"""The choices for `Scale.bend`."""
_CAUTION = 0.7
"""Runs are chosen to be good, so the prior mean lies this many deviations below their mean."""
_MARGIN = 0.005
"""Keeps a result at one of its limits finite on the logit scale."""


class Scale(Record):
    """A monotone map from the lab's units: the declared scale, then a bend, then standardising."""

    kind: str = "linear"
    limits: tuple[float, float] = (0.0, 1.0)
    """For logit, the physical limits; for log, the first is the least value that is not raised."""
    sign: float = 1.0
    low: float = 0.0
    span: float = 1.0
    """With `low`, the range of the signed results on the declared scale."""
    bend: float = 0.0
    """The log of the slope at the worst result over the slope at the best. Between them the map
    is a shifted logarithm, and beyond them a straight line, so that no prediction explodes."""
    centre: float = 0.0
    unit: float = 1.0

    def from_lab(self, values: Tensor) -> Tensor:
        return (_bent(self.shares(values), self.bend) - self.centre) / self.unit

    def to_lab(self, working: Tensor) -> Tensor:
        shares = working * self.unit + self.centre
        if self.bend:
            inside, gain = shares.clamp(0, 1), math.expm1(self.bend)
            growth = (self.bend * inside).exp()
            shares = (growth - 1 + (shares - inside) * self.bend * growth) / gain
        values = self.sign * (shares * self.span + self.low)
        low, high = self.limits
        if self.kind == "logit":
            return low + (high - low) * (values.sigmoid() - _MARGIN) / (1 - 2 * _MARGIN)
        return values.clamp_max(300.0).exp() if self.kind == "log" else values

    def shares(self, values: Tensor) -> Tensor:
        """From 0 at the worst result to 1 at the best."""
        low, high = self.limits
        if self.kind == "logit":
            values = (_MARGIN + (1 - 2 * _MARGIN) * (values - low) / (high - low)).logit(1e-12)
        elif self.kind == "log":
            values = values.clamp_min(low).log()
        return (self.sign * values - self.low) / self.span

    def slope(self, values: Tensor) -> Tensor:
        """The size of the derivative of `from_lab`."""
        low, high = self.limits
        slope = torch.full_like(values, 1 / (self.span * self.unit))
        if self.kind == "logit":
            share = (_MARGIN + (1 - 2 * _MARGIN) * (values - low) / (high - low)).clamp(1e-3, 0.999)
            slope = slope * (1 - 2 * _MARGIN) / (high - low) / (share * (1 - share))
        elif self.kind == "log":
            slope = slope / values.clamp_min(low)
        if self.bend:
            gain = math.expm1(self.bend)
            slope = slope * gain / self.bend / (1 + gain * self.shares(values).clamp(0, 1))
        return slope


def _bent(shares: Tensor, bend: float) -> Tensor:
    if not bend:
        return shares
    inside, gain = shares.clamp(0, 1), math.expm1(bend)
    return ((gain * inside).log1p() + (shares - inside) * gain / (1 + gain * inside)) / bend


def _aligned(values: Floats, source: Indices) -> tuple[Floats, Floats]:
    """Each related campaign's values with this campaign's mean and spread, since it may have used
    other units or another test; and the factor that each was stretched by."""
    own, stretch = values[source == 0], np.ones(len(values))
    if len(own) < 3 or not np.ptp(own):
        return values, stretch
    values = values.copy()
    for rows in (source == other for other in np.unique(source[source > 0])):
        stretch[rows] = own.std() / values[rows].std() if np.ptp(values[rows]) else 1.0
        values[rows] = own.mean() + (values[rows] - values[rows].mean()) * stretch[rows]
    return values, stretch


def _declared(outcome: Outcome, values: Floats) -> Scale:
    sign = -1.0 if outcome.goal == "minimize" else 1.0
    if outcome.scale == "log":
        least = min(values[values > 0], default=1.0)
        floor = least * (1e-6 if (values > 0).all() else 0.5)
        return Scale(kind="log", limits=(floor, math.inf), sign=sign)
    if outcome.scale == "logit" and outcome.limits:
        return Scale(kind="logit", limits=outcome.limits, sign=sign)
    return Scale(sign=sign)


def _log_prior(bends: Floats, shares: Floats) -> Floats:
    """Strong bends are for results that spread over decades. Elsewhere they would win by turning
    a few equal results, such as zeros, into a spike."""
    distinct, size = np.unique(shares), np.abs(bends)
    middle = np.median(distinct) if len(distinct) >= 10 else 0.5
    decades = np.where(bends > 0, middle, 1 - middle) < np.exp(-size / 2) / 2
    return np.where(size <= 3, -(size**2) / 2, np.where(decades, -size, -np.inf))


class Scales:
    """The `G` working scales that the evidence chooses among, and `n` results on each."""

    def __init__(self, outcome: Outcome, results: Results) -> None:
        values, declared = torch.tensor(results.values), _declared(outcome, results.values)
        signed, stretch = _aligned(declared.shares(values).numpy(), results.source)
        low, span = float(signed.min()), float(np.ptp(signed))
        constant = span <= 1e-12 * abs(low)
        span = (abs(low) / 10 or 1.0) if constant else span
        self.plain = declared.model_copy(update={"low": low, "span": span})
        # Noise that is stated in the lab's units would not stay so on a bent scale.
        stated = np.isfinite(results.noise).any()
        fixed = outcome.scale or stated or constant or results.bound.all()
        self.bends = np.zeros(len(BENDS)) if fixed else np.array(BENDS)
        shares, bends = (signed - low) / span, np.where(self.bends == 0, 1e-9, self.bends)[:, None]
        self.log_prior = _log_prior(self.bends, shares)
        bent = np.log1p(np.expm1(bends) * shares) / bends
        self.centres, self.units = bent.mean(1), np.ones(len(BENDS)) if constant else bent.std(1)
        if outcome.goal in ("maximize", "minimize") and not constant:
            self.centres -= _CAUTION * self.units
        self.targets: Floats = (bent - self.centres[:, None]) / self.units[:, None]
        """`G x n`."""
        self.slopes: Floats = np.expm1(bends) / bends * np.exp(-bends * bent) / self.units[:, None]
        """`G x n`: of the targets against the values."""
        self.slopes *= self.plain.slope(values).numpy() * stretch

    def __getitem__(self, g: int) -> Scale:
        figures = {"bend": self.bends[g], "centre": self.centres[g], "unit": self.units[g]}
        return self.plain.model_copy(update={k: float(v) for k, v in figures.items()})
