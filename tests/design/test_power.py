"""Power against statsmodels and Monte Carlo."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.power import TTestIndPower

from nextbatch.design import (
    Sigma,
    Standard,
    Units,
    compare_recipes,
    never_varied,
    plan_groups,
    plan_stages,
)
from nextbatch.errors import NextbatchError


@pytest.mark.parametrize("effect", [0.05, 0.5, 1, 1.7])
@pytest.mark.parametrize(
    ("alpha", "power", "one_sided"), [(0.05, 0.8, False), (0.01, 0.95, False), (0.1, 0.7, True)]
)
def test_sizes_agree_with_statsmodels(effect, alpha, power, one_sided):
    theirs = {"alpha": alpha, "alternative": "larger" if one_sided else "two-sided"}
    standard, solver = Standard(alpha, power, one_sided), TTestIndPower()
    plan = plan_groups(3, 3 * effect, standard=standard)
    assert plan.n_per_group == np.ceil(solver.solve_power(effect, power=power, **theirs))
    assert plan.power == pytest.approx(solver.power(effect, plan.n_per_group, **theirs))
    found = plan_groups(3, runs=plan.total_runs + 1, standard=standard).delta
    assert solver.power(found / 3, plan.n_per_group, **theirs) == pytest.approx(power)


@pytest.mark.parametrize(("delta", "runs"), [(3, None), (None, 8), (1, 20)])
def test_power_agrees_with_monte_carlo(delta, runs):
    plan = plan_groups(2, delta, runs)
    a, b = np.random.default_rng(0).normal(0, 2, (2, plan.n_per_group, 40_000))
    assert (stats.ttest_ind(a, b + plan.delta).pvalue < 0.05).mean() == pytest.approx(
        plan.power, abs=0.007
    )


@given(st.floats(-2.9, 6), st.floats(-8, -0.5), st.floats(0.5, 0.9999))
def test_the_size_is_the_least_that_has_the_power(log_effect, log_alpha, power):
    standard, effect = Standard(10**log_alpha, power), 10**log_effect
    n = standard.group_size(effect)
    assert standard.group_chance(effect, n) >= power
    assert n == 2 or standard.group_chance(effect, n - 1) < power
    assert n <= 1.01 * 2 * ((stats.norm.isf(standard.alpha / 2) + 3.72) / effect) ** 2 + 12


def test_halving_sigma_quarters_the_runs_and_their_cost():
    plan = plan_groups(4, 1, units=Units("MPa", 400, "EUR"))
    now, _, halved, _ = plan.less_noise
    assert (now.n_per_group, halved.n_per_group, halved.cost) == (253, 64, 51_200)
    assert [size.delta for size in plan.other_deltas] == [0.5, 0.75, 1, 1.5, 2]
    assert "506 runs (202,400 EUR)" in plan.summary and "4 MPa, assumed" in plan.summary


def test_the_interval_of_a_sigma_from_repeats_covers_it_and_carries_through():
    sds = np.random.default_rng(0).normal(0, 2, (2000, 7)).std(axis=1, ddof=1)
    sigmas = [Sigma.from_repeats(sd, 6) for sd in sds]
    assert np.mean([s.low < 2 < s.high for s in sigmas]) == pytest.approx(0.95, abs=0.015)
    ends = tuple(plan_groups(sd, 2).n_per_group for sd in (sigmas[0].low, sigmas[0].high))
    assert plan_groups(sigmas[0], 2).interval == ends


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plan_groups(2), "commercial decision.*2 takes 34 runs"),
        (lambda: plan_groups(0, 1), "sigma must be"),
        (lambda: plan_groups(1, float("nan")), "delta must be"),
        (lambda: plan_groups(1e6, 1), "same unit"),
        (lambda: plan_groups(1, runs=3), "from 4"),
        (lambda: plan_stages(1, {"a": 0}), "effect of a"),
        (lambda: Standard(power=80), "0.8 for 80%"),
        (lambda: Standard(alpha=5), "0.05 for 5%"),
    ],
)
def test_bad_figures_are_refused(call, message):
    with pytest.raises(NextbatchError, match=message):
        call()


def test_stages_put_repeats_on_small_effects_and_have_their_stated_power():
    plan = plan_stages(2, {"a": 8, "b": -2.5, "c": 1.5})
    assert [(s.varies, s.settles) for s in plan.stages] == [
        (("a", "b", "c"), ("a",)), (("b", "c"), ("b",)), (("c",), ("c",)),
    ]  # fmt: skip
    assert plan.stages[0].repeats < plan.stages[1].repeats < plan.stages[2].repeats
    assert plan.total_runs <= plan.full_factorial_runs == 64 < plan.one_at_a_time_runs

    cube, parts = np.array(list(np.ndindex(2, 2, 2))) - 0.5, []
    for i, stage in enumerate(plan.stages):
        runs = np.tile(cube[: stage.recipes] * (np.arange(3) >= i), (stage.repeats, 1))
        parts.append(np.hstack([runs, np.tile(np.eye(3)[i], (stage.runs, 1))]))
    for j, factor in enumerate(plan.factors):
        x = np.vstack(parts[: factor.stage])[:, : 3 + factor.stage]
        noise = np.random.default_rng(j).normal(0, 2, (len(x), 20_000))
        slopes, squares, *_ = np.linalg.lstsq(x, (x[:, :3] @ [8, -2.5, 1.5])[:, None] + noise)
        freedom = len(x) - x.shape[1]
        t = slopes[j] / np.sqrt(squares / freedom * np.linalg.inv(x.T @ x)[j, j])
        detected = (np.abs(t) > stats.t.isf(0.025, freedom)).mean()
        assert detected == pytest.approx(factor.power, abs=0.01) and factor.power >= 0.8


@pytest.fixture
def table():
    y = [10.0, 12, 11, 12.5, 11.5, np.nan]
    return pd.DataFrame({"run_id": list("pqrstu"), "a": [0, 0, 0, 1, 1, 0.5], "b": 0.25, "y": y})


def test_a_comparison_is_students_test_and_says_what_it_could_have_detected(spec_of, table):
    first, second = table.y[:3], table.y[3:5]
    pooled = Sigma.from_repeats(np.sqrt((2 * first.var() + second.var()) / 3), 3)
    found = compare_recipes(spec_of("ab"), table, "y", ["q", "t"], pooled, delta=1)
    theirs = stats.ttest_ind(second, first)
    assert found.p_value == pytest.approx(theirs.pvalue) and not found.differs
    assert (found.low, found.high) == pytest.approx(tuple(theirs.confidence_interval()))
    power = TTestIndPower().power(found.detectable / pooled.value, 3, 0.05, ratio=2 / 3)
    assert power == pytest.approx(0.8)
    assert f"{found.detectable:.3g} or more could have been detected" in found.summary
    assert "t gives higher y" in compare_recipes(spec_of("ab"), table, "y", "qt", 0.1).summary


def test_a_comparison_is_made_at_the_age_that_counts(spec_of):
    spec = spec_of({"a": {"min": 0, "max": 1}, "age": {"values": [7, 28]}})
    spec = spec.changed(outcomes={"y": {"goal": "maximize", "at": {"age": 28}}})
    table = pd.DataFrame(
        {"run_id": list("ppqq"), "a": [0, 0, 1, 1], "age": [7, 28, 7, 28], "y": [1.0, 5, 9, 7]}
    )
    assert compare_recipes(spec, table, "y", "pq", 1).difference == 2
    with pytest.raises(NextbatchError, match="at age 28"):
        compare_recipes(spec, table[:3], "y", "pq", 1)


@pytest.mark.parametrize(
    ("ids", "message"), [("pq", "same recipe"), ("pu", "no result"), ("pz", "No run called")]
)
def test_comparisons_that_cannot_be_made(spec_of, table, ids, message):
    with pytest.raises(NextbatchError, match=message):
        compare_recipes(spec_of("ab"), table, "y", ids, 1)


def test_never_varied_counts_only_measured_runs(spec_of, table):
    table.loc[5, "b"] = 1
    assert never_varied(spec_of("ab"), table) == {"b": 0.25}


def test_the_wanted_power_is_not_rounded_to_certainty():
    assert "power 99.9% or more" in plan_stages(1, {"a": 2}, Standard(power=0.999)).summary
