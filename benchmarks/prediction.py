"""Prediction from few results: error, honest intervals, and telling signal from noise.

Train on the first rows of `default_rng(seed).permutation(n)` and test on the rest. The log score
is the mean log density of the results under a normal with the predicted mean and deviation, which
is all that the peers give; "exact" scores the distribution that nextbatch's intervals come from.
"""

import numpy as np
import pandas as pd

from benchmarks import harness, pools

SETS = {
    "concrete": "lab/concrete",
    "concrete+ratios": "lab/concrete",
    **{name: f"pools/{name}" for name in ("agnp", "crossed_barrel", "p3ht", "arylation", "oer")},
}
RATIOS = {
    "water_binder": "water / (cement + slag + ash)",
    "cement_binder": "cement / (cement + slag + ash)",
    "ash_binder": "ash / (cement + slag + ash)",
    "log_age": "log(age)",
}
GP_PEERS = ("botorch", "textbook")
RMSE, COVERAGE, LOG_SCORE, EXACT = range(4)


def spec_for(name, rows):
    features = {"features": RATIOS} if name.endswith("+ratios") else {}
    return pools.spec_of(rows, pools.GOALS.get(name, "maximize")) | features


def ours(name, rows, train, test):
    import torch

    import nextbatch
    from nextbatch.spec.recipes import to_codes

    model = nextbatch.fit(spec_for(name, rows), rows.iloc[train])
    new = rows.iloc[test]
    predictive = model.surrogates[rows.columns[-1]].predictive(
        torch.tensor(to_codes(model.spec, new))
    )
    exact = predictive.log_density(torch.tensor(new.iloc[:, -1].to_numpy())).mean()
    return *model.predict(new).to_numpy()[:, :4].astype(float).T, float(exact)


def peer(method, name, rows, train, test):
    """A peer that is told the ratios gets those four inputs alone, which suits it best."""
    inputs, y = rows.iloc[:, :-1], rows.iloc[train, -1].to_numpy()
    if name.endswith("+ratios"):
        inputs = pd.DataFrame({key: inputs.eval(formula) for key, formula in RATIOS.items()})
    x = pd.get_dummies(inputs).to_numpy(dtype=float)
    x = (x - x.min(0)) / np.ptp(x, axis=0)
    mean, sd = {"botorch": _botorch, "textbook": _textbook, "forest": _forest}[method](
        x[train], y, x[test]
    )
    return mean, sd, mean - 1.96 * sd, mean + 1.96 * sd, np.nan


def _botorch(x, y, new):
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(0)
    model = SingleTaskGP(torch.tensor(x), torch.tensor(y)[:, None])
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(new)[:, None], observation_noise=True)
    return posterior.mean.numpy().ravel(), posterior.variance.sqrt().numpy().ravel()


def _textbook(x, y, new):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    shape = kernels.Matern(np.ones(x.shape[1]), (1e-2, 1e2), nu=2.5)
    kernel = kernels.ConstantKernel() * shape + kernels.WhiteKernel(0.1, (1e-6, 1e1))
    model = GaussianProcessRegressor(
        kernel, normalize_y=True, n_restarts_optimizer=10, random_state=0
    )
    return model.fit(x, y).predict(new, return_std=True)


def _forest(x, y, new):
    from sklearn.ensemble import RandomForestRegressor

    return RandomForestRegressor(random_state=0).fit(x, y).predict(new), np.full(len(new), np.nan)


def split(method, data, name, size, seed):
    """RMSE, coverage of the 95% interval, and the two log scores."""
    rows = pools.read(data, SETS[name])
    parts = np.split(np.random.default_rng(seed).permutation(len(rows)), [size])
    mean, sd, low, high, exact = (
        ours(name, rows, *parts) if method == "nextbatch" else peer(method, name, rows, *parts)
    )
    y = rows.iloc[parts[1], -1].to_numpy()
    log_score = np.mean(-(((y - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi)))
    return np.sqrt(np.mean((y - mean) ** 2)), np.mean((low <= y) & (y <= high)), log_score, exact


def verdict(_, data, shuffled, seed):
    import nextbatch

    rows, rng = pools.read(data, "lab/concrete"), np.random.default_rng(seed)
    some = rows.iloc[rng.permutation(len(rows))[:60]]
    if shuffled:
        some = some.assign(strength=rng.permutation(some["strength"].to_numpy()))
    return nextbatch.fit(spec_for("concrete", rows), some).surrogates["strength"].learnability


def measure(method, data, names, size, seeds):
    """`figures x data sets x seeds`."""
    cases = [[data, name, size, seed] for name in names for seed in seeds]
    answers = harness.measure("benchmarks.prediction:split", method, cases)
    return np.array(answers).T.reshape(4, len(names), -1)


def compare(data, seeds):
    found = {m: measure(m, data, SETS, 40, seeds) for m in ("nextbatch", *GP_PEERS, "forest")}
    rows = []
    for i, name in enumerate(SETS):
        means = {method: figures[:, i].mean(-1) for method, figures in found.items()}
        cells = ["{:.3g} / {:.3f} / {:.2f}".format(*means[m]) for m in ("nextbatch", *GP_PEERS)]
        rows.append(
            [name, *cells, f"{means['forest'][RMSE]:.3g}", f"{means['nextbatch'][EXACT]:.2f}"]
        )
    coverage = [f"{found[m][COVERAGE].mean():.3f}" for m in ("nextbatch", *GP_PEERS)]
    rows.append(["mean coverage", *coverage, "", ""])

    def ratio(own, *peers):
        return np.exp(np.log(own.mean(-1) / np.min([p.mean(-1) for p in peers], axis=0)).mean())

    errors = [found[method][RMSE] for method in ("nextbatch", *GP_PEERS)]
    rows.append(["RMSE ÷ the better GP peer's", harness.interval(ratio, *errors), *[""] * 4])
    heading = "40 rows: RMSE / coverage / log score"
    harness.print_table([heading, *found, "nextbatch's exact log score"], rows)


def at_other_sizes(data, seeds):
    rows = []
    for size in (15, 200):
        names = [name for name, path in SETS.items() if len(pools.read(data, path)) > size]
        shares = measure("nextbatch", data, names, size, seeds)[COVERAGE].mean(-1)
        cells = dict(zip(names, map("{:.3f}".format, shares), strict=True))
        rows.append([size, *(cells.get(name, "too few") for name in SETS), f"{shares.mean():.3f}"])
    harness.print_table(["Coverage, by rows", *SETS, "mean"], rows)


def signal_and_noise(data):
    from nextbatch.model import repeatability
    from nextbatch.spec import load_spec

    rows = []
    for shuffled, right in ((False, "learnable"), (True, "unlearnable")):
        cases = [[data, shuffled, seed] for seed in range(20)]
        verdicts = harness.measure("benchmarks.prediction:verdict", "nextbatch", cases)
        subject = f"60 rows of concrete{', shuffled,' * shuffled}"
        rows.append([f"{subject} called {right}", f"{verdicts.count(right)} of 20"])
    barrels = pools.read(data, "lab/crossed_barrel_replicates")
    sd, _ = repeatability(load_spec(spec_for("barrels", barrels)), barrels, "toughness")
    rows.append(["repeatability of crossed_barrel_replicates", f"{sd:.2f}"])
    harness.print_table(["Signal and noise", "nextbatch"], rows)


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 15), metavar=("FROM", "BELOW"))
    args = parser.parse_args()
    compare(args.data, range(*args.seeds))
    at_other_sizes(args.data, range(*args.seeds))
    signal_and_noise(args.data)


if __name__ == "__main__":
    main()
