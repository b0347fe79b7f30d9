"""Response-surface designs, from pyDOE, repeated for each category."""

from collections.abc import Sequence

import numpy as np

from nextbatch.design.factorials import fewest_runs
from nextbatch.design.factors import Factor
from nextbatch.design.layout import Layout, crossed, studied
from nextbatch.design.options import OptionError, Options, check_size
from nextbatch.design.space import Space
from nextbatch.spec.recipes import Floats


def central_composite(space: Space, n: int | None, options: Options) -> Layout:
    """Corners of resolution V or more, and axial points: rotatable, unless on the faces."""
    from pydoe import ff2n, fracfact_by_res, star

    curved = _curved(space, options, "central_composite", least=2)
    k, form = len(curved), options.form or "circumscribed"
    check_size("central_composite", fewest_runs(k, 5), None)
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
