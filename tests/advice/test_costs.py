"""Costs against problems whose answers are known in closed form, or by brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest

from nextbatch import advice
from nextbatch.errors import DataError, SpecError


def bowl(d):
    return 50 - 0.5 * (d.a - 7) ** 2 - 0.3 * (d.b - 8) ** 2 - 0.4 * (d.c - 4) ** 2


def costs_of(limits):
    return {cost.name: cost for cost in limits.constraints}


def check(limits, **truth):
    for name, value in truth.items():
        cost = costs_of(limits)[name]
        assert cost.binding == (value > 0), cost
        assert cost.low <= value <= cost.high, cost
        assert cost.cost == pytest.approx(value, rel=0.25, abs=0), cost


def test_separable_costs_add_up(fitted):
    rules = {
        "A": {"rule": "a <= 4", "kind": "economic"},
        "B": "b <= 5",
        "C": {"rule": "c <= 8", "kind": "physical"},
    }
    limits = advice.constraints(fitted(bowl, rules))
    check(limits, A=4.5, B=2.7, C=0)
    assert [cost.name for cost in limits.constraints] == ["C", "B", "A"]
    assert limits.together.low <= 7.2 <= limits.together.high
    assert limits.movable is None
    assert "B and A can be negotiated separately" in limits.summary
    assert limits.optimum.recipe == pytest.approx({"a": 4, "b": 5, "c": 4}, abs=0.4)
    assert limits.optimum.predicted["y"].low <= 42.8 <= limits.optimum.predicted["y"].high
    step = costs_of(limits)["A"]
    assert step.step_to == 4.5
    assert step.step_gain.low <= 4.5 - 0.5 * 2.5**2 <= step.step_gain.high
    assert not limits.bounds


def test_the_physical_is_left_out_of_what_can_be_negotiated(fitted):
    rules = {"A": {"rule": "a <= 4", "kind": "physical"}, "B": "b <= 5", "C": "c <= 2"}
    movable = advice.constraints(fitted(bowl, rules)).movable
    assert movable.low <= 2.7 + 1.6 <= movable.high < 7


def test_interacting_costs_do_not(fitted):
    model = fitted(lambda d: 0.3 * d.a * d.b - 0.2 * (d.c - 5) ** 2, {"A": "a <= 4", "B": "b <= 5"})
    limits = advice.constraints(model)
    check(limits, A=9, B=6)
    assert limits.together.low <= 24 <= limits.together.high
    assert [cost.separate for cost in limits.constraints] == [False, False]
    assert "Negotiate A and B together" in limits.summary


def test_a_limit_behind_another_costs_nothing_alone(fitted):
    limits = advice.constraints(fitted(bowl, {"A": "a <= 4", "twin": "2 * a <= 8"}))
    check(limits, A=0, twin=0)
    assert limits.together.low <= 4.5 <= limits.together.high
    assert "Negotiate A and twin together" in limits.summary


@pytest.mark.parametrize("seed", range(3))
def test_a_variable_that_does_nothing_binds_nothing(fitted, seed):
    model = fitted(lambda d: -((d.a - 5) ** 2), {"B": "4 <= b <= 6"}, noise=0.5, seed=seed)
    limits = advice.constraints(model)
    check(limits, B=0)
    assert not limits.bounds


def test_many_constraints_find_the_one_that_binds(fitted):
    rules = {f"r{k}": f"b + c <= {14 + k}" for k in range(9)} | {"A": "a <= 4"}
    check(advice.constraints(fitted(bowl, rules)), **dict.fromkeys(rules, 0) | {"A": 4.5})


def test_minimising_mirrors_maximising(fitted):
    model = fitted(lambda d: 60 - bowl(d), {"A": "a <= 4"}, outcomes={"y": {"goal": "minimize"}})
    check(advice.constraints(model), A=4.5)


def test_a_goal_to_match_costs_its_miss(fitted):
    rules, outcomes = {"A": "a <= 4", "B": "b <= 5"}, {"y": {"goal": "match", "target": 14}}
    check(advice.constraints(fitted(lambda d: 2 * d.a, rules, noise=0.05, outcomes=outcomes)), B=0)
    reachable = {"y": {"goal": "match", "window": [5, 6]}}
    limits = advice.constraints(fitted(lambda d: d.a + d.b, rules, outcomes=reachable))
    check(limits, A=0, B=0)
    assert 5 <= limits.optimum.predicted["y"].mean <= 6


@pytest.mark.parametrize(("goal", "miss"), [({"target": 14}, 6), ({"window": [12, 16]}, 4)])
def test_an_unreachable_match_costs_the_distance_to_it(fitted, goal, miss):
    model = fitted(lambda d: 2 * d.a, {"A": "a <= 4"}, outcomes={"y": {"goal": "match"} | goal})
    assert advice.constraints(model).constraints[0].cost == pytest.approx(miss, abs=0.3)


def test_a_limit_on_an_outcome(fitted):
    def response(d):
        return {"y": 2 * d.a + d.b - 0.2 * (d.c - 5) ** 2, "z": d.a + d.b}

    limits = advice.constraints(fitted(response, {"Z": "2 <= z <= 8", "A": "a <= 4"}))
    check(limits, Z=6, A=4)
    assert limits.optimum.predicted["z"].mean == pytest.approx(8, abs=0.05)
    assert 0.3 < limits.optimum.chance_within_limits < 0.8
    assert costs_of(limits)["Z"].limit == 8


def test_no_optimum_when_no_recipe_can_meet_a_limit(fitted):
    with pytest.raises(DataError, match="predicted to meet Z"):
        advice.constraints(fitted(lambda d: {"y": d.a, "z": d.b}, {"Z": "z >= 50"}, n=20))


def test_a_mixture_keeps_its_total(fitted):
    runs = pd.DataFrame(10 * np.random.default_rng(0).dirichlet([1] * 3, 30), columns=list("abc"))
    rules = {"total": "a + b + c == 10", "A": "a <= 4"}
    limits = advice.constraints(fitted(lambda d: 3 * d.a + d.b, rules, runs=runs))
    check(limits, A=12, total=0)
    assert not costs_of(limits)["total"].lifted
    assert sum(costs_of(limits)["A"].optimum.recipe.values()) == pytest.approx(10)


def test_an_equality_that_the_runs_break_is_priced(fitted):
    check(advice.constraints(fitted(bowl, {"tie": "a + b == 9"})), tie=36 / (2 + 1 / 0.3))


def test_either_or(fitted):
    check(advice.constraints(fitted(bowl, {"either": "a <= 4 or b <= 5"})), either=2.7)


def test_categories_only(fitted):
    effects = {"p": 0, "q": 3, "r": 7, "s": 1, "t": 2}
    runs = pd.DataFrame([*itertools.product(effects, effects)], columns=["u", "v"])
    model = fitted(
        lambda d: d.u.map(effects) + 2 * d.v.map(effects),
        {"banned": 'u != "r"', "idle": 'v != "p"'},
        runs=pd.concat([runs, runs], ignore_index=True),
        variables={name: {"choices": list(effects)} for name in runs},
    )
    limits = advice.constraints(model)
    check(limits, banned=4, idle=0)
    assert limits.optimum.recipe == {"u": "q", "v": "r"}
    with pytest.raises(SpecError, match="no number to sweep"):
        advice.sweep(model, "banned")


def test_a_pool_agrees_with_brute_force(fitted):
    model = fitted(bowl, {"A": "a <= 4"})
    pool = pd.DataFrame(10 * np.random.default_rng(1).random((500, 3)), columns=list("abc"))
    every = pd.concat([pool, model.table[list("abc")]], ignore_index=True)
    means = model.predict(every)["y_mean"]
    limits = advice.constraints(model, pool=pool)
    assert limits.optimum.recipe == every.loc[means[every.a <= 4].idxmax()].to_dict()
    assert limits.constraints[0].cost == pytest.approx(means.max() - means[every.a <= 4].max())


def test_a_computed_goal_is_exact(fitted):
    outcomes = {"price": {"goal": "minimize", "formula": "3 * a + b"}, "y": {}}
    limits = advice.constraints(fitted(bowl, {"some": "a + b >= 12"}, outcomes=outcomes))
    (cost,) = limits.constraints
    assert (cost.low, cost.cost, cost.high) == pytest.approx((16, 16, 16), abs=0.01)


def test_several_goals_are_priced_in_the_first(fitted):
    outcomes = {"y": {"goal": "maximize", "weight": 2}, "z": {"goal": "minimize", "weight": 1}}
    model = fitted(
        lambda d: {"y": d.a, "z": -100 * d.b}, {"A": "a <= 4", "B": "b <= 5"}, outcomes=outcomes
    )
    rate = 0.5 * model.table.y.std() / model.table.z.std()
    costs = costs_of(advice.constraints(model))
    assert (costs["A"].cost, costs["B"].cost) == pytest.approx((6, 500 * rate), rel=0.1)
    alone = costs_of(advice.constraints(model, outcome="z"))
    assert (alone["A"].cost, alone["B"].cost) == pytest.approx((0, 500), rel=0.02)


def test_a_bare_bound_asks_for_the_missing_constraint(fitted):
    limits = advice.constraints(fitted(lambda d: d.a - d.b + d.c, {"C": "c <= 10 and b <= 9"}))
    found = {bound.name: (bound.side, bound.bare) for bound in limits.bounds}
    assert found == {"a": ("max", True), "b": ("min", False), "c": ("max", False)}
    assert "Declare that as a constraint" in limits.bounds[0].action


def test_an_optimum_past_the_runs_is_beyond_the_data(fitted):
    runs = pd.DataFrame(np.random.default_rng(0).random((30, 2)) * [5, 10], columns=list("ab"))
    model = fitted(lambda d: d.a - 0.1 * (d.b - 5) ** 2, {"A": "a <= 4"}, runs=runs, noise=0.05)
    limits = advice.constraints(model)
    assert not limits.optimum.beyond_data
    assert limits.constraints[0].beyond_data
    assert "beyond the data" in limits.constraints[0].summary


def test_a_bound_whose_effect_is_lost_in_noise_is_still_named(fitted):
    limits = advice.constraints(fitted(lambda d: 0.1 * d.b - (d.a - 5) ** 2, {}, noise=1.5))
    at_bound = {n for n in "bc" if limits.optimum.recipe[n] == 10}
    assert at_bound and at_bound == {
        *limits.doubtful_bounds,
        *(b.name for b in limits.bounds if b.bare),
    }
