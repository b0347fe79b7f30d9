"""The one evaluator of expressions: on NumPy arrays, or on tensors where gradients are wanted."""

import operator
from collections.abc import Mapping
from functools import reduce
from types import ModuleType
from typing import Any

import numpy as np

from nextbatch.spec.expression import COMPARISONS, Node

TOLERANCE = 1e-9
"""Two sides of a comparison are equal within this share of their largest term."""

_FOLDS = {
    "+": operator.add,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "and": operator.and_,
    "or": operator.or_,
}


def evaluate(node: Node, values: Mapping[str, Any], xp: ModuleType = np) -> Any:
    """The value of `node`, given each name's float64 array; `xp` is `numpy` or `torch`.

    A condition gives booleans. What is undefined (0 / 0) is NaN, and fails every comparison.
    An expression without names gives a scalar.
    """
    with np.errstate(all="ignore"):
        return _value(node, values, xp)


def _value(node: Node, values: Mapping[str, Any], xp: ModuleType) -> Any:
    op = node.op
    if op == "name":
        return values[node.name]
    if op == "number":
        return xp.asarray(node.number, dtype=xp.float64)
    if op in COMPARISONS:
        return _compare(node, values, xp)
    if op == "not":
        return ~_value(node.args[0], values, xp)
    if op in ("and", "or"):
        return reduce(_FOLDS[op], (_value(arg, values, xp) for arg in node.args))
    args = [_number(arg, values, xp) for arg in node.args]
    if op in _FOLDS:
        return reduce(_FOLDS[op], args)
    if op in ("min", "max"):
        return reduce(xp.minimum if op == "min" else xp.maximum, args)
    if op == "nonzero":
        return sum(xp.asarray(arg != 0, dtype=xp.float64) for arg in args)
    return -args[0] if op == "neg" else getattr(xp, op)(args[0])


def _number(node: Node, values: Mapping[str, Any], xp: ModuleType) -> Any:
    """A condition counts as 0 or 1, as in `5 * (supplier == "A")`."""
    value = _value(node, values, xp)
    return xp.asarray(value, dtype=xp.float64) if node.is_condition else value


def _compare(node: Node, values: Mapping[str, Any], xp: ModuleType) -> Any:
    # Rounding error follows the terms of a sum, not its total: 0.1 + 0.2 - 0.3 == 0 must hold.
    sides = [
        [_number(term, values, xp) for term in (side.args if side.op == "+" else (side,))]
        for side in node.args
    ]
    gap = sum(sides[0]) - sum(sides[1])
    largest = reduce(xp.maximum, map(abs, sides[0] + sides[1]))
    slack = xp.nan_to_num(TOLERANCE * largest, posinf=0.0)
    match node.op:
        case "<":
            return gap < -slack
        case "<=":
            return gap <= slack
        case ">":
            return gap > slack
        case ">=":
            return gap >= -slack
        case "==":
            return abs(gap) <= slack
    return abs(gap) > slack
