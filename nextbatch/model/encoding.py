"""Recipes as the kernel sees them: amounts and features from 0 to 1, and categories as points."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from nextbatch.spec import Spec, Variable
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import Floats, by_name

MAX_DIRECTIONS = 64
"""More choices than this are placed on random, nearly perpendicular directions."""
_FAR = 3.0
"""A feature is cut off this many ranges away, since a ratio can be infinite."""


@dataclass(frozen=True)
class Input:
    """What gets one length scale."""

    name: str
    kind: Literal["amount", "feature", "category", "descriptors"]
    scale: str | None = None
    """The declared scale; with None the bend towards a log scale is learned."""

    @property
    def label(self) -> str:
        return f"{self.name} descriptors" if self.kind == "descriptors" else self.name


def inputs_of(spec: Spec) -> list[Input]:
    """Numeric inputs first. With `auto` all stay in, and the posterior weighs them."""
    listed = [*spec.variables, *spec.features] if spec.model.inputs == "auto" else spec.model.inputs
    kept = {name: v for name, v in spec.variables.items() if name in listed or name == spec.age}
    return [
        *(Input(name, "amount", v.scale) for name, v in kept.items() if not v.choices),
        *(Input(name, "feature") for name in spec.features if name in listed),
        *(Input(name, "category") for name, v in kept.items() if v.choices),
        *(Input(n, "descriptors") for n, v in kept.items() if isinstance(v.descriptors, dict)),
    ]


class Encoding:
    """Maps codes `... x d` to columns `... x c`. Column `j` belongs to input `owner[j]`."""

    def __init__(self, spec: Spec, codes: Floats, at: dict[str, float] | None = None) -> None:
        self.spec = spec
        self.inputs = inputs_of(spec)
        self.numeric = [i for i in self.inputs if i.kind in ("amount", "feature")]
        self.place = {name: j for j, name in enumerate(spec.variables)}
        self._amounts = torch.tensor(
            [self.place[i.name] for i in self.numeric if i.kind == "amount"], dtype=torch.long
        )
        self._points = [
            (self.place[i.name], torch.from_numpy(_points(spec.variables[i.name], i.kind)))
            for i in self.inputs[len(self.numeric) :]
        ]
        widths = [1] * len(self.numeric) + [points.shape[1] for _, points in self._points]
        self.owner = torch.from_numpy(np.repeat(np.arange(len(widths)), widths))
        self.defaults = torch.from_numpy(_defaults(spec, codes, at or {}))
        self._declared = [j for j, i in enumerate(self.numeric) if i.scale in ("log", "logit")]
        self.low, self.span = self._ranges(self.filled(torch.tensor(codes)))

    def filled(self, codes: Tensor) -> Tensor:
        return torch.where(codes.isnan(), self.defaults, codes)

    def __call__(self, codes: Tensor) -> Tensor:
        codes = self.filled(codes)
        shares = (self._numbers(codes) - self.low) / self.span
        shares = shares.nan_to_num(0.5).clamp(-_FAR, 1 + _FAR)
        points = [table[codes[..., j].detach().round().long()] for j, table in self._points]
        return torch.cat([shares, *points], -1) if points else shares

    def _numbers(self, codes: Tensor) -> Tensor:
        numbers = codes.index_select(-1, self._amounts)
        if self._declared:
            scaled = list(numbers.unbind(-1))
            for j in self._declared:
                scaled[j] = _on_scale(self.spec.variables[self.numeric[j].name], scaled[j])
            numbers = torch.stack(scaled, -1)
        if features := [self.spec.formulas[i.name] for i in self.numeric if i.kind == "feature"]:
            if codes.requires_grad:
                # Where a feature is undefined, so is its gradient, which would stop a search.
                codes = codes.clone()
                codes.register_hook(lambda slope: slope.nan_to_num(0.0, 0.0, 0.0))  # type: ignore[no-untyped-call]
            values = by_name(self.spec, codes)
            computed = [evaluate(f, values, torch).expand(codes.shape[:-1]) for f in features]
            numbers = torch.cat([numbers, torch.stack(computed, -1).to(codes)], -1)
        return numbers

    def _ranges(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """An amount spans its bounds and the data; a feature spans the data."""
        bounds = torch.tensor([v.bounds for v in self.spec.variables.values()], dtype=codes.dtype)
        numbers = self._numbers(torch.cat([bounds.T, codes]))
        numbers[:2, len(self._amounts) :] = torch.nan
        unknown = ~numbers.isfinite()
        low = numbers.masked_fill(unknown, torch.inf).amin(0).nan_to_num(posinf=0.0)
        span = numbers.masked_fill(unknown, -torch.inf).amax(0) - low
        return low, torch.where(span > 1e-9 * low.abs(), span, low.abs() + (low == 0))


def _on_scale(variable: Variable, amounts: Tensor) -> Tensor:
    low, high = variable.limits or variable.bounds
    if variable.scale == "log":
        return amounts.clamp_min(variable.bounds[0] / 100).log()
    return (0.005 + 0.99 * (amounts - low) / ((high - low) or 1.0)).logit(1e-3)


def _defaults(spec: Spec, codes: Floats, at: dict[str, float]) -> Floats:
    """What stands for a blank: the age that counts, the planned value, or what is typical."""
    defaults = np.array([variable.bounds[0] for variable in spec.variables.values()])
    for j, (name, variable) in enumerate(spec.variables.items()):
        seen = np.sort(codes[np.isfinite(codes[:, j]), j])
        if name in at:
            defaults[j] = at[name]
        elif variable.value is not None:
            defaults[j] = variable.code(variable.value)
        elif len(seen):
            mode = np.bincount(seen.astype(int)).argmax() if variable.choices else None
            defaults[j] = seen[len(seen) // 2] if mode is None else mode
    return defaults


def _points(variable: Variable, kind: str) -> Floats:
    """A point for each choice, centred, with a mean squared distance of about 1 between two."""
    choices = variable.choices or ()
    if kind == "descriptors" and isinstance(variable.descriptors, dict):
        points = _components([variable.descriptors.get(choice, {}) for choice in choices])
    elif len(choices) <= MAX_DIRECTIONS:
        points = np.eye(len(choices))
    else:
        points = np.random.default_rng(0).choice([-1.0, 1.0], (len(choices), MAX_DIRECTIONS))
    points = points - points.mean(axis=0)
    spread = 2 * (points**2).sum() / max(len(choices) - 1, 1)
    return np.asarray(points / np.sqrt(spread or 1.0))


def _components(described: list[dict[str, float]]) -> Floats:
    """Principal components of the standardised descriptors. A missing figure is the average."""
    names = list(dict.fromkeys(name for row in described for name in row))
    table = np.array([[row.get(name, np.nan) for name in names] for row in described])
    table = np.nan_to_num(table - np.nanmean(table, axis=0))
    deviation = table.std(axis=0)
    varied = np.ptp(table, axis=0) > 0
    if not varied.any():
        return np.zeros((len(described), 1))
    left, sizes, _ = np.linalg.svd(table[:, varied] / deviation[varied], full_matrices=False)
    return np.asarray((left * sizes)[:, :MAX_DIRECTIONS])
