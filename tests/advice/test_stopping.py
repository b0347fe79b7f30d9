"""The `advise` stage: the best measured recipe, the stopping rules and the record."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from nextbatch import advice, lab
from nextbatch.spec import load_spec


def campaign(rows, y=None, **sections):
    outcomes = {"y": {"goal": "maximize"} | (y or {})}
    spec = load_spec({"variables": {"a": {"min": 0, "max": 10}}, "outcomes": outcomes} | sections)
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, columns=["a", "y"])
    return spec, lab.as_table(spec, frame)


def advised(model, **options):
    return advice.advise(model.spec, model.table, model, **options)


def test_the_best_is_feasible_and_the_mean_of_its_repeats():
    rows = [(1, 5), (2, 9), (2, 8), (3, 1), (3, 9.5), (9, 20), (11, 30)]
    (best,) = advice.best_measured(*campaign(rows, constraints={"A": "a <= 8"}))
    assert (best.value, best.recipe, len(best.run_ids), best.confirmed) == (8.5, {"a": 2}, 2, True)
    pooled = np.sqrt((0.5 + 8.5**2 / 2) / 2)
    assert best.high - best.value == pytest.approx(stats.t.ppf(0.975, 2) * pooled / np.sqrt(2))


@pytest.mark.parametrize("rows", [[(2, 20)], [(2, 20), (2, 6)]])
def test_one_lucky_result_is_not_confirmed(rows):
    (best,) = advice.best_measured(*campaign([(1, 5), (3, 6), (4, 7), *rows]))
    assert best.recipe == {"a": 2}
    assert not best.confirmed


@pytest.mark.parametrize(
    ("goal", "a"),
    [
        ({"goal": "minimize"}, 1),
        ({"goal": "match", "target": 6.2}, 2),
        ({"goal": "match", "window": [8, 10]}, 3),
    ],
)
def test_every_kind_of_goal(goal, a):
    (best,) = advice.best_measured(*campaign([(1, 5), (2, 6), (3, 9), (4, 12)], goal))
    assert best.recipe == {"a": a}


def test_results_count_at_their_own_age_and_within_limits():
    rows = pd.DataFrame(
        [("p", 1, 1, None, 5), ("p", 1, 28, 30, None), ("p", 1, 90, 99, None), ("q", 2, 1, None, 1),
         ("q", 2, 28, 40, None), ("r", 3, 28, 50, None)],
        columns=["run_id", "a", "age", "y", "slump"],
    )  # fmt: skip
    spec, table = campaign(
        rows,
        variables={"a": {"min": 0, "max": 10}, "age": {"values": [1, 28, 90]}},
        outcomes={"y": {"goal": "maximize", "at": {"age": 28}}, "slump": {"at": {"age": 1}}},
        constraints={"flows": "slump >= 3"},
    )
    assert [(b.value, b.run_ids) for b in advice.best_measured(spec, table)] == [(30, ("p",))]


def test_a_result_below_a_bound_is_not_the_best():
    (best,) = advice.best_measured(*campaign([(1, "<200"), (2, 150)]))
    assert best.value == 150


def test_the_best_measured_needs_no_torch():
    code = "import sys, nextbatch.advice; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_budget_counts_pending_runs_and_can_be_overridden():
    spec, table = campaign(
        [(1, 5), (2, 6)], stop={"max_runs": 5, "budget": 350}, lab={"run_cost": 100}
    )
    assert advice.advise(spec, table, None).stop.runs_left == 1
    pending = pd.DataFrame({"run_id": ["x"], "a": [3.0]})
    stop = advice.advise(spec, table, None, pending=pending).stop
    assert stop.rules == ["budget"]
    assert "300 of the budget of 350" in stop.summary
    stop = advice.advise(spec, table, None, pending=pending, overridden=["budget"]).stop
    assert (stop.rules, stop.runs_left) == ([], 2)


@pytest.mark.parametrize(
    ("results", "fires"),
    [([70], False), ([70, 51], False), ([70, 70.5], True), ([61, 59.9, 60.5], False)],
)
def test_a_target_is_confirmed_only_by_repeats_that_clear_it(results, fires):
    rows = [(1, 5), *((2, y) for y in results)]
    stop = advice.advise(
        *campaign(rows, {"target": 60}, stop={"target_confirmed": True}), None
    ).stop
    assert stop.rules == ["target_confirmed"] * fires
    unset = advice.advise(*campaign(rows, {"target": 60}), None).stop
    assert (unset.rules, unset.advised) == ([], fires)


def test_no_progress_counts_only_iterations_with_new_results():
    rows, history, fired = [], [], []
    for new in [[(1, 5)], [(2, 4)], [], [(3, 7)], [(4, 7.2)], [], [(5, 2)], [(6, 9)]]:
        rows += new
        spec, table = campaign(rows, {"smallest_difference": 0.5}, stop={"no_progress": 2})
        found = advice.advise(spec, table, None, history=history)
        history.append(json.loads(json.dumps(found.summary())))
        fired.append(bool(found.stop.rules))
    assert fired == [False] * 6 + [True, False]
    assert len(found.history) == 8


@pytest.mark.parametrize("rule", ["target_confirmed", "small_gain"])
def test_a_rule_that_can_never_fire_is_reported(rule):
    found = advice.advise(*campaign([(1, 5)], stop={rule: True}), None)
    assert f"{rule} can never fire" in found.findings[-1].summary


def test_recipes_that_cannot_be_made_are_neither_optimum_nor_target(fitted):
    runs = pd.DataFrame({"a": np.linspace(0, 10, 30)}).assign(_made=lambda d: d.a < 7)
    variables = {"a": {"min": 0, "max": 10}}
    model = fitted(lambda d: d.a.where(d._made), runs=runs, variables=variables)
    assert advice.constraints(model).optimum.recipe["a"] == pytest.approx(7, abs=0.5)
    assert advice.Study(advice.Posterior(model)).target.goals["y"].target < 7.5


def test_a_new_trade_off_is_progress():
    outcomes, history = {"y": {"goal": "maximize"}, "z": {"goal": "maximize"}}, []
    rows = pd.DataFrame([(1, 9, 1), (2, 1, 9), (3, 5, 5), (4, 4, 4)], columns=["a", "y", "z"])
    for n in (2, 3, 4):
        spec, table = campaign(rows[:n], outcomes=outcomes, stop={"no_progress": 1})
        history.append(advice.advise(spec, table, None, history=history).summary())
    assert [each["stop"] for each in history] == [[], [], ["no_progress"]]


@pytest.mark.parametrize("goal", [{"smallest_difference": 0.5}, {"worth": 100}])
def test_a_small_gain_stops_only_once_the_peak_is_found(fitted, goal):
    def stop(reach):
        model = fitted(
            lambda d: -((d.a - 8) ** 2),
            runs=pd.DataFrame({"a": np.linspace(0, reach, 21)}),
            outcomes={"y": {"goal": "maximize"} | goal},
            lab={"run_cost": 50},
            stop={"small_gain": True},
        )
        return advised(model).stop.rules

    assert (stop(5), stop(10)) == ([], ["small_gain"])


def test_the_expected_gain_agrees_with_brute_force(fitted):
    model = fitted(
        lambda d: np.sin(d.a), runs=pd.DataFrame({"a": [0, 0.7, 2.6, 3.4, 4, 5, 6, 7]}), noise=0.05
    )
    surrogate, rng = model.surrogates["y"], np.random.default_rng(0)
    codes = torch.tensor([*model.table.a, *np.linspace(0.05, 10, 60)], dtype=torch.float64)[:, None]
    moments = zip(surrogate.moments(codes)[0], surrogate.covariance(codes, codes), strict=True)
    draws = np.vstack(
        [
            rng.multivariate_normal(m.numpy(), c.numpy(), 1000, check_valid="ignore")
            for m, c in moments
        ]
    )
    draws = surrogate.to_lab(torch.from_numpy(draws)).numpy()
    gains = draws[:, 8:] - draws[:, :8].max(axis=1, keepdims=True)
    now = advised(model).history[-1]
    assert now.expected_gain == pytest.approx(gains.clip(0).mean(axis=0).max(), rel=0.15)
    assert now.chance_of_gain == pytest.approx(
        (gains > 0.01 * model.table.y.std()).mean(axis=0).max(), abs=0.08
    )


@pytest.mark.parametrize("n", [10, 60])
def test_noise_gives_no_confident_optimum_and_no_stop(fitted, n):
    outcomes = {"y": {"goal": "maximize", "smallest_difference": 5}}
    found = advised(fitted(lambda d: 0 * d.a, n=n, outcomes=outcomes, stop={"small_gain": True}))
    assert not found.stop.advised
    assert ("tentative" if n == 10 else "look like noise") in found.summary()["sentences"][0]
    assert (found.limits is None) == (n == 60)


def test_without_a_goal_or_results(fitted):
    assert (
        "No outcome has a goal"
        in advised(fitted(lambda d: d.a, n=8, outcomes={"y": {}})).no_optimum
    )
    found = advice.advise(*campaign([]), None)
    assert (found.best_measured, found.limits, found.stop.rules) == ((), None, [])


def test_repeats_confirm_the_predicted_optimum(fitted):
    runs = pd.DataFrame({"a": [*range(11), 6, 6]})
    variables = {"a": {"min": 0, "max": 10, "step": 1}}
    optimum = advised(
        fitted(lambda d: -((d.a - 6) ** 2), runs=runs, variables=variables)
    ).best_predicted
    assert (optimum.recipe, len(optimum.run_ids), optimum.confirmed) == ({"a": 6}, 3, True)


def test_advice_is_seeded_and_survives_json(fitted):
    model = fitted(lambda d: d.a + d.b - (d.c - 5) ** 2 / 5, {"a (%)": "a <= 4"})
    before = np.random.get_state()[1].copy(), torch.get_rng_state()
    found = advised(model)
    assert found.model_dump_json() == advised(model).model_dump_json()
    assert (before[0] == np.random.get_state()[1]).all()
    assert torch.equal(before[1], torch.get_rng_state())
    assert advice.Advice.model_validate_json(found.model_dump_json()) == found
    assert {"best_measured_y", "best_predicted_y", "chance_of_gain", "cost_a____"} <= set(
        found.metrics()
    )
    assert [f.verdict for f in found.findings if f.check == "search_bound"] == ["failed"]
    assert found.sweeps[0].points[-1].gain.mean == pytest.approx(found.limits.constraints[0].cost)


@pytest.mark.parametrize(
    ("result", "rule", "met"),
    [
        (">5000", "v <= 5000", False),
        (">5000", "v <= 8000", False),
        (">5000", "v > 2000", True),
        ("<5000", "v >= 2000", False),
        ("<5000", "0 < v < 5000", True),
    ],
)
def test_a_result_beyond_an_instruments_range_meets_a_limit_only_if_it_must(result, rule, met):
    rows = pd.DataFrame({"a": [1, 2], "y": [5, 9], "v": ["3000", result]})
    outcomes = {"y": {"goal": "maximize"}, "v": {}}
    (best,) = advice.best_measured(*campaign(rows, outcomes=outcomes, constraints={"r": rule}))
    assert best.value == (9 if met else 5)


def test_a_result_a_day_late_counts_and_an_outcome_without_an_age_takes_the_goals():
    rows = pd.DataFrame(
        [("p", 1, 7, 10, 1), ("p", 1, 29, 30, 6), ("q", 2, 7, 12, 2), ("q", 2, 28, 25, 3),
         ("q", 2, 30, 40, 9)],
        columns=["run_id", "a", "age", "y", "z"],
    )  # fmt: skip
    spec, table = campaign(
        rows,
        variables={"a": {"min": 0, "max": 10}, "age": {"min": 1, "max": 90}},
        outcomes={"y": {"goal": "maximize", "at": {"age": 28}}, "z": {"goal": "maximize"}},
    )
    assert [best.value for best in advice.best_measured(spec, table)] == [30, 6]


def test_a_tighter_rule_does_not_turn_past_gains_into_no_progress():
    history = []
    for n, limit in enumerate([9, 9, 9, 9, 1], 1):
        rows, rules = [(a, a) for a in range(1, n + 1)], {"A": f"a <= {limit}"}
        found = advice.advise(
            *campaign(rows, stop={"no_progress": 2}, constraints=rules), None, history=history
        )
        history.append(found.summary())
    assert not found.stop.advised


def test_results_in_a_narrow_range_keep_their_digits(fitted):
    runs = pd.DataFrame({"a": np.linspace(0, 10, 11)})
    found = advised(fitted(lambda d: 1.4525 - 1e-4 * (d.a - 6) ** 2, runs=runs, noise=2e-5))
    assert "y: 1.4525 at" in found.best_measured[0].summary
    assert "y 1.452" in found.best_predicted.summary
