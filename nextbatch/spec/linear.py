"""Expressions that are linear in the amounts, as their coefficients."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nextbatch.spec.campaign import Spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node
from nextbatch.spec.recipes import Floats


def difference(comparison: Node) -> Node:
    """Its left side less its right."""
    return Node("+", (comparison.args[0], Node("neg", (comparison.args[1],))))


def linear_form(spec: Spec, node: Node, fixed: Mapping[str, Any]) -> Floats | None:
    """The coefficient of each variable and then the constant; None if `node` is not linear.

    `fixed` holds the code of each variable that does not vary.
    """
    form = np.zeros(len(spec.variables) + 1)
    if node.names <= fixed.keys():
        form[-1] = evaluate(node, fixed)
        return form if np.isfinite(form[-1]) else None
    if node.op == "name":
        form[list(spec.variables).index(node.name)] = 1.0
        return None if spec.variables[node.name].choices else form
    if node.op not in ("+", "neg", "*", "/"):
        return None
    forms = [each for arg in node.args if (each := linear_form(spec, arg, fixed)) is not None]
    if len(forms) < len(node.args):
        return None
    if node.op in ("+", "neg"):
        return np.asarray(sum(forms) if node.op == "+" else -forms[0])
    first, last = forms
    if not last[:-1].any() and (node.op == "*" or last[-1]):
        return np.asarray(first * last[-1] if node.op == "*" else first / last[-1])
    return last * first[-1] if node.op == "*" and not first[:-1].any() else None
