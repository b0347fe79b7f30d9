"""What the numbers in a file show of its columns: steps, totals, and columns made from others."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from nextbatch.spec.recipes import Floats

Numbers = Mapping[str, Floats]

MOST = 0.95
"""The share of rows in which a relation must hold: real sheets have slips."""
FEWEST = 8
"""Distinct recipes needed before a relation that holds only roughly is believed."""
WIDEST = 24
"""Beyond this many columns, sums and ratios of them are too many to try."""


@dataclass(frozen=True)
class Total:
    parts: tuple[str, ...]
    low: float
    high: float
    """The same as `low` for a mixture."""


def resolution(values: Floats) -> float:
    """The place of the last digit that is written."""
    top = math.floor(math.log10(np.abs(values).max() or 1.0))
    places = (10.0**power for power in range(min(top, 0), top - 9, -1))
    whole = (p for p in places if np.allclose(values / p, np.rint(values / p), rtol=0, atol=1e-4))
    return next(whole, 10.0 ** (top - 9))


def step_of(values: Floats) -> float:
    """The grid that the values lie on, but with at most a thousand steps across them."""
    distinct, last = np.unique(values), resolution(values)
    if len(distinct) >= 4:
        last *= int(np.gcd.reduce(np.rint(distinct / last).astype(np.int64)))
    elif last < 1 or np.ptp(distinct) < 1:
        last /= 10
    fine = 10.0 ** math.floor(math.log10((np.ptp(distinct) or last) / 100))
    return float(f"{max(last, fine):.6g}")


def shared_step(mixture: Total, steps: Mapping[str, float]) -> float:
    """One step for all parts, which divides the total: otherwise no rounded recipe adds up."""
    step = min(steps[name] for name in mixture.parts)
    multiples = np.array([mixture.low, *(steps[name] for name in mixture.parts)]) / step
    if np.allclose(multiples, np.rint(multiples), rtol=0, atol=1e-6):
        return step
    return min(10.0 ** math.floor(math.log10(step)), resolution(np.array([mixture.low])))


def _holds(gap: Floats, slack: Floats | float) -> bool:
    return bool(np.mean(np.abs(gap) <= slack) >= MOST)


def _groups(numbers: Numbers) -> Iterator[tuple[str, ...]]:
    """Columns that may add up: neighbours, and those that least squares gives equal weight."""
    names = list(numbers)
    matrix = np.column_stack(list(numbers.values()))
    weights = np.linalg.lstsq(matrix, np.ones(len(matrix)))[0]
    yield tuple(n for n, w in zip(names, weights, strict=True) if w > 0.9 * weights.max())
    for size in range(2, len(names) + 1):
        for start in range(len(names) - size + 1):
            yield tuple(names[start : start + size])


def mixtures(numbers: Numbers) -> list[Total]:
    """Groups of amounts with the same total in every recipe."""
    amounts = {name: values for name, values in numbers.items() if values.min() >= 0}
    found: list[Total] = []
    for parts in _groups(amounts) if len(amounts) > 1 else ():
        if len(parts) < 2 or any(set(parts) & set(other.parts) for other in found):
            continue
        total = np.sum([amounts[name] for name in parts], axis=0)
        usual = float(np.median(total))
        rounding = sum(resolution(amounts[name]) for name in parts) / 2
        slack = min(max(rounding, 0.002 * usual), 0.012 * usual) if len(total) >= FEWEST else 0.0
        # Each part must matter: a trace of additive beside a mixture is not one of its parts.
        varied = all(np.ptp(amounts[name]) > 5 * slack for name in parts)
        if len(total) > 2 and usual > 0 and varied and _holds(total - usual, slack + 1e-9 * usual):
            round_figures = (float(f"{usual:.{digits}g}") for digits in range(1, 17))
            usual = next(one for one in round_figures if abs(one - usual) <= slack + 1e-9 * usual)
            found.append(Total(parts, usual, usual))
    return found


def steady_totals(numbers: Numbers) -> list[Total]:
    """Amounts that trade against each other, as the masses in a cubic metre do, or its binders.

    Each variable's range alone would allow all of them at their greatest. Gives the largest such
    group, and the one whose total keeps furthest below that.
    """
    reach: dict[Total, float] = {}
    for parts in _groups(numbers) if 2 < len(numbers) <= WIDEST else ():
        amounts = np.array([numbers[name] for name in parts])
        if len(parts) > 2 and amounts.min() >= 0 and amounts.shape[1] >= 3 * FEWEST:
            total = amounts.sum(axis=0)
            if total.var() < 0.45 * amounts.var(axis=1).sum():
                found = Total(parts, float(total.min()), float(total.max()))
                reach[found] = found.high / amounts.max(axis=1).sum()
    if not reach:
        return []
    largest = max(reach, key=lambda found: len(found.parts))
    return list(dict.fromkeys([largest, min(reach, key=reach.__getitem__)]))


def derived(numbers: Numbers, likely: list[str]) -> dict[str, str]:
    """The formula of each column that is a sum or a ratio of others; `likely` ones go first."""
    found: dict[str, str] = {}
    used: set[str] = set()
    n = len(next(iter(numbers.values()), ()))
    names = list(numbers) if n >= FEWEST and len(numbers) <= WIDEST else []
    slack = {name: resolution(numbers[name]) for name in names}
    for name in names:
        others = {k: v for k, v in numbers.items() if k != name and k not in found}
        if parts := _parts(numbers[name], others, slack[name]):
            found[name] = " + ".join(parts)
            used |= set(parts)
    for name in dict.fromkeys([*likely, *reversed(names)]) if names else ():
        others = {k: v for k, v in numbers.items() if k != name and "/" not in found.get(k, "")}
        if name in found or name in used:
            continue
        for top, bottom in permutations(others, 2):
            if factor := _factor(numbers[name], others[top], others[bottom], slack[name]):
                found[name] = f"{f'{factor:g} * ' * (factor != 1)}{top} / {bottom}"
                used |= {top, bottom}
                break
    return found


def _parts(values: Floats, others: Numbers, slack: float) -> tuple[str, ...]:
    below = [name for name, part in others.items() if np.mean(part <= values + slack) >= MOST]
    for size in (2, 3, 4):
        for parts in combinations(below, size):
            room = min(size * slack, 0.01 * np.abs(values).max()) + 1e-9
            gap = values - sum(others[name] for name in parts)
            if _holds(gap, room) and all(np.ptp(others[name]) > 5 * room for name in parts):
                return parts
    return ()


def _factor(values: Floats, top: Floats, bottom: Floats, slack: float) -> float | None:
    """The constant that makes `values` of top / bottom, if there is one."""
    some = (values != 0) & (top != 0)
    if (bottom <= 0).any() or len(np.unique(values[some])) < 4:
        return None
    factor = float(np.median(values[some] * bottom[some] / top[some]))
    factor = 1.0 if abs(factor - 1) < 0.01 else float(f"{factor:.4g}")
    room = np.minimum(slack, 0.05 * np.ptp(values)) + 0.02 * np.abs(values)
    varied = np.ptp(values) > 0.2 * np.abs(values).max() and np.ptp(bottom) > 0.2 * bottom.max()
    return factor if varied and _holds(values - factor * top / bottom, room) else None
