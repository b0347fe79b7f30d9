import numpy as np
import pandas as pd
import pytest
import torch
from botorch.utils.multi_objective.hypervolume import Hypervolume as ExactHypervolume
from scipy import integrate, special

from nextbatch.model import fit
from nextbatch.search import Utility
from nextbatch.search.acquisition import log_expected_gain, strategy_for
from nextbatch.search.goals import Hypervolume, worst_allowed
from nextbatch.search.rules import simplified
from nextbatch.spec.expression import Node
from tests.search.spaces import amounts, spec_of

POINTS = torch.tensor([[0.5, 0.9], [0.75, 0.45], [0.95, 0.1], [0.6, 0.6]], dtype=torch.float64)


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((9, 2)), columns=["a", "b"])
    table["y"] = np.sin(4 * table.a) * table.b + table.a + rng.normal(0, 0.1, 9)
    table["z"] = table.a + table.b + rng.normal(0, 0.1, 9)
    return fit(spec_of(amounts("ab"), outcomes={"y": {"goal": "maximize"}, "z": {}}), table)


def joint_draws(surrogate, points, n=40_000, seed=0):
    """Plain Monte Carlo from the mixture, on the working scale."""
    rng = np.random.default_rng(seed)
    means, covariances = surrogate.moments(points)[0], surrogate.covariance(points, points)
    counts = rng.multinomial(n, surrogate.weights.numpy())
    parts = map(rng.multivariate_normal, means.numpy(), covariances.numpy(), counts)
    return torch.tensor(rng.permutation(np.vstack(list(parts))))


@pytest.mark.parametrize("z", [-5000, -300, -25, -3, 0, 2, 19, 40])
def test_log_expected_gain_agrees_with_quadrature(z):
    reach = 40 / max(-z, 1) + max(z, 0)
    area, _ = integrate.quad(
        lambda t: np.exp(special.log_ndtr(z - t) - special.log_ndtr(z)), 0, reach
    )
    mean = torch.tensor(2.0 * z, dtype=torch.float64, requires_grad=True)
    found = log_expected_gain(mean, torch.tensor(2.0, dtype=torch.float64))
    assert found.item() == pytest.approx(np.log(2 * area) + special.log_ndtr(z), rel=1e-6)
    assert torch.autograd.grad(found, mean)[0].item() == pytest.approx(1 / (2 * area), rel=1e-4)


@pytest.mark.parametrize("pending", [0, 1])
def test_expected_improvement_agrees_with_monte_carlo(model, pending):
    utility = Utility(model)
    draws = joint_draws(model.surrogates["y"], torch.cat([POINTS, utility.runs]))
    best = torch.cat([draws[:, :pending], draws[:, 4:]], 1).amax(1, keepdim=True)
    expected = (draws[:, 1:4] - best).clamp_min(0).mean(0)
    found = strategy_for(utility, POINTS[:pending], POINTS)(POINTS[1:]).exp()
    np.testing.assert_allclose(found, expected, rtol=0.35, atol=0.004)


@pytest.mark.parametrize("pending", [0, 1])
@pytest.mark.parametrize(("listed", "boldness"), [(4, 0.75), (275, 1.0), (10**6, 1.6)])
def test_on_a_list_a_pending_run_is_believed(model, pending, listed, boldness):
    utility, surrogate = Utility(model), model.surrogates["y"].raised(2.0)
    means, covariance = surrogate.moments(POINTS)[0], surrogate.covariance(POINTS, POINTS)
    learned = covariance[:, 0] ** 2 / (covariance[:, 0, :1] + surrogate.noise[:, None])
    sds = boldness * (covariance.diagonal(0, 1, 2) - pending * learned).sqrt()
    best = surrogate.moments(utility.runs)[0].amax(1).mean()
    best = torch.maximum(best, means[:, :1]) if pending else best
    normals = torch.tensor(special.ndtri((np.arange(20_000) + 0.5) / 20_000))[:, None, None]
    expected = (means + sds * normals - best).clamp_min(0).mean((0, 1))
    found = strategy_for(utility, POINTS[:pending], POINTS, listed)(POINTS).exp()
    np.testing.assert_allclose(found, expected, rtol=0.01, atol=1e-4)


def test_a_pending_run_is_not_worth_making_again(model):
    for name in ("ei", "pi", "ucb", "explore"):
        utility = Utility(model, model.spec.changed(batch={"acquisition": name}))
        before, after = (strategy_for(utility, POINTS[:n], POINTS)(POINTS[:1]) for n in (0, 1))
        assert after < before - 0.1, name


def test_the_chances_agree_with_monte_carlo(model):
    utility = Utility(model, model.spec.changed(constraints={"band": "0.9 <= z <= 1.25"}))
    everything = torch.cat([POINTS, utility.runs])
    y = joint_draws(model.surrogates["y"], everything)
    z = model.surrogates["z"].to_lab(joint_draws(model.surrogates["z"], everything, seed=1))
    meets = (z >= 0.9) & (z <= 1.25)
    best = torch.where(meets, y, -torch.inf)[:, 4:].amax(1, keepdim=True)
    beats = ((y > best) & meets).double().mean(0)
    np.testing.assert_allclose(utility.within_limits(POINTS), meets.double().mean(0)[:4], atol=0.04)
    np.testing.assert_allclose(utility.chance_to_beat_best(POINTS), beats[:4], atol=0.06)


def test_expected_is_the_predicted_mean_in_the_labs_units(model):
    predicted = model.predict(pd.DataFrame(POINTS.numpy(), columns=["a", "b"]))
    np.testing.assert_allclose(Utility(model).expected(POINTS), predicted["y_mean"], atol=0.03)


def test_a_run_that_breaks_a_rule_is_never_the_best(model):
    rivals = Utility(model, model.spec.changed(constraints={"low": "a <= 0.3"})).rivals
    assert len(rivals) and (rivals[:, 0] <= 0.3).all()


def test_gradients_agree_with_differences(model):
    utility = Utility(model, model.spec.changed(constraints={"cap": "z / (1 + a) <= 0.7"}))
    for function in (utility.expected, utility.within_limits, utility.acquisition):
        assert torch.autograd.gradcheck(function, POINTS.clone().requires_grad_(), atol=1e-3)


@pytest.mark.parametrize("goals", [2, 3])
def test_the_average_over_directions_is_the_hypervolume(goals):
    front = torch.tensor(np.random.default_rng(0).dirichlet(np.ones(goals), 12)) * 4
    volume = Hypervolume(front, front[0] - torch.inf, 128, np.random.default_rng(0))
    ball = np.pi ** (goals / 2) / special.gamma(goals / 2 + 1) / 2**goals
    found = ball * volume(front.expand(128, -1, -1)).amax(1).mean()
    box = (front.amax(0) - volume.reference).prod()
    assert found * box == pytest.approx(ExactHypervolume(volume.reference).compute(front), rel=0.01)


def test_limits_on_goals_are_the_hypervolumes_reference():
    goals = {"y": {"goal": "maximize"}, "cost": {"goal": "minimize", "formula": "2 * a"}}
    spec = spec_of(amounts("a"), {"band": "3 <= y <= 9", "cap": "not cost > 1.5"}, goals)
    rules = Node("and", tuple(map(simplified, spec.rules.values())))
    assert worst_allowed(spec.goals["y"], Node("name", name="y"), rules) == 3
    assert worst_allowed(spec.goals["cost"], spec.formulas["cost"], rules) == -1.5
