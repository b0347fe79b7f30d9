"""Moving many recipes at once to where the rules hold: first freely, then on the steps."""

import numpy as np
from scipy.spatial import KDTree

from nextbatch.search.grid import Grid
from nextbatch.search.nearness import Rows, distinct
from nextbatch.search.rules import Rules
from nextbatch.spec.recipes import Flags, Floats

CLOSED = 1e-12
"""A gap this small is rounding error."""
_LENGTHS = 0.2 ** np.arange(8.0)


def project(
    grid: Grid, rules: Rules, wanted: Floats, ease: Floats, near: Floats | None = None
) -> Floats:
    """The codes nearest to `wanted` (`n x d`) that meet the rules on amounts, steps aside.

    Distance is the sum of squared changes over `ease`; a variable with no ease stays. Curved rules
    are first straightened at `near`. Where no such codes are found, the result breaks a rule.
    """
    ease = np.broadcast_to(ease * grid.numeric, wanted.shape)
    stays = np.clip(wanted, grid.low, grid.high)
    low, high = np.where(ease > 0, grid.low, stays), np.where(ease > 0, grid.high, stays)
    codes = _onto_rules(rules, wanted, ease, low, high, stays if near is None else near)
    if not rules.counts and not grid.gapped.any():
        return codes
    absent, present = _ingredients(grid, rules, codes, wanted)
    low = np.where(absent, 0.0, np.where(present & (low >= 0), np.maximum(low, grid.least), low))
    return _onto_rules(rules, wanted, ease, low, np.where(absent, 0.0, high), codes)


def _ingredients(grid: Grid, rules: Rules, codes: Floats, wanted: Floats) -> tuple[Flags, Flags]:
    """Which amounts become zero and which must not: the largest are the ones kept."""
    forced = (grid.low > 0) | (grid.high < 0)
    absent = grid.gapped & (codes < grid.least / 2)
    present = np.zeros_like(absent)
    size = (np.abs(codes) + 1e-6 * wanted) / grid.span + 1e9 * forced - 1e9 * (grid.high == 0)
    for columns, least, most in rules.counts:
        rank = (absent * 1e3 - size)[:, columns].argsort(axis=1, kind="stable").argsort(axis=1)
        absent[:, columns] |= rank >= most
        present[:, columns] |= rank < least
    absent &= grid.free & ~forced & ~present
    return absent, (present | grid.gapped) & grid.free & ~absent


def _onto_rules(
    rules: Rules, wanted: Floats, ease: Floats, low: Floats, high: Floats, near: Floats
) -> Floats:
    """Gauss-Newton: straighten the rules, project, and repeat for those that still miss."""
    codes = np.clip(wanted, low, high)
    rows = np.arange(len(codes) if len(rules) else 0)
    worst = np.full(len(codes), np.inf)
    for _ in range(12 if rules.curved else 1):
        if not len(rows):
            break
        slopes = rules.gradients(near)
        offsets = rules.gaps(near) - (slopes @ near[..., None])[..., 0]
        moved = _onto_planes(
            wanted, ease[rows], low[rows], high[rows], slopes, offsets, rules.equal
        )
        codes[rows] = moved
        if rules.curved:
            miss = (rules.misses(rules.gaps(moved)) * slopes.any(axis=2)).max(axis=1)
            again = (miss > CLOSED) & (miss < 0.8 * worst[rows])
            worst[rows] = miss
            rows, wanted, near = rows[again], moved[again], moved[again]
    return codes


def _onto_planes(
    wanted: Floats,
    ease: Floats,
    low: Floats,
    high: Floats,
    slopes: Floats,
    offsets: Floats,
    equal: Flags,
) -> Floats:
    """Projects on a box cut by planes (`n x m x d`), by Newton's method on the dual.

    Hager and Zhang, "Projection onto a polyhedron that exploits sparsity" (2016).
    """
    result = np.clip(wanted, low, high)
    rows, prices = np.arange(len(wanted)), np.zeros_like(offsets)
    pushes = slopes * ease[:, None]
    reach = (pushes * slopes).sum(axis=2)
    floor = np.where(equal, -np.inf, 0.0)
    loose, codes = wanted, result
    for turn in range(25):
        gaps = (slopes @ codes[..., None])[..., 0] + offsets
        active = (equal | (prices > 0) | (gaps > CLOSED)) & (reach > 0)
        gaps *= active
        going = np.abs(gaps).max(axis=1) > CLOSED
        if turn > 1:  # Farkas: the planes miss the box if even its cheapest corner costs something.
            costs = (prices[:, None] @ slopes)[:, 0]
            cheapest = np.minimum(costs * low, costs * high).sum(1) + (prices * offsets).sum(1)
            going &= cheapest <= 1e-9 * np.abs(prices).sum(1)
        if not going.any():
            break
        if not going.all():
            state = (rows, wanted, ease, low, high, slopes, offsets, pushes, reach)
            rows, wanted, ease, low, high, slopes, offsets, pushes, reach = (
                a[going] for a in state
            )
            prices, loose, gaps, active = prices[going], loose[going], gaps[going], active[going]
        inside = ((loose >= low) & (loose <= high))[:, None] + 1e-5
        curvature = (pushes * inside) @ slopes.swapaxes(1, 2) * active[:, None] * active[..., None]
        curvature += (1e-9 * reach + ~active)[..., None] * np.eye(len(equal))
        change = np.linalg.solve(curvature, gaps[..., None]).swapaxes(1, 2)
        tried = np.maximum(prices[:, None] + _LENGTHS[:, None] * change, floor)
        looses = wanted[:, None] - tried @ pushes
        points = np.minimum(np.maximum(looses, low[:, None]), high[:, None])
        dual = ((points - wanted[:, None]) ** 2 / (2 * ease[:, None] + 1e-300)).sum(axis=2)
        dual += (tried * (points @ slopes.swapaxes(1, 2) + offsets[:, None])).sum(axis=2)
        dual[:, 0] += 1e-12 * np.abs(dual[:, 0])
        best = np.arange(len(rows)), dual.argmax(axis=1)
        prices, loose, codes = tried[best], looses[best], points[best]
        result[rows] = codes
    return result


def onto_steps(grid: Grid, rules: Rules, exact: Floats, rng: np.random.Generator) -> Floats:
    """Rounds, then changes one variable at a time to mend a broken rule, harming the rest least.

    This is min-conflicts search (Minton et al. 1992), with a ban on undoing the last change.
    """
    codes = grid.nearest(exact)
    columns = np.flatnonzero(rules.named)
    rows = np.arange(len(codes) if len(columns) else 0)
    last = np.full(len(codes), -1)
    gaps = rules.gaps(codes[rows])
    for _ in range(6 + min(len(columns), 24)):
        misses = rules.misses(gaps)
        broken = misses.max(axis=1, initial=0.0) > CLOSED
        if not broken.any():
            break
        rows, gaps, misses = rows[broken], gaps[broken], misses[broken]
        now, each = codes[rows], np.arange(len(rows))
        worst = misses.argmax(axis=1)
        moves = _mends(grid, rules, now, worst, gaps[each, worst], rng)[:, columns]
        trials = now[:, None].repeat(len(columns), axis=1)
        trials[:, np.arange(len(columns)), columns] = moves
        gaps = rules.gaps(trials)
        left = rules.misses(gaps)
        travel = (np.abs(moves - exact[rows][:, columns]) / grid.span[columns]).clip(max=1)
        harm = left.sum(axis=2) + 2 * left[each, :, worst] + 1e-6 * (left > CLOSED).sum(axis=2)
        harm += 1e-7 * (travel + (now[:, columns] == 0))
        harm += 1e6 * (columns == last[rows, None]) + 1e9 * (moves == now[:, columns])
        best = harm.argmin(axis=1)
        codes[rows], last[rows], gaps = trials[each, best], columns[best], gaps[each, best]
    return codes


def _mends(
    grid: Grid, rules: Rules, codes: Floats, row: Rows, gap: Floats, rng: np.random.Generator
) -> Floats:
    """For each variable, the setting that would close the `gap` of one `row` of the rules."""
    slopes = rules.gradients(codes)[np.arange(len(codes)), row]
    change = np.clip(-gap[:, None] / np.where(slopes == 0, np.inf, slopes), -grid.span, grid.span)
    away = ~rules.equal[row, None] | (np.abs(change) < grid.step)
    change = np.sign(change) * np.maximum(np.abs(change), 1e-3 * grid.step)
    solved = grid.nearest(codes + change, np.sign(change) * away)
    guess = grid.spread(rng.random(codes.shape))
    guess = np.where(rules.switched & (codes != 0), 0.0, guess)
    guess = np.where(rules.switched & (codes == 0), grid.least, guess)
    blind = grid.categorical | rules.switched | ~slopes.any(axis=1, keepdims=True)
    return np.where(slopes != 0, solved, np.where(blind, grid.nearest(guess), codes))


class Leaps:
    """Changes of a few variables at once, looked up by their effect on the linear equalities.

    With two equalities (a total and a solids content) no change of one variable mends both.
    """

    def __init__(self, grid: Grid, rules: Rules) -> None:
        self._grid, self._rules = grid, rules
        slopes = rules.slopes[rules.balances]
        self._columns = np.flatnonzero(slopes.any(axis=0) & grid.numeric)
        rng, shape = (
            np.random.default_rng(0),
            (4000 * 8 ** min(len(slopes) - 1, 2), len(self._columns)),
        )
        steps = np.rint(rng.normal(size=shape) * rng.choice([1, 2, 4, 8], (shape[0], 1)))
        steps *= rng.random(shape) * shape[1] < 3 + len(slopes)
        self._changes = steps[distinct(steps)] * grid.step[self._columns]
        self._effects = KDTree(self._changes @ slopes[:, self._columns].T, balanced_tree=False)

    def mend(self, codes: Floats) -> Floats:
        grid, rules = self._grid, self._rules
        gaps = rules.gaps(codes)[:, np.flatnonzero(rules.balances)]
        _, found = self._effects.query(-gaps, np.arange(min(8, len(self._changes))) + 1)
        trials = codes[:, None].repeat(found.shape[1], axis=1)
        trials[..., self._columns] += self._changes[found]
        trials = grid.nearest(trials)
        broken = rules.misses(rules.gaps(trials)).max(axis=2) > CLOSED
        travel = (np.abs(trials - codes[:, None]) / grid.span).mean(axis=2)
        return np.asarray(trials[np.arange(len(codes)), (broken + travel).argmin(axis=1)])
