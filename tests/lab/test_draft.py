"""A first params.yaml: from a results file, or from ALchemist."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nextbatch import lab
from nextbatch.errors import DataError
from nextbatch.spec import parse_spec
from nextbatch.spec.recipes import feasible, to_codes

ALCHEMIST = Path(__file__).parent / "alchemist"


def drafted(bench, frame, outcome, **options):
    path = frame if isinstance(frame, Path) else bench.file(frame.to_csv(index=False).encode())
    text = lab.draft_params(path, outcome, **options)
    bench.spec = parse_spec(text)
    return text, bench.add(path)


def test_every_column_is_placed_or_explained(bench):
    rng, n = np.random.default_rng(0), 40
    parts = rng.multinomial(100, [0.5, 0.3, 0.2], n)
    frame = pd.DataFrame(
        {
            "Sample": [f"S{i}" for i in range(n)],
            "No": range(n),
            "Resin (%)": parts[:, 0],
            "Oven: T [°C]": rng.choice([120, 140, 160, 180], n),
            "Filler (%)": parts[:, 1],
            "Solvent (%)": parts[:, 2],
            "Dye": np.where(rng.random(n) < 0.5, np.nan, rng.integers(1, 9, n)),
            "Supplier": rng.choice(["Acme", "acme ", "No", "#2"], n),
            "Speed": 5,
            "Viscosity": rng.random(n),
            "Haze": ["failed", "<0.5", *rng.uniform(1, 3, n - 2)],
            "Gloss": rng.random(n),
            "Notes": "",
        }
    )
    text, receipt = drafted(bench, frame, "haze", minimize=True)
    spec = bench.spec
    assert list(spec.variables) == ["resin", "oven_t", "filler", "solvent", "Dye", "Supplier"]
    assert all(f'"{h}"' in text for h in ("No", "Speed", "Viscosity", "Gloss", "Notes"))
    assert spec.constraints["mixture"].rule == "resin + filler + solvent == 100"
    assert (spec.lab.id_column, spec.outcomes["Haze"].goal) == ("Sample", "minimize")
    assert (spec.variables["oven_t"].step, spec.variables["oven_t"].unit) == (20, "°C")
    assert len(spec.variables["Supplier"].choices) == 3 and receipt.rows == n
    assert len(bench.state.table) == n - 1
    assert feasible(spec, to_codes(spec, bench.state.table)).all()


def test_columns_made_from_others_become_features(bench):
    rng = np.random.default_rng(1)
    cement, slag, water = rng.integers([200, 0, 140], [400, 200, 220], (30, 3)).T
    mixes = pd.DataFrame({"binder": cement + slag, "cement": cement, "slag": slag})
    mixes = mixes.assign(**{"w/b": np.round(water / (cement + slag), 2), "water": water})
    frame = mixes.merge(pd.DataFrame({"Age (d)": [7, 28]}), how="cross")
    drafted(bench, frame.assign(strength=rng.uniform(20, 50, 60)), "strength")
    assert bench.spec.features == {"binder": "cement + slag", "w_b": "water / binder"}
    assert bench.spec.outcomes["strength"].at == {"age": 28}
    assert bench.state.table["run_id"].nunique() == 30


@pytest.mark.parametrize(
    "text",
    [
        "y,x / 1,2",
        "time,x,y / 1,1,5 / 2,1,6 / 1,2,7 / 2,2,9",
        "min,2nd,and,y_mean,y / 1,2,3,4,5 / 2,1e-9,5,7,6 / 4,3e-9,-2,1,",
        "a,b,y / 0.25,0.75,1 / 0.5,0.5,2 / 1,0,3",
        "x,y / 1e9, / 3e12,",
    ],
)
def test_small_and_odd_files(bench, text):
    _, receipt = drafted(bench, bench.file(text), "y")
    assert receipt.changed and bench.spec.age is None
    assert len(bench.spec.variables) == text.partition(" / ")[0].count(",")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,yield / 1,2", 'no column "yeld". Did you mean "yield"'),
        ("x,yeld / 1,good / 2,bad", "holds text"),
        ("notes,yeld / a,1 / b,2", "no column that looks like a variable"),
        ('x,yeld / "1,250",1 / 3,2', "ambiguous"),
    ],
)
def test_files_that_give_no_draft(bench, text, cause):
    with pytest.raises(DataError, match=cause):
        lab.draft_params(bench.file(text), "yeld")


def imported(bench, name, **options):
    text, results = lab.from_alchemist(ALCHEMIST / name, **options)
    bench.spec = parse_spec(text)
    if results is not None:
        bench.add(results.to_csv(index=False).encode())
    return text, results


def test_an_alchemist_search_space(bench):
    text, results = imported(bench, "space.json", outcome="haze", minimize=True)
    v = bench.spec.variables
    assert results is None and bench.spec.outcomes["haze"].goal == "minimize"
    assert (v["layers"].step, v["mesh"].values, v["Temperature"].hard_to_change) == (
        1,
        (80, 120, 200),
        True,
    )
    assert v["filler"].choices == ("silica", "talc", "None") and "humidity is observed" in text
    assert [c.rule for c in bench.spec.constraints.values()] == [
        "resin + hardener == 1",
        "Temperature - 10.5 * layers <= 200",
    ]


def test_an_alchemist_session_keeps_its_goal_and_noise(bench):
    imported(bench, "session.json")
    assert bench.spec.outcomes["Output"].goal == "minimize"
    assert bench.rows("x", "y", "Output", "_noise_Output")[0] == (0.981, 1.86, 2.301, 0.1)


def test_an_alchemist_session_with_two_goals_and_a_staged_run(bench):
    text, _ = imported(bench, "two_goals.json")
    assert list(bench.spec.goals) == ["peel_strength", "haze"] and "formula of ratio" in text
    assert list(bench.spec.outcome_rules) == ["haze_upper"]
    assert (bench.state.measured, len(bench.pending)) == (6, 1)
    assert bench.spec.variables["humidity"].observed


@pytest.mark.parametrize("saved", ["{", "3", "{}", json.dumps([{"name": "x", "type": "real"}])])
def test_what_is_not_alchemists(bench, saved):
    with pytest.raises(DataError, match=r"other\.json"):
        lab.from_alchemist(bench.file(saved, "other.json"))


@pytest.mark.parametrize("age_and_ids", [True, False])
def test_the_real_growing_sheet(data, new_bench, age_and_ids):
    first, second = data / "lab/mortar_5-17-2023.csv", data / "lab/mortar_6-7-2023.csv"
    spec = parse_spec(lab.draft_params(first, "Strength (Mean)"))
    if not age_and_ids:
        spec = spec.changed(lab={}, outcomes={"strength": {"column": "Strength (Mean)"}})
    both, alone = new_bench(), new_bench()
    both.spec = alone.spec = spec
    both.add(first), alone.add(second)
    receipt = both.add(second)
    assert (receipt.late, receipt.new, receipt.corrected, receipt.known) == (9, 0, 0, 99)
    names = list(alone.state.table.columns)[0 if age_and_ids else 1 :]
    assert both.rows(*names) == alone.rows(*names)


def test_every_real_file_drafts_and_is_accounted_for(data, new_bench):
    for path in [*data.glob("lab/*.csv"), *data.glob("pools/*.csv")]:
        frame, bench = pd.read_csv(path), new_bench()
        outcome = "Strength (Mean)" if "Strength (Mean)" in frame else frame.columns[-1]
        _, receipt = drafted(bench, path, outcome)
        results = bench.state.table[next(iter(bench.spec.outcomes))]
        assert (receipt.new, receipt.blank) == (len(results), frame[outcome].isna().sum())
        assert results.sum() == pytest.approx(frame[outcome].sum(), rel=1e-4)
