import math

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nextbatch.errors import SpecError
from nextbatch.spec import load_spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node, parse
from nextbatch.spec.recipes import checks, computed, feasible, to_codes, to_recipes

SCOPE = {name: Node("name", name=name) for name in ("a", "b", "c", "yield", "supplier")}
CHOICES = {"supplier": ("A", "B and C", "7")}


def value(text, **values):
    arrays = {name: np.array(float(number)) for name, number in values.items()}
    return evaluate(parse(text, SCOPE, CHOICES), arrays)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + b * c", 14),
        ("a - b - c", -5),
        ("a - (b - c)", 3),
        ("-a ** 2", -4),
        ("a ** b ** 2", 512),
        ("c / a / a", 1),
        ("log(a) + exp(b) + sqrt(c) + abs(-a)", math.log(2) + math.exp(3) + 4),
        ("min(c, a, b) + max(a, 10)", 12),
        ("nonzero(a, b - 3, c)", 2),
        ("5 * (a < b) + (b > c)", 5),
        ("2 × a − 1", 3),
        ("a +\n b", 5),
    ],
)
def test_arithmetic(text, expected):
    assert value(text, a=2, b=3, c=4) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a < b <= c", True),
        ("a < c < b", False),
        ("a ≤ 2 and b ≥ 3 and c ≠ 5", True),
        ("a > 2 or not b == 3", False),
        ("a > 5 or b > 5 or c == 4", True),
    ],
)
def test_conditions(text, expected):
    assert value(text, a=2, b=3, c=4) == expected


def test_comparisons_forgive_rounding_error_and_nothing_more():
    assert value("a + b == c", a=0.1, b=0.2, c=0.3)
    assert value("a + b - c == 0", a=0.1, b=0.2, c=0.3)
    assert value("a + b <= c", a=0.1, b=0.2, c=0.3)
    assert not value("a + b > c", a=0.1, b=0.2, c=0.3)
    assert not value("a + b == 100", a=50, b=50.000001)
    assert not value("a == 0", a=5.8e-18)


@pytest.mark.parametrize("op", ["<", "<=", ">", ">=", "==", "!="])
def test_what_is_undefined_fails_every_comparison(op):
    assert not value(f"a / b {op} 1", a=0, b=0)
    assert not value(f"log(a) {op} 1", a=-1)


def test_an_infinite_ratio_is_larger_than_any_limit():
    assert value("a / b >= 0.35", a=1, b=0)
    assert not value("a / b <= 0.35", a=1, b=0)


def test_categories_and_python_keywords():
    assert value('supplier == "B and C"', supplier=1)
    assert value("“A” != supplier", supplier=1)
    assert value("supplier == 7", supplier=2)
    assert value("yield * 2", **{"yield": 4}) == 8


def test_a_name_may_hold_the_micro_sign():
    name = "size_\N{MICRO SIGN}m"
    assert parse(f"2 * {name}", {name: Node("name", name=name)}, {}).names == {name}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 3", 'Write "==" for equal'),
        ("(a + b", "close every bracket"),
        ("", "cannot read"),
        ("a + 0,5", "not allowed"),
        ("yeild + 1", 'Did you mean "yield"'),
        ("supplier + 1", "is a category"),
        ('supplier < "A"', "== or !="),
        ('supplier == "a"', 'Did you mean "A"'),
        ('a == "A"', "not allowed"),
        ("a and b", "where a comparison is needed"),
        ("log(a, b)", "takes one value"),
        ("min()", "not allowed"),
        ("a ^ 2", "not allowed"),
        ("1e999", "not allowed"),
        ("a.real", "not allowed"),
        ("a[0]", "not allowed"),
        ("round(a)", "not allowed"),
        ("-" * 100 + "a", "60 deep"),
        ("(" * 3000 + "a" + ")" * 3000, "cannot read|60 deep"),
        ("a+" * 6000 + "a", "10,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals_say_what_is_wrong(text, message):
    with pytest.raises(SpecError, match=message):
        parse(text, SCOPE, CHOICES)


def test_features_cannot_blow_up_when_written_out():
    features = {"f0": "a"} | {f"f{i + 1}": f"f{i} * f{i}" for i in range(40)}
    spec = {"variables": {"a": {"min": 0, "max": 1}}, "outcomes": {"y": {}}, "features": features}
    with pytest.raises(SpecError, match="20,000 terms"):
        load_spec(spec)


FORMULAS = st.recursive(
    st.sampled_from(["a", "b", "c", "2", "0.5"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from("+-*"), inner).map(" ".join),
        st.tuples(inner, inner).map(lambda pair: "({}) / (1 + ({}) ** 2)".format(*pair)),
        st.tuples(inner, inner).map(lambda pair: "max({}, {})".format(*pair)),
        inner.map("-({})".format),
        inner.map("sqrt(1 + abs({}))".format),
    ),
    max_leaves=10,
)


@given(FORMULAS)
def test_numpy_and_torch_agree_with_python(text):
    point = {"a": 0.731, "b": -1.377, "c": 2.113}
    expected = eval(text, {"sqrt": math.sqrt}, point)
    tensors = {name: torch.tensor(number, dtype=torch.float64) for name, number in point.items()}
    assert value(text, **point) == pytest.approx(expected)
    assert float(evaluate(parse(text, SCOPE, {}), tensors, torch)) == pytest.approx(expected)


def test_gradients():
    a, b = (torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in (2.0, 5.0))
    evaluate(parse("a / b + log(a) * (b > 1)", SCOPE, {}), {"a": a, "b": b}, torch).backward()
    assert (float(a.grad), float(b.grad)) == pytest.approx((1 / 5 + 1 / 2, -2 / 25))


SPEC = {
    "variables": {
        "a": {"min": 0, "max": 10, "step": 0.1, "min_nonzero": 2},
        "b": {"values": [1, 2, 8]},
        "c": {"choices": ["x", "1"]},
        "age": {"values": [7, 28]},
    },
    "features": {"share": "a / total", "total": "a + b"},
    "outcomes": {"y": {"goal": "maximize", "at": {"age": 28}}},
    "constraints": {"small": "total <= age / 2"},
}


def test_checks_name_what_a_recipe_breaks():
    spec = load_spec(SPEC)
    rows = [(2.3, 1, "x"), (0, 8, "1"), (1, 1, "x"), (2.35, 3, "x"), (9, 8, "x"), (3, 1, "z")]
    codes = to_codes(spec, pd.DataFrame(rows, columns=["a", "b", "c"]))
    passed = checks(spec, codes)
    broken = [[name for name, ok in passed.items() if not ok[row]] for row in range(len(rows))]
    assert broken == [[], [], ["a bounds"], ["a step", "b step"], ["small"], ["c bounds"]]
    assert feasible(spec, codes, steps=False).tolist() == [True, True, False, True, False, False]


def test_codes_round_trip_with_blanks():
    spec = load_spec(SPEC)
    codes = np.array([[2.0, 8.0, 1.0, np.nan], [0.0, 1.0, np.nan, 7.0]])
    recipes = to_recipes(spec, codes)
    np.testing.assert_array_equal(to_codes(spec, recipes), codes)
    assert computed(spec, recipes)["share"].tolist() == [0.2, 0.0]
