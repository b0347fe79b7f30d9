"""The working scale of an outcome: standardised, bent to suit the data, and higher is better."""

import math

import numpy as np
import torch
from torch import Tensor

from nextbatch.model.knobs import X
from nextbatch.model.results import Indices, Results
from nextbatch.spec import Outcome, Record
from nextbatch.spec.recipes import Floats

BENDS = (0.0, 0.5, -0.5, 1.0, -1.0, 1.5, -1.5, 2.0, -2.0, 2.5, -2.5, 3.0, -3.0)
"""The choices for `Scale.bend`."""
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


class Scales:
    """The `G` working scales that the evidence chooses among, and `n` results on each."""

    def __init__(self, outcome: Outcome, results: Results) -> None:
        values = torch.tensor(results.values)
        positive = results.values[results.values > 0]
        floor = (
            positive.min() * (1e-6 if len(positive) == len(values) else 0.5)
            if len(positive)
            else 1.0
        )
        plain = Scale(
            kind=outcome.scale or "linear",
            limits=outcome.limits if outcome.scale == "logit" else (floor, floor),
            sign=-1.0 if outcome.goal == "minimize" else 1.0,
        )
        signed, stretch = _aligned(plain.shares(values).numpy(), results.source)
        low, span = signed.min(), np.ptp(signed)
        span = span if span > 1e-12 * abs(low) else abs(low) / 10 or 1.0
        self.plain = plain.model_copy(update={"low": float(low), "span": float(span)})
        fixed = (
            outcome.scale
            or results.bound.all()
            or np.isfinite(results.noise).any()
            or np.ptp(signed) < span
        )
        self.bends = np.zeros(len(BENDS)) if fixed else np.array(BENDS)
        shares = (signed - low) / span
        bends = np.where(self.bends == 0, 1e-9, self.bends)[:, None]
        gains = np.expm1(bends)
        bent = np.log1p(gains * shares) / bends
        self.centres, self.units = bent.mean(1), np.where(bent.std(1) > 1e-9, bent.std(1), 1.0)
        self.centres = self.centres - X.shift * self.units
        self.targets: Floats = (bent - self.centres[:, None]) / self.units[:, None]
        self.slopes: Floats = (gains / bends / (1 + gains * shares) / self.units[:, None]) * (
            self.plain.slope(values).numpy() * stretch
        )
        self.log_prior = -0.5 * ((self.bends - X.warp_mu) / X.warp_sd) ** 2

    def __getitem__(self, g: int) -> Scale:
        figures = {"bend": self.bends[g], "centre": self.centres[g], "unit": self.units[g]}
        return self.plain.model_copy(update={k: float(v) for k, v in figures.items()})
