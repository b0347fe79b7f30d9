"""The page's words, and that it stays whole in odd campaigns."""

import html
import re
import subprocess
import sys
from dataclasses import replace
from math import comb

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from benchmarks.report_time import played, smooth
from nextbatch import advice, lab, model
from nextbatch.examples import catalogue
from nextbatch.report import Contents, render, standalone
from nextbatch.search import Region
from nextbatch.spec import Finding, load_spec, parse_spec
from nextbatch.spec.recipes import to_recipes
from nextbatch.spec.words import figure

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def text(page, section):
    markup = re.search(rf'<section id="{section}">.*?</section>', page, re.S)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def by_hand(spec, results, issued=(), fitted=False):
    """Contents with no batch, and with no diagnostics or advice from the model."""
    spec = load_spec(spec)
    table = lab.as_table(spec, pd.DataFrame(results))
    return Contents(
        spec=spec,
        iteration=2,
        table=table,
        model=model.fit(spec, table) if fitted else None,
        diagnostics=None,
        advice=advice.advise(spec, table, None),
        batch=pd.DataFrame({"run_id": [], "why": []}),
        note="",
        dropped={},
        issued=pd.DataFrame(issued, columns=["run_id", "why"]),
        findings=[],
    )


def summary(rows, issued, goal="maximize"):
    spec = {
        "variables": {"x": {"min": 0, "max": 10}},
        "outcomes": {"y": {"goal": goal, "unit": "MPa"}},
        "constraints": {"cap": "x <= 8"},
    }
    results = pd.DataFrame(rows, columns=["run_id", "x", "y"])
    return text(render(by_hand(spec, results, list(issued.items()))), "summary")


START = [("s1", 1, 20.0), ("s2", 2, 30.0), ("s3", 9, 99.0)]


def test_the_best_confirmed_leads_against_the_best_allowed_starting_recipe():
    later = [("b1", 4, 50.0), ("b2", 4, 52.0), ("b3", 5, 60.0)]
    words = summary([*START, *later], {"b1": "exploit", "b2": "repeat", "b3": "explore"})
    assert "Best confirmed y 51 MPa 21 MPa above the best starting recipe, which gave 30." in words
    assert "Unconfirmed: 60 MPa" in words


def test_a_single_run_is_not_called_confirmed():
    words = summary([*START, ("b1", 4, 12.0)], {"b1": "exploit"}, "minimize")
    assert "Best y 12 MPa 8 MPa below the best starting recipe, which gave 20." in words
    assert "Not yet confirmed by a repeat" in words


def test_the_control_is_the_starting_recipe_where_there_is_one():
    words = summary([*START, ("b1", 4, 50.0), ("c", 1, 22.0)], {"b1": "exploit", "c": "control"})
    assert "29 MPa above the control, which gave 21." in words


def test_no_allowed_run_means_no_best_recipe():
    assert "No run is yet known to meet every limit" in summary(START[2:], {})


def test_the_first_screen_has_the_money_the_trust_and_the_costliest_constraint(mixed, mixed_page):
    words, (cost,) = text(mixed_page, "summary"), mixed.advice.limits.constraints
    assert "30 runs 7,500 EUR, at 250 a run. The next batch adds 5 runs for 1,250 EUR." in words
    assert "Can the model be trusted? Yes" in words
    assert f"{cost.name} Lifting it is worth {figure(cost.cost, 2)} MPa" in words
    assert "business decision" in words


@pytest.mark.parametrize(("check", "answer"), [("coverage", "With care"), ("learnable", "No")])
def test_a_failed_check_withdraws_the_trust(mixed, check, answer):
    failed = Finding(
        check=check, stage="after fitting", verdict="failed", summary="It is so.", outcome="y"
    )
    page = render(replace(mixed, model=None, findings=[failed]))
    assert f"trusted? {answer} It is so." in text(page, "summary")


def test_a_physical_constraint_is_followed_by_one_that_can_be_moved(mixed):
    limits = mixed.advice.limits
    (cost,) = limits.constraints
    fixed = cost.model_copy(update={"name": "law", "kind": "physical", "cost": 2 * cost.cost})
    limits = limits.model_copy(update={"constraints": (cost, fixed)})
    changed = replace(mixed, model=None, advice=mixed.advice.model_copy(update={"limits": limits}))
    words = text(render(changed), "summary")
    assert "Costliest constraint law" in words
    assert f"cannot be moved. Next is {cost.name}, at {figure(cost.cost, 2)} MPa." in words


def test_each_run_of_the_batch_has_its_recipe_reason_and_interval(mixed, mixed_page):
    words = text(mixed_page, "batch")
    for run in mixed.batch.itertuples():
        assert f"{run.run_id} {figure(run.a, 6)} {figure(run.b, 6)}" in words
        assert f"{run.run_id} {run.why}" in words
        assert f"{figure(run.y_mean)} {figure(run.y_low)} to {figure(run.y_high)}" in words
    results = mixed.issued.merge(mixed.table[["run_id", "y"]])
    held = results["y"].between(results["y_low"], results["y_high"]).sum()
    assert f"Iteration 1: {held} of 5 results fell inside" in words


def test_every_finding_is_listed_under_one_of_five_stages(blend, blend_page):
    words = text(blend_page, "checks")
    stages = "fitting.*After fitting.*Before optimising.*After optimising.*proposing a campaign"
    assert re.search(stages, words)
    assert all(f"{f.verdict.capitalize()} {f.summary}" in words for f in blend.findings)


def test_every_choice_has_a_figure_that_plotly_accepts(blend_page, decks_of):
    decks = decks_of(blend_page)
    views = 3 + 3 + 1
    assert len(decks["map"]) == comb(6, 2) * views
    assert len(decks["ternary"]) == comb(5, 3) * views
    assert len(decks["slice"]) == 6 * 4
    assert {"progress", "pareto", "parity", "qq", "surface", "volume", "chance"} <= decks.keys()
    for figures in decks.values():
        assert go.Figure(next(iter(figures.values()))).data


def test_a_user_s_text_is_never_markup(mixed_page):
    assert mixed_page.count("<script") == 3
    assert "<img" not in mixed_page
    assert "<b>g</b>" not in mixed_page
    assert mixed_page.count("<select") == mixed_page.count("</select>")


def test_the_same_contents_give_the_same_bytes(mixed, mixed_page):
    stored = model.Model.from_json(mixed.model.to_json())
    assert render(replace(mixed, model=stored)) == mixed_page


def test_only_the_standalone_page_carries_plotly(blend_page):
    whole = standalone(blend_page)
    assert len(blend_page) < 400_000
    assert 1_000_000 < len(whole) < 3_000_000
    assert standalone(whole) == whole
    assert not re.search(r'(src|href)="(?!#|data:)', whole)


def test_importing_the_package_is_cheap():
    code = "import sys, nextbatch.report; print({'pandas', 'plotly', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(("runs", "plots"), [(0, set()), (3, {"progress"})])
def test_before_there_is_a_model(runs, plots, decks_of):
    page = render(played(*smooth(4, 1), runs))
    assert "No model yet" in text(page, "summary")
    assert "B001-01" in text(page, "batch")
    assert decks_of(page).keys() == plots


def test_a_stopped_campaign_says_why_and_has_no_batch():
    spec = smooth(2, 1)[0].changed(stop={"max_runs": 2})
    page = render(by_hand(spec, {"x1": [1, 2], "x2": [3, 4], "y1": [5, 6]}))
    assert text(page, "summary").startswith("Stop 2 of the 2 runs allowed")
    assert "No runs are proposed" in text(page, "batch")


def sampled(spec, measure, count):
    rng = np.random.default_rng(0)
    recipes = to_recipes(spec, Region(spec).sample(count, rng))
    return recipes.join(measure(recipes, rng))


def test_one_variable_has_a_slice_and_no_map(decks_of):
    spec, measure = smooth(1, 1)
    decks = decks_of(render(by_hand(spec, sampled(spec, measure, 8), fitted=True)))
    assert decks.keys() == {"progress", "slice"}


def test_thirty_variables_stay_small_and_the_page_owns_up_to_its_limits(decks_of):
    spec, measure = smooth(30, 1)
    page = render(by_hand(spec, sampled(spec, measure, 60), fitted=True))
    assert len(page) < 300_000
    assert len(decks_of(page)["slice"]) == 30
    assert "Predicted y1|x1|x2" in decks_of(page)["map"]
    offered = {name for key in decks_of(page)["map"] for name in key.split("|")[1:]}
    assert f"Offered for {len(offered)} of the 30 variables" in text(page, "response")


def test_thousands_of_runs_are_thinned_but_keep_their_best(decks_of):
    spec, measure = smooth(5, 1)
    results = sampled(spec, measure, 5000)
    page = render(by_hand(spec, results))
    dots = decks_of(page)["progress"]["y1"]["data"][-1]
    assert len(page) < 60_000
    assert "of 5,000 shown" in dots["name"]
    assert max(dots["y"]) == pytest.approx(results["y1"].max(), abs=0.01)


def test_categories_alone(decks_of):
    many = [f"L{i}" for i in range(20)]
    variables = {"ligand": {"choices": many}, "base": {"choices": ["A", "B"]}}
    results = {"ligand": many[::-1], "base": ["A", "B"] * 10, "y": np.arange(20.0)[::-1]}
    spec = {"variables": variables, "outcomes": {"y": {"goal": "maximize"}}}
    decks = decks_of(render(by_hand(spec, results, fitted=True)))
    tiles = decks["map"]["Predicted y|base|ligand"]
    assert "surface" not in decks
    assert np.shape(tiles["data"][0]["z"]) == (12, 2)
    assert tiles["layout"]["yaxis"]["title"]["text"] == "ligand (12 of 20 shown)"
    assert "L19" in tiles["layout"]["yaxis"]["ticktext"]


def test_with_no_allowed_run_the_plots_pass_through_an_allowed_recipe(decks_of):
    spec = {
        "variables": {name: {"min": 0, "max": 10} for name in "abc"},
        "outcomes": {"ratio": {"formula": "a / b", "goal": "minimize"}, "y": {}},
        "constraints": {"cap": "c <= 2"},
    }
    results = {"a": np.arange(6), "b": 3, "c": np.arange(4, 10), "y": np.arange(6) ** 2}
    decks = decks_of(render(by_hand(spec, results, fitted=True)))
    assert decks["slice"]["y|c"]["data"][-1]["x"][0] <= 2
    assert "Predicted ratio|a|b|c" in decks["volume"]


def test_a_run_tested_at_several_ages_counts_once_at_the_age_that_matters(decks_of):
    spec = {
        "variables": {"x": {"min": 0, "max": 10}, "age": {"values": [7, 28], "unit": "d"}},
        "outcomes": {"y": {"goal": "maximize", "at": {"age": 28}}},
    }
    x, age = np.repeat(np.arange(6.0), 2), np.tile([7, 28], 6)
    results = {"run_id": [f"M{i:.0f}" for i in x], "x": x, "age": age, "y": x + age}
    decks = decks_of(render(by_hand(spec, results, fitted=True)))
    assert decks["progress"]["y"]["data"][-1]["y"] == [28, 29, 30, 31, 32, 33]
    along = {trace["name"]: trace for trace in decks["slice"]["y|age"]["data"]}
    assert len(along["Runs"]["x"]) == 12
    assert along["Reference recipe"]["x"] == [28]


@pytest.mark.parametrize("name", ["coating", "reaction"])
def test_an_invented_lab_is_seeded_noisy_and_possible(name):
    spec, measure = parse_spec(catalogue.params(name)), catalogue.LABS[name]
    results = sampled(spec, measure, 300)
    first, again = (measure(results, np.random.default_rng(1)) for _ in range(2))
    noise = (first - results[list(spec.measured)]).std()
    assert "simulated" in catalogue.params(name).partition("\nname")[0]
    assert first.equals(again)
    assert (first >= 0).all(axis=None)
    assert ((noise > 0) & (noise < 0.3 * first.std())).all()
