"""The numbers that can be turned: a limit in a rule, a variable's bound, or a planned value."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextbatch.errors import SpecError
from nextbatch.search.rules import simplified
from nextbatch.spec import Setting, Spec
from nextbatch.spec.expression import Node
from nextbatch.spec.recipes import by_name, planned

_NUMBER = r"(?:[-−]\s*)?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LIMIT = re.compile(rf"[<>=≤≥]\s*({_NUMBER})|(?<![\w.])({_NUMBER})(?=\s*[<>=≤≥])")
_COMPARISON = re.compile(r"(<=|>=|==|!=|[<>≤≥≠])")
_JOINT = re.compile(r"<=|>=|==|!=|[<>≤≥≠]|\b(?:and|or|not)\b")
_MARK = 0.123456789e77
"""Put in a number's place, to find it again in the parsed rule."""

Moved = tuple[Spec, Mapping[str, Setting]]
"""A spec, and the variables to hold."""


@dataclass(frozen=True)
class Dial:
    """`quantity` is at most (`side` "max"), at least ("min") or just ("equal") `current`."""

    spec: Spec
    name: str
    label: str
    quantity: Node
    side: str
    current: float
    around: tuple[str, str] | None = None
    """The text of the rule before and after its number; None for a variable."""

    @property
    def looser(self) -> float:
        return -1.0 if self.side == "min" else 1.0

    @property
    def is_bound(self) -> bool:
        return not self.around and self.side != "equal"

    def at(self, value: float) -> Moved:
        spec = self.spec
        if self.around:
            return _with_rule(spec, self.name, f"({value!r})".join(self.around)), {}
        variable = spec.variables[self.name]
        change: dict[str, Any] = {self.side: value}
        if self.side == "equal":
            low, high = variable.bounds
            change = {"min": min(low, value), "max": max(high, value), "values": None, "step": None}
        elif variable.values:
            kept = (v for v in variable.values if (value - v) * self.looser >= 0)
            change = {"values": (*kept, value)}
        varied = variable.model_dump(exclude_defaults=True) | change
        hold = {self.name: value} if self.side == "equal" else {}
        return spec.changed(variables=spec.variables | {self.name: varied}), hold


def rule_dials(spec: Spec, name: str) -> list[Dial]:
    """Each number that stands alone on one side of a comparison. Failing that, a rule such as
    `a <= 2 * b` is read as `a - (2 * b) <= 0`."""
    text = spec.constraints[name].rule
    dials = list(_numbers(spec, name, text))
    if not dials and len(_JOINT.findall(text)) == 1 and len(parts := _COMPARISON.split(text)) == 3:
        left, comparison, right = (part.strip() for part in parts)
        right = right if right.isidentifier() else f"({right})"
        dials = list(_numbers(spec, name, f"{left} - {right} {comparison} 0"))
    return dials


def variable_dials(spec: Spec, name: str) -> list[Dial]:
    """A variable's two bounds or, if it is not chosen, the value at which it is planned."""
    variable, quantity = spec.variables[name], Node("name", name=name)
    if variable.choices:
        return []
    if name in spec.recipe_variables and variable.value is None:
        ends = zip(("min", "max"), variable.bounds, strict=True)
        return [Dial(spec, name, name, quantity, side, value) for side, value in ends]
    at = by_name(spec, planned(spec))[name] if name == spec.age else variable.value
    return [] if at is None else [Dial(spec, name, name, quantity, "equal", float(at))]


def without(spec: Spec, names: list[str]) -> Spec:
    return spec.changed(constraints={n: c for n, c in spec.constraints.items() if n not in names})


def round_step(size: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is no more than `size`."""
    power = 10.0 ** math.floor(math.log10(size))
    return power * max(k for k in (1, 2, 5) if k * power <= size * (1 + 1e-9))


def tidy(values: Any) -> list[float]:
    """Sorted, each once, and without the noise of floating point."""
    return sorted({float(f"{value:.12g}") + 0.0 for value in np.ravel(values)})


def _with_rule(spec: Spec, name: str, text: str) -> Spec:
    rule = {"rule": text, "kind": spec.constraints[name].kind}
    return spec.changed(constraints=spec.constraints | {name: rule})


def _numbers(spec: Spec, name: str, text: str) -> Iterator[Dial]:
    for match in _LIMIT.finditer(text):
        start, end = match.span(match.lastindex or 0)
        before, after = text[:start], text[end:]
        try:
            rule = _with_rule(spec, name, f"{before}({_MARK!r}){after}").rules[name]
        except SpecError:  # The number is the name of a category.
            continue
        if len(places := list(_marked(simplified(rule)))) == 1 and places[0][0].names:
            beside = _JOINT.split(before)[-2] if match[1] else _JOINT.split(after)[1]
            value = float(re.sub(r"\s", "", text[start:end]).replace("−", "-"))
            yield Dial(spec, name, _balanced(beside), *places[0], value, (before, after))


def _marked(rule: Node) -> Iterator[tuple[Node, str]]:
    """What the mark is compared with, and from which side it limits that."""
    if rule.op in ("and", "or"):
        for arg in rule.args:
            yield from _marked(arg)
    elif (mark := Node("number", number=_MARK)) in rule.args:
        place = rule.args.index(mark)
        yield rule.args[1 - place], "equal" if rule.op == "==" else ("min", "max")[place]


def _balanced(text: str) -> str:
    text = " ".join(text.split())
    while text.count("(") > text.count(")") and text.startswith("("):
        text = text[1:].strip()
    while text.count(")") > text.count("(") and text.endswith(")"):
        text = text[:-1].strip()
    return text
