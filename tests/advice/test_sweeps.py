import numpy as np
import pandas as pd
import pytest

from nextbatch import advice
from nextbatch.advice.dials import rule_dials
from nextbatch.errors import DataError, SpecError
from nextbatch.spec import load_spec


def runs_at(*stretches, n=36):
    a = np.concatenate([np.linspace(low, high, n // len(stretches)) for low, high in stretches])
    return pd.DataFrame({"a": a, "b": np.random.default_rng(0).uniform(0, 10, len(a))})


def hill(d):
    return -0.5 * (d.a - 6) ** 2 - 0.2 * (d.b - 5) ** 2


@pytest.fixture(scope="module")
def model(fitted):
    return fitted(hill, {"A": "a <= 3"}, runs=runs_at((0, 10)), noise=0.1)


def test_the_gain_follows_the_known_curve_and_stops_at_the_peak(model):
    sweep = advice.sweep(model, "A")
    for point in sweep.points:
        truth = 4.5 - 0.5 * (min(point.value, 6) - 6) ** 2
        assert point.gain.low - 0.05 <= truth <= point.gain.high + 0.05
        assert point.recipe["a"] <= point.value
    gains = [point.gain.mean for point in sweep.points]
    assert gains == sorted(gains)
    assert (sweep.plateau, sweep.false_plateau) == (6, False)
    assert "a up to 4, not 3, gives +2." in sweep.summary
    assert sum(point.runs_near for point in sweep.points) == (model.table.a >= 0.5).sum()


def test_given_values_and_one_that_leaves_no_recipe(model):
    sweep = advice.sweep(model, "a", [5, -1], side="max")
    assert [(p.value, p.feasible) for p in sweep.points] == [(-1, False), (3, True), (5, True)]
    assert sweep.name == "A"


@pytest.mark.parametrize("seed", range(2))
def test_a_plateau_past_the_last_run_is_flagged(fitted, seed):
    def rising(d):
        return np.where(d.a < 4, np.cos(np.pi * d.a), d.a - 3) - 0.02 * (d.b - 5) ** 2

    variables = {"a": {"min": 0, "max": 30}, "b": {"min": 0, "max": 10}}
    model = fitted(
        rising, {"A": "a <= 2"}, runs=runs_at((0, 5)), noise=0.05, seed=seed, variables=variables
    )
    sweep = advice.sweep(model, "A")
    assert sweep.plateau < 30
    assert sweep.false_plateau
    assert "returning to its mean" in sweep.summary


def test_a_plateau_in_a_gap_between_runs_is_flagged(fitted):
    def two_peaks(d):
        return np.exp(-2 * (d.a - 2) ** 2) + 3 * np.exp(-((d.a - 6) ** 2))

    model = fitted(two_peaks, {"A": "a <= 1"}, runs=runs_at((0, 3), (9, 10)), noise=0.02)
    sweep = advice.sweep(model, "A")
    assert sweep.false_plateau
    assert [point.runs_near for point in sweep.points if 4 <= point.value <= 8] == [0] * 5


def test_a_plateau_that_another_rule_makes_is_real(fitted):
    model = fitted(hill, {"A": "a <= 2", "wall": "a <= 4"}, runs=runs_at((0, 4)), noise=0.1)
    sweep = advice.sweep(model, "A")
    assert (sweep.plateau, sweep.false_plateau) == (4, False)


@pytest.mark.parametrize(
    "variable", [{"min": 0, "max": 4}, {"min": 0, "max": 4, "step": 0.5}, {"values": [0, 2, 4]}]
)
def test_a_bound_is_swept_past_itself(fitted, variable):
    variables = {"a": variable, "b": {"min": 0, "max": 10}}
    model = fitted(hill, runs=runs_at((0, 10)), noise=0.1, variables=variables)
    sweep = advice.sweep(model, "a", [2, 6])
    assert (sweep.side, sweep.current) == ("max", 4)
    assert [p.gain.mean for p in sweep.points] == pytest.approx([-6, 0, 2], abs=0.3)
    assert len(advice.sweep(model, "a").points) > 2


def test_the_age_at_testing(fitted):
    runs = pd.DataFrame({"a": np.linspace(0, 10, 12)}).merge(
        pd.DataFrame({"age": [7, 28, 90]}), "cross"
    )
    model = fitted(
        lambda d: 3 * np.log(d.age) - 0.2 * (d.a - 6) ** 2,
        runs=runs,
        noise=0.1,
        variables={"a": {"min": 0, "max": 10}, "age": {"values": [7, 28, 90]}},
        outcomes={"y": {"goal": "maximize", "at": {"age": 28}}},
    )
    sweep = advice.sweep(model, "age")
    assert [p.gain.mean for p in sweep.points] == pytest.approx(
        3 * np.log(np.array([7, 28, 90]) / 28), abs=0.3
    )
    assert advice.constraints(model).optimum.recipe == pytest.approx({"a": 6}, abs=0.3)


def test_a_limit_on_an_outcome(fitted):
    model = fitted(
        lambda d: {"y": hill(d), "z": 2 * d.a}, {"Z": "z <= 6"}, runs=runs_at((0, 10)), noise=0.1
    )
    sweep = advice.sweep(model, "Z", [4, 10, 16])
    assert [p.gain.mean for p in sweep.points] == pytest.approx([-3.5, 0, 4, 4.5], abs=0.4)


def test_a_limit_on_an_outcome_without_results(fitted):
    model = fitted(lambda d: {"y": d.a, "z": np.nan * d.a}, {"Z": "z <= 6"}, n=10)
    assert not advice.constraints(model).constraints[0].lifted
    with pytest.raises(DataError, match="more results"):
        advice.sweep(model, "Z")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("1 <= a / b <= 2.5", [("a / b", "min", 1), ("a / b", "max", 2.5)]),
        ("not (a > -1e-2)", [("a", "max", -0.01)]),
        ("(kind == 3 and a ≥ 2) or max(a, b) < 4", [("a", "min", 2), ("max(a, b)", "max", 4)]),
        ("a + 1 <= 2 * b", [("a + 1 - (2 * b)", "max", 0)]),
        ("a + b == 10", [("a + b", "equal", 10)]),
        ("a != 2", []),
    ],
)
def test_the_numbers_of_a_rule(rule, expected):
    variables = {name: {"min": 0, "max": 9} for name in "ab"} | {"kind": {"choices": [3, 4]}}
    spec = load_spec({"variables": variables, "outcomes": {"y": {}}, "constraints": {"r": rule}})
    dials = rule_dials(spec, "r")
    assert [(dial.label, dial.side, dial.current) for dial in dials] == expected
    assert all("-7.5" in dial.at(-7.5)[0].constraints["r"].rule for dial in dials)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "AA"}, 'Did you mean "a"|Did you mean "A"'),
        ({"name": "A", "side": "min"}, "It has max"),
        ({"name": "A", "values": [np.nan]}, "finite"),
        ({"name": "A", "values": range(500)}, "from 1 to 100"),
        ({"name": "A", "outcome": "z"}, "not a goal"),
    ],
)
def test_bad_input(model, arguments, message):
    with pytest.raises(SpecError, match=message):
        advice.sweep(model, **arguments)


def test_a_limit_at_another_age_stays_there_while_the_goals_age_is_swept(fitted):
    ages = [1, 28, 90]
    model = fitted(
        lambda d: dict.fromkeys("yz", d.a + np.log(d.age)),
        {"Z": "z <= 6"},
        runs=pd.DataFrame({"a": np.linspace(0, 10, 8)}).merge(pd.DataFrame({"age": ages}), "cross"),
        noise=0.05,
        variables={"a": {"min": 0, "max": 10}, "age": {"values": ages}},
        outcomes={"y": {"goal": "maximize", "at": {"age": 28}}, "z": {"at": {"age": 1}}},
    )
    gains = [point.gain.mean for point in advice.sweep(model, "age").points]
    assert gains == pytest.approx(np.log(np.array(ages) / 28), abs=0.3)


def test_a_bound_that_can_only_be_tightened_promises_no_gain(fitted):
    summary = advice.sweep(fitted(lambda d: -d.a - (d.b - 5) ** 2 / 9), "a").summary
    assert summary.startswith("a at least 0.5, not 0, gives -0.") and "gain" not in summary
