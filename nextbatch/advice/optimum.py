"""The best predicted recipe in words and figures, and how far the runs bear it out."""

import numpy as np
import torch

from nextbatch.advice.aim import NoOptimumError
from nextbatch.advice.measured import Measured, as_recipe
from nextbatch.advice.optima import Optima
from nextbatch.advice.records import Estimate, Optimum
from nextbatch.advice.words import estimated, recipe_text
from nextbatch.model import Model
from nextbatch.model.predictive import Predictive
from nextbatch.search.nearness import distances
from nextbatch.spec import columns
from nextbatch.spec.recipes import Floats, to_recipes
from nextbatch.spec.words import listed

_SAME_RECIPE = 0.02
"""Runs within this share of the variables' ranges count as runs of the optimum."""


def todays_optimum(optima: Optima) -> int:
    if (row := optima.best(optima.today)) is None:
        limits = listed([*optima.aim.utility.limits] or ["what has proved makeable"])
        raise NoOptimumError(
            f"No allowed recipe is yet predicted to meet {limits}, so there is no optimum. "
            "The next batches look for one; otherwise loosen a limit."
        )
    return row


def predictions(model: Model, codes: Floats) -> list[tuple[dict[str, Estimate], bool]]:
    """Each recipe's true outcomes, centred as in `predict`, and if it is beyond the data."""
    frame = model.predict(to_recipes(model.spec, codes))
    ends = {}
    for name, outcome in model.spec.outcomes.items():
        mean = frame[f"{name}_mean"].to_numpy()
        if surrogate := model.surrogates.get(name):
            means, variances = surrogate.moments(torch.tensor(codes))
            true = Predictive(surrogate.scale, means, variances.sqrt(), outcome.limits)
            low, high = (end.numpy() for end in true.interval())
            ends[name] = np.column_stack([mean, np.minimum(low, mean), np.maximum(high, mean)])
        elif outcome.formula:
            ends[name] = np.column_stack([mean] * 3)
    return [
        (
            {
                name: Estimate(mean=e[i, 0], low=e[i, 1], high=e[i, 2])
                for name, e in ends.items()
                if np.isfinite(e[i]).all()
            },
            bool(beyond),
        )
        for i, beyond in enumerate(frame[columns.BEYOND])
    ]


def describe(optima: Optima, measured: Measured, row: int) -> Optimum:
    aim, codes = optima.aim, optima.codes[[row]]
    ((predicted, beyond),) = predictions(aim.model, codes)
    chance = float(aim.utility.within_limits(torch.tensor(codes))) if aim.utility.limits else None
    run_ids, confirmed, support = _support(optima, measured, codes, predicted)
    recipe = as_recipe(aim.spec, codes[0])
    goals = listed(f"{n} {estimated(predicted[n], g.unit)}" for n, g in aim.spec.goals.items())
    kind = "compromise" if aim.utility.pareto else "recipe"
    sentences = [f"Best predicted {kind}: {goals} at {recipe_text(recipe)}.", support]
    if aim.tentative:
        sentences.append("It is tentative: the model has not yet shown that it can predict.")
    if beyond:
        sentences.append("It lies beyond the data.")
    if chance is not None and chance < 0.975:
        sentences.append(f"The chance that it meets the limits on outcomes is {chance:.0%}.")
    if aim.noise:
        sentences.append(f"It leaves out {listed(aim.noise)}, whose results look like noise.")
    return Optimum(
        recipe=recipe,
        predicted=predicted,
        chance_within_limits=chance,
        beyond_data=beyond,
        tentative=aim.tentative,
        run_ids=run_ids,
        confirmed=confirmed,
        summary=" ".join(sentences),
    )


def _support(
    optima: Optima, measured: Measured, codes: Floats, predicted: dict[str, Estimate]
) -> tuple[tuple[str, ...], bool, str]:
    """The runs of this recipe, and whether they are repeats that agree with the prediction."""
    aim = optima.aim
    near = np.flatnonzero(distances(aim.spec, codes, measured.codes)[0] <= _SAME_RECIPE)
    name = next((n for n in aim.spec.goals if n in measured.results), next(iter(measured.results)))
    runs = measured.results[name].take(np.isin(measured.results[name].recipe, near))
    ids = tuple(map(str, runs.run_ids))
    if len(runs) < 2 or name not in aim.model.surrogates:
        made = f"Only run {ids[0]} has tried it" if len(runs) == 1 else "It has not been repeated"
        return ids, False, f"{made}, so it is not confirmed." if ids else "It has not been made."
    low, high = aim.model.surrogates[name].predictive(torch.tensor(codes)).interval()
    expected, mean = predicted[name], float(runs.values.mean())
    room = max(float(high - low) / len(runs) ** 0.5, expected.high - expected.low) / 2
    confirmed = abs(mean - expected.mean) <= room
    verdict = "confirm it" if confirmed else "do not bear it out"
    return (
        ids,
        confirmed,
        f"{len(ids)} runs {verdict}, with a mean of {measured.words(name, mean)}.",
    )
