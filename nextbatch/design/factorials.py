"""Factorial designs, from pyDOE, on the factors' own levels."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from nextbatch.design.layout import Layout, studied
from nextbatch.design.options import OptionError, Options, check_size
from nextbatch.design.space import Space
from nextbatch.spec.recipes import Floats

_ROMAN = {3: "III", 4: "IV", 5: "V", 6: "VI", 7: "VII", 8: "VIII"}
_MEANING = {
    3: "a main effect cannot be told from some interactions of two variables",
    4: "main effects are clear of interactions of two variables, but some of those are confounded",
    5: "main effects and interactions of two variables are all clear of each other",
}
_MOST_CELLS = 100_000


def full_factorial(space: Space, n: int | None, options: Options) -> Layout:
    levels = _levels(space, options, default=2)
    check_size("full_factorial", math.prod(map(len, levels)), n)
    return _factorial(space, np.array(list(product(*levels))))


def generalised_subset(space: Space, n: int | None, options: Options) -> Layout:
    """A balanced fraction of a factorial with any numbers of levels (Surowiec et al. 2017)."""
    from pydoe import gsd

    levels = _levels(space, options, default=3)
    counts = [len(settings) for settings in levels]
    cells = math.prod(counts)
    reduction = options.reduction or (max(2, math.ceil(cells / n)) if n else 2)
    check_size("generalised_subset", cells // reduction, n)
    too_small = OptionError(
        f"These levels cannot be cut to 1 in {reduction} with every level kept. Give more runs or "
        "a smaller reduction, or use d_optimal."
    )
    if len(counts) < 2 or reduction > sum(counts) or reduction ** len(counts) > 50 * _MOST_CELLS:
        raise too_small
    try:
        places = min(gsd(counts, reduction, reduction), key=lambda p: n is not None and len(p) > n)
    except ValueError:
        raise too_small from None
    if [len(set(column)) for column in places.T] != counts:
        raise too_small
    settings = np.column_stack([a[p] for a, p in zip(levels, places.T, strict=True)])
    return _factorial(space, settings, f"{len(places):,} of the {cells:,} combinations.")


def fractional_factorial(space: Space, n: int | None, options: Options) -> Layout:
    """The smallest fraction with the resolution asked for, or the largest within `n` runs."""
    from pydoe import fracfact_by_res

    ends = _ends(space, options, "fractional_factorial")
    k = len(ends)
    if k < 3:
        return full_factorial(space, n, replace(options, levels=2))
    if n and not options.resolution:
        size = min(2 ** (n.bit_length() - 1), 2**k)
        check_size("fractional_factorial", 2 ** k.bit_length(), n)
        resolution = next(r for r in (5, 4, 3) if fewest_runs(k, r) <= size and _fits(k, r, size))
        signs = fracfact_by_res(k, resolution)
        signs = np.tile(signs, (size // len(signs), 1))
    else:
        resolution = min(options.resolution or 4, k + 1)
        check_size("fractional_factorial", fewest_runs(k, resolution), n)
        signs = fracfact_by_res(k, resolution)
        check_size("fractional_factorial", len(signs), n)
    signs, resolution = _least_aberration(signs)
    note = "This is the full factorial: no effect is confounded with another."
    if len(signs) < 2**k:
        name = _ROMAN.get(resolution, "above VIII")
        note = f"1/{2**k // len(signs):,} of the full factorial, with resolution {name}: "
        note += f"{_MEANING[min(resolution, 5)]}."
    return _factorial(space, np.where(signs < 0, ends[:, 0], ends[:, 1]), note)


def fewest_runs(k: int, resolution: int) -> int:
    """Rao's (1947) bound on the runs of any design with this resolution."""
    half, odd = divmod(resolution - 1, 2)
    return sum(math.comb(k, i) for i in range(half + 1)) + odd * math.comb(k - 1, half)


def _fits(k: int, resolution: int, size: int) -> bool:
    from pydoe import fracfact_by_res

    return len(fracfact_by_res(k, resolution)) <= size


def _least_aberration(signs: Floats) -> tuple[Floats, int]:
    """Exchanges generators while that confounds fewer short words, and gives the resolution.

    The count of words of each length is the mean of a Krawtchouk polynomial in the number of low
    settings of a run (Xu and Wu 2001).
    """
    from scipy.linalg import hadamard

    size, k = signs.shape
    signs, generators = signs * signs[0], hadamard(size)[:, 1:]
    krawtchouk = np.array(
        [
            [
                sum((-1) ** i * math.comb(low, i) * math.comb(k - low, t - i) for i in range(t + 1))
                for low in range(k + 1)
            ]
            for t in range(1, 9)
        ]
    )
    for j in [*reversed(range(k))] * 3:
        others = (signs < 0).sum(axis=1) - (signs[:, j] < 0)
        words = krawtchouk[:, others[:, None] + (generators < 0)].sum(axis=1)
        best = np.lexsort(words[::-1])[0]
        signs[:, j] = generators[:, best]
    return signs, 1 + int(np.append(words[:, best], 1).astype(bool).argmax())


def plackett_burman(space: Space, n: int | None, options: Options) -> Layout:
    from pydoe import pbdesign

    ends = _ends(space, options, "plackett_burman")
    least = 4 * (len(ends) // 4 + 1)
    check_size("plackett_burman", least, n)
    try:
        signs = pbdesign(4 * ((n or least) // 4) - 1)[:, : len(ends)]
    except ValueError:
        raise OptionError("plackett_burman has every multiple of 4 up to 112 runs.") from None
    return _factorial(space, np.where(signs < 0, ends[:, 0], ends[:, 1]))


def _levels(space: Space, options: Options, default: int) -> list[Floats]:
    """Every category and given level; every listed value too, unless `levels` says otherwise."""
    return [
        f.levels
        if f.unordered or f.name in options.at or (f.variable.values and not options.levels)
        else f.spaced(options.levels or default)
        for f in studied(space, options)
    ]


def _ends(space: Space, options: Options, kind: str) -> Floats:
    factors = studied(space, options)
    for factor in factors:
        if len(factor.levels) > 2 and (factor.unordered or factor.name in options.at):
            raise OptionError(
                f"{kind} has two levels of each variable, and {factor.name} has "
                f'{len(factor.levels)}. Choose two with "at", or use generalised_subset or '
                "d_optimal."
            )
    return np.array([factor.levels[[0, -1]] for factor in factors])


def _factorial(space: Space, settings: Floats, *notes: str) -> Layout:
    codes = space.blank(len(settings))
    codes[:, space.columns] = settings
    return Layout(codes, ("factorial",) * len(codes), notes)
