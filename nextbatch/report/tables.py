"""The page's tables, as rows of text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nextbatch.model.records import Prediction, share_inside
from nextbatch.report import style
from nextbatch.report.contents import Contents
from nextbatch.report.headline import Standing
from nextbatch.spec import Spec, columns
from nextbatch.spec.words import figure

MOST_ROWS = 100
_MOST_INTERVALS = 3


def setting(value: Any) -> str:
    """A variable's value with every digit that the lab would weigh."""
    return value if isinstance(value, str) else "–" if pd.isna(value) else figure(value, 6)


def chance(share: float) -> str:
    """Never a certainty."""
    if pd.isna(share):
        return "–"
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


@dataclass(frozen=True)
class Column:
    """One recipe in the table of the best."""

    title: str
    note: str
    cells: dict[str, str]


def best_recipes(contents: Contents, standings: Sequence[Standing]) -> list[Column]:
    """The starting recipe, the best of each goal, and the best predicted."""

    def column(title: str, note: str, recipe: dict[str, Any], results: dict[str, float]) -> Column:
        cells = {name: setting(value) for name, value in recipe.items()}
        return Column(title, note, cells | {name: figure(y) for name, y in results.items()})

    found = []
    for one in standings:
        best, alone = one.best, len(standings) == 1
        if alone and one.start and one.start != best.recipe:
            found.append(column("Start", "measured", one.start, one.start_results))
        title = "Best" if alone else f"Best {best.outcome}"
        found.append(column(title, best.run_ids[0], best.recipe, one.results))
    if optimum := contents.advice.best_predicted:
        note = "beyond the data" if optimum.beyond_data else "model's best"
        predicted = {name: estimate.mean for name, estimate in optimum.predicted.items()}
        found.append(column("Predicted", note, optimum.recipe, predicted))
    return found


@dataclass(frozen=True)
class Interval:
    """A prediction, and its places as percentages of a scale that the whole batch shares."""

    mean: str
    span: str
    places: list[float]
    """Of the interval's start, the mean and the interval's end."""
    best: float | None


def intervals(contents: Contents) -> dict[str, list[Interval]]:
    """For the goals and then the other outcomes, one for each run of the batch."""
    spec, batch, found = contents.spec, contents.batch.head(MOST_ROWS), {}
    best = {one.outcome: one.value for one in contents.advice.best_measured}
    for name in dict.fromkeys([*spec.goals, *spec.outcomes]):
        parts = batch.reindex(columns=[f"{name}_{part}" for part in ("low", "mean", "high")])
        figures = parts.to_numpy(dtype=float)
        if not len(figures) or not np.isfinite(figures).all():
            continue
        least, most = style.extent(figures, best.get(name, np.nan), margin=0.02)
        places = (100 * (figures - least) / (most - least)).round(1).tolist()
        mark = round(100 * (best[name] - least) / (most - least), 1) if name in best else None
        found[name] = [
            Interval(figure(mean), f"{figure(low)} to {figure(high)}" * (low < high), place, mark)
            for (low, mean, high), place in zip(figures.tolist(), places, strict=True)
        ]
    return dict(list(found.items())[:_MOST_INTERVALS])


def recipe_columns(spec: Spec, batch: pd.DataFrame, most: int = 8) -> list[list[str]]:
    """The batch's variables, in even groups that each fit across a sheet of paper."""
    names = [name for name in spec.variables if name in batch and batch[name].notna().any()]
    return [group.tolist() for group in np.array_split(names, -(-len(names) // most) or 1)]


def chances(spec: Spec, batch: pd.DataFrame) -> dict[str, str]:
    """The heading of each column of chances that the batch has."""
    front = len(spec.goals) > 1 and not any(goal.weight for goal in spec.goals.values())
    aim = "of a new trade-off" if front else "to beat the best"
    headings = {columns.CHANCE_BEST: f"Chance {aim}"}
    if spec.outcome_rules:
        headings[columns.CHANCE_LIMITS] = "Chance within the limits"
    return {
        key: words for key, words in headings.items() if key in batch and batch[key].notna().any()
    }


def held(predictions: tuple[Prediction, ...]) -> int:
    """How many results fell inside their intervals."""
    return round(share_inside(predictions) * len(predictions))
