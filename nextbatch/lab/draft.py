"""A first params.yaml from a results file, with comments on what to check."""

import json
import math
import re
from collections.abc import Iterator
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nextbatch.lab import relations
from nextbatch.lab.cells import plain
from nextbatch.lab.fields import Field
from nextbatch.lab.files import read_bytes, read_grid
from nextbatch.lab.params import Params, identifier
from nextbatch.lab.survey import Seen, Survey, survey, unit_of
from nextbatch.spec import parse_spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node, parse
from nextbatch.spec.recipes import Floats

USUAL_AGE = 28.0
FEW_AGES = 8


def draft_params(
    path: str | PathLike[str], outcome: str, minimize: bool = False, *, sheet: str | None = None
) -> str:
    """The text of a params.yaml under which the file can be added."""
    path, wanted = Path(path), {outcome: Field(outcome, (outcome,))}
    found = survey(read_grid(read_bytes(path), path.name, wanted, sheet=sheet), outcome)
    names: dict[str, str] = {}
    for column in (found.outcome, *found.variables):
        names[column.heading] = _name(column, [found.outcome, *found.variables], names)
    params = Params()
    params.note("", f"Drafted from {path.name}. Read each CHECK before you make the first batch.")
    for heading, why in found.left_out.items():
        if heading and not (found.ids and heading == found.ids.heading):
            params.note("", f'Kept, but not a variable: "{heading}" {why}.')
    _variables(params, found, names)
    _outcome(params, found, names, minimize)
    if found.ids:
        params.put("lab", "id_column", found.ids.heading)
    text = params.text()
    parse_spec(text, f"The params.yaml drafted from {path.name}")
    return text


def _name(column: Seen, every: list[Seen], taken: dict[str, str]) -> str:
    def stem(heading: str) -> str:
        bare = re.sub(r"\s*[(\[].*", "", heading) or heading
        return bare if bare == heading else bare.casefold()

    is_shared = sum(plain(stem(c.heading)) == plain(stem(column.heading)) for c in every) > 1
    return identifier(column.heading if is_shared else stem(column.heading), taken.values())


def _described(column: Seen, name: str) -> dict[str, Any]:
    unit = unit_of(column.heading) or "%" * bool(column.texts.str.endswith("%").any())
    return {"unit": unit, "column": None if column.heading == name else column.heading}


def _variables(params: Params, found: Survey, names: dict[str, str]) -> None:
    columns = {names[column.heading]: column for column in found.variables}
    amounts = {
        n: c.numbers for n, c in columns.items() if c.numbers is not None and c is not found.age
    }
    recipes = pd.DataFrame(amounts).dropna().drop_duplicates()[:2000]
    numbers = {name: recipes[name].to_numpy(float) for name in amounts}
    ratios = [
        n for n in numbers if re.search(r"/|ratio|\bper\b", columns[n].heading.replace("kg/m", ""))
    ]
    features = relations.derived(numbers, ratios)
    free = {name: values for name, values in numbers.items() if name not in features}
    totals = relations.mixtures(free)
    steps = {name: relations.step_of(values) for name, values in free.items()}
    for total in totals:
        steps |= dict.fromkeys(total.parts, relations.shared_step(total, steps))
    params.note(
        "variables",
        "CHECK: the ranges are the file's, and the search stays inside them. Set them, and the "
        "steps, to what the lab can make. Delete any column that is measured, not set.",
    )
    for name, column in columns.items():
        if name not in features:
            settings = _settings(params, column, steps.get(name), column is found.age)
            params.put("variables", name, settings | _described(column, name))
    _rules(params, columns, numbers, features, totals)


def _settings(params: Params, column: Seen, step: float | None, is_age: bool) -> dict[str, Any]:
    if column.numbers is None:
        # "Acme" and "acme" are one supplier, but CO is not Co, nor one SMILES another.
        texts = column.texts.value_counts().index[::-1]
        is_word = re.compile(r"[^\W\d]$|[-\w .]{4,}$")
        spellings = {"".join(t.casefold().split()) if is_word.match(t) else t: t for t in texts}
        return {"choices": sorted(spellings.values())}
    values = np.unique(column.numbers.dropna())
    if (is_age and len(values) <= FEW_AGES) or (values.tolist() == [0, 1] and step == 1):
        return {"values": values.tolist()}
    step = step or relations.step_of(values)
    low, high = _outwards(values, step)
    if column.blank_is_zero:
        params.note("variables", f'CHECK: a blank under "{column.heading}" is taken as zero.')
    return {"min": low, "max": high, "step": step, "blank": 0 if column.blank_is_zero else None}


def _outwards(values: Floats, step: float) -> tuple[float, float]:
    low, high = math.floor(values.min() / step + 1e-6), math.ceil(values.max() / step - 1e-6)
    return float(f"{low * step:.12g}"), float(f"{high * step:.12g}")


def _rules(
    params: Params,
    columns: dict[str, Seen],
    numbers: dict[str, Floats],
    features: dict[str, str],
    totals: list[relations.Total],
) -> None:
    rules = [("mixture", f"{' + '.join(total.parts)} == {total.low:.12g}") for total in totals]
    mixed = {name for total in totals for name in total.parts} | features.keys()
    loose = [name for name in numbers if name not in mixed]
    units = [unit_of(columns[name].heading) for name in loose]
    alike = {
        n: numbers[n] for n, u in zip(loose, units, strict=True) if u == max(units, key=units.count)
    }
    known = dict(numbers)
    for name, formula in features.items():
        known[name] = evaluate(parse(formula, {n: Node("name", name=n) for n in known}, {}), known)
    ranges = {name: (name, known[name]) for name in features}
    for name, steady in zip(("total", "subtotal"), relations.steady_totals(alike), strict=False):
        if " + ".join(steady.parts) not in features.values():
            ranges[name] = (" + ".join(steady.parts), np.array([steady.low, steady.high]))
    for name, formula in features.items():
        params.note("features", f'CHECK: "{columns[name].heading}" follows from other columns.')
        params.put("features", name, formula)
    for name, (quantity, values) in ranges.items():
        low, high = _outwards(values, relations.step_of(values))
        rules.append((f"usual_{name}", f"{low:.12g} <= {quantity} <= {high:.12g}"))
    rules += _only_with(columns, list(numbers))
    if rules:
        params.note("constraints", "CHECK: the file's recipes keep to these, so proposals do too.")
    for name, rule in rules:
        params.rule(name, rule, "physical" if name == "mixture" else "practical")


def _only_with(columns: dict[str, Seen], amounts: list[str]) -> Iterator[tuple[str, str]]:
    """An ingredient that is in all recipes but one category's, as gravel is not in mortar."""
    for name, amount in product([n for n, c in columns.items() if c.numbers is None], amounts):
        values, texts = columns[amount].values, columns[name].texts
        without = set(texts[values == 0])
        enough = min((values == 0).sum(), (values > 0).sum()) >= relations.FEWEST
        if enough and len(without) == 1 and not without & set(texts[values != 0]):
            choice, least = json.dumps(without.pop(), ensure_ascii=False), values[values > 0].min()
            yield (
                f"{amount}_by_{name}",
                f"({name} == {choice} and {amount} == 0) or "
                f"({name} != {choice} and {amount} >= {least:.6g})",
            )


def _outcome(params: Params, found: Survey, names: dict[str, str], minimize: bool) -> None:
    column, name = found.outcome, names[found.outcome.heading]
    outcome = {"goal": "minimize" if minimize else "maximize", **_described(column, name)}
    if found.specimens:
        outcome["unit"] = outcome["unit"] or unit_of(found.specimens[0].heading)
    if found.age and found.age.numbers is not None:
        ages = found.age.numbers.value_counts()
        age = USUAL_AGE if USUAL_AGE in ages else float(ages[ages == ages.max()].index.max())
        outcome["at"] = {names[found.age.heading]: age}
        params.note(
            "outcomes",
            f'CHECK: "{found.age.heading}" is taken as the age at testing, and {age:g} as the age '
            "that counts. Results at other ages inform the model.",
        )
    outcome |= {
        "specimens": [specimen.heading for specimen in found.specimens] or None,
        "spread_column": found.spread and found.spread.heading,
        "count_column": found.count and found.count.heading,
    }
    if words := [text for text in column.odd if not re.search(r"\d", text)]:
        outcome["codes"] = dict.fromkeys(words, "not made")
        params.note(
            "outcomes",
            'CHECK: these words give no result. Each may stand for "could not be made", "spoiled", '
            '"not made", a number, or a bound such as "<0.5".',
        )
    if column.numbers is not None and column.numbers.min() == 0 < column.numbers.max():
        least = column.numbers[column.numbers > 0].min()
        params.note(
            "outcomes",
            f'CHECK: the file has zeros. If they mean "too low to measure", add codes: '
            f'{{0: "<{least:.4g}"}}, with your own limit.',
        )
    params.put("outcomes", name, outcome)
