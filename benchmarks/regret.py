"""Regret on test problems whose optimum is known.

Every planner starts from the same random feasible runs and adds batches of 5. Regret is the gap
between the optimum and the best true value among the runs that truly meet every limit; for two
goals it is the gap in hypervolume.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.peers import PLANNERS, Problem
from nextbatch.examples.labs import CONCRETE_NOISE, concrete_strength

BATCH = 5
PEERS = ("botorch", "optuna", "ax", "baybe", "alchemist")


@dataclass(frozen=True)
class Case:
    title: str
    variables: dict
    truth: Callable
    """Recipes to noise-free outcomes, a column for each of `noise`. Every goal is to maximise."""
    noise: dict
    optimum: float
    start: int = 20
    runs: int = 60
    linear: list = field(default_factory=list)
    at_least: dict = field(default_factory=dict)
    """Limits on outcomes. With two goals they are also the hypervolume's reference point."""
    goals: tuple = ("y",)
    too_slow: tuple = ()
    """Peers that take over five minutes for one campaign."""

    @property
    def problem(self):
        rules = [
            " + ".join(f"{weight} * {name}" for name, weight in weights.items()) + f" <= {limit}"
            for weights, limit in self.linear
        ] + [f"{name} >= {limit}" for name, limit in self.at_least.items()]
        spec = {
            "variables": self.variables,
            "outcomes": {o: {"goal": "maximize"} if o in self.goals else {} for o in self.noise},
            "constraints": {f"rule{i}": rule for i, rule in enumerate(rules)},
        }
        return Problem(spec, self.linear)

    def allows(self, recipes):
        excess = [recipes[list(w)] @ list(w.values()) - limit for w, limit in self.linear]
        return np.max([np.zeros(len(recipes)), *excess], axis=0) < 1e-3

    def regret(self, recipes):
        true = pd.DataFrame(self.truth(recipes), columns=list(self.noise))
        limits = pd.Series(self.at_least, dtype=float)
        true = true[self.allows(recipes) & (true[limits.index] >= limits).all(axis=1)]
        if len(self.goals) == 1:
            return self.optimum - true["y"].max()
        first, second = (true - limits).sort_values(self.goals[0], ascending=False).to_numpy().T
        return self.optimum - first @ np.diff(np.maximum.accumulate(second), prepend=0)


def tensors(function, x):
    """BoTorch's test functions are to be minimised."""
    import torch
    from botorch import test_functions

    name, *dimension = function
    problem = getattr(test_functions, name)(*dimension)
    return -problem.evaluate_true(torch.tensor(np.clip(np.asarray(x, dtype=float), 0, 1))).numpy()


def cube(d):
    return {f"x{i}": {"min": 0.0, "max": 1.0} for i in range(d)}


def gramacy(recipes):
    a, b = recipes["x0"], recipes["x1"]
    wave = a + 2 * b + 0.5 * np.sin(2 * np.pi * (a**2 - 2 * b)) - 1.5
    return np.column_stack([-a - b, wave, 1.5 - a**2 - b**2])


LEVELS = {"a": 0.9, "b": 0.55792, "c": 0.1}


def hartmann_with_category(recipes):
    return tensors(("Hartmann", 4), recipes.assign(x2=recipes["x2"].map(LEVELS))[list(cube(4))])


CONCRETE = {
    "cement": (102, 540),
    "slag": (0, 360),
    "fly_ash": (0, 200),
    "water": (121, 247),
    "superplasticizer": (0, 32),
    "coarse_aggregate": (800, 1145),
    "fine_aggregate": (590, 995),
    "age": (1, 56),
}
CONTINUOUS = {
    "hartmann": Case(
        "Hartmann-6, noise 0.1", cube(6), lambda x: tensors(("Hartmann", 6), x), {"y": 0.1}, 3.32237
    ),
    "concrete": Case(
        "Concrete stand-in, with its constraints (MPa)",
        {name: {"min": low, "max": high} for name, (low, high) in CONCRETE.items()},
        concrete_strength,
        {"y": CONCRETE_NOISE},
        76.7185,
        linear=[
            ({"cement": 0.35, "slag": 0.35, "fly_ash": 0.35, "water": -1.0}, 0.0),
            ({"cement": 0.9, "slag": 0.08, "fly_ash": 0.02}, 270.0),
        ],
        too_slow=("ax",),
    ),
    "sparse": Case(
        "Hartmann-4 among 20 variables, noise 0.05",
        cube(20),
        lambda x: tensors(("Hartmann", 4), x[["x2", "x7", "x11", "x18"]]),
        {"y": 0.05},
        3.134494,
    ),
}
FORMULATION = {
    "constrained": Case(
        "Gramacy, two measured limits, noise 0.01",
        cube(2),
        gramacy,
        {"y": 0.01, "wave": 0.01, "disc": 0.01},
        -0.599788,
        start=10,
        runs=30,
        at_least={"wave": 0.0, "disc": 0.0},
    ),
    "mixed": Case(
        "Hartmann-4 with one variable as a category, noise 0.05",
        cube(4) | {"x2": {"choices": list(LEVELS)}},
        hartmann_with_category,
        {"y": 0.05},
        3.134494,
        start=10,
        runs=30,
    ),
    "two_goals": Case(
        "Branin-Currin, hypervolume, noise 1 and 0.05",
        cube(2),
        lambda x: tensors(("BraninCurrin",), x),
        {"branin": 1.0, "currin": 0.05},
        59.36012,
        start=10,
        runs=40,
        at_least={"branin": -18.0, "currin": -6.0},
        goals=("branin", "currin"),
    ),
}
CASES = CONTINUOUS | FORMULATION


def recommended(case, results, seed):
    """BoTorch as its tutorials set it up, choosing a batch's runs one after another."""
    import torch
    from botorch.acquisition import qLogNoisyExpectedImprovement
    from botorch.acquisition.multi_objective import qLogNoisyExpectedHypervolumeImprovement
    from botorch.acquisition.objective import GenericMCObjective
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import MixedSingleTaskGP, SingleTaskGP
    from botorch.models.transforms import Normalize
    from botorch.optim import optimize_acqf, optimize_acqf_mixed
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    names, outcomes = list(case.variables), list(case.noise)
    choices = {name: v["choices"] for name, v in case.variables.items() if "choices" in v}
    coded = results.assign(**{n: results[n].map(listed.index) for n, listed in choices.items()})
    x, y = (torch.tensor(coded[part].to_numpy(dtype=float)) for part in (names, outcomes))
    levels = {names.index(name): list(range(len(listed))) for name, listed in choices.items()}
    ends = [
        (v.get("min", 0), v.get("max") or len(v["choices"]) - 1) for v in case.variables.values()
    ]
    bounds = x.new_tensor(ends).T
    if levels:
        model = MixedSingleTaskGP(x, y, list(levels))
    else:
        model = SingleTaskGP(x, y, input_transform=Normalize(len(names), bounds=bounds))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    if len(case.goals) > 1:
        reference = list(case.at_least.values())
        value = qLogNoisyExpectedHypervolumeImprovement(model, reference, x, prune_baseline=True)
    else:
        limits = [
            lambda y, name=name: case.at_least[name] - y[..., outcomes.index(name)]
            for name in case.at_least
        ]
        first = GenericMCObjective(lambda y, X=None: y[..., 0])
        value = qLogNoisyExpectedImprovement(model, x, objective=first, constraints=limits or None)
    rules = [
        (torch.tensor([names.index(name) for name in w]), -x.new_tensor(list(w.values())), -limit)
        for w, limit in case.linear
    ]
    effort = {
        "q": BATCH,
        "num_restarts": 10,
        "raw_samples": 512,
        "options": {"batch_limit": 5 if rules else 10, "init_batch_limit": 512, "maxiter": 200},
        "inequality_constraints": rules or None,
    }
    if levels:
        each = [dict(zip(levels, codes, strict=True)) for codes in product(*levels.values())]
        chosen, _ = optimize_acqf_mixed(value, bounds, fixed_features_list=each, **effort)
    else:
        chosen, _ = optimize_acqf(value, bounds, sequential=True, **effort)
    batch = pd.DataFrame(chosen.numpy(), columns=names)
    return batch.assign(**{n: [c[round(i)] for i in batch[n]] for n, c in choices.items()})


def campaign(planner, name, seed):
    """The regret after each batch."""
    case, rng = CASES[name], np.random.default_rng(seed)
    drawn = pd.DataFrame(
        {
            name: rng.choice(v["choices"], 2000)
            if "choices" in v
            else rng.uniform(v["min"], v["max"], 2000)
            for name, v in case.variables.items()
        }
    )
    drawn = drawn[case.allows(drawn)].reset_index(drop=True)
    noise = rng.normal(size=(case.runs, len(case.noise))) * list(case.noise.values())
    made, regrets = drawn[: case.start], []
    while len(made) < case.runs:
        results = made.copy()
        results[list(case.noise)] = case.truth(made).reshape(len(made), -1) + noise[: len(made)]
        step = 100 * seed + len(made)
        if planner == "random":
            batch = drawn[len(made) :][:BATCH]
        elif planner == "botorch":
            batch = recommended(case, results, step)
        else:
            batch = PLANNERS[planner](case.problem, results, BATCH, None, step)
        made = pd.concat([made, batch[list(case.variables)]], ignore_index=True)
        regrets.append(float(case.regret(made)))
    return regrets


def compare(names, seeds, peers):
    rows = []
    for name in names:
        cases = [[name, seed] for seed in seeds]
        able = [peer for peer in peers if peer not in CASES[name].too_slow]
        final = {
            planner: np.array(harness.measure("benchmarks.regret:campaign", planner, cases))[:, -1]
            for planner in ("nextbatch", "random", *able)
        }
        best = min(able, key=lambda peer: final[peer].mean(), default="random")
        ratio = harness.interval(lambda a, b: a.mean() / b.mean(), final[best], final["nextbatch"])
        cells = {p: f"{each.mean():.3g} / {np.median(each):.3g}" for p, each in final.items()}
        regrets = [cells.get(planner, "not run") for planner in ("nextbatch", "random", *peers)]
        rows.append([CASES[name].title, CASES[name].runs, *regrets, ratio])
    headings = ["Regret, mean / median", "Runs", "nextbatch", "random", *peers]
    harness.print_table([*headings, "best peer ÷ nextbatch"], rows)


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 15), metavar=("FROM", "BELOW"))
    parser.add_argument("--problems", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peers", nargs="*", default=PEERS)
    args = parser.parse_args()
    for group, able in ((FORMULATION, ("botorch",)), (CONTINUOUS, PEERS)):
        if names := [name for name in args.problems if name in group]:
            compare(names, range(*args.seeds), [peer for peer in args.peers if peer in able])


if __name__ == "__main__":
    main()
