"""Optimal designs against known optima and brute force."""

from collections import Counter
from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest

from nextbatch.design import make_design
from nextbatch.search import Region

GRID = {"values": [-1, 0, 1]}


def quadratic(x):
    pairs = [x[..., i] * x[..., j] for i, j in combinations(range(x.shape[-1]), 2)]
    return np.concatenate([np.ones_like(x[..., :1]), x, np.stack(pairs, -1), x**2], axis=-1)


def losses(rows, region):
    """Each criterion, lower better, of model matrices `... x n x p`."""
    information = rows.swapaxes(-1, -2) @ rows + 1e-9 * np.eye(rows.shape[-1])
    inverse = np.linalg.inv(information)
    return {
        "d": np.linalg.det(inverse) ** (1 / rows.shape[-1]),
        "a": np.trace(inverse, axis1=-1, axis2=-2),
        "i": (inverse * (region.T @ region / len(region))).sum(axis=(-1, -2)),
    }


@pytest.mark.parametrize("criterion", "dai")
def test_the_optimum_in_a_cut_region_is_that_of_brute_force(spec_of, plan, criterion):
    spec = spec_of({"a": GRID, "b": GRID}, corner="a + b <= 1")
    region = quadratic(np.array([p for p in product([-1.0, 0, 1], repeat=2) if sum(p) <= 1]))
    every = region[np.array(list(combinations_with_replacement(range(8), 9)))]
    design = plan(spec, f"{criterion}_optimal", 9, effects="quadratic")
    found = losses(quadratic(design.runs[["a", "b"]].to_numpy()), region)
    assert found[criterion] == pytest.approx(losses(every, region)[criterion].min())
    assert design.efficiency.d == pytest.approx(100 / (9 * found["d"]))
    assert design.efficiency.a == pytest.approx(100 * 6 / (9 * found["a"]))
    assert design.efficiency.average_variance == pytest.approx(found["i"])


@pytest.mark.parametrize(
    ("kind", "n", "counts"),
    [("d_optimal", 9, [3, 3, 3]), ("a_optimal", 8, [2, 4, 2]), ("i_optimal", 8, [2, 4, 2])],
)
def test_a_parabola_has_the_textbook_weights(spec_of, plan, kind, n, counts):
    runs = plan(spec_of("a"), kind, n, effects="quadratic").runs
    assert np.allclose(np.sort(runs.a), np.repeat([-1, 0, 1], counts), atol=0.03)


def test_a_cubic_is_supported_on_the_legendre_points(spec_of, plan):
    runs = plan(spec_of("a"), "d_optimal", 4, effects="a, a**2, a^3").runs
    assert np.allclose(np.sort(runs.a), [-1, -(5**-0.5), 5**-0.5, 1], atol=0.005)


def test_six_runs_for_two_factors_reach_box_and_drapers_determinant(spec_of, plan):
    x = quadratic(plan(spec_of("ab"), "d_optimal", 6, effects="quadratic").runs[["a", "b"]].values)
    t = 0.1315
    known = quadratic(np.array([[-1, -1], [1, -1], [-1, 1], [-t, -t], [1, 3 * t], [3 * t, 1]]))
    assert abs(np.linalg.det(x)) >= 0.999 * abs(np.linalg.det(known))


def test_main_effects_reach_an_orthogonal_design(spec_of, plan):
    assert plan(spec_of("abcdefg"), "d_optimal", 8).efficiency.d == pytest.approx(100)
    three = {"choices": ["p", "q", "r"]}
    latin_square = plan(spec_of(dict.fromkeys("abc", three)), "d_optimal", 9)
    assert latin_square.efficiency.d == pytest.approx(100)


def test_a_quadratic_mixture_is_the_simplex_lattice(spec_of, plan):
    spec = spec_of({n: {"min": 0, "max": 1, "step": 0.05} for n in "abcd"}, all="a+b+c+d == 1")
    design = plan(spec, "d_optimal", 10, effects="quadratic")
    assert design.effects[:5] == ("a", "b", "c", "d", "a*b") and len(design.effects) == 10
    assert Counter(design.runs[list("abcd")].max(axis=1)) == {1: 4, 0.5: 6}


def test_runs_follow_a_curved_limit(spec_of, plan):
    design = plan(spec_of("ab", disc="a**2 + b**2 <= 1"), "d_optimal", 6)
    assert design.efficiency.d == pytest.approx(100 * 0.25 ** (1 / 3), rel=0.005)


def test_augmenting_a_half_fraction_gives_the_other_half(spec_of, plan):
    half = np.array([p for p in product([-1.0, 1], repeat=3) if np.prod(p) > 0])
    design = plan(spec_of("abc"), "d_optimal", 4, existing=half, effects="interactions, a*b*c")
    assert set(design.runs[list("abc")].prod(axis=1)) == {-1}
    assert design.efficiency.d == pytest.approx(100)


def test_runs_at_another_setting_of_a_held_variable_do_not_count(spec_of, plan):
    spec = spec_of({"a": {"min": -1, "max": 1}, "age": {"values": [7, 28], "value": 28}})
    design = plan(spec, "d_optimal", 1, existing=np.array([[-1.0, 28], [1, 7], [1, 7]]))
    assert design.runs.a.tolist() == [1] and "1 existing run," in design.notes[0]


def test_a_feature_can_be_an_effect(spec_of, plan):
    spec = spec_of({name: {"min": 1, "max": 2} for name in "ab"})
    runs = plan(spec.changed(features={"ratio": "a / b"}), "d_optimal", 4, effects="ratio").runs
    assert sorted(runs.a / runs.b) == [0.5, 0.5, 2, 2]


def test_blocks_of_an_optimal_design_are_orthogonal(spec_of, plan):
    runs = plan(spec_of("abc"), "d_optimal", 8, blocks=2).runs
    assert not runs.groupby("block")[list("abc")].sum().to_numpy().any()


def test_a_split_plot_reaches_the_crossed_factorial(spec_of, plan):
    ends = {"min": -1, "max": 1}
    spec = spec_of({"oven": ends | {"hard_to_change": True}, "a": ends, "b": ends})
    design = plan(spec, "split_plot", 16, blocks=4)
    plots = design.runs.groupby("block")
    assert set(plots.oven.nunique()) == {1} and sorted(plots.oven.first()) == [-1, -1, 1, 1]
    assert not design.runs.duplicated(["block", "a", "b"]).any()
    errors = design.efficiency.standard_errors
    assert (errors["oven"] ** 2, errors["a"] ** 2) == pytest.approx((1 / 4 + 1 / 16, 1 / 16))


def test_only_listed_candidates_are_used(spec_of):
    spec, rng = spec_of("ab"), np.random.default_rng(0)
    pool = pd.DataFrame(rng.uniform(-1, 1, (12, 2)), columns=["a", "b"])
    design = make_design(spec, "d_optimal", 3, Region(spec, pool=pool).sample, rng, listed=True)
    assert len(design.runs.merge(pool)) == 3

    def area(points):
        return abs(np.linalg.det(np.column_stack([np.ones(3), points])))

    best = max(area(np.array(three)) for three in combinations(pool.to_numpy(), 3))
    assert area(design.runs[["a", "b"]]) == pytest.approx(best)


@pytest.mark.filterwarnings("error")
def test_a_run_at_which_an_effect_is_undefined_is_left_out(spec_of, plan):
    spec = spec_of({name: {"min": 1, "max": 2} for name in "ab"}).changed(features={"r": "a / b"})
    design = plan(spec, "d_optimal", 4, existing=np.array([[1.0, 0], [1, 1]]), effects="a, r, a*r")
    assert design.efficiency.residual_freedom == 1 and "1 existing run," in design.notes[0]
