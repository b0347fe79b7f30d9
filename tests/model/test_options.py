"""Each thing a spec or a table can say must change the model in the way it promises."""

import numpy as np
import pandas as pd
import pytest
import torch

from nextbatch.errors import SpecError
from nextbatch.model import fit
from nextbatch.model.influence import length_scales

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("kernel", ["matern12", "matern32", "matern52", "rbf", "rq", "ibnn"])
def test_every_kernel_learns(make_spec, make_table, error, kernel):
    model = fit(make_spec(model={"kernel": kernel}), make_table(30))
    assert error(model, make_table(100, seed=1)) < 0.3
    surrogate = model.surrogates["y"]
    codes = surrogate.observed[:4].clone().requires_grad_()
    variances = surrogate.moments(codes)[1]
    assert torch.allclose(
        surrogate.covariance(codes, codes).diagonal(0, 1, 2), variances, atol=1e-5
    )
    assert torch.autograd.grad(variances.sum(), codes)[0].isfinite().all()


def test_length_scales_keep_to_their_bounds(make_spec, make_table):
    spec = make_spec(model={"length_scale_bounds": [0.3, 0.6]})
    scales = {s.name: s for s in length_scales(fit(spec, make_table(40)).surrogates["y"])}
    assert all(0.2999 < s.low <= s.high < 0.6001 for s in scales.values())
    assert not scales["c"].determined


def test_log_scales_straighten_a_power_law(make_spec, make_table):
    table, new = (
        make_table(n, n).assign(a=lambda t: 10 ** (4 * t["a"]), y=lambda t: t["a"] ** -1.5)
        for n in (15, 50)
    )
    spec = make_spec({"a": {"min": 1, "max": 1e4, "scale": "log"}}, y={"scale": "log"})
    figures = fit(spec, table).predict(new)
    assert (figures["y_low"] > 0).all()
    assert np.abs(np.log(figures["y_mean"] / new["y"])).mean() < 0.15


@pytest.mark.parametrize("sign", [1, -1])
def test_an_outcome_that_spans_decades_needs_no_declared_scale(make_spec, make_table, sign):
    table, new = (make_table(n, n).assign(y=lambda t: sign * 10 ** (6 * t["a"])) for n in (30, 50))
    figures = fit(make_spec(), table).predict(new)
    assert np.median(np.abs(figures["y_mean"] / new["y"] - 1)) < 0.3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"inputs": []}, "at least one input"),
        ({"length_scale_bounds": [5, 1]}, "shortest, longest"),
    ],
)
def test_unusable_settings_are_refused(make_spec, settings, message):
    with pytest.raises(SpecError, match=message):
        make_spec(model=settings)


def test_an_undeclared_log_scale_is_found(make_spec, make_table):
    table = make_table(40).assign(a=lambda t: 1000 ** t["a"])
    scales = length_scales(fit(make_spec({"a": {"min": 1, "max": 1000}}), table).surrogates["y"])
    assert [scale.name for scale in scales if scale.log] == ["a"]


def test_logit_scales_keep_within_the_limits(make_spec, make_table, error):
    table = make_table(25).assign(y=lambda t: (100 / (1 + np.exp(-4 * (t["y"] - 13)))).round())
    spec = make_spec(
        {"a": {"min": 0, "max": 1, "scale": "logit"}}, y={"scale": "logit", "limits": [0, 100]}
    )
    model = fit(spec, table)
    figures = model.predict(make_table(100, seed=1))
    assert figures["y_low"].min() >= 0 and figures["y_high"].max() <= 100
    assert error(model, table, "y") < 8


def test_known_noise_is_used_as_given(make_spec, make_table):
    model = fit(make_spec(y={"noise": 2}), make_table(20))
    assert model.predict(model.table)["y_sd"].between(2, 2.5).all()


def test_a_result_known_to_be_noisy_counts_for_little(model, make_spec):
    table = model.table.assign(_noise_y=[50] + [np.nan] * 39)
    table.loc[0, "y"] += 5
    predicted = fit(make_spec(), table).predict(table)["y_mean"][0]
    assert predicted == pytest.approx(table["truth"][0], abs=0.3)


def test_means_of_few_specimens_are_noisier(make_spec, make_table):
    table = make_table(30, noise=0.3).assign(_count_y=[1, 9] * 15, _spread_y=[np.nan, 0.6] * 15)
    surrogate = fit(make_spec(), table).surrogates["y"]
    slopes = surrogate.scale.slope(torch.from_numpy(surrogate.results.values))
    deviations = surrogate.rows.known[:, 0].sqrt() / slopes
    np.testing.assert_allclose(deviations, [0.6, 0.2] * 15, 1e-3)


def test_a_declared_ratio_helps(make_spec, make_table, error):
    table, new = (
        make_table(n, n).assign(y=lambda t: np.sin(4 * t["a"] / (t["b"] + 0.5))) for n in (25, 200)
    )
    told = fit(make_spec(features={"ratio": "a / (b + 0.5)"}), table)
    assert error(told, new, "y") < 0.6 * error(fit(make_spec(), table), new, "y")
    assert length_scales(told.surrogates["y"])[0].name == "ratio"


def test_an_undefined_feature_breaks_nothing(make_spec, make_table):
    table = make_table(12)
    table.loc[0, "b"] = table.loc[1, ["a", "b"]] = 0.0
    surrogate = fit(make_spec(features={"r": "a / b", "one": "1"}), table).surrogates["y"]
    codes = surrogate.observed.clone().requires_grad_()
    total = sum(figures.sum() for figures in surrogate.moments(codes))
    assert total.isfinite() and torch.autograd.grad(total, codes)[0].isfinite().all()


def test_listed_inputs_are_the_only_ones(make_spec, make_table):
    model, new = fit(make_spec(model={"inputs": ["a", "b"]}), make_table(12)), make_table(3, 1)
    assert model.predict(new)["y_mean"].equals(model.predict(new.assign(c=0))["y_mean"])


def test_a_variable_that_never_varied_stays_uncertain(make_spec, make_table):
    model = fit(make_spec(), make_table(30).assign(c=0.1))
    here, there = (model.predict(model.table.assign(c=c))["y_sd"].mean() for c in (0.1, 0.9))
    assert there > 2 * here


def test_descriptors_predict_a_choice_never_tried(make_spec, make_table, error):
    sizes = dict(zip("pqrstuvw", [0, 1, 2, 3, 4, 5, 6, 7], strict=True))
    table = make_table(40).assign(salt=[*sizes] * 5, y=lambda t: t["y"] + t["salt"].map(sizes))
    seen, unseen = table[table["salt"] != "v"], table[table["salt"] == "v"]
    described = {"descriptors": {k: {"size": v, "charge": 1} for k, v in sizes.items()}}
    plain, told = (
        fit(make_spec({"salt": {"choices": [*sizes]} | more}), seen) for more in ({}, described)
    )
    assert error(told, unseen, "y") < 0.6 < 1.5 < error(plain, unseen, "y")
    assert plain.predict(unseen)["beyond_data"].all()


def test_thousands_of_choices_stay_small(make_spec, make_table, error):
    spec = make_spec({"lot": {"choices": [f"L{i}" for i in range(3000)]}})
    table = make_table(30).assign(lot=["L1", "L2999"] * 15, y=lambda t: t["y"] + [0, 3] * 15)
    model = fit(spec, table)
    assert model.surrogates["y"].rows.columns.shape[1] < 100
    assert error(model, table, "y") < 0.3


@pytest.mark.parametrize("value", [None, 0.9])
def test_a_missing_observed_variable_is_planned_or_typical(make_spec, make_table, value):
    table = make_table(15)
    model = fit(make_spec({"a": {"min": 0, "max": 1, "observed": True, "value": value}}), table)
    given = model.predict(table.assign(a=value or table["a"].median()))
    pd.testing.assert_frame_equal(model.predict(table.drop(columns="a")), given)


def test_early_results_inform_the_goal_age(make_spec, make_table, error):
    spec = make_spec({"age": {"values": [3, 28]}}, y={"at": {"age": 28}})
    runs = make_table(30)
    early, late = runs.assign(age=3, y=0.7 * runs["y"] - 2), runs.assign(age=28)[:6]
    model, waiting = fit(spec, pd.concat([early, late])), runs[6:]
    assert error(model, waiting) < 0.6 * error(fit(spec, late), waiting)
    assert model.surrogates["y"].observed[:, 3].tolist() == [28] * 30


@pytest.mark.parametrize(("slope", "gain"), [(500.0, 0.6), (-1.0, 0.8), (0.0, 1.25)])
def test_a_related_campaign_helps_as_far_as_it_agrees(make_spec, make_table, error, slope, gain):
    own, other, new = make_table(8).assign(_source=""), make_table(40, 1), make_table(100, 2)
    other = other.assign(
        y=slope * other["y"] + (slope == 0) * np.sin(6 * other["c"]), _source="old"
    )
    both = fit(make_spec(), pd.concat([own, other]))
    assert error(both, new) < gain * error(fit(make_spec(), own), new)
    assert len(both.surrogates["y"].observed) == 8


def test_a_related_campaign_alone_is_a_start(make_spec, make_table):
    new = make_table(50, seed=1)
    model = fit(make_spec(), make_table(30).assign(_source="old"))
    assert np.corrcoef(model.predict(new)["y_mean"], new["truth"])[0, 1] > 0.9


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_censored_results_are_bounds_not_values(make_spec, make_table, error, goal):
    table, spec = make_table(50), make_spec(y={"goal": goal})
    capped = table.assign(y=table["y"].clip(upper=13.2), _bound_y=1.0 * (table["y"] > 13.2))
    top = table[table["y"] > 13.2]
    as_values = fit(spec, capped.drop(columns="_bound_y"))
    assert error(fit(spec, capped), top) < 0.5 * error(as_values, top)


def test_failures_teach_what_can_be_made(model, make_spec, make_table):
    table = make_table(40)
    table = table.assign(_made=table["c"] < 0.7, y=table["y"][table["c"] < 0.7])
    codes = torch.tensor([[0.5, 0.5, 0.1], [0.5, 0.5, 0.95]], dtype=torch.float64)
    safe, doomed = fit(make_spec(), table).makeable(codes)
    assert safe > 0.9 and doomed < 0.2
    assert model.makeable(codes).tolist() == [1, 1]
