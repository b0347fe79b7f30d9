"""The arithmetic, against GPyTorch, SciPy and brute force."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from botorch.acquisition import qLogExpectedImprovement
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.kernels import MaternKernel, RQKernel
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nextbatch.model import conditioning, fit, sampler
from nextbatch.model.blocks import in_blocks, in_order
from nextbatch.model.kernel import RecipeKernel
from nextbatch.model.likelihood import Likelihood
from nextbatch.model.predictive import Predictive
from nextbatch.model.results import results_of
from nextbatch.model.scale import BENDS, Scale, Scales
from nextbatch.model.surrogate import Surrogate
from nextbatch.spec.columns import SOURCE


def uniform(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).random(shape))


def test_quick_matern_is_gpytorchs_in_value_and_gradient():
    a, b = uniform(2, 5, 3).requires_grad_(), uniform(2, 4, 3, seed=1).requires_grad_()
    theirs, ours = MaternKernel(2.5).double(), RecipeKernel("matern52").shape
    theirs.lengthscale = torch.ones(1, dtype=torch.float64)
    assert torch.allclose(ours.forward(a, b), theirs(a, b).to_dense())
    assert torch.autograd.gradcheck(ours.forward, (a, b))


def test_rational_quadratic_is_gpytorchs():
    a, b, theirs = uniform(5, 3), uniform(4, 3, seed=1), RQKernel().double()
    theirs.lengthscale, theirs.alpha = torch.ones(1).double(), torch.tensor([1.5]).double()
    ours = RecipeKernel("rq").shape.forward(a, b, tails=torch.tensor(1.5))
    assert torch.allclose(ours, theirs(a, b).to_dense())


def test_force_is_the_gradient_of_the_log_posterior(model):
    surrogate = model.surrogates["y"]
    rows = surrogate.problem.rows.on_scale(torch.tensor([[0]]))
    likelihood = Likelihood(surrogate.kernel, in_blocks([rows])[0])
    prior, place = surrogate.problem.prior, surrogate.normals[None, :1]

    def log_posterior(at):
        covariance = likelihood.covariance(prior(at[:, :, None]))[1].squeeze().numpy()
        normal = stats.multivariate_normal(cov=covariance)
        return normal.logpdf(likelihood.targets.flatten()) - float(at.square().sum()) / 2

    steps = 1e-5 * torch.eye(prior.size, dtype=torch.float64)
    slopes = [(log_posterior(place + h) - log_posterior(place - h)) / 2e-5 for h in steps]
    force = sampler._Posterior([surrogate.problem]).force(place)
    np.testing.assert_allclose(force.flatten(), slopes, atol=1e-4)
    density = likelihood.log_density(prior(place[:, :, None])) - place.square().sum() / 2
    assert float(density) == pytest.approx(log_posterior(place))


def test_posterior_is_the_textbooks(model):
    surrogate, new = model.surrogates["y"], uniform(6, 3)
    kernel, draws = surrogate.kernel, surrogate.draws
    old, covariance = Likelihood(kernel, surrogate.rows).covariance(draws)
    points = kernel.embed(draws, surrogate.encoding(new))
    cross = kernel.forward(points, old, draws).numpy()
    gain = np.linalg.solve(covariance.numpy(), cross.mT).mT
    expected = kernel.forward(points, points, draws).numpy() - gain @ cross.mT
    means, variances = surrogate.moments(new)
    np.testing.assert_allclose(means, (gain @ surrogate.rows.targets.numpy())[..., 0], atol=1e-8)
    np.testing.assert_allclose(surrogate.covariance(new, new.clone()), expected, atol=1e-8)
    np.testing.assert_allclose(variances, expected.diagonal(0, 1, 2), atol=1e-8)


def test_against_anchors_is_the_moments_and_the_covariance(make_spec, make_table):
    table = make_table(20).assign(**{SOURCE: ["", "earlier"] * 10})
    surrogate = fit(make_spec(), table).surrogates["y"]
    new, anchors = uniform(6, 3), uniform(4, 3, seed=1)
    expected = (*surrogate.moments(new), surrogate.covariance(new, anchors))
    torch.testing.assert_close(surrogate.against(anchors)(new), expected)


def test_raised_is_conditioning_on_better_results(model):
    surrogate = model.surrogates["y"]
    rows = surrogate.rows._replace(targets=surrogate.rows.targets + 2.0)
    expected = conditioning.condition(surrogate.kernel, surrogate.draws, rows)
    assert torch.allclose(surrogate.raised(2.0).conditioned.weights, expected.weights)
    assert not torch.allclose(surrogate.conditioned.weights, expected.weights)


def test_chains_that_share_a_climb_part_ways_and_keep_the_bounds(make_spec, make_table, error):
    table = make_table(150)
    capped = table.assign(y=table.y.clip(upper=13.5), _bound_y=1 * (table.y > 13.5))
    model = fit(make_spec(), capped)
    assert len(model.surrogates["y"].normals.unique(dim=0)) == 4
    assert error(model, make_table(50, seed=1)) < 0.15


def test_moments_are_differentiable(model):
    assert torch.autograd.gradcheck(model.surrogates["y"].moments, uniform(2, 3).requires_grad_())


def test_botorch_can_use_a_surrogate(model):
    surrogate, X = model.surrogates["y"], uniform(4, 2, 3)
    means, variances = surrogate.moments(X.flatten(0, 1))
    posterior = surrogate.posterior(X)
    assert torch.allclose(posterior.mean.flatten(), means.mean(0))
    total = variances.mean(0) + means.var(0, correction=0)
    assert torch.allclose(posterior.variance.flatten(), total, atol=1e-7)
    noisy = surrogate.posterior(X, observation_noise=True).variance.flatten()
    assert torch.allclose(noisy, total + surrogate.noise.mean(), atol=1e-7)
    draws = SobolQMCNormalSampler(torch.Size([64]), seed=0)
    best, worst = qLogExpectedImprovement(surrogate, 1.0, draws)(
        torch.tensor([[[1.0, 0.5, 0.5]], [[0.0, 0.0, 0.5]]], dtype=torch.float64)
    )
    assert best > worst


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_predictive_agrees_with_sampling(sign):
    scale = Scale(sign=sign, low=2.0, span=5.0, bend=1.5, centre=0.4, unit=0.2)
    means, deviations = uniform(5, 1) * 2 - 1, 0.1 + uniform(5, 1, seed=1)
    predictive = Predictive(scale, means, deviations)
    normals = stats.norm.ppf((np.arange(40_000) + 0.5) / 40_000)
    drawn = scale.to_lab(means + deviations * torch.from_numpy(normals)).flatten().numpy()
    np.testing.assert_allclose(torch.cat(predictive.moments()), [drawn.mean(), drawn.std()], 2e-3)
    ends = torch.cat(predictive.interval())
    np.testing.assert_allclose(ends, np.quantile(drawn, [0.025, 0.975]), 1e-3)
    np.testing.assert_allclose(predictive.below(ends), [0.025, 0.975], atol=1e-6)
    slope = (predictive.below(ends + 1e-6) - predictive.below(ends - 1e-6)) / 2e-6
    np.testing.assert_allclose(predictive.log_density(ends).exp(), slope, 1e-4)


@given(
    kind=st.sampled_from(["linear", "log", "logit"]),
    bend=st.sampled_from(BENDS),
    sign=st.sampled_from([1.0, -1.0]),
)
def test_a_scale_is_monotone_and_invertible_beyond_the_data(kind, bend, sign):
    limits = (0.0, 10.0) if kind == "logit" else (1e-6, 1e-6)
    scale = Scale(kind=kind, limits=limits, sign=sign, low=-0.5, span=2, bend=bend, unit=0.3)
    values = torch.linspace(0.1, 9.9, 50, dtype=torch.float64).requires_grad_()
    working = scale.from_lab(values)
    assert (sign * working.diff() > 0).all()
    assert torch.allclose(scale.to_lab(working), values)
    assert torch.allclose(torch.autograd.grad(working.sum(), values)[0], sign * scale.slope(values))


def test_the_scales_on_offer_are_the_scales_used(make_spec, make_table):
    spec = make_spec(y={"goal": "minimize"})
    results = results_of(spec, make_table(9), "y")
    scales, values = Scales(spec.outcomes["y"], results), torch.from_numpy(results.values)
    for g in range(len(BENDS)):
        np.testing.assert_allclose(scales[g].from_lab(values), scales.targets[g], atol=1e-6)
        np.testing.assert_allclose(scales[g].slope(values), scales.slopes[g], 1e-6)


def test_left_out_errors_are_those_of_refitting(model):
    surrogate, groups = model.surrogates["y"], torch.arange(40) // 2
    kernel, draws, rows = surrogate.kernel, surrogate.draws, surrogate.rows
    covariance = Likelihood(kernel, rows).covariance(draws)[1]
    predicted = covariance[:, :2, 2:] @ torch.linalg.solve(covariance[:, 2:, 2:], rows.targets[2:])
    errors = conditioning.left_out(kernel, draws, rows, groups)
    assert torch.allclose(errors[:2], (rows.targets[:2] - predicted).mean(0)[:, 0])


def test_one_censored_result_gives_the_truncated_normal(make_spec, make_table):
    table = make_table(12, noise=0.5).assign(_bound_y=[1] + [0] * 11)
    surrogate = fit(make_spec(), table).surrogates["y"]
    rows, draws = surrogate.rows, surrogate.draws
    exact = rows._replace(bound=0 * rows.bound)
    covariance = Likelihood(surrogate.kernel, exact).covariance(draws)[1][0].numpy()
    gain, y = np.linalg.solve(covariance[1:, 1:], covariance[1:, 0]), rows.targets.numpy()[:, 0]
    mean, variance = gain @ y[1:], covariance[0, 0] - gain @ covariance[1:, 0]
    above = stats.truncnorm((y[0] - mean) / variance**0.5, np.inf, mean, variance**0.5).mean()
    expected = mean + (above - mean) * (1 - float(surrogate.noise[0]) / variance)
    found = surrogate.moments(torch.from_numpy(surrogate.results.codes[:1]))[0][0, 0]
    assert float(found) == pytest.approx(expected, abs=2e-3)


def test_blocks_hold_every_row_once(make_spec, make_table, monkeypatch):
    monkeypatch.setattr("nextbatch.model.blocks.BLOCK_ROWS", 20)
    rows = fit(make_spec(), make_table(47)).surrogates["y"].rows
    blocks, index = in_blocks([rows])
    assert blocks.targets.shape[2] > 1
    assert torch.equal(in_order(blocks.targets, index)[0], rows.targets)


def test_inducing_points_come_close_to_exact_inference(make_spec, make_table, monkeypatch):
    exact = fit(make_spec(), make_table(240)).surrogates["y"]
    monkeypatch.setattr(conditioning, "EXACT_ROWS", 100)
    sparse, new = Surrogate(exact.problem, exact.normals, exact.choice), uniform(50, 3)
    assert sparse.conditioned.weights.shape[1] == 100
    (mean, variance), (near_mean, near_variance) = exact.moments(new), sparse.moments(new)
    assert ((mean - near_mean) / variance.sqrt()).square().mean() < 0.1
    assert 0.95 < (near_variance / variance).median() < 1.5


def test_a_few_hundred_results_on_several_threads():
    script = """
import numpy, pandas, torch, nextbatch
torch.set_num_threads(2)
x = numpy.linspace(0, 1, 300)
spec = {"variables": {"x": {"min": 0, "max": 1}}, "outcomes": {"y": {}}}
model = nextbatch.fit(spec, pandas.DataFrame({"x": x, "y": numpy.sin(5 * x)}))
print(model.surrogates["y"].learnability)
"""
    env = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    line = [sys.executable, "-c", script]
    assert subprocess.check_output(line, env=env, text=True, timeout=120) == "learnable\n"
