"""Space-filling designs, and what holds for every kind in any space."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import beta, kstest, qmc

from nextbatch.design import KINDS, space_filling
from nextbatch.errors import NextbatchError
from nextbatch.search import Region

FILLING = [kind for kind in KINDS if KINDS[kind].family == "filling"]
pytestmark = pytest.mark.filterwarnings("error")


def filled(spec, n, existing=None, seed=0):
    return space_filling(spec, n, Region(spec).sample, np.random.default_rng(seed), existing)


def test_the_default_is_more_even_than_sobol(spec_of):
    ours = [qmc.discrepancy((filled(spec_of("abcde"), 12, seed=s) + 1) / 2) for s in range(10)]
    sobol = [qmc.discrepancy(qmc.Sobol(5, rng=seed).random(16)[:12]) for seed in range(10)]
    assert np.mean(ours) < np.mean(sobol)


def test_new_runs_go_where_there_are_none(spec_of):
    existing = np.random.default_rng(0).uniform([-1, -1], [0, 1], (20, 2))
    assert (filled(spec_of("ab"), 6, existing)[:, 0] > 0).all()


def test_categories_are_balanced(spec_of):
    spec = spec_of({"c": {"choices": list("pqrs")}, "a": {"min": 0, "max": 1}})
    assert np.bincount(filled(spec, 12)[:, 0].astype(int)).tolist() == [3, 3, 3, 3]


@pytest.mark.parametrize("kind", FILLING)
def test_an_exhausted_space_gives_what_is_left_and_says_so(spec_of, plan, kind):
    spec = spec_of({"a": {"values": [1, 2, 3]}, "c": {"choices": ["p", "q"]}})
    design = plan(spec, kind, 9, existing=np.array([[1.0, 0], [2, 1]]))
    assert len(design.runs) == 4 and not design.runs.repeat.any()
    assert "exhausted" in design.notes[-1]


def test_a_latin_hypercube_has_one_run_in_each_slice_and_keeps_them_apart(spec_of, plan):
    x = (plan(spec_of("abc"), "lhs", 20).runs[list("abc")].to_numpy() + 1) / 2
    assert (np.arange(20) == np.sort((20 * x).astype(int), axis=0).T).all()
    plain = (qmc.LatinHypercube(3, scramble=False, rng=seed).random(20) for seed in range(200))
    assert pdist(x, "cityblock").min() > max(pdist(p, "cityblock").min() for p in plain)


def test_a_latin_hypercube_stays_latin_under_a_mild_rule(spec_of, plan):
    design = plan(spec_of("ab", cut="a + b <= 0.5"), "lhs", 12)
    assert design.runs.a.nunique() == design.runs.b.nunique() == 12 and design.notes == ()


@pytest.mark.parametrize("kind", ["sobol", "halton", "hammersley"])
def test_sequences_are_even_in_a_box_and_on_a_simplex(spec_of, plan, kind):
    x = (plan(spec_of("abc"), kind, 64).runs[list("abc")].to_numpy() + 1) / 2
    assert qmc.discrepancy(x) < ((5 / 4) ** 3 - (13 / 12) ** 3) / 64 / 5  # A fifth of chance's.
    spec = spec_of({name: {"min": 0, "max": 1} for name in "abcd"}, total="a + b + c + d == 1")
    runs = plan(spec, kind, 256).runs
    assert max(kstest(runs[name], beta(1, 3).cdf).statistic for name in "abcd") < 0.05


def test_a_name_of_the_users_is_not_overwritten(spec_of, plan):
    spec = spec_of({"block": {"min": 5, "max": 6}, "a": {"min": 0, "max": 1}})
    runs = plan(spec, "factorial", blocks=2).runs
    assert (set(runs.block), set(runs.design_block)) == ({5, 6}, {1, 2})


@pytest.mark.parametrize("kind", [k for k in KINDS if KINDS[k].family != "mixture"])
def test_held_shared_observed_and_age_variables_are_respected(spec_of, plan, kind):
    amount = {"min": 0, "max": 10, "step": 0.5}
    variables = {
        "a": amount | {"hard_to_change": True},
        "b": amount,
        "v": {"values": [1, 2, 4]},
        "held": amount | {"value": 3},
        "oven": {"min": 100, "max": 200, "shared": True},
        "lot": {"choices": ["p", "q"], "observed": True},
        "age": {"values": [7, 28]},
    }
    spec = spec_of(variables).changed(outcomes={"y": {"goal": "maximize", "at": {"age": 28}}})
    runs = plan(spec, kind, effects="linear").runs
    assert set(runs.held) == {3} and runs.oven.nunique() == 1
    assert runs[["lot", "age"]].isna().all(axis=None)
    assert runs[["a", "b", "v"]].nunique().min() > 1 and set(runs.v) <= {1, 2, 4}


def test_a_shared_variable_changes_between_batches_only(spec_of, plan):
    spec = spec_of({"oven": {"min": 0, "max": 1, "shared": True}, "a": {"min": 0, "max": 1}})
    first = filled(spec, 4)
    (setting,), (later,) = set(first[:, 0]), set(filled(spec, 4, first)[:, 0])
    assert abs(setting - 0.5) < 0.2 and abs(later - setting) > 0.3
    ovens = plan(spec, "split_plot", 8, blocks=4).runs.groupby("block").oven
    assert set(ovens.nunique()) == {1} and set(ovens.first()) == {0, 1}


@pytest.mark.parametrize("seed", range(6))
def test_every_row_of_every_design_can_be_made(spec_of, plan, seed):
    """Checked in plain Python, not by the project's own check."""
    rng = np.random.default_rng(seed)
    step, top, ratio = rng.choice([0.1, 0.5, 2]), rng.choice([60, 100]), rng.uniform(0.5, 3)
    part = {"min": 0, "max": 100, "step": float(step)}
    variables = {
        "a": part | {"min": 10, "max": int(top)},
        "b": part | ({"min_nonzero": 6} if seed % 2 else {}),
        "c": part,
        "t": {"min": 20, "max": 90, "step": 7, "hard_to_change": True},
        "s": {"choices": ["p", "q"]},
    }
    rules = {
        "total": "a + b + c == 100",
        "ratio": f"b / a <= {ratio}",
        "hot": 'not (s == "q" and t > 70)',
        "few": "nonzero(b, c) <= 1",
    }
    used = {name: rule for name, rule in rules.items() if rng.random() < 0.6}
    meets = {
        "total": lambda r: abs(r.a + r.b + r.c - 100) < 1e-9,
        "ratio": lambda r: r.b / r.a <= ratio,
        "hot": lambda r: r.s == "p" or r.t <= 70,
        "few": lambda r: r.b == 0 or r.c == 0,
    }
    spec, made = spec_of(variables, **used), set()
    for kind in KINDS:
        try:
            runs = plan(spec, kind, seed=seed, centre_points=seed % 3, effects="linear").runs
        except NextbatchError:
            continue
        made.add(KINDS[kind].family)
        for r in runs.itertuples():
            assert all(meets[name](r) for name in used), (kind, r)
            assert 10 <= r.a <= top and r.t in range(20, 91, 7) and r.s in "pq"
            assert r.b == 0 or r.b >= 6 * (seed % 2)
            for amount in (r.a, r.b, r.c):
                assert 0 <= amount == round(round(amount / step) * step, 1) <= 100
        assert runs.repeat.tolist() == runs.duplicated(list(variables)).tolist()
    assert made >= {"filling", "optimal"}
