"""Classical mixture designs (Cornell 2002), crossed with two levels of any other variable."""

import math
from itertools import combinations

import numpy as np

from nextbatch.design.factors import Mixture, conditions, plane
from nextbatch.design.layout import Layout, crossed
from nextbatch.design.options import OptionError, Options, check_size
from nextbatch.design.space import Rows, Space
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node
from nextbatch.spec.recipes import Flags, Floats, by_name

_CLOSE = 1e-9
_NUDGES = 400


def simplex_lattice(space: Space, n: int | None, options: Options) -> Layout:
    """Every blend in multiples of one over the degree (Scheffé 1958)."""
    from pydoe import simplex_lattice_design

    mixture, degree = _only(space), options.degree or 2
    check_size("simplex_lattice", math.comb(len(mixture.parts) + degree - 1, degree), n)
    return _blends(space, mixture, simplex_lattice_design(len(mixture.parts), degree))


def simplex_centroid(space: Space, n: int | None, options: Options) -> Layout:
    """Equal blends of every set of up to `degree` parts, and of all of them (Scheffé 1963)."""
    mixture = _only(space)
    q = len(mixture.parts)
    sizes = sorted({*range(1, min(options.degree or q, q) + 1), q})
    check_size("simplex_centroid", sum(math.comb(q, size) for size in sizes), n)
    sets = [np.isin(range(q), parts) for size in sizes for parts in combinations(range(q), size)]
    return _blends(space, mixture, np.array([present / present.sum() for present in sets]))


def extreme_vertices(space: Space, n: int | None, options: Options) -> Layout:
    """The corners of the region that bounds and linear rules leave, and its centre; with degree
    2, the middles of its edges too (McLean and Anderson 1966)."""
    mixture = _only(space)
    corners, planes = np.eye(len(mixture.parts)), -np.eye(len(mixture.parts))
    for cut in _cuts(space, mixture):
        heights = corners @ cut
        i, j = _edges(corners, planes, heights > _CLOSE, heights < -_CLOSE)
        along = (heights[i] / (heights[i] - heights[j]))[:, None]
        new = corners[i] + along * (corners[j] - corners[i])
        corners, planes = np.vstack([corners[heights <= _CLOSE], new]), np.vstack([planes, cut])
        check_size("extreme_vertices", len(corners), None)
    every = np.full(len(corners), (options.degree or 1) > 1 and len(corners) > 2)
    i, j = _edges(corners, planes, every, every)
    middles = (corners[i] + corners[j])[i < j] / 2
    shares = np.vstack([corners, middles, corners.mean(axis=0)])
    points = ("vertex",) * len(corners) + ("edge",) * len(middles) + ("centre",)
    check_size("extreme_vertices", len(shares), n)
    layout = _layout(space, mixture, shares, points)
    wanted = mixture.amounts(np.tile(shares, (len(layout.codes) // len(shares), 1)))
    for row in np.flatnonzero(~space.allows(layout.codes)):
        layout.codes[row] = _inside(space, mixture, layout.codes[row], wanted[row])
    return layout


def _only(space: Space) -> Mixture:
    if len(space.mixtures) != 1:
        raise OptionError(
            "A mixture design needs one rule that gives the total of the parts, such as "
            f"a + b + c == 100, and there are {len(space.mixtures)}. d_optimal takes any rules."
        )
    return space.mixtures[0]


def _blends(space: Space, mixture: Mixture, shares: Floats) -> Layout:
    parts = (shares > 0).sum(axis=1)
    points = np.where(parts == 1, "vertex", np.where(parts == 2, "edge", "blend"))
    return _layout(space, mixture, shares, tuple(points.tolist()))


def _layout(space: Space, mixture: Mixture, shares: Floats, points: tuple[str, ...]) -> Layout:
    codes, wanted = space.blank(len(shares)), mixture.amounts(shares)
    # A blend beyond a bound stays there, to be refused: clipping would hide a changed design.
    high = mixture.bounds[1]
    beyond = (wanted > high + _CLOSE * np.abs(high)).any(axis=1, keepdims=True)
    codes[:, mixture.columns] = np.where(beyond, wanted, mixture.rounded(wanted))
    moved = np.abs(mixture.shares(codes[:, mixture.columns]) - shares).max() > 0.01
    notes = ("Blends are moved to amounts that can be weighed, with the total kept.",) * int(moved)
    return crossed(Layout(codes, points, notes), space.process)


def _cuts(space: Space, mixture: Mixture) -> list[Floats]:
    """For each upper bound and linear rule, `q` numbers: it holds where shares @ them <= 0."""
    pure = mixture.amounts(np.eye(len(mixture.parts)))
    cuts = list((pure - mixture.bounds[1]).T)
    for rule in conditions(space.spec):
        form = plane(space.spec, _multiplied_out(rule, space), mixture.parts, space.fixed)
        if form is not None:
            heights = pure @ form[:-1] + form[-1]
            if np.abs(heights).max() > _CLOSE * np.abs(form[:-1] * pure).max():
                cuts += [heights] * (">" not in rule.op) + [-heights] * ("<" not in rule.op)
    return [cut / np.abs(cut).max() for cut in cuts]


def _multiplied_out(rule: Node, space: Space) -> Node:
    """A limit on a ratio of amounts is linear too."""
    values = by_name(space.spec, space.pool) | space.fixed
    for side, ratio in enumerate(rule.args[:2]):
        if ratio.op == "/" and np.all(evaluate(ratio.args[1], values) >= 0):
            pair = (ratio.args[0], Node("*", (rule.args[1 - side], ratio.args[1])))
            return Node(rule.op, pair[::-1] if side else pair)
    return rule


def _edges(corners: Floats, planes: Floats, starts: Flags, ends: Flags) -> tuple[Rows, Rows]:
    """The pairs of corners that an edge joins: no third corner lies on all the planes that the
    two share. This is the double description method's test (Fukuda and Prodon 1996)."""
    on = 1.0 * (np.abs(corners @ planes.T) < _CLOSE)
    i, j = np.nonzero((on @ on.T >= corners.shape[1] - 2) & starts[:, None] & ends)
    shared = on[i] * on[j]
    alone = np.array([(on @ both == both.sum()).sum() == 2 for both in shared], dtype=bool)
    return i[alone], j[alone]


def _inside(space: Space, mixture: Mixture, recipe: Floats, wanted: Floats) -> Floats:
    """The nearest feasible blend within a few steps of one that rounding put outside a rule."""
    steps = mixture.steps
    nudges = np.random.default_rng(0).normal(size=(_NUDGES, len(steps)))
    nudges *= steps * np.linspace(0.2, 2, _NUDGES)[:, None]
    tried = np.repeat(recipe[None], _NUDGES, axis=0)
    tried[:, mixture.columns] = mixture.rounded(wanted + nudges)
    away = np.square((tried[:, mixture.columns] - wanted) / steps).sum(axis=1)
    allowed = space.allows(tried)
    return np.asarray(tried[np.where(allowed, away, np.inf).argmin()] if allowed.any() else recipe)
