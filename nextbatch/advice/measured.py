"""What the results say by themselves, with no model: the best recipe, and if it is confirmed."""

from functools import cached_property

import numpy as np
import pandas as pd

from nextbatch.advice.records import Best, Recipe
from nextbatch.advice.words import digits_for, recipe_text
from nextbatch.model.repeats import repeatability
from nextbatch.model.results import Indices, Results, results_of, same_rows
from nextbatch.spec import Outcome, Spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import Flags, Floats, by_name, feasible, own_rows, planned, to_codes
from nextbatch.spec.words import amount, counted, figure, listed

_ON_TIME = 0.1
"""A result within this share of the age that counts stands for that age."""


def best_measured(spec: Spec, table: pd.DataFrame) -> list[Best]:
    """For each goal, the best of the recipes that meet every bound, rule and limit."""
    return Measured(spec, table).best()


def merit(outcome: Outcome, values: Floats) -> Floats:
    """An outcome in its own units, turned so that higher is better."""
    if outcome.goal != "match":
        return -values if outcome.goal == "minimize" else values
    return -np.abs(values - middle_of(outcome))


def middle_of(outcome: Outcome) -> float:
    """What a goal to match aims at."""
    return sum(outcome.window or ()) / 2 if outcome.target is None else outcome.target


def on_target(outcome: Outcome, values: Floats) -> Flags | None:
    """None where there is no target. To match a target is to be within `smallest_difference`."""
    if outcome.window:
        return (outcome.window[0] <= values) & (values <= outcome.window[1])
    if outcome.target is None:
        return None
    if outcome.goal != "match":
        return values <= outcome.target if outcome.goal == "minimize" else values >= outcome.target
    slack = outcome.smallest_difference
    return None if slack is None else np.abs(values - outcome.target) <= slack


def with_targets(spec: Spec) -> dict[str, Outcome]:
    """The goals of which `on_target` can tell."""
    return {name: g for name, g in spec.goals.items() if on_target(g, np.zeros(1)) is not None}


def as_recipe(spec: Spec, codes: Floats) -> Recipe:
    return {
        name: variable.choices[int(code)] if variable.choices else float(code)
        for (name, variable), code in zip(spec.variables.items(), codes, strict=True)
        if name in spec.recipe_variables and np.isfinite(code)
    }


class Measured:
    """The campaign's recipes, each with the mean of its results at the age that counts."""

    def __init__(self, spec: Spec, table: pd.DataFrame) -> None:
        self.spec, self.table = spec, own_rows(table)
        codes = to_codes(spec, self.table)
        chosen = np.array([name in spec.recipe_variables for name in spec.variables])
        first = codes[np.unique(same_rows(codes[:, chosen]), return_index=True)[1]]
        self.codes: Floats = np.where(chosen | np.isnan(planned(spec)), first, planned(spec))
        """One row for each recipe."""
        self.results = {name: self._that_count(name) for name in spec.measured}
        self.values = by_name(spec, self.codes)
        for name, results in self.results.items():
            self.values[name] = self._means(name, results.values)
        for name in spec.outcomes.keys() - spec.measured.keys():
            self.values[name] = evaluate(spec.formulas[name], self.values) + np.zeros(len(first))

    def _that_count(self, name: str) -> Results:
        """One result for each run: the nearest to the outcome's age, or else to the goal's."""
        spec, results = self.spec, results_of(self.spec, self.table, name)
        away = np.zeros(len(results))
        if spec.age:
            own = spec.outcomes[name].at
            at = (own or by_name(spec, planned(spec)))[spec.age]
            away = np.abs(by_name(spec, results.codes)[spec.age] - at)
            away[(away > _ON_TIME * abs(at)) & bool(own)] = np.inf
        rows = np.argsort(away, kind="stable")[: np.isfinite(away).sum()]
        return results.take(np.sort(rows[np.unique(results.run[rows], return_index=True)[1]]))

    def _means(self, name: str, values: Floats) -> Floats:
        """Each recipe's mean of `values`, which has a figure for each result of an outcome."""
        recipe, n = self.results[name].recipe, len(self.codes)
        counts = np.bincount(recipe, minlength=n)
        return np.bincount(recipe, values, n) / np.where(counts, counts, np.nan)

    @cached_property
    def feasible(self) -> Flags:
        """A limit on an outcome is met only where a result shows it: not by a blank, nor by
        ">5000" where the limit is 8000."""
        spec, anything = self.spec, np.isfinite([self.values[n] for n in self.results]).any(axis=0)
        allowed = feasible(spec, self.codes, steps=False) & anything
        for rule in spec.outcome_rules.values():
            names = rule.names & self.results.keys()
            allowed &= np.isfinite([self.values[name] for name in names]).all(axis=0)
            for ends in zip(*map(self._extremes, names), strict=True):
                allowed &= evaluate(rule, self.values | dict(zip(names, ends, strict=True)))
        return allowed

    def _extremes(self, name: str) -> tuple[Floats, Floats]:
        """The means with each result such as "<200" just past its figure, and as far as can be."""
        values, side = self.results[name].values, self.results[name].bound
        least = 1e-6 * values if (values > 0).all() else -1e100
        low, high = self.spec.outcomes[name].limits or (least, 1e100)
        far = np.where(side < 0, low, np.where(side > 0, high, values))
        return self._means(name, values + 1e-6 * side * np.abs(values)), self._means(name, far)

    def words(self, outcome: str, value: float) -> str:
        """A value with its unit, and with digits enough to tell the recipes apart."""
        means = self.values[outcome][np.isfinite(self.values[outcome])]
        return amount(value, self.spec.unit(outcome), digits_for(value, np.ptp(means) / 10))

    def runs_of(self, recipe: int, outcome: str) -> Results:
        """A computed outcome has no results of its own, so its runs are those of any other."""
        names = [outcome] if outcome in self.results else list(self.results)
        found = (self.results[n].take(self.results[n].recipe == recipe) for n in names)
        return max(found, key=len)

    def margin(self, recipe: int, outcome: str) -> float | None:
        """Half the 95% interval of a recipe's mean, from the noise declared or seen in repeats."""
        if outcome not in self.results:
            return 0.0
        runs = self.runs_of(recipe, outcome)
        if np.isfinite(runs.noise).all():
            return float(1.96 * np.sqrt((runs.noise**2).sum()) / len(runs))
        if len(runs) < 2 or not (pooled := repeatability(self.spec, self.table, outcome)):
            return None
        from scipy.special import stdtrit

        return float(stdtrit(pooled[1], 0.975) * pooled[0] / np.sqrt(len(runs)))

    def ranked(self, outcome: str) -> Indices:
        """The feasible recipes, best first. A result such as "<200" vouches for nothing above."""
        goal = self.spec.outcomes[outcome]
        scores = np.where(self.feasible, merit(goal, self.values[outcome]), np.nan)
        if results := self.results.get(outcome):
            better = {"maximize": 1, "minimize": -1}.get(goal.goal or "", 0)
            scores[results.recipe[(results.bound != 0) & (results.bound != better)]] = np.nan
        return np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]

    def best(self) -> list[Best]:
        rankings = {name: self.ranked(name) for name in self.spec.goals}
        return [self._best(name, order) for name, order in rankings.items() if len(order)]

    def _best(self, name: str, order: Indices) -> Best:
        goal, recipe = self.spec.goals[name], int(order[0])
        value, runs = float(self.values[name][recipe]), self.runs_of(recipe, name)
        margin = self.margin(recipe, name)
        confirmed = len(runs) > 1 and self._borne_out(name, runs, order)
        settings = as_recipe(self.spec, self.codes[recipe])
        ids = tuple(map(str, runs.run_ids))
        shown = listed(ids, 4)
        if goal.formula:
            support = f"computed for run {ids[0]}"
        elif len(runs) == 1:
            support = f"from run {shown} alone; no repeat has confirmed it"
        else:
            spread = f" ± {figure(margin, 2)}" if margin else ""
            verdict = "confirm it" if confirmed else "disagree too much to confirm it"
            support = f"the mean{spread} of {counted(len(runs), 'run')} ({shown}), which {verdict}"
        met = on_target(goal, np.array(value))
        return Best(
            outcome=name,
            value=value,
            recipe=settings,
            run_ids=ids,
            low=None if margin is None else value - margin,
            high=None if margin is None else value + margin,
            confirmed=confirmed,
            meets_target=None if met is None else bool(met),
            summary=f"Best measured {name}: {self.words(name, value)} at {recipe_text(settings)}, "
            f"{support}.",
        )

    def _borne_out(self, name: str, runs: Results, order: Indices) -> bool:
        """The best result was picked for being the best, so the others must stand without it:
        nearer to it than to the typical recipe, or within the difference that matters."""
        goal = self.spec.goals[name]
        if goal.formula:
            return True
        scores = np.sort(merit(goal, runs.values))
        others = merit(goal, self.values[name][order[1:]])
        typical = np.median(others) if len(others) else scores[-1]
        room = max((scores[-1] - typical) / 2, goal.smallest_difference or 0.0)
        return bool(scores[-1] - scores[:-1].mean() <= room)

    def target_confirmed(self) -> int | None:
        """A feasible recipe that has been repeated and whose whole interval meets every target."""
        met = {n: on_target(g, self.values[n]) for n, g in with_targets(self.spec).items()}
        if not met:
            return None
        for recipe in map(
            int, np.flatnonzero(np.array([self.feasible, *met.values()]).all(axis=0))
        ):
            if all(self._surely_on_target(recipe, name) for name in met):
                return recipe
        return None

    def _surely_on_target(self, recipe: int, name: str) -> bool:
        if recipe not in self.ranked(name) or len(self.runs_of(recipe, name)) < 2:
            return False
        if (margin := self.margin(recipe, name)) is None:
            return False
        ends = self.values[name][recipe] + np.array([-margin, margin])
        return bool(np.all(on_target(self.spec.goals[name], ends)))

    def front(self) -> tuple[dict[str, float], ...]:
        """The goals of the feasible recipes that no other beats on all."""
        goals = self.spec.goals
        if not goals:
            return ()
        rows, *others = (self.ranked(name) for name in goals)
        for other in others:
            rows = rows[np.isin(rows, other)]
        scores = np.column_stack([merit(g, self.values[n][rows]) for n, g in goals.items()])
        rows, scores = rows[order := np.lexsort(-scores.T[::-1])], scores[order]
        front = []
        while len(rows):
            front.append({name: float(self.values[name][rows[0]]) for name in goals})
            rows, scores = rows[left := (scores > scores[0]).any(axis=1)], scores[left]
        return tuple(front)
