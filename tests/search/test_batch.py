import io
import random

import numpy as np
import pandas as pd
import pytest
import torch

from nextbatch.errors import DataError, InfeasibleError, SpecError
from nextbatch.model import fit
from nextbatch.search import Region, Request, choose, prune, score
from nextbatch.spec import columns
from nextbatch.spec.recipes import to_recipes
from tests.search.spaces import amounts, assert_makeable, random_space, spec_of

STRATEGIES = ("ei", "pi", "ucb", "thompson", "explore")
SQUARE = amounts("ab", step=0.01)
HIGH, NOTHING = {"goal": "maximize"}, pd.DataFrame({"a": [], "b": [], "y": []})


def results(spec, n, noise=0.01, **truths):
    rng = np.random.default_rng(1)
    table = to_recipes(spec, Region(spec).sample(n, rng))
    measured = {
        name: table.eval(f) + rng.normal(0, noise, len(table)) for name, f in truths.items()
    }
    return table.assign(run_id=[f"r{i}" for i in range(len(table))], **measured)


def rows(frame, names="ab"):
    return list(frame[list(names)].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def hill():
    spec = spec_of(SQUARE, outcomes={"y": HIGH, "z": {}})
    return fit(spec, results(spec, 25, y="-(a - 0.7) ** 2 - (b - 0.6) ** 2", z="a + b"))


def ask(model, n=4, spec=None, **more):
    return choose(Request(model.spec.changed(**spec or {}), model.table, n, **more), model)


@pytest.mark.parametrize("seed", range(15))
def test_batches_are_makeable_new_and_the_same_for_minus_y(seed):
    variables, rules = random_space(100 + seed)
    batches = []
    for goal, sign in (("maximize", 1), ("minimize", -1)):
        batch = {"acquisition": STRATEGIES[seed % 5]}
        spec = spec_of(variables, rules, {"y": {"goal": goal}}, batch=batch)
        table = results(spec, 14, y="sin(a) + b * (1 + c) + heat / 50")
        table, pending = table[:12].assign(y=sign * table.y[:12]), table[12:]
        batches.append(choose(Request(spec, table, 3, pending=pending)).batch)
    everything = pd.concat([batches[0], table, pending])
    assert len(set(rows(everything, variables))) == 3 + 14
    assert_makeable(variables, rules, batches[0])
    assert batches[0].heat.nunique() == 1 or not variables["heat"]["shared"]
    assert rows(batches[0], variables) == rows(batches[1], variables)


@pytest.mark.parametrize("seed", range(8))
def test_the_first_batch_is_makeable_too(seed):
    variables, rules = random_space(200 + seed)
    batch = choose(Request(spec_of(variables, rules), NOTHING[["y"]])).batch
    assert len(set(rows(batch, variables))) == len(batch) == 2 * len(variables) + 2
    assert set(batch.why) == {"initial"}
    assert batch.heat.nunique() == 1 or not variables["heat"]["shared"]
    assert_makeable(variables, rules, batch)


@pytest.mark.parametrize("strategy", STRATEGIES[:4])
def test_each_strategy_finds_the_hill(hill, strategy):
    batch = ask(hill, spec={"batch": {"acquisition": strategy}}).batch
    assert np.hypot(batch.a - 0.7, batch.b - 0.6).min() < 0.12
    assert "exploit" in set(batch.why)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_keeps_to_a_limit_on_an_outcome(hill, strategy):
    spec = {"batch": {"acquisition": strategy}, "constraints": {"cap": "z <= 0.8"}}
    batch = ask(hill, spec=spec).batch
    assert (batch.a + batch.b).max() < 0.86
    assert batch[columns.CHANCE_LIMITS].min() > 0.1


def test_pending_and_vetoed_recipes_move_the_batch_away(hill):
    first = ask(hill).batch
    for reason in ("pending", "avoid"):
        second = ask(hill, **{reason: first}).batch
        assert min(np.hypot(a - first.a, b - first.b).min() for a, b in rows(second)) >= 0.007


def test_a_hold_lasts_for_the_batch(hill):
    batch = ask(hill, hold={"a": 0.25}).batch
    assert set(batch.a) == {0.25} and abs(batch.b[0] - 0.6) < 0.2


def test_the_stages_through_a_csv_file_choose_the_same(hill):
    spec = hill.spec.changed(variables=amounts("ab"), constraints={"edge": "a + 1.37 * b**2 == 1"})
    request = Request(spec, hill.table, 4)
    scored = pd.read_csv(io.StringIO(score(request, hill).to_csv(index=False)))
    staged, direct = prune(request, hill, scored), choose(request, hill)
    pd.testing.assert_frame_equal(staged.batch, direct.batch, check_exact=True)
    assert staged.dropped["edge"] == staged.pruned[columns.DROPPED].str.contains("edge").sum() > 0


def test_prune_rounds_then_drops_and_counts(hill):
    spec = hill.spec.changed(constraints={"cap": "a + b <= 1.5"})
    made = min(rows(hill.table), key=sum)
    scored = pd.DataFrame(
        [(0.7004, 0.6), (0.7, 0.6), (0.9, 0.9), (2, -1), made], columns=["a", "b"]
    )
    choice = prune(Request(spec, hill.table, 1), hill, scored.assign(**{columns.SCORE: 0.0}))
    assert rows(choice.batch) == [(0.7, 0.6)]
    reasons = ["", "listed twice", "cap", "a bounds, b bounds", "already made"]
    assert choice.pruned[columns.DROPPED].tolist() == reasons


def test_a_seed_fixes_the_batch_and_global_state_is_left_alone(hill):
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = state()
    assert ask(hill, seed=3).batch.equals(ask(hill, seed=3).batch)
    assert state() == before


@pytest.mark.parametrize("fitted", [False, True])
def test_a_pool_keeps_its_index_and_says_when_it_runs_out(hill, fitted):
    pool = pd.DataFrame(
        {"a": [0.123, 0.701, 0.701, 0.5], "b": [0.1, 0.6, 0.6, 7]}, index=list("wxyz")
    )
    request = Request(hill.spec, hill.table if fitted else NOTHING, 3, candidates=pool)
    choice = choose(request, hill if fitted else None)
    assert sorted(choice.batch.index) == ["w", "x"]
    assert "exhausted: only 2 new recipes" in choice.note
    empty = choose(Request(hill.spec, request.table, candidates=pool[:0]), hill if fitted else None)
    assert empty.batch.empty and "exhausted" in empty.note


def test_a_huge_pool_yields_its_best_rows(hill):
    pool = pd.DataFrame(np.random.default_rng(0).random((45_000, 2)), columns=["a", "b"])
    batch = ask(hill, 2, candidates=pool).batch
    assert rows(pool.loc[batch.index]) == rows(batch)
    assert np.hypot(batch.a - 0.7, batch.b - 0.6).min() < 0.12


def test_a_small_space_is_used_up_to_the_last_recipe():
    spec = spec_of(amounts("ab", 4, step=1), {"cap": "a + b <= 4"})
    every = results(spec, 15, y="a - b")
    assert set(rows(choose(Request(spec, every[:12], 5)).batch)) == set(rows(every[12:]))
    choice = choose(Request(spec, every, 5))
    assert choice.batch.empty and "exhausted: no new recipe" in choice.note


def test_a_batch_from_a_pool_shares_a_setting_that_has_rows_enough(hill):
    spec = {"variables": SQUARE | {"a": SQUARE["a"] | {"shared": True}}}
    pool = pd.DataFrame({"a": [0.7, 0.5, 0.5, 0.5, 0.1, 0.1, 0.1], "b": np.linspace(0.6, 0.9, 7)})
    assert ask(hill, 3, spec, candidates=pool).batch.a.tolist() == [0.5] * 3


def test_a_batch_larger_than_a_strategy_reasons_about(hill, monkeypatch):
    monkeypatch.setattr("nextbatch.search.greedy.MOST_ANCHORS", 2)
    assert len(set(rows(ask(hill, 300).batch))) == 300


@pytest.mark.parametrize("n", [0, -1, 2.5, 1001])
def test_a_senseless_size_is_refused(hill, n):
    with pytest.raises(DataError, match="from 1 to 1,000"):
        Request(hill.spec, hill.table, n)


def goal_batch(outcomes, constraints=None, n=4, **truths):
    spec = spec_of(SQUARE, constraints, outcomes)
    return choose(Request(spec, results(spec, 20, **truths), n)).batch


@pytest.mark.parametrize("aim", [{"target": 1.5}, {"window": [1.45, 1.55]}])
def test_matching_a_value(aim):
    batch = goal_batch({"y": {"goal": "match", **aim}}, y="a + b")
    assert (batch.a + batch.b - 1.5).abs().max() < 0.08


def test_the_cheapest_recipe_that_is_good_enough():
    outcomes = {"y": {}, "cost": {"goal": "minimize", "formula": "3 * a + b"}}
    batch = goal_batch(outcomes, {"good": "y >= 1.2"}, y="a + b")
    assert batch.cost_mean[batch.a + batch.b >= 1.19].min() < 1.8


def test_a_pareto_batch_spreads_along_the_front_and_weights_pick_an_end():
    truths = {"y": "a - (b - 0.5) ** 2", "z": "1 - a**2 - (b - 0.5) ** 2"}
    front = goal_batch({"y": HIGH, "z": HIGH}, n=5, **truths)
    assert np.ptp(front.a) > 0.4 and (front.b - 0.5).abs().median() < 0.15
    blend = goal_batch({"y": HIGH | {"weight": 9}, "z": HIGH | {"weight": 1}}, n=1, **truths)
    assert blend.a[0] > 0.9


def test_without_a_goal_or_its_results_the_batch_explores():
    assert list(goal_batch({"y": {}}, y="a + b").why) == ["explore"] * 4
    spec = spec_of(SQUARE, outcomes={"y": HIGH, "z": {}})
    batch = choose(Request(spec, results(spec, 8, z="a").assign(y=np.nan), 4)).batch
    assert len(set(rows(batch))) == 4


def test_a_limit_without_results_is_reported_as_unjudged(hill):
    spec = hill.spec.changed(constraints={"cap": "z <= 1"})
    choice = choose(Request(spec, hill.table.assign(z=np.nan), 2))
    assert "too few results yet to judge cap" in choice.note
    assert choice.batch[columns.CHANCE_LIMITS].isna().all()


def test_recipes_that_could_not_be_made_are_steered_around():
    spec = spec_of(SQUARE)
    table = results(spec, 40, y="a + 0.2 * b")
    made = table.a < 0.6
    batch = choose(
        Request(spec, table.assign(y=table.y.where(made), **{columns.MADE: made}), 4)
    ).batch
    assert batch.a.median() < 0.75


def test_a_variable_that_never_varied_is_still_explored():
    spec = spec_of(amounts("abc", step=0.01))
    table = results(spec, 20, y="-(a - 0.7) ** 2 - (b - 0.6) ** 2").assign(c=0.5)
    assert np.ptp(choose(Request(spec, table, 5)).batch.c) > 0.4


def test_noise_is_explored_and_repeated_not_optimised():
    spec = spec_of(SQUARE)
    table = results(spec, 60, noise=1.0, y="0 * a")
    model = fit(spec, table)
    plain, full = (choose(Request(spec, table, 6, repeats=r), model) for r in (False, True))
    assert list(plain.batch.why) == ["explore"] * 6 and "no pattern" in plain.note
    assert list(full.batch.why) == ["explore"] * 4 + ["repeat"] * 2
    assert [row in rows(table) for row in rows(full.batch)] == [False] * 4 + [True] * 2


def test_a_best_run_that_reaches_the_target_is_confirmed_once():
    spec = spec_of(SQUARE, outcomes={"y": HIGH | {"target": 1.0}})
    table = results(spec, 15, y="a + b")
    best = table.nlargest(1, "y")
    batch = choose(Request(spec, table, 4, repeats=True)).batch
    assert len(batch) == 4 and rows(batch[batch.why == "repeat"]) == rows(best)
    twice = pd.concat([table, best.assign(run_id="again")])
    for request in (
        Request(spec, twice, repeats=True),
        Request(spec, table, pending=best, repeats=True),
    ):
        assert "repeat" not in set(choose(request).batch.why)


def test_the_control_is_added_to_recorded_batches_only(hill):
    spec = {"batch": {"control": {"a": 0.7, "b": 0.6}}}
    batch = ask(hill, spec=spec, repeats=True).batch
    assert len(batch) == 5 and batch.why.iloc[-1] == "control"
    assert rows(batch).index((0.7, 0.6)) == 4
    assert "control" not in set(ask(hill, spec=spec).batch.why)


@pytest.mark.parametrize(
    ("control", "message"),
    [({"a": 0.5}, "needs a value for b"), ({"a": 0.5, "b": 3}, "b bounds"), ({"bb": 1}, '"b"')],
)
def test_a_bad_control_is_refused(hill, control, message):
    with pytest.raises(SpecError, match=message):
        ask(hill, spec={"batch": {"control": control}}, repeats=True)


def test_age_and_observed_variables_are_not_chosen():
    extra = {"age": {"values": [7, 28]}, "damp": {"min": 0, "max": 1, "observed": True}}
    spec = spec_of(SQUARE | extra, outcomes={"y": HIGH | {"at": {"age": 28}}})
    table = results(spec_of(SQUARE | extra | amounts(["damp"])), 30, y="age / 28 - (a - damp) ** 2")
    model = fit(spec, table)
    assert not {"age", "damp"} & set(ask(model).batch)
    dry, wet = (ask(model, 1, hold={"damp": damp}).batch for damp in (0.15, 0.85))
    assert dry.damp[0] == 0.15 and dry.a[0] + 0.3 < wet.a[0]


def test_a_held_age_moves_the_goal_and_leaves_a_limit_at_its_own_age():
    variables = SQUARE | {"age": {"values": [1, 28, 56]}}
    outcomes = {"y": HIGH | {"at": {"age": 28}}, "z": {"at": {"age": 1}}}
    spec = spec_of(variables, {"early": "z <= 0.7"}, outcomes)
    table = results(spec_of(variables), 45, y="a + age / 100", z="a + age / 100")
    batch = ask(fit(spec, table), 1, hold={"age": 56}).batch
    assert batch.a[0] == pytest.approx(0.69, abs=0.08)


def test_limits_count_before_the_goal_has_results():
    spec = spec_of(SQUARE, {"both": "z <= 0.8 and a >= 0.2"}, {"y": HIGH, "z": {}})
    assert choose(Request(spec, NOTHING.assign(z=[]), 10)).batch.a.min() >= 0.2
    request = Request(spec, results(spec, 15, z="a + b").assign(y=np.nan), 4)
    batch = prune(request, None, score(request, None)).batch
    assert len(batch) == 4 and (batch.a + batch.b).max() < 0.86


def test_a_first_batch_can_be_a_classical_design():
    spec = spec_of(SQUARE, batch={"initial_design": "full factorial"})
    assert sorted(rows(choose(Request(spec, NOTHING)).batch)) == [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_limits_on_an_outcome_that_clash_or_are_out_of_reach(hill):
    limits = {"low": "z >= 1.5", "any": "y <= 9", "band": "0.2 <= z < 1.5"}
    with pytest.raises(InfeasibleError, match=r"No value of z meets low \(.*\) and band"):
        ask(hill, spec={"constraints": limits})
    choice = ask(hill, 2, {"constraints": {"huge": "z >= 50"}})
    assert "likely to meet huge" in choice.note and list(choice.batch.why) == ["explore"] * 2


def test_results_that_are_all_the_same_are_no_guide(hill):
    choice = choose(Request(hill.spec, hill.table[:8].assign(y=0.0), 3))
    assert "no pattern" in choice.note and list(choice.batch.why) == ["explore"] * 3


@pytest.mark.parametrize("goal", [HIGH, {"goal": "match", "target": 2}])
def test_a_related_campaign_guides_the_first_batch(goal):
    spec = spec_of(SQUARE, outcomes={"y": goal})
    table = results(spec, 15, y="a + b").assign(**{columns.SOURCE: "earlier"})
    batch = choose(Request(spec, table, 3)).batch
    assert len(batch) == 3 and (batch.a + batch.b).max() > 1.4
