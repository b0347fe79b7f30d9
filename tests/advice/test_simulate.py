import numpy as np
import pandas as pd
import pytest
import torch

import nextbatch
from nextbatch import advice
from nextbatch.advice.replay import Ending
from nextbatch.errors import NextbatchError

SPEC = {
    "variables": {name: {"min": 0, "max": 10} for name in "ab"},
    "outcomes": {"y": {"goal": "maximize", "noise": 0.1}},
    "lab": {"run_cost": 100, "currency": "EUR", "turnaround_days": 7},
}


def hill(d):
    return -((d.a - 7) ** 2) - (d.b - 3) ** 2


def results(n=200):
    runs = pd.DataFrame(10 * np.random.default_rng(0).random((n, 2)), columns=list("ab"))
    return runs.assign(y=hill(runs))


def checks(simulation):
    return {finding.check for finding in simulation.findings}


def test_the_planner_beats_random_search_on_paired_seeds():
    found = advice.simulate(advice.Pool(SPEC, results()), seeds=15, start=5)
    planned, random = found.arms
    assert (planned.strategy, random.strategy, found.share) == ("ei", "random", 0.015)
    assert planned.saved.low > 0
    assert [t == 5 for t in planned.trials] == [t == 5 for t in random.trials]
    assert "seeds" not in checks(found)


def test_random_search_takes_as_long_as_drawing_without_replacement():
    world = advice.Pool(SPEC, results(60))
    target = results(60).y.nlargest(5).min()
    found = advice.simulate(
        world, strategies=["random"], batch_sizes=[1], target=target, seeds=100, start=1
    )
    assert np.mean(found.arms[0].trials) == pytest.approx(61 / 6, abs=2.5)


def test_it_proposes_what_suggest_does():
    asked = []
    spec = SPEC | {"outcomes": {"y": {"goal": "maximize"}}}
    world = advice.Function(spec, lambda recipes: asked.append(recipes) or hill(recipes))
    advice.Study(world, target=1, seeds=1, max_runs=5).replays[0]()
    _, first, second = asked
    assert first.equals(nextbatch.suggest(spec)[["a", "b"]])
    assert second.equals(nextbatch.suggest(spec, first.assign(y=hill(first)))[["a", "b"]])


def test_campaigns_that_never_arrive_rank_last():
    study = advice.Study(advice.Pool(SPEC, results()), strategies=["random"], seeds=10)
    arrived = [Ending(True, 5 * k + 6, k + 1, 6) for k in range(1, 10)]
    found = study.result([[Ending(False, 106, 21, 6), *arrived]])
    (arm,) = found.arms
    assert (arm.never_arrived, arm.trials[0]) == (1, None)
    assert dict(arm.runs) == {"median": 33.5, "ninetieth": 51, "worst": None}
    assert (arm.cost.median, arm.days.median) == (3350, 6.5 * 7)
    assert checks(found) == {"seeds"}


def test_a_start_that_reaches_the_target_tests_nothing():
    found = advice.simulate(advice.Function(SPEC, hill), target=-200, seeds=3)
    assert found.reached_at_start == 3
    assert "no strategy was tested" in found.summary
    assert any("--target" in finding.action for finding in found.findings)


@pytest.mark.parametrize(
    "change",
    [
        {"outcomes": {"y": {"goal": "minimize"}, "z": {}}},
        {"outcomes": {"y": {"goal": "match", "target": -20}, "z": {}}},
        {"outcomes": {"y": {"goal": "maximize"}, "z": {"goal": "minimize"}}},
        {"outcomes": {"y": {}, "z": {}, "price": {"goal": "minimize", "formula": "a + b"}}},
        {"outcomes": {"y": {"goal": "maximize"}, "z": {}}, "constraints": {"Z": "z <= 4"}},
    ],
)
def test_the_default_target_is_rare_for_every_kind_of_goal(change):
    world = advice.Function(SPEC | change, lambda d: {"y": hill(d), "z": d.a})
    assert 0.01 <= advice.Study(world).share <= 0.03


def test_strategies_encodings_and_sizes_each_have_random_search_beside_them():
    world = advice.Pool(SPEC | {"features": {"total": "a + b"}}, results())
    study = advice.Study(
        world,
        strategies=["ei", "ucb"],
        encodings=["variables", "total"],
        batch_sizes=[2, 4],
        seeds=1,
        max_runs=1,
    )
    names = [arm.name for arm in study.run().arms]
    assert (len(names), names[0], names[-1]) == (
        10,
        "ei, variables, batches of 2",
        "random, batches of 4",
    )
    assert study.replays[2].spec.model.inputs == ("total",)


def test_draws_from_the_model_go_on_from_todays_results():
    rows = results(40)
    model = nextbatch.fit(SPEC, rows[rows.y < -6])
    world = advice.Posterior(model)
    codes = np.array([[7.0, 3.0], [1.0, 9.0]])
    draws = np.array(
        [lab.run(codes, np.random.default_rng(0))[0]["y"] for lab in world.labs(range(24))]
    )
    predicted = model.predict(pd.DataFrame(codes, columns=["a", "b"]))
    assert (abs(draws.mean(axis=0) - predicted.y_mean) < 0.7 * predicted.y_sd).all()
    exact = model.surrogates["y"].predictive(torch.tensor(codes), torch.zeros(2, dtype=float))
    assert draws[:, 0].std() == pytest.approx(float(exact.moments()[1][0]), rel=0.5)
    found = advice.simulate(world, target=-3, seeds=3, max_runs=10)
    assert (found.start, found.arms[0].runs.median, found.arms[0].days.median) == (0, 5, 7)


@pytest.mark.parametrize("source", ["pool", "function", "posterior"])
def test_ages_and_categories(source):
    spec = {
        "variables": {
            "a": {"min": 0, "max": 10},
            "age": {"values": [1, 28]},
            "kind": {"choices": ["p", "q"]},
            "damp": {"min": 0, "max": 1, "observed": True},
        },
        "outcomes": {"y": {"goal": "maximize", "at": {"age": 28}}, "z": {"at": {"age": 1}}},
        "constraints": {"Z": "z <= 7"},
    }

    def truth(d):
        return {"y": d.a * d.age + (d.kind == "q"), "z": d.a * d.age}

    rows = (
        results(40)[["a"]]
        .assign(kind=["p", "q"] * 20, damp=0.5)
        .merge(pd.DataFrame({"age": [1, 28]}), "cross")
    )
    rows = rows.assign(**truth(rows))
    world = {
        "pool": lambda: advice.Pool(spec, rows),
        "function": lambda: advice.Function(spec, truth),
        "posterior": lambda: advice.Posterior(
            nextbatch.fit(spec, rows[(rows.a < 6) | (rows.a > 8)])
        ),
    }[source]()
    found = advice.simulate(world, seeds=2, max_runs=15)
    assert 180 < float(found.target.split()[-1]) < 220
    assert found.arms[0].never_arrived < 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": ["thomson"]}, 'Did you mean "thompson"'),
        ({"encodings": ["features"]}, "needs features"),
        ({"encodings": ["a,nope"]}, 'unknown input "nope"'),
        ({"batch_sizes": [0]}, "size"),
        ({"seeds": 10**9}, "from 1 to 1,000 seeds"),
        ({"target": 5}, "No allowed recipe of the pool"),
        ({"target": "spec"}, "needs a target"),
        ({"target": {"x": 1}}, "not a goal"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(NextbatchError, match=message):
        advice.Study(advice.Pool(SPEC, results()), **options)


@pytest.mark.parametrize(
    ("function", "message"), [(lambda d: d.c, "failed"), (lambda d: 1.0, "each row")]
)
def test_a_bad_function(function, message):
    with pytest.raises(NextbatchError, match=message):
        advice.Study(advice.Function(SPEC, function))


def test_draws_from_the_model_keep_to_what_is_physically_possible(fitted):
    outcomes = {"y": {"goal": "maximize", "limits": [0, 100]}}
    runs = pd.DataFrame({"a": np.linspace(0, 6, 10)})
    model = fitted(lambda d: 60 + 6 * d.a, runs=runs, outcomes=outcomes)
    assert advice.Study(advice.Posterior(model)).target.goals["y"].target <= 100


def test_a_run_at_another_setting_of_a_held_variable_is_no_arrival(fitted):
    runs = pd.DataFrame([(a, b) for a in range(0, 11, 2) for b in (0, 5, 10) if a < 5 or b < 10])
    variables = {"a": {"min": 0, "max": 10}, "b": {"min": 0, "max": 10, "value": 10}}
    model = fitted(lambda d: d.a + d.b, runs=runs.set_axis(["a", "b"], axis=1), variables=variables)
    found = advice.simulate(advice.Posterior(model), strategies=["random"], target=18, seeds=3)
    assert found.reached_at_start == 0
