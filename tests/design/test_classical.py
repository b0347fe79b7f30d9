"""Each classical design against the properties that define it."""

import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from nextbatch.errors import InfeasibleError, NextbatchError

NAMES = "abcdefghijk"


def matrix(design, names):
    return design.runs[list(names)].to_numpy(float)


def words(x, length):
    """How many products of this many columns are constant."""
    sets = combinations(range(x.shape[1]), length)
    return sum(abs(x[:, columns].prod(axis=1).mean()) == 1 for columns in sets)


def mixture(spec_of, names="abc", **settings):
    variables = {name: {"min": 0, "max": 100} | settings.get(name, {}) for name in names}
    return spec_of(variables, total=" + ".join(names) + " == 100", **settings.get("rules", {}))


def rows(design, names):
    return sorted(map(tuple, matrix(design, names).tolist()))


def test_full_factorial_has_every_combination_once(spec_of, plan):
    variables = {
        "a": {"min": 0, "max": 10.5, "step": 1},
        "v": {"values": [7, 28, 90]},
        "c": {"choices": ["x", "y", "z"]},
    }
    runs = plan(spec_of(variables), "full_factorial").runs
    assert len(runs) == len(runs.drop_duplicates(["a", "v", "c"])) == 18
    assert (set(runs.a), set(runs.v)) == ({0, 10}, {7, 28, 90})


def test_levels_follow_a_log_scale_and_rules_on_one_variable(spec_of, plan):
    variables = {"a": {"min": 1, "max": 100, "scale": "log"}, "b": {"min": 0, "max": 365}}
    runs = plan(spec_of(variables, cure="6 <= b <= 56"), "factorial", levels=3).runs
    assert (set(runs.a), set(runs.b)) == ({1, 10, 100}, {6, 31, 56})


@pytest.mark.parametrize(
    ("k", "n", "size", "pattern", "name"),
    [  # The minimum aberration designs of Chen, Sun and Wu (1993): words of length 3, 4 and 5.
        (7, 8, 8, [7, 7, 0], "III"),
        (5, 20, 16, [0, 0, 1], "V"),
        (6, None, 16, [0, 3, 0], "IV"),
        (7, 32, 32, [0, 1, 2], "IV"),
        (8, 32, 32, [0, 3, 4], "IV"),
        (9, 16, 16, [4, 14, 8], "III"),
    ],
)
def test_fractions_have_minimum_aberration(spec_of, plan, k, n, size, pattern, name):
    design = plan(spec_of(NAMES[:k]), "fractional_factorial", n)
    x = matrix(design, NAMES[:k])
    assert np.array_equal(x.T @ x, size * np.eye(k))
    assert [words(x, length) for length in (3, 4, 5)] == pattern
    assert f"resolution {name}:" in design.notes[0]


def test_aliasing_of_a_half_fraction(spec_of, plan):
    design = plan(spec_of("abcd"), "fractional", resolution=4)
    pairs = {(a.effect, a.other, abs(a.correlation)) for a in design.aliasing}
    assert pairs == {("a*b", "c*d", 1), ("a*c", "b*d", 1), ("a*d", "b*c", 1)}
    assert design.efficiency.d == pytest.approx(100)
    assert plan(spec_of("abcd"), "fractional", effects="interactions").efficiency is None


def test_plackett_burman_is_orthogonal_and_partly_aliased(spec_of, plan):
    design = plan(spec_of(NAMES), "plackett-burman")
    x = matrix(design, NAMES)
    assert np.array_equal(x.T @ x, 12 * np.eye(11)) and not x.sum(axis=0).any()
    assert {abs(alias.correlation) for alias in design.aliasing} == {0.333}
    assert len(plan(spec_of("abcde"), "plackett_burman", 22).runs) == 20


def test_generalised_subset_is_a_balanced_fraction(spec_of, plan):
    runs = plan(spec_of("abcd"), "gsd", 27).runs
    for pair in combinations("abcd", 2):
        assert set(runs.groupby(list(pair)).size()) == {3}
    with pytest.raises(NextbatchError, match="cannot be cut"):
        plan(spec_of("abc"), "gsd", reduction=20)


@pytest.mark.parametrize("form", ["circumscribed", "inscribed"])
def test_central_composite_is_rotatable(spec_of, plan, form):
    design = plan(spec_of("abc"), "ccd", form=form)
    x = matrix(design, "abc")
    assert Counter(design.runs.point) == {"corner": 8, "axial": 6, "centre": 3}
    assert (x[:, 0] ** 4).sum() == pytest.approx(3 * (x[:, 0] ** 2 * x[:, 1] ** 2).sum(), rel=0.01)
    assert np.abs(x).max() == 1


def test_the_three_forms_differ_about_given_levels(spec_of, plan):
    at = {"a": [-0.5, 0.5], "b": [-0.5, 0.5]}
    sizes = {
        form: sorted(set(plan(spec_of("ab"), "ccd", form=form, at=at).runs.a.abs().round(2)))
        for form in ("circumscribed", "inscribed", "faced")
    }
    assert sizes == {
        "circumscribed": [0, 0.5, 0.71],
        "inscribed": [0, 0.35, 0.5],
        "faced": [0, 0.5],
    }
    with pytest.raises(InfeasibleError, match="a bounds: 2"):
        plan(spec_of("ab"), "ccd", at={"a": [-0.9, 0.9]})


def test_box_behnken_avoids_corners_and_covers_categories(spec_of, plan):
    amounts = {name: {"min": -1, "max": 1} for name in "abc"}
    design = plan(spec_of(amounts | {"s": {"choices": ["p", "q"]}}), "box_behnken", centre_points=4)
    assert Counter(np.abs(matrix(design, "abc")).sum(axis=1)) == {2: 24, 0: 4}
    assert Counter(design.runs.s) == {"p": 14, "q": 14}
    assert design.efficiency is not None


def test_simplex_lattice_uses_what_lower_bounds_leave(spec_of, plan):
    spec = mixture(spec_of, a={"min": 40})
    assert rows(plan(spec, "simplex_lattice"), "abc") == [
        (40, 0, 60), (40, 30, 30), (40, 60, 0), (70, 0, 30), (70, 30, 0), (100, 0, 0),
    ]  # fmt: skip
    assert len(plan(mixture(spec_of, "abcd"), "simplex_lattice", degree=3).runs) == math.comb(6, 3)


@pytest.mark.parametrize("step", [{}, {"step": 0.5}, {"step": 5}])
def test_simplex_centroid_keeps_the_total_after_rounding(spec_of, plan, step):
    x = matrix(plan(mixture(spec_of, a=step, b=step, c=step), "simplex_centroid"), "abc")
    assert Counter((x > 0).sum(axis=1)) == {1: 3, 2: 3, 3: 1}
    assert np.allclose(x.sum(axis=1), 100, rtol=1e-12)
    assert np.ptp(x[(x > 0).all(axis=1)]) <= step.get("step", 0.011)


def test_extreme_vertices_of_the_flare_agree_with_pydoe(spec_of, plan):
    from pydoe import extreme_vertices_design

    low, high = np.array([40, 10, 10, 3]), np.array([60, 50, 50, 8])
    limits = {n: {"min": int(a), "max": int(b)} for n, a, b in zip("abcd", low, high, strict=True)}
    runs = plan(mixture(spec_of, "abcd", **limits), "extreme_vertices", degree=2).runs
    corners = sorted(runs[runs.point == "vertex"][list("abcd")].to_numpy().tolist())
    assert np.allclose(corners, 100 * extreme_vertices_design(low / 100, high / 100))
    assert Counter(runs.point) == {"vertex": 8, "edge": 12, "centre": 1}


def test_extreme_vertices_meet_other_rules_after_rounding(spec_of, plan):
    steps = {name: {"step": 1} for name in "abc"} | {"a": {"min": 10, "step": 1}}
    spec = mixture(spec_of, **steps, rules={"ratio": "b / a <= 2", "cost": "3 * c + a <= 205"})
    runs = plan(spec, "extreme_vertices").runs
    found = runs[runs.point == "vertex"][list("abc")].to_numpy()
    exact = [(100, 0, 0), (100 / 3, 200 / 3, 0), (47.5, 0, 52.5), (11.875, 23.75, 64.375)]
    assert len(found) == 4
    assert all(np.abs(found - corner).max(axis=1).min() < 1.5 for corner in exact)


def test_a_broken_design_names_the_rule_and_offers_the_optimal_one(spec_of, plan):
    spec = spec_of("abc", budget="a + b + c <= 2")
    with pytest.raises(InfeasibleError, match=r"1 of the 8 runs.*budget: 1.*design d_optimal"):
        plan(spec, "full_factorial")
    with pytest.raises(InfeasibleError, match=r"a bounds.*extreme_vertices"):
        plan(mixture(spec_of, a={"max": 70}), "simplex_lattice")


@pytest.mark.parametrize(("k", "blocks"), [(3, 2), (4, 2), (5, 4), (6, 8)])
def test_blocks_are_clear_of_effects_and_interactions(spec_of, plan, k, blocks):
    design = plan(spec_of(NAMES[:k]), "full_factorial", blocks=blocks)
    assert design.runs.block.is_monotonic_increasing and design.aliasing == ()
    for _, block in design.runs.groupby("block"):
        x = np.column_stack([np.ones(len(block)), block[list(NAMES[:k])]])
        assert np.array_equal(x.T @ x, 2**k // blocks * np.eye(k + 1))


def test_an_interaction_lost_to_blocks_is_reported(spec_of, plan):
    (alias,) = plan(spec_of("ab"), "full_factorial", blocks=2).aliasing
    assert (alias.effect, alias.other, alias.correlation) == ("a*b", "blocks", 1)


def test_centre_points_are_shared_between_blocks(spec_of, plan):
    runs = plan(spec_of("abc"), "full_factorial", blocks=2, centre_points=4, replicates=2).runs
    assert len(runs) == 20 and runs.repeat.sum() == 11
    assert Counter(runs[runs.point == "centre"].block) == {1: 2, 2: 2}


def test_run_order_is_random_and_seeded(spec_of, plan):
    first, again, other = (plan(spec_of("abcd"), "factorial", seed=seed) for seed in (1, 1, 2))
    assert first.runs.equals(again.runs) and not first.runs.equals(other.runs)
    assert rows(first, "abcd") == rows(other, "abcd")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("boxbenken", {}, 'Did you mean "box_behnken"'),
        ("full_factorial", {"n": 5}, "takes 8 runs here, more than the 5"),
        ("full_factorial", {"levels": 900}, "more than the limit"),
        ("full_factorial", {"blocks": 9}, "cannot fill 9 blocks"),
        ("full_factorial", {"at": {"z": [0, 1]}}, '"z" is not varied'),
        ("full_factorial", {"at": {"a": ["low", 1]}}, "not a number"),
        ("sobol", {"form": "faced"}, "an option of central_composite"),
        ("sobol", {"n": 0}, "from 1 to 1,000 runs"),
        ("sobol", {"n": 2, "centre_points": 2}, "no room"),
        ("ccd", {"form": "face"}, 'Did you mean "faced"'),
        ("simplex_lattice", {}, "needs one rule"),
        ("split_plot", {}, "hard_to_change"),
        ("d_optimal", {"n": 6, "effects": "quadratic"}, "at least 10 new runs"),
        ("d_optimal", {"effects": "a, a*bb"}, 'Did you mean "b"'),
    ],
)
def test_bad_requests_say_how_to_mend_them(spec_of, plan, kind, options, message):
    with pytest.raises(NextbatchError, match=message):
        plan(spec_of("abc"), kind, **options)


def test_the_recipes_part_of_a_rule_on_an_outcome_narrows_the_levels(spec_of, plan):
    runs = plan(spec_of("ab", both="a <= 0.5 and y >= 3"), "full_factorial").runs
    assert set(runs.a) == {-1, 0.5}


def test_a_total_of_sizes_is_no_mixture(spec_of, plan):
    with pytest.raises(NextbatchError, match="needs one rule"):
        plan(spec_of("ab", diamond="abs(a) + abs(b) == 1"), "simplex_lattice")


@pytest.mark.parametrize("k", [2, 3, 4])
def test_a_central_composite_design_keeps_its_curvature_clear_of_two_blocks(spec_of, plan, k):
    design = plan(spec_of(NAMES[:k]), "ccd", blocks=2)
    assert [alias for alias in design.aliasing if alias.other == "blocks"] == []
