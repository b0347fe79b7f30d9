"""Recipes as numbers, and the one check of whether a recipe may be proposed.

**Codes** are recipes as a float64 array `n x d`, with a column for each of `spec.variables`:
amounts in the lab's units, and a category as its place in `choices`.
"""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextbatch.spec import columns
from nextbatch.spec.campaign import Spec
from nextbatch.spec.evaluate import TOLERANCE, evaluate
from nextbatch.spec.expression import Node
from nextbatch.spec.variables import Variable

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def to_codes(spec: Spec, recipes: pd.DataFrame) -> Floats:
    """A missing column, a blank and an unknown category are NaN."""
    codes = np.full((len(recipes), len(spec.variables)), np.nan)
    for j, (name, variable) in enumerate(spec.variables.items()):
        if name in recipes and variable.choices:
            places = pd.Index(variable.choices).get_indexer(pd.Index(recipes[name]))
            codes[:, j] = np.where(places < 0, np.nan, places)
        elif name in recipes:
            codes[:, j] = recipes[name].to_numpy(dtype=float, na_value=np.nan)
    return codes


def to_recipes(spec: Spec, codes: Floats) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: _categories(v.choices, column) if v.choices else column
            for (name, v), column in zip(spec.variables.items(), codes.T, strict=True)
        }
    )


def _categories(choices: tuple[str, ...], places: Floats) -> NDArray[np.object_]:
    return np.array([*choices, None], dtype=object).take(
        np.nan_to_num(places, nan=-1).astype(np.intp)
    )


def planned(spec: Spec) -> Floats:
    """The codes `d` that stand in for a missing age or observed variable; NaN where none does."""
    settings = {name: v.value for name, v in spec.variables.items() if v.observed}
    for outcome in [*reversed(spec.outcomes.values()), *reversed(spec.goals.values())]:
        settings |= outcome.at or {}
    given = [(v, settings.get(name)) for name, v in spec.variables.items()]
    return np.array([np.nan if value is None else v.code(value) for v, value in given])


def own_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The table without the rows of related campaigns."""
    return table[table[columns.SOURCE].fillna("") == ""] if columns.SOURCE in table else table


def by_name(spec: Spec, codes: Any) -> dict[str, Any]:
    """The columns of codes `... x d`, an array or a tensor, as `evaluate` takes them."""
    return {name: codes[..., j] for j, name in enumerate(spec.variables)}


def computed(spec: Spec, recipes: pd.DataFrame) -> pd.DataFrame:
    """Each feature and computed outcome of each recipe."""
    values = by_name(spec, to_codes(spec, recipes))
    figures = {name: evaluate(tree, values) for name, tree in spec.formulas.items()}
    return pd.DataFrame(figures, index=recipes.index, dtype=float)


def decided(spec: Spec) -> dict[str, Node]:
    """What the recipe alone decides: its rules, and `water <= 180` of `... and slump >= 100`."""
    rules = dict(spec.recipe_rules)
    for name, rule in spec.outcome_rules.items():
        if known := tuple(part for part in rule.conjuncts if not part.names & spec.measured.keys()):
            rules[name] = Node("and", known)
    return rules


def checks(spec: Spec, codes: Floats, steps: bool = True) -> dict[str, Flags]:
    """Which recipes pass each check: every chosen variable's settings, then every recipe rule.

    A variable's checks are named "<name> bounds" and "<name> step"; a rule's by its constraint.
    Recipes that exist already, in a pool or as runs, need not lie on `steps`.
    """
    if len(spec.recipe_variables) < len(spec.variables):
        codes = np.where(np.isnan(codes), planned(spec), codes)
    values = by_name(spec, codes)
    passed: dict[str, Flags] = {}
    for name in spec.recipe_variables:
        for check, flags in _settable(spec.variables[name], values[name], steps).items():
            passed[f"{name} {check}"] = flags
    for name, rule in decided(spec).items():
        passed[name] = np.broadcast_to(evaluate(rule, values), len(codes))
    return passed


def feasible(spec: Spec, codes: Floats, steps: bool = True) -> Flags:
    """Which recipes can be set as they stand and meet every rule that the recipe decides."""
    return passes_all(checks(spec, codes, steps).values(), len(codes))


def passes_all(passed: Iterable[Flags], n: int) -> Flags:
    return reduce(np.logical_and, passed, np.ones(n, dtype=bool))


def _settable(variable: Variable, amounts: Floats, steps: bool) -> Mapping[str, Flags]:
    low, high = variable.bounds
    slack = TOLERANCE * np.abs(amounts)
    inside = (amounts >= low - slack) & (amounts <= high + slack)
    if variable.min_nonzero:
        inside &= (amounts == 0) | (amounts >= variable.min_nonzero - slack)
    if steps and variable.step:
        taken = (amounts - low) / variable.step
        return {"bounds": inside, "step": np.abs(taken - np.rint(taken)) <= 1e-6}
    if steps and variable.values:
        listed = np.array(variable.values)
        nearest = listed[np.searchsorted((listed[1:] + listed[:-1]) / 2, amounts)]
        return {"bounds": inside, "step": np.abs(amounts - nearest) <= slack}
    return {"bounds": inside}


def tidy(amounts: Floats, digits: int = 13) -> Floats:
    """To `digits` significant digits, so that three steps of 0.1 are 0.3."""
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(amounts) + 1e-200)))
    return np.asarray(np.rint(amounts * scale) / scale)
