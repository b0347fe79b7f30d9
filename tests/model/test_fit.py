import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks import large, pools
from nextbatch.errors import DataError
from nextbatch.model import Model, can_fit, fit, fit_many, repeatability
from nextbatch.spec import load_spec

pytestmark = pytest.mark.filterwarnings("error")


def test_predictions_are_accurate_and_their_intervals_hold(make_spec, make_table):
    new = make_table(300, seed=99, noise=0.4)
    models = fit_many(make_spec(), [make_table(20, seed, noise=0.4) for seed in range(12)])
    predictions = [model.predict(new) for model in models]
    inside = np.mean([new["y"].between(p["y_low"], p["y_high"]) for p in predictions])
    assert 0.91 < inside < 0.985
    assert np.mean([(p["y_mean"] - new["truth"]) ** 2 for p in predictions]) < 0.45**2


def test_fitting_together_is_fitting_alone(make_spec, make_table):
    tables, new = [make_table(8), make_table(15, seed=1)], make_table(5, seed=2)
    for table, model in zip(tables, fit_many(make_spec(), tables), strict=True):
        alone = fit(make_spec(), table).predict(new)
        pd.testing.assert_frame_equal(model.predict(new), alone, rtol=1e-5)


def test_minimising_is_maximising_the_negative(model, make_spec):
    mirrored = fit(make_spec(y={"goal": "minimize"}), model.table.assign(y=-model.table["y"]))
    codes = model.surrogates["y"].observed
    assert torch.equal(
        mirrored.surrogates["y"].moments(codes)[0], model.surrogates["y"].moments(codes)[0]
    )
    np.testing.assert_allclose(
        mirrored.predict(model.table)["y_low"], -model.predict(model.table)["y_high"]
    )


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(model, make_spec, unit):
    table = model.table.assign(a=model.table["a"] * unit, y=(model.table["y"] + 1000) * unit)
    rescaled = fit(make_spec({"a": {"min": 0, "max": unit}}), table).predict(table)
    np.testing.assert_allclose(rescaled["y_sd"] / unit, model.predict(model.table)["y_sd"], 1e-4)


def test_a_fit_is_seeded_and_leaves_global_state_alone(model, make_spec):
    def state():
        return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()

    before = state()
    with torch.no_grad():
        assert fit(model.spec, model.table).to_json() == model.to_json()
    assert state() == before
    reseeded = fit(make_spec(seed=1), model.table)
    assert not torch.equal(reseeded.surrogates["y"].normals, model.surrogates["y"].normals)


def test_json_round_trip_is_exact(make_spec, make_table):
    spec = make_spec({"kind": {"choices": ["1", "NA"]}}, outcomes={"late": {}})
    table = make_table(12).assign(kind=["1", "NA"] * 6, late=np.nan, _bound_y=[-1] + [0] * 11)
    table = table.assign(_made=np.arange(12) < 11, y=table["y"][:11])
    model = fit(spec, table)
    restored, codes = Model.from_json(model.to_json()), model.surrogates["y"].observed
    pd.testing.assert_frame_equal(restored.table, table)
    pd.testing.assert_frame_equal(restored.predict(table), model.predict(table), check_exact=True)
    assert torch.equal(restored.makeable(codes), model.makeable(codes))
    assert restored.to_json() == model.to_json()


def test_a_stored_model_still_predicts_what_it_did():
    """Never make this file again. It has a feature, descriptors and a related campaign."""
    stored = json.loads((Path(__file__).parent / "stored" / "format-2.json").read_text())
    model = Model.from_json(json.dumps(stored["model"]))
    predicted = model.predict(pd.DataFrame(stored["recipes"]))
    for column, figures in stored["predicted"].items():
        np.testing.assert_allclose(predicted[column], figures, rtol=1e-6)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 99}'])
def test_a_damaged_model_is_refused(text):
    with pytest.raises(DataError, match="Fit it again"):
        Model.from_json(text)


def test_too_few_results_are_refused(make_spec, make_table):
    assert can_fit(make_spec(), make_table(5))
    assert not can_fit(make_spec(), make_table(0))
    with pytest.raises(DataError, match="at least 5 results, and y has 4"):
        fit(make_spec(), make_table(4))


@pytest.mark.parametrize(
    "change",
    [
        {"y": 3.0},
        {"y": 0.0},
        {"a": 0.5, "b": 0.5, "c": 0.5},
        {"_bound_y": -1, "y": 2.0},
        {"a": 7.0},
    ],
)
def test_degenerate_results_still_give_finite_predictions(make_spec, make_table, change):
    figures = fit(make_spec(), make_table(7).assign(**change)).predict(make_table(4, seed=1))
    assert np.isfinite(figures.to_numpy(dtype=float)).all()
    assert (figures["y_low"] < figures["y_high"]).all()


def test_outcomes_have_their_own_rows(make_spec, make_table):
    spec = make_spec(outcomes={"half": {}, "rare": {}, "cost": {"formula": "2 * a"}})
    table = make_table(20)
    table = table.assign(half=-table["y"][::2], rare=table["y"][:2]).set_index(np.arange(20) * 3)
    model = fit(spec, table)
    figures = model.predict(table)
    assert {name: len(s.results) for name, s in model.surrogates.items()} == {"y": 20, "half": 10}
    assert figures.index.equals(table.index)
    assert figures["rare_mean"].isna().all()
    np.testing.assert_allclose(figures["half_mean"], -table["truth"], atol=1.5)
    assert figures["cost_high"].equals(2 * table["a"])


def test_distance_and_extrapolation(make_spec, make_table):
    table = make_table(30).assign(a=lambda t: t["a"] / 2)
    new = pd.concat([table[:1], table[:1].assign(a=1.0)])
    figures = fit(make_spec(), table).predict(new)
    gaps = table[[*"abc"]].to_numpy() - new[[*"abc"]].to_numpy()[1]
    np.testing.assert_allclose(figures["distance_from_data"], [0, np.sqrt((gaps**2).mean(1)).min()])
    assert figures["beyond_data"].tolist() == [False, True]


def test_noise_is_unlearnable_only_once_there_is_enough_of_it(model, make_spec, make_table):
    tables = [make_table(n, seed, noise=100) for seed, n in enumerate([12, 60, 60, 60, 60])]
    verdicts = [m.surrogates["y"].learnability for m in fit_many(make_spec(), tables)]
    assert verdicts == ["too few"] + ["unlearnable"] * 4
    assert model.surrogates["y"].learnability == "learnable"


def test_repeatability_is_the_pooled_deviation(make_spec, make_table):
    once = make_table(3)
    assert repeatability(make_spec(), once, "y") is None
    table = once.iloc[[0, 0, 0, 1, 1, 2]].assign(y=[1, 2, 3, 10, 14, 99], run_id=[*"uvwxyz"])
    assert repeatability(make_spec(), table, "y") == (pytest.approx((10 / 3) ** 0.5), 3)


def test_repeatability_and_records_load_no_torch():
    code = "from nextbatch.model import Diagnostics, can_fit, repeatability; import sys; "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)


def test_a_few_variables_that_matter_are_found_among_many(make_spec, make_table, error):
    idle = [f"idle{j}" for j in range(17)]

    def table(n, seed):
        settings = np.random.default_rng([seed, 1]).random((len(idle), n))
        return make_table(n, seed).assign(**dict(zip(idle, settings, strict=True)))

    model = fit(make_spec({name: {"min": 0, "max": 1} for name in idle}), table(30, 0))
    lengths = 1 / model.surrogates["y"].draws.reach[:, 0].median(0).values
    assert lengths[2:].median() > 15 * lengths[:2].max()
    assert error(model, table(200, 1)) < 0.13


def test_a_precise_wave_is_not_taken_for_noise(make_spec, make_table, error):
    def table(n, seed):
        rows = make_table(n, seed)
        return rows.assign(y=np.sin(9 * rows["a"]))

    errors = [error(fit(make_spec(seed=s), table(40, s)), table(200, 9), "y") for s in range(4)]
    assert max(errors) < 0.03


def test_hundreds_of_results_resolve_weak_effects_among_many_variables():
    rows, (new, truth) = large.results(450, 2)[0], large.results(500, 1)
    model = fit(load_spec(pools.spec_of(rows, "maximize") | {"seed": 1}), rows)
    assert np.sqrt(np.mean((model.predict(new)["y_mean"] - truth) ** 2)) < 0.58
