"""One decision by each planner, on its defaults, behind one signature.

`PLANNERS[name](problem, results, n, candidates, seed)` returns `n` recipes. Only nextbatch, random,
BoTorch and BayBE can choose from a pool of `candidates`; they keep its index.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Problem:
    spec: dict
    """A nextbatch spec with one outcome."""
    linear: list = field(default_factory=list)
    """The spec's rules for the peers: (weights by variable, limit), meaning sum <= limit."""
    related: pd.DataFrame | None = None
    """Results of an earlier campaign."""

    @property
    def variables(self):
        return self.spec["variables"]

    @property
    def outcome(self):
        return next(iter(self.spec["outcomes"]))

    @property
    def minimize(self):
        return self.spec["outcomes"][self.outcome]["goal"] == "minimize"

    def with_features(self, frame):
        """For a peer on a pool, a declared feature is one more column."""
        for name, formula in self.spec.get("features", {}).items():
            frame = frame.assign(**{name: frame.eval(formula)})
        return frame[[*self.variables, *self.spec.get("features", {})]]


def nextbatch(problem, results, n, candidates, seed):
    import nextbatch

    related = {} if problem.related is None else {"related": {"earlier": problem.related}}
    spec = problem.spec | {"seed": seed}
    return nextbatch.suggest(spec, results, n=n, candidates=candidates, **related)


def nextbatch_with_cv(problem, results, n, candidates, seed):
    import nextbatch
    from nextbatch.model import diagnose
    from nextbatch.search import Request, choose

    model = nextbatch.fit(problem.spec | {"seed": seed}, results)
    diagnose(model)
    return choose(Request(model.spec, model.table, n), model).batch


def random(problem, results, n, candidates, seed):
    return candidates.sample(min(n, len(candidates)), random_state=seed * 1000 + len(results))


def _numbers(problem, frame):
    """Categories one-hot, or as the principal components of their descriptors."""
    parts = []
    for name, column in problem.with_features(frame).items():
        variable = problem.variables.get(name, {})
        if "descriptors" in variable:
            table = pd.DataFrame(variable["descriptors"]).T
            scores = np.linalg.svd((table - table.mean()) / table.std(), full_matrices=False).U
            parts.append(scores[table.index.get_indexer(column), :-1])
        elif "choices" in variable:
            parts.append(column.to_numpy()[:, None] == np.array(variable["choices"]))
        else:
            parts.append(column.to_numpy()[:, None])
    return np.hstack(parts).astype(float)


def botorch(problem, results, n, candidates, seed):
    import torch
    from botorch.acquisition.logei import qLogNoisyExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import MultiTaskGP, SingleTaskGP
    from botorch.optim import optimize_acqf, optimize_acqf_discrete
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    names = list(problem.variables)
    if candidates is None:
        low, high = np.array([[v["min"], v["max"]] for v in problem.variables.values()]).T
    else:
        everything = _numbers(problem, pd.concat([results, candidates]))
        low, high = everything.min(0), everything.max(0)
    span = np.where(high > low, high - low, 1.0)

    def inputs(frame):
        return torch.tensor((_numbers(problem, frame) - low) / span)

    def targets(frame):
        return torch.tensor(frame[[problem.outcome]].to_numpy()) * (-1 if problem.minimize else 1)

    if problem.related is None:
        model = SingleTaskGP(inputs(results), targets(results))
    else:
        tasks = torch.tensor([0.0] * len(results) + [1.0] * len(problem.related))[:, None]
        both = pd.concat([results, problem.related])
        model = MultiTaskGP(
            torch.hstack([inputs(both), tasks]), targets(both), -1, output_tasks=[0]
        )
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    acquisition = qLogNoisyExpectedImprovement(model, inputs(results))
    if candidates is not None:
        pool = inputs(candidates)
        chosen, _ = optimize_acqf_discrete(acquisition, min(n, len(pool)), pool)
        return candidates.iloc[torch.cdist(chosen, pool).argmin(1).numpy()]
    rules = []
    for weights, limit in problem.linear:
        row = np.array([weights.get(name, 0.0) for name in names])
        used = np.flatnonzero(row)
        rules.append((torch.tensor(used), torch.tensor(-(row * span)[used]), row @ low - limit))
    cube = torch.tensor([[0.0] * len(names), [1.0] * len(names)], dtype=torch.float64)
    chosen, _ = optimize_acqf(
        acquisition, cube, n, 10, raw_samples=512, inequality_constraints=rules or None
    )
    return pd.DataFrame(low + chosen.numpy() * span, columns=names)


def baybe(problem, results, n, candidates, seed):
    from baybe import Campaign, parameters
    from baybe.constraints import ContinuousLinearConstraint
    from baybe.recommenders import BotorchRecommender
    from baybe.searchspace import SearchSpace, SubspaceDiscrete
    from baybe.settings import Settings
    from baybe.targets import NumericalTarget

    objective = NumericalTarget(problem.outcome, minimize=problem.minimize).to_objective()
    if candidates is None:
        ranges = [
            parameters.NumericalContinuousParameter(name, (v["min"], v["max"]))
            for name, v in problem.variables.items()
        ]
        rules = [
            ContinuousLinearConstraint(list(w), "<=", coefficients=list(w.values()), rhs=limit)
            for w, limit in problem.linear
        ]
        campaign = Campaign(SearchSpace.from_product(ranges, rules), objective)
        campaign.add_measurements(results)
        with Settings(random_seed=seed):
            return campaign.recommend(n)
    pool = problem.with_features(candidates)
    both = pd.concat([results, problem.related])
    measured = problem.with_features(both).assign(**{problem.outcome: both[problem.outcome]})
    listed = []
    for name in pool:
        variable = problem.variables.get(name, {})
        if "descriptors" in variable:
            table = pd.DataFrame(variable["descriptors"]).T
            listed.append(parameters.CustomDiscreteParameter(name, table))
        elif "choices" in variable:
            listed.append(parameters.CategoricalParameter(name, variable["choices"]))
        else:
            values = sorted({*pool[name], *measured[name]})
            listed.append(parameters.NumericalDiscreteParameter(name, values))
    if problem.related is not None:
        listed.append(parameters.TaskParameter("task", ["now", "earlier"], active_values=["now"]))
        pool = pool.assign(task="now")
        measured["task"] = ["now"] * len(results) + ["earlier"] * len(problem.related)
    # from_dataframe would check every value again, for seconds that are no part of a decision.
    space = SearchSpace(SubspaceDiscrete(parameters=listed, exp_rep=pool))
    with Settings(random_seed=seed):
        chosen = BotorchRecommender().recommend(
            min(n, len(pool)), space, objective, measured.reset_index(drop=True)
        )
    return candidates.loc[chosen.index]


def ax(problem, results, n, candidates, seed, cross_validated=False):
    from ax.adapter.cross_validation import cross_validate
    from ax.api.client import Client
    from ax.api.configs import RangeParameterConfig

    client = Client(random_seed=seed)
    client.configure_experiment(
        [
            RangeParameterConfig(name, (float(v["min"]), float(v["max"])), "float")
            for name, v in problem.variables.items()
        ],
        parameter_constraints=[
            " + ".join(f"{w} * {name}" for name, w in weights.items()) + f" <= {limit}"
            for weights, limit in problem.linear
        ],
    )
    client.configure_optimization(("-" if problem.minimize else "") + problem.outcome)
    client.configure_generation_strategy(initialize_with_center=False)
    for row in results.astype(float).to_dict("records"):
        trial = client.attach_trial({name: row[name] for name in problem.variables})
        client.complete_trial(trial, {problem.outcome: row[problem.outcome]})
    chosen = pd.DataFrame(client.get_next_trials(n).values())
    if cross_validated:
        cross_validate(client._generation_strategy.adapter)
    return chosen


def ax_with_cv(*decision):
    return ax(*decision, cross_validated=True)


def optuna(problem, results, n, candidates, seed):
    import optuna

    def excess(trial):
        return [
            sum(w * trial.params[name] for name, w in weights.items()) - limit
            for weights, limit in problem.linear
        ]

    space = {
        name: optuna.distributions.FloatDistribution(v["min"], v["max"])
        for name, v in problem.variables.items()
    }
    sampler = optuna.samplers.GPSampler(
        seed=seed, n_startup_trials=1, constraints_func=excess if problem.linear else None
    )
    study = optuna.create_study(
        direction="minimize" if problem.minimize else "maximize", sampler=sampler
    )
    for row in results.to_dict("records"):
        study.enqueue_trial({name: row[name] for name in space})
        study.tell(study.ask(space), row[problem.outcome])
    return pd.DataFrame([study.ask(space).params for _ in range(n)])


def alchemist(problem, results, n, candidates, seed):
    """Its training always cross-validates."""
    import torch
    from alchemist_core import OptimizationSession

    torch.manual_seed(seed)
    session = OptimizationSession()
    for name, v in problem.variables.items():
        session.add_variable(name, "real", bounds=(float(v["min"]), float(v["max"])))
    for weights, limit in problem.linear:
        session.add_input_constraint("inequality", weights, limit)
    for row in results.astype(float).to_dict("records"):
        session.add_experiment(
            {name: row[name] for name in problem.variables}, row[problem.outcome]
        )
    session.train_model(backend="botorch")
    goal = "minimize" if problem.minimize else "maximize"
    return session.suggest_next("qEI", goal, n)[list(problem.variables)]


PLANNERS = {
    planner.__name__: planner
    for planner in (
        nextbatch,
        nextbatch_with_cv,
        random,
        botorch,
        baybe,
        ax,
        ax_with_cv,
        optuna,
        alchemist,
    )
}
