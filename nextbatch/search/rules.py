"""The recipe rules as gaps that a search can close. Only `spec.recipes.checks` passes a recipe."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from nextbatch.search.grid import Grid
from nextbatch.spec import Spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node
from nextbatch.spec.linear import difference, linear_form
from nextbatch.spec.recipes import Floats, by_name, planned

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_ZERO = Node("number")
_STRICT = 1e-7
"""The share of its scale by which a strict inequality is kept."""
_FAR = 10.0
"""The gap of a comparison that is undefined, or that a wrong category breaks."""

Gap = Callable[[Floats], Floats]


class Count(NamedTuple):
    """Between `least` and `most` of these columns are not zero."""

    columns: list[int]
    least: int
    most: int


def simplified(node: Node, negate: bool = False) -> Node:
    """The same condition with only "and", "or", "<", "<=" and "=="."""
    if node.op == "not":
        return simplified(node.args[0], not negate)
    if node.op in ("and", "or"):
        op = "and" if (node.op == "and") != negate else "or"
        return Node(op, tuple(simplified(arg, negate) for arg in node.args))
    op = _OPPOSITE[node.op] if negate else node.op
    if op == "!=":
        return Node("or", (Node("<", node.args), Node("<", node.args[::-1])))
    return Node(op.replace(">", "<"), node.args[::-1] if ">" in op else node.args)


class Rules:
    """Rows of gaps, each about one across the variables' ranges: linear rows, then the others.

    A row holds where its gap is zero, or also below zero unless it is `equal`.
    """

    def __init__(self, spec: Spec, grid: Grid, rules: Iterable[Node]) -> None:
        self._spec, self._grid = spec, grid
        self._place = {name: j for j, name in enumerate(spec.variables)}
        self._unset = np.where(grid.unset, planned(spec), 0.0)
        settings = by_name(spec, grid.low + self._unset)
        self._fixed = {n: settings[n] for n, j in self._place.items() if not grid.free[j]}
        self.counts: list[Count] = []
        self._others: list[tuple[Gap, list[int]]] = []
        linear, equal, other_equal = [], [], []
        named = np.zeros(len(grid.low), dtype=bool)
        self.switched = grid.gapped.copy()
        """Variables for which a rule asks whether they are there at all."""
        for part in (part for rule in rules for part in self._parts(simplified(rule))):
            columns = sorted(self._place[name] for name in part.names)
            named[columns] = True
            self.switched[[self._place[name] for name in _switches(part)]] = True
            if (row := self._row(part)) is not None:
                linear.append(row)
                equal.append(part.op == "==")
                continue
            count = self._count(part)
            self.counts += [count] if count else []
            smooth = [] if count else [j for j in columns if grid.numeric[j]]
            self._others.append((self._gap(part, signed=bool(smooth)), smooth))
            other_equal.append(part.op == "==" and bool(smooth))
        rows = np.array(linear).reshape(len(linear), len(named) + 1)
        self.slopes, self.offsets = rows[:, :-1], rows[:, -1]
        self.equal = np.array(equal + other_equal, dtype=bool)
        self.balances = np.array(equal, dtype=bool)
        """The linear rows that are equalities."""
        self.curved = any(columns for _, columns in self._others)
        self.named = named & grid.free
        self.switched &= grid.numeric & (grid.low <= 0)

    def __len__(self) -> int:
        return len(self.equal)

    def gaps(self, codes: Floats) -> Floats:
        """Codes `... x d` to gaps `... x m`."""
        others = (gap(codes)[..., None] for gap, _ in self._others)
        return np.concatenate([codes @ self.slopes.T + self.offsets, *others], axis=-1)

    def misses(self, gaps: Floats) -> Floats:
        return np.where(self.equal, np.abs(gaps), np.maximum(gaps, 0.0))

    def gradients(self, codes: Floats) -> Floats:
        """Codes `n x d` to the gaps' gradients `n x m x d`."""
        result = np.zeros((len(codes), len(self), codes.shape[1]))
        result[:, : len(self.slopes)] = self.slopes
        for row, (gap, columns) in enumerate(self._others, len(self.slopes)):
            if columns:
                nudge = 1e-8 * self._grid.span
                gaps = gap(codes[:, None] + np.vstack([np.diag(nudge)[columns], 0 * nudge]))
                change = gaps[:, :-1] - gaps[:, -1:]
                # A jump, as where an ingredient appears, is no slope.
                result[:, row, columns] = change * (np.abs(change) < 1e-3) / nudge[columns]
        return result

    def _parts(self, node: Node) -> Iterator[Node]:
        """The conditions that must all hold, with ratios multiplied out so that they are linear."""
        if node.op == "and":
            for arg in node.args:
                yield from self._parts(arg)
            return
        for side in () if node.op == "or" else (0, 1):
            ratio, other = node.args[side], node.args[1 - side]
            if ratio.op == "/" and not other.names and self._never_negative(ratio.args[1]):
                pair = (ratio.args[0], Node("*", (other, ratio.args[1])))
                yield Node(node.op, pair[::-1] if side else pair)
                yield Node("<", (_ZERO, ratio.args[1]))
                return
        yield node

    def _never_negative(self, node: Node) -> bool:
        form = linear_form(self._spec, node, self._fixed)
        if form is None:
            return False
        ends = np.where(form[:-1] > 0, self._grid.low, self._grid.high)
        return bool(form[:-1] @ ends + form[-1] >= 0)

    def _row(self, part: Node) -> Floats | None:
        form = None if part.op == "or" else linear_form(self._spec, difference(part), self._fixed)
        if form is None or not form[:-1].any():
            return None
        form = form / np.linalg.norm(form[:-1] * self._grid.span)
        form[-1] += _STRICT * (part.op == "<")
        return form

    def _count(self, part: Node) -> Count | None:
        for side in () if part.op == "or" else (0, 1):
            counted, limit = part.args[side], part.args[1 - side]
            plain = counted.op == "nonzero" and all(arg.op == "name" for arg in counted.args)
            if plain and limit.op == "number":
                columns = [self._place[arg.name] for arg in counted.args]
                totals = np.arange(len(columns) + 1.0)
                pair = (Node("name", name="total"), limit)
                test = Node(part.op, pair[::-1] if side else pair)
                if len(allowed := totals[evaluate(test, {"total": totals})]):
                    return Count(columns, int(allowed[0]), int(allowed[-1]))
        return None

    def _gap(self, node: Node, signed: bool = False) -> Gap:
        if node.op in ("and", "or"):
            parts = [self._gap(arg) for arg in node.args]
            join = np.maximum if node.op == "and" else np.minimum
            return lambda codes: reduce(join, (part(codes) for part in parts))

        places = {name: self._place[name] for name in node.names}

        def value(tree: Node, codes: Floats) -> Floats:
            found = evaluate(tree, {n: codes[..., j] + self._unset[j] for n, j in places.items()})
            return np.broadcast_to(found, codes.shape[:-1])

        excess = difference(node)
        amounts = any(self._grid.numeric[self._place[name]] for name in node.names)
        if not amounts and "name" in (node.args[0].op, node.args[1].op):
            return lambda codes: np.where(value(node, codes), -_FAR, _FAR)
        shares = np.random.default_rng(0).random((32, len(self._place)))
        probes = value(excess, self._grid.spread(shares))
        probes = np.sort(probes[np.isfinite(probes)])
        scale = 2 * np.ptp(probes[len(probes) // 4 :][: len(probes) // 2 + 1]) if len(probes) else 0

        def gap(codes: Floats) -> Floats:
            found = value(excess, codes) / (scale or 1.0) + _STRICT * (node.op == "<")
            found = np.nan_to_num(found, nan=_FAR, posinf=_FAR, neginf=-_FAR)
            return np.abs(found) if node.op == "==" and not signed else found

        return gap


def _switches(node: Node, inside: bool = False) -> frozenset[str]:
    """The names that are counted, or compared with zero in a part of a larger rule."""
    if node.op == "nonzero" or (node.is_condition and _ZERO in node.args and inside):
        return node.names
    if node.op == "==" and _ZERO in node.args and any(arg.op == "*" for arg in node.args):
        return node.names
    return frozenset().union(*(_switches(arg, True) for arg in node.args))
