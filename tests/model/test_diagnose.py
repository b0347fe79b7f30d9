import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from nextbatch.errors import DataError, SpecError
from nextbatch.model import Diagnostics, compare, diagnose, fit
from nextbatch.model.baselines import _ridge
from nextbatch.model.results import results_of
from nextbatch.model.validation import cross_validate, make_folds

pytestmark = pytest.mark.filterwarnings("error")


def checks(diagnostics):
    return {finding.check: finding for finding in diagnostics.findings}


@pytest.fixture(scope="module")
def healthy(make_spec, make_table):
    """Declares one effect rightly, one wrongly, and one that is not there."""
    effects = {"a": "rises", "c": "matters", "d": "rises"}
    spec = make_spec({name: {"min": 0, "max": 1, "effect": e} for name, e in effects.items()})
    table = make_table(45, noise=0).assign(d=np.random.default_rng(5).random(45))
    table = pd.concat([table, table[:10].assign(run_id=lambda t: t["run_id"] + "b")])
    noise = np.random.default_rng(6).normal(0, 0.2, 55)
    return diagnose(fit(spec, table.assign(y=table["y"] - 2 * table["d"] + noise)))


def test_a_healthy_campaign_passes(healthy):
    found = checks(healthy)
    passed = ["learnable", "cross_validation", "baselines", "coverage", "noise", "outliers"]
    assert {found[check].verdict for check in [*passed, "repeats_agree"]} == {"passed"}
    noise = healthy.outcomes["y"].noise
    assert (noise.inferred, noise.freedom) == (pytest.approx(0.2, abs=0.08), 10)
    assert found["headroom"].figures["repeatability"] == noise.repeatability


def test_scores_and_plot_data_agree(healthy):
    found = healthy.outcomes["y"]
    scores, curve = found.scores, found.learning_curve
    assert scores["model"].rmse < scores["linear"].rmse < scores["mean"].rmse
    assert len(scores["forest"].fold_rmse) == found.folds * found.repeats > 5
    errors = [p.measured - p.predicted for p in found.held_out]
    assert len(errors) == 55
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(scores["model"].rmse, rel=0.15)
    assert curve[0].runs < curve[-1].runs and curve[0].rmse > curve[-1].rmse
    assert all(abs(c.share - c.level) < 0.2 for c in found.coverage)


def test_declared_effects_are_checked(healthy):
    found = checks(healthy)
    verdicts = [found[f"effect_{name}"].verdict for name in "acd"]
    assert verdicts == ["passed", "not assessable", "failed"]
    assert found["effect_d"].figures["change"] == pytest.approx(-1.6, abs=0.4)


def test_an_idle_input_is_never_called_irrelevant(healthy):
    scales = healthy.outcomes["y"].length_scales
    assert (scales[0].name, scales[0].determined) == ("b", True)
    assert (scales[-1].name, scales[-1].determined) == ("c", False)
    assert "ratio" in checks(healthy)["length_scales"].action
    assert "irrelevant" not in healthy.model_dump_json()


def test_diagnostics_are_plain_data(healthy):
    assert Diagnostics.model_validate_json(healthy.model_dump_json()) == healthy
    metrics = healthy.metrics()
    assert metrics["y/cv_rmse"] == healthy.outcomes["y"].scores["model"].rmse
    assert all(re.fullmatch(r"[\w/]+", name) and np.isfinite(v) for name, v in metrics.items())
    assert all(finding.action for finding in healthy.findings if finding.verdict == "failed")


def test_folds_keep_a_recipe_together_and_test_only_own_exact_results(make_spec, make_table):
    spec = make_spec({"age": {"values": [3, 28]}}, y={"at": {"age": 28}})
    runs = make_table(12).assign(_source="", _bound_y=0)
    parts = [runs.assign(age=28), runs.assign(age=28, run_id=runs["run_id"] + "b")]
    parts += [runs.assign(age=3, _bound_y=-1), runs.assign(age=28, _source="old")]
    folds = make_folds(results_of(spec, pd.concat(parts), "y"), repeats=2, seed=0)
    for train, test in folds:
        assert not set(train[train < 36] % 12) & set(test % 12)
        assert set(range(36, 48)) <= set(train)
    assert sorted(np.concatenate([fold.test for fold in folds])) == sorted([*range(24)] * 2)


def test_nothing_of_a_held_out_result_leaks(make_spec, make_table):
    table = make_table(15)
    fold = make_folds(results_of(make_spec(), table, "y"), 1, 0)[:1]
    changed = table.assign(y=table["y"] + 100 * np.isin(np.arange(15), fold[0].test))
    one, other = (
        cross_validate(fit(make_spec(), each).surrogates["y"].problem, fold, 0.5).held_out.mean
        for each in (table, changed)
    )
    assert one.tolist() == other.tolist()


def test_the_linear_baseline_is_least_squares_on_clean_data(make_table):
    x = make_table(50)[[*"abc"]].to_numpy()
    y = x @ [1, -2, 3] + np.random.default_rng(1).normal(0, 0.01, 50)
    np.testing.assert_allclose(_ridge(x, y, x), LinearRegression().fit(x, y).predict(x), atol=2e-3)


def test_wrong_results_and_disagreeing_repeats_are_flagged_and_kept(make_spec, make_table):
    table = make_table(40)
    again = table[:10].assign(run_id=[*"ABCDEFGHIJ"], y=make_table(40, noise=-0.1)["y"][:10])
    table = pd.concat([table, again], ignore_index=True)
    table.loc[[20, 40], "y"] += [3, -3]
    diagnostics = diagnose(fit(make_spec(), table))
    found = checks(diagnostics)
    assert set(found["outliers"].runs) == {"r0-20", "A"}
    assert found["repeats_agree"].runs == ("r0-0", "A")
    assert diagnostics.outcomes["y"].results == 50


def test_noise_is_called_noise(make_spec, make_table):
    diagnostics = diagnose(fit(make_spec(), make_table(40, noise=100)))
    assert checks(diagnostics)["learnable"].verdict == "failed"
    assert checks(diagnostics)["cross_validation"].verdict == "failed"
    assert not diagnostics.outcomes["y"].ratios


@pytest.mark.parametrize(("shift", "verdict"), [(0.1, "passed"), (2.0, "failed")])
def test_the_track_record_uses_the_frozen_predictions(make_spec, make_table, shift, verdict):
    table = make_table(12)
    frozen = table["y"] + shift
    issued = table[["run_id"]].assign(
        iteration=1, y_mean=frozen, y_low=frozen - 1, y_high=frozen + 1
    )
    issued.loc[0, "y_mean"], issued.loc[1, "run_id"] = np.nan, "still pending"
    finding = checks(diagnose(fit(make_spec(), table), issued))["track_record"]
    assert (finding.verdict, finding.figures["predictions"]) == (verdict, 10)
    assert finding.figures["bias"] == pytest.approx(shift)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"y": 1.0},
        {"a": 0.5, "b": 0.5, "c": 0.5},
        {"_bound_y": 1},
        {"_source": ["x"] * 3 + [""] * 2},
    ],
)
def test_the_smallest_campaigns_can_be_diagnosed(make_spec, make_table, change):
    spec = make_spec(outcomes={"late": {}})
    diagnostics = diagnose(fit(spec, make_table(5).assign(**change)), pd.DataFrame())
    found = checks(diagnostics)
    assert found["learnable"].verdict == found["enough_results"].verdict == "not assessable"
    assert np.isfinite([*diagnostics.metrics().values()]).all()


def test_a_variable_left_out_of_the_inputs_is_pointed_out(make_spec, make_table):
    spec = make_spec(features={"twice": "2 * b"}, model={"inputs": ["a", "twice"]})
    assert "does not see c." in checks(diagnose(fit(spec, make_table(6))))["inputs"].summary


@pytest.fixture(scope="module")
def by_ratio(make_spec, make_table):
    """y follows a / (b + c)."""
    table = make_table(40)
    table[[*"abc"]] += 0.2
    table["y"] += 4 * table["a"] / (table["b"] + table["c"]) - table["truth"]
    return make_spec({name: {"min": 0.2, "max": 1.2} for name in "abc"}), table


def test_a_missing_ratio_is_proposed_until_it_is_declared(by_ratio):
    spec, table = by_ratio
    ratio = diagnose(fit(spec, table)).outcomes["y"].ratios[0]
    assert ratio.formula == "a / (b + c)"
    declared = spec.changed(features={ratio.name: ratio.formula})
    assert not diagnose(fit(declared, table)).outcomes["y"].ratios


def test_encodings_are_compared_on_the_same_folds(by_ratio):
    (same,) = compare(*by_ratio, ["current"], ["a", "b", "c"], repeats=1)
    assert same.difference == 0 and "cannot tell" in same.summary
    (pair,) = compare(*by_ratio, ["a", "b"], ["a / (b + c)"], repeats=2)
    assert pair.high < 0 and "second encoding predicts y better" in pair.summary
    assert pair.difference == pytest.approx(pair.scores[1].rmse - pair.scores[0].rmse)


def test_a_comparison_that_cannot_be_made_says_why(by_ratio):
    spec, table = by_ratio
    with pytest.raises(SpecError, match=r'unknown name "aa"\. Did you mean "a"'):
        compare(spec, table, ["current"], ["aa"])
    with pytest.raises(DataError, match="at least 5 results"):
        compare(spec, table[:3], ["current"], ["a"])
