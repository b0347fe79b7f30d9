"""Two encodings of the same results, cross-validated on the same repeated folds."""

from collections.abc import Sequence

import pandas as pd

from nextbatch.errors import DataError, SpecError
from nextbatch.model.encoding import inputs_of
from nextbatch.model.problem import Problem
from nextbatch.model.records import Comparison
from nextbatch.model.results import MIN_RESULTS, results_of
from nextbatch.model.validation import cross_validate, make_folds, rmse_difference
from nextbatch.model.wording import Subject
from nextbatch.spec import Spec
from nextbatch.spec.expression import Node, parse


def compare(
    spec: Spec, table: pd.DataFrame, first: Sequence[str], second: Sequence[str], repeats: int = 5
) -> tuple[Comparison, ...]:
    """One for each outcome with results enough.

    An encoding lists variables, features and formulas. "current" stands for the spec's own inputs
    and "variables" for all variables.
    """
    one, other = _encoded(spec, first), _encoded(spec, second)
    found = []
    for name, outcome in spec.measured.items():
        results = results_of(spec, table, name)
        if len(results) < MIN_RESULTS or not (folds := make_folds(results, repeats, spec.seed)):
            continue
        a, b = (
            cross_validate(Problem(each, outcome, results), folds, 0.5).held_out
            for each, _ in (one, other)
        )
        difference, margin = rmse_difference(a, b)
        found.append(
            Comparison(
                outcome=name,
                inputs=(one[1], other[1]),
                scores=(a.score(), b.score()),
                difference=difference,
                low=difference - margin,
                high=difference + margin,
                summary=_summary(Subject(spec, name), difference, margin),
            )
        )
    if not found:
        raise DataError(f"A comparison needs at least {MIN_RESULTS} results, of 3 recipes or more.")
    return tuple(found)


def _encoded(spec: Spec, encoding: Sequence[str]) -> tuple[Spec, tuple[str, ...]]:
    """The spec with these inputs, and the inputs as they were written."""
    known = {"current": [i.name for i in inputs_of(spec)], "variables": [*spec.variables]}
    known |= {name: [name] for name in [*spec.variables, *spec.features]}
    written = tuple(dict.fromkeys(name for item in encoding for name in known.get(item, [item])))
    if not written:
        raise SpecError("An encoding needs at least one input.")
    formulas = {f"compared_{i}": item for i, item in enumerate(written) if item not in known}
    scope = {name: Node("name", name=name) for name in [*spec.variables, *spec.features]}
    for formula in formulas.values():
        parse(formula, scope, {name: v.choices for name, v in spec.variables.items() if v.choices})
    inputs = (*(item for item in written if item in known), *formulas)
    model = spec.model.model_copy(update={"inputs": inputs})
    return spec.changed(features=spec.features | formulas, model=model), written


def _summary(about: Subject, difference: float, margin: float) -> str:
    better = "second" if difference < 0 else "first"
    gap = f"{about.amount(abs(difference))} ± {about.amount(margin)}"
    if abs(difference) <= margin:
        return (
            f"These results cannot tell the two apart on {about.name}: the errors differ by {gap}."
        )
    return f"The {better} encoding predicts {about.name} better: its error is lower by {gap}."
