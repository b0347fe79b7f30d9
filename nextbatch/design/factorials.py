"""Factorial and response-surface designs, from pyDOE, on the factors' own levels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from nextbatch.design.factors import Factor
from nextbatch.design.layout import Layout
from nextbatch.design.options import OptionError, Options, check_size
from nextbatch.design.space import Space
from nextbatch.errors import did_you_mean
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
        resolution = next(r for r in (5, 4, 3) if _fewest(k, r) <= size and _fits(k, r, size))
        signs = fracfact_by_res(k, resolution)
        signs = np.tile(signs, (size // len(signs), 1))
    else:
        resolution = min(options.resolution or 4, k + 1)
        check_size("fractional_factorial", _fewest(k, resolution), n)
        signs = fracfact_by_res(k, resolution)
        check_size("fractional_factorial", len(signs), n)
    signs, resolution = _least_aberration(signs)
    note = "This is the full factorial: no effect is confounded with another."
    if len(signs) < 2**k:
        name = _ROMAN.get(resolution, "above VIII")
        note = f"1/{2**k // len(signs):,} of the full factorial, with resolution {name}: "
        note += f"{_MEANING[min(resolution, 5)]}."
    return _factorial(space, np.where(signs < 0, ends[:, 0], ends[:, 1]), note)


def _fewest(k: int, resolution: int) -> int:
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


def central_composite(space: Space, n: int | None, options: Options) -> Layout:
    """Corners of resolution V or more, and axial points: rotatable, unless on the faces."""
    from pydoe import ff2n, fracfact_by_res, star

    curved = _curved(space, options, "central_composite", least=2)
    k, form = len(curved), options.form or "circumscribed"
    check_size("central_composite", _fewest(k, 5), None)
    corners = ff2n(k) if k < 5 else fracfact_by_res(k, 5)
    alpha = 1.0 if form == "faced" else len(corners) ** 0.25
    coded = np.vstack([corners, alpha * star(k)[0]])
    outside = np.array([form == "circumscribed" and f.name in options.at for f in curved])
    notes = []
    if form == "circumscribed" and not outside.all():
        notes.append(
            "No run may pass a bound, so the axial points lie on the bounds and the corners "
            'inside. To place the corners yourself, give their levels with "at".'
        )
    points = ["corner"] * len(corners) + ["axial"] * (2 * k)
    return _surface(space, curved, coded / np.where(outside, 1, alpha), points, options, notes)


def box_behnken(space: Space, n: int | None, options: Options) -> Layout:
    from pydoe import bbdesign

    curved = _curved(space, options, "box_behnken", least=3)
    check_size("box_behnken", 2 * len(curved) * (len(curved) - 1), None)
    coded = bbdesign(len(curved), center=0)
    return _surface(space, curved, coded, ["edge"] * len(coded), options, [])


def studied(space: Space, options: Options) -> list[Factor]:
    """The factors, each within the levels that `options.at` gives it."""
    names = [factor.name for factor in space.factors]
    for name in options.at.keys() - names:
        raise OptionError(f'"{name}" is not varied by this design. {did_you_mean(name, names)}')
    return [
        replace(f, levels=_given(f, options)) if f.name in options.at else f for f in space.factors
    ]


def _given(factor: Factor, options: Options) -> Floats:
    try:
        levels = np.unique([factor.variable.code(level) for level in options.at[factor.name]])
    except ValueError as error:
        raise OptionError(f"The levels of {factor.name}: {error}") from None
    if len(levels) < 2 or not np.isfinite(levels).all():
        raise OptionError(f"Give {factor.name} two levels or more, or hold it.")
    return levels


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


def _curved(space: Space, options: Options, kind: str, least: int) -> list[Factor]:
    pairs = zip(space.factors, studied(space, options), strict=True)
    curved = [narrowed for factor, narrowed in pairs if factor.has_middle]
    if len(curved) < least:
        raise OptionError(
            f"{kind} needs {least} amounts that can take three levels or more, and there are "
            f"{len(curved)}. Use full_factorial with 3 levels, or i_optimal."
        )
    return curved


def _surface(
    space: Space,
    curved: Sequence[Factor],
    coded: Floats,
    points: list[str],
    options: Options,
    notes: list[str],
) -> Layout:
    codes, whole = space.blank(len(coded)), {f.name: f for f in space.factors}
    moved = []
    for factor, column in zip(curved, coded.T, strict=True):
        wanted, own = factor.amounts(column), whole[factor.name]
        # A point beyond a bound stays there, to be refused: clipping would hide a changed design.
        beyond = np.abs(own.coded(wanted)) > 1 + 1e-9
        codes[:, factor.column] = np.where(beyond, wanted, own.nearest(wanted))
        if np.abs(factor.coded(codes[:, factor.column]) - column).max() > 0.05:
            moved.append(factor.name)
    if moved:
        notes.append(f"The levels of {', '.join(moved)} are moved to settings that can be made.")
    flat = [f for f in studied(space, options) if not whole[f.name].has_middle]
    return crossed(Layout(codes, tuple(points), tuple(notes)), flat)


def crossed(layout: Layout, factors: Sequence[Factor]) -> Layout:
    """The whole of `layout` at each category, and each end of the amounts, among `factors`."""
    if not factors:
        return layout
    levels = [f.levels if f.unordered else f.levels[[0, -1]] for f in factors]
    copies = math.prod(map(len, levels))
    check_size("crossed", copies * len(layout.codes), None)
    codes = np.tile(layout.codes, (copies, 1))
    settings = np.repeat(list(product(*levels)), len(layout.codes), axis=0)
    codes[:, [f.column for f in factors]] = settings
    note = f"It is made {copies} times, to cover {', '.join(f.name for f in factors)}."
    return Layout(codes, layout.points * copies, (*layout.notes, note))
