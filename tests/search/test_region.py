import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import optimize, stats

from nextbatch.errors import InfeasibleError, SpecError
from nextbatch.search import Region
from nextbatch.search.conflict import smallest_conflict
from nextbatch.spec.recipes import feasible, to_recipes
from tests.search.spaces import amounts, assert_makeable, random_space, spec_of

TOTAL = "a + b + c + d + e == 100"
SOLIDS = "0.37 * a + 1.13 * b + 0.61 * c + 0.29 * d == 46.75"
FIFTY = [f"p{i}" for i in range(50)]


def rng():
    return np.random.default_rng(0)


def named(rules):
    return {f"rule{i}": rule for i, rule in enumerate(rules)}


@pytest.mark.parametrize("seed", range(40))
def test_samples_snaps_and_optima_are_makeable_in_random_spaces(seed):
    variables, rules = random_space(seed)
    region = Region(spec := spec_of(variables, rules))
    drawn = region.sample(12, rng())
    anywhere = np.random.default_rng(seed).uniform(-5, 60, (6, len(variables)))
    best, _ = region.maximize(lambda x: -(x - torch.tensor(anywhere[0])).square().sum(-1), rng())
    assert len(np.unique(drawn, axis=0)) == 12
    codes = np.vstack([drawn, region.snap(anywhere), best[:6]])
    assert_makeable(variables, rules, to_recipes(spec, codes))


@pytest.mark.parametrize(
    ("variables", "rules"),
    [
        (amounts("abcde", 100, step=1), [TOTAL, SOLIDS]),
        (amounts("abcde", 100, step=0.1), [TOTAL, SOLIDS]),
        (amounts("abcde", 100), [TOTAL, SOLIDS, "a * b == 391"]),
        (amounts("abcde", 100), ["a + b == 1 / 3"]),
        (amounts("abcde", 100, step=0.5), [TOTAL, "a / b == 3"]),
        (amounts("abcde", 100), [TOTAL, "a * b == 0", "c * d == 0"]),
        (amounts("abcde", 100), [TOTAL, "nonzero(a, b, c, d, e) == 3"]),
        (amounts("abcde", 100, step=1), [TOTAL, "(a > 0) + (b > 0) + (c > 0) <= 1"]),
        (amounts("abcde", 100), ["(a - 30) ** 2 + (b - 30) ** 2 + (c - 30) ** 2 <= 1"]),
        (
            amounts(FIFTY, 60, step=0.5, min_nonzero=2),
            [" + ".join(FIFTY) + " == 100", f"nonzero({', '.join(FIFTY)}) <= 5"],
        ),
    ],
)
def test_thin_regions_are_sampled_in_full(variables, rules):
    spec = spec_of(variables, named(rules))
    drawn = Region(spec).sample(60, rng())
    assert len(np.unique(drawn, axis=0)) == 60
    assert_makeable(variables, named(rules), to_recipes(spec, drawn))


def test_a_mixture_is_sampled_evenly():
    spec = spec_of(amounts("abcdefg"), {"total": "a + b + c + d + e + f + g == 1"})
    drawn = Region(spec).sample(2000, rng())
    assert stats.kstest(drawn[:, 0], stats.beta(1, 6).cdf).statistic < 0.06


def test_a_log_scale_is_sampled_evenly_in_decades():
    drawn = Region(spec_of({"a": {"min": 1e-6, "max": 1, "scale": "log"}})).sample(600, rng())
    assert stats.kstest(np.log10(drawn[:, 0]), stats.uniform(-6, 6).cdf).statistic < 0.06


def test_a_small_region_is_found_whole():
    spec = spec_of(amounts("abcde", 100, step=25), {"total": TOTAL})
    every = {r for r in itertools.product(range(0, 101, 25), repeat=5) if sum(r) == 100}
    assert set(map(tuple, Region(spec).sample(500, rng()))) == every


def test_snap_keeps_a_total_and_leaves_no_dust():
    region = Region(spec_of(amounts("abc", 1, step=0.1), {"total": "a + b + c == 1"}))
    snapped = region.snap(np.array([[1 / 3, 1 / 3, 1 / 3], [5.8e-18, 0.1 + 0.2, 0.7]]))
    assert sorted(snapped[0]) == [0.3, 0.3, 0.4]
    assert snapped[1].tolist() == [0.0, 0.3, 0.7]


def test_maximize_agrees_with_linear_programming():
    spec = spec_of(
        amounts("abcd", 10), named(["a + 2 * b + c <= 14", "3 * a - c + d <= 9", "b / d >= 1.5"])
    )
    gains = np.array([3.0, 2.0, 1.0, 2.5])
    rows = [[1, 2, 1, 0], [3, 0, -1, 1], [0, -1, 0, 1.5]]
    answer = optimize.linprog(-gains, rows, [14, 9, 0], bounds=(0, 10))
    _, values = Region(spec).maximize(lambda x: x @ torch.tensor(gains), rng())
    assert values[0] == pytest.approx(-answer.fun, rel=3e-4)


def test_maximize_reaches_a_curved_boundary():
    spec = spec_of(amounts("abc", 2), {"ball": "a**2 + b**2 + c**2 <= 1"})
    _, values = Region(spec).maximize(lambda x: x @ x.new_tensor([1, 2, 2]), rng())
    assert values[0] == pytest.approx(3.0, rel=3e-4)


def test_maximize_agrees_with_brute_force_on_steps_and_categories():
    variables = amounts("abc", 20, step=1) | {"kind": {"choices": list("pqr")}}
    spec = spec_of(variables, named(["a + b + c == 20", 'kind != "r" or nonzero(a, b, c) <= 2']))

    def bowl(x):
        return 9 * x[:, 3] - (x[:, :3] - x.new_tensor([3.3, 9.1, 12.4])).square().sum(-1)

    every = np.array(list(itertools.product(range(21), range(21), range(21), range(3))), float)
    best = bowl(torch.tensor(every[feasible(spec, every)])).max()
    codes, values = Region(spec).maximize(bowl, rng())
    assert values[0] == best
    assert (np.diff(values) <= 0).all() and feasible(spec, codes).all()


def test_maximize_never_loses_a_start():
    def needle(x):
        return ((x - 0.123456789).abs().sum(-1) < 1e-12).double()

    _, values = Region(spec_of(amounts("ab"))).maximize(needle, rng(), np.full((1, 2), 0.123456789))
    assert values[0] == 1


def test_a_conflict_names_only_the_rules_at_fault():
    rules = {
        "total": TOTAL,
        "much": "a >= 60",
        "cap": "e <= 50",
        "ratio": "b / a >= 1",
        "pair": "c * d >= 2",
    }
    with pytest.raises(InfeasibleError) as error:
        Region(spec_of(amounts("abcde", 100, step=1), rules))
    assert [name for name in rules if f" {name}:" in str(error.value)] == ["total", "much", "ratio"]


def test_the_smallest_of_several_conflicts_is_named():
    conflicts = [{"a", "f"}, {"c", "d", "e"}]
    assert smallest_conflict("abcdef", lambda s: not any(c <= set(s) for c in conflicts)) == [
        "a",
        "f",
    ]


def test_steps_and_holds_can_be_the_conflict():
    with pytest.raises(InfeasibleError, match="bounds and steps"):
        Region(spec_of(amounts("ab", 10, step=2), {"odd": "a + b == 7"}))
    with pytest.raises(InfeasibleError, match=r"sum: .*\n  a held at 9\n"):
        Region(spec_of(amounts("abc", 10), {"sum": "a + b <= 5"}), hold={"a": 9, "c": 1})


@pytest.mark.parametrize(
    ("hold", "message"),
    [
        ({"aa": 1}, 'Did you mean "a"'),
        ({"a": 11}, "off its bounds"),
        ({"a": 0.5}, "off its step"),
        ({"a": "much"}, "not a number"),
        ({"kind": "z"}, "not one of the choices"),
    ],
)
def test_a_bad_hold_is_refused(hold, message):
    with pytest.raises(SpecError, match=message):
        Region(spec_of(amounts("ab", 10, step=1) | {"kind": {"choices": ["p"]}}), hold)


def test_a_rule_on_an_observed_variable_needs_its_value():
    variables = amounts("a", 10) | {"damp": {"min": 0, "max": 10, "observed": True}}
    spec = spec_of(variables, {"dry": "a + damp <= 9"})
    with pytest.raises(SpecError, match="dry depends on damp"):
        Region(spec)
    drawn = Region(spec, {"damp": 7}).sample(30, rng())
    assert (drawn[:, 0] <= 2).all() and (drawn[:, 1] == 7).all()


def test_a_pool_need_not_lie_on_steps_but_must_meet_the_rules():
    pool = pd.DataFrame({"a": [0.5, 2.25, 9.0, 30.0], "b": [1.0, 2.0, 9.0, -25.0]})
    spec = spec_of(amounts("ab", 10, step=1), {"sum": "a + b <= 5"})
    region = Region(spec, pool=pool)
    assert region.maximize(lambda x: x.sum(-1), rng())[0].tolist() == [[2.25, 2.0], [0.5, 1.0]]
    assert region.snap(np.array([[0.0, 0.0]])).tolist() == [[0.5, 1.0]]
    with pytest.raises(InfeasibleError, match="None of the candidates meets sum"):
        Region(spec, pool=pool[2:3])
