"""What a batch tells its reader: why each run is there, what to expect, and what to know."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch

from nextbatch.model import MIN_RESULTS
from nextbatch.search.nearness import distinct
from nextbatch.search.request import Situation
from nextbatch.spec import columns
from nextbatch.spec.recipes import Floats
from nextbatch.spec.words import counted


def labelled(
    situation: Situation, recipes: pd.DataFrame, new: Floats, repeats: Floats, control: Floats
) -> pd.DataFrame:
    """`recipes` holds the three groups of codes, in that order."""
    why = [*_why(situation, new), *["repeat"] * len(repeats), *["control"] * len(control)]
    labels = {columns.WHY: np.array(why, dtype=str)}
    if situation.model:
        predicted = situation.model.predict(recipes)
        labels |= {str(name): figures.to_numpy() for name, figures in predicted.items()}
        labels |= _chances(situation, torch.tensor(np.vstack([new, repeats, control])))
    return pd.concat([recipes, pd.DataFrame(labels, recipes.index)], axis=1)


def _why(situation: Situation, new: Floats) -> list[str]:
    if situation.model is None:
        first = set(distinct(new))  # A classical design may hold the same run several times.
        return ["initial" if row in first else "repeat" for row in range(len(new))]
    exploring = situation.spec.batch.acquisition == "explore" or not situation.spec.goals
    if situation.blind or exploring or not len(new):
        return ["explore"] * len(new)
    return [
        "exploit" if best else "explore" for best in situation.utility.looks_best(torch.tensor(new))
    ]


def _chances(situation: Situation, points: torch.Tensor) -> dict[str, Floats]:
    utility, spec = situation.utility, situation.spec
    best = limits = np.full(len(points), np.nan)
    if len(points) and utility.goals and utility.goals.keys() == spec.goals.keys():
        best = utility.chance_to_beat_best(points).numpy()
    if len(points) and utility.limits.keys() == spec.outcome_rules.keys():
        limits = utility.log_within_limits(points, measured=True).exp().numpy()
    return {columns.CHANCE_BEST: best.round(3), columns.CHANCE_LIMITS: limits.round(3)}


def notes(situation: Situation, new: Floats) -> Iterator[str]:
    """Sentences about a batch for which these `new` recipes were found."""
    spec, found, noisy = situation.spec, len(new), " and ".join(situation.unlearnable)
    if situation.design:
        yield f"This first batch is a design of the kind {situation.design}."
    elif noisy and situation.blind:
        yield f"The results for {noisy} show no pattern beyond noise, so this batch explores."
    elif noisy:
        yield f"The results for {noisy} show no pattern beyond noise, so the other goals lead."
    elif situation.blind and found:
        yield f"Until each goal has {MIN_RESULTS} results, batches spread over what is allowed."
    elif not spec.goals:
        yield "No outcome has a goal, so this batch goes where the model is least sure."
    judged = situation.utility.limits if situation.model else {}
    if unjudged := [name for name in spec.outcome_rules if name not in judged]:
        yield f"There are too few results yet to judge {' and '.join(unjudged)}."
    elif judged and found and situation.utility.within_limits(torch.tensor(new)).max() < 0.05:
        yield f"No recipe was found that is likely to meet {' and '.join(judged)}."
    if found < situation.size and not situation.design:
        left = f"only {counted(found, 'new recipe')}" if found else "no new recipe"
        where = "for one shared setting" if situation.shared and found else "within the rules"
        yield (
            f"The space is exhausted: {left} could be found {where}. "
            "To go on, widen the variables, loosen a rule or add candidates."
        )
