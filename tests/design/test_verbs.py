"""`design` and `power` as a user runs them."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import nextbatch
from nextbatch.campaign import Campaign
from nextbatch.cli.main import app
from nextbatch.design.earlier import noting_vetoes

PARAMS = """
variables:
  resin: {min: 30, max: 80, step: 0.5, unit: "%", column: Resin (%)}
  filler: {min: 0, max: 50, step: 0.5}
  hardener: {min: 10, max: 30, step: 0.5}
  supplier: {choices: ["=A1", "B"]}
  oven: {min: 60, max: 120, step: 5, value: 80}
  humidity: {min: 0, max: 100, observed: true}
  age: {values: [7, 28]}
outcomes:
  strength: {goal: maximize, unit: MPa, at: {age: 28}}
constraints:
  total: resin + filler + hardener == 100
lab: {run_cost: 400, currency: EUR}
"""


def call(folder, *words):
    return CliRunner().invoke(app, ["-C", str(folder), *map(str, words)], catch_exceptions=False)


def answer(folder, *words):
    result = call(folder, *words, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A campaign whose lab has made a replicated design and returned its sheet."""
    root = tmp_path_factory.mktemp("planning")
    (root / "params.yaml").write_text(PARAMS)
    campaign, path = Campaign.create(root / "campaign", root / "params.yaml"), root / "plan.csv"
    options = ["-n", 12, "--replicates", 2, "--blocks", 2, "--out", path]
    plan = answer(root / "campaign", "design", "d-optimal", *options)
    sheet = pd.read_csv(path)
    strength = 40 + sheet.filler / 10 + sheet.age / 7 + (sheet.run_order * 7 % 13) / 6
    sheet.assign(humidity=50 + sheet.run_order, strength=strength).to_csv(path, index=False)
    campaign.add(path)
    return campaign, plan, sheet, path


def test_a_design_comes_back_through_add(lab):
    campaign, plan, sheet, _ = lab
    assert set(sheet.supplier) == {"'=A1", "B"} and "Resin (%)" in sheet
    assert sheet[["humidity", "strength"]].isna().all(axis=None)
    table = campaign.table()
    assert (len(table), table.run_id.nunique()) == (24, 12)
    for name in ("resin", "supplier"):
        assert table[table.age == 28][name].tolist() == [run[name] for run in plan["runs"]]


def test_a_sheet_is_never_overwritten(lab):
    campaign, _, _, path = lab
    before = path.read_bytes()
    assert call(campaign.folder.root, "design", "--out", path).exit_code == 2
    assert path.read_bytes() == before


def test_augmenting_counts_each_run_once_and_holds_apply(lab):
    options = ["--augment", "--effects", "interactions", "-n", 6]
    shown = call(lab[0].folder.root, "design", "d_optimal", *options).stdout
    assert "12 existing runs" in shown and "D-efficiency" in shown
    runs = answer(lab[0].folder.root, "design", "--hold", "hardener=20", "-n", 5)["runs"]
    assert {(run["hardener"], run["resin"] + run["filler"]) for run in runs} == {(20, 80)}


def test_power_takes_sigma_units_and_cost_from_the_campaign(lab):
    root = lab[0].folder.root
    found = answer(root, "power", "--delta", 1)
    assert found["sigma"]["source"] == "repeats" and found["never_varied"] == {"oven": 80}
    assert found["interval"][0] < found["n_per_group"] < found["interval"][1]
    assert found["cost"] == 800 * found["n_per_group"] and "1 MPa" in found["summary"]
    given = answer(root, "power", "--sigma", 2, "--budget", 6500)
    assert (given["sigma"]["source"], given["n_per_group"]) == ("assumed", 8)


def test_two_runs_are_compared_with_their_repeats(lab):
    campaign, plan, sheet, _ = lab
    ids = sheet.run_id.unique()[[not run["repeat"] for run in plan["runs"]]][:2]
    found = answer(campaign.folder.root, "power", "--compare", *ids)
    assert all(len(group["runs"]) >= 2 for group in found["groups"])
    assert ids[1] in call(campaign.folder.root, "power", "--compare", *ids).stdout


def test_power_needs_no_campaign_and_no_heavy_library(tmp_path):
    code = (
        "import atexit, sys; from nextbatch.cli.main import main;"
        "heavy = {'torch', 'pandas', 'scipy.stats'};"
        "atexit.register(lambda: print(*heavy & sys.modules.keys(), end='', file=sys.stderr));"
        "main()"
    )
    words = ["power", "--sigma", "2", "--delta", "2", "--json"]
    done = subprocess.run(
        [sys.executable, "-c", code, *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert (json.loads(done.stdout)["n_per_group"], done.stderr) == (17, "")


def test_a_staged_plan_is_shown_beside_the_full_factorial(tmp_path):
    shown = call(tmp_path, "power", "--sigma", 2, "--effect", "a=6", "--effect", "b=2").stdout
    assert "2 stages" in shown and "full factorial" in shown and "settles" in shown


@pytest.mark.parametrize(
    "words",
    [
        "--sigma 2",
        "--delta 2",
        "--sigma -1 --delta 2",
        "--sigma 2 --budget 100",
        "--sigma 2 --effect a=big",
        "--sigma 2 --runs 8 --effect a=1",
    ],
)
def test_wrong_usage_of_power(tmp_path, words):
    assert call(tmp_path, "power", *words.split()).exit_code == 2


def test_a_design_can_be_a_campaigns_first_batch(spec_of):
    spec = spec_of("abc").changed(batch={"initial_design": "Full factorial"})
    batch = nextbatch.suggest(spec)
    assert len(batch.drop_duplicates(list("abc"))) == 8 and set(batch.a) == {-1, 1}


def test_blocks_reach_the_sheet(lab):
    _, plan, sheet, _ = lab
    assert sheet[sheet.age == 28].block.tolist() == [run["block"] for run in plan["runs"]]
    assert set(sheet.block) == {1, 2}


def test_a_vetoed_recipe_is_pointed_out(spec_of, plan):
    spec = spec_of("ab")
    design = plan(spec, "full_factorial")
    assert noting_vetoes(spec, design, design.runs[2:3]).notes == (
        "Run 3 is a recipe that was vetoed.",
    )
