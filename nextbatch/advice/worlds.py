"""What a simulated campaign runs against: real results, a function, or the campaign's own model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch

from nextbatch import lab
from nextbatch.advice.measured import Measured
from nextbatch.errors import DataError
from nextbatch.model import Model, Surrogate
from nextbatch.model.results import Indices, same_rows
from nextbatch.search import Region
from nextbatch.search.draws import Draws
from nextbatch.search.nearness import distinct
from nextbatch.spec import Spec, SpecLike, columns, load_spec
from nextbatch.spec.recipes import Floats, planned, to_codes, to_recipes
from nextbatch.spec.words import listed

Outcomes = dict[str, Floats]
"""The true value of each measured outcome, at its own age, for each of some recipes."""

_SURVEY = 2000
_ANCHORS = 384


class Lab(ABC):
    """A world as one seed finds it."""

    @abstractmethod
    def run(self, codes: Floats, rng: np.random.Generator) -> tuple[Outcomes, pd.DataFrame]:
        """The truth, and the table that a lab would report, indexed by row of `codes`."""


class World(ABC):
    source: Literal["pool", "function", "posterior"]
    spec: Spec
    candidates: pd.DataFrame | None = None
    results: pd.DataFrame | None = None
    """The table to go on from. Without one, a campaign begins with its initial design."""

    @abstractmethod
    def labs(self, seeds: Sequence[int]) -> Sequence[Lab]: ...

    @abstractmethod
    def survey(self) -> tuple[Floats, Outcomes]:
        """An even sample of the allowed recipes, with their true outcomes."""


class Pool(World, Lab):
    """Real results. A run reports one of its recipe's real runs; the truth is their mean."""

    source = "pool"

    def __init__(self, spec: SpecLike, results: pd.DataFrame) -> None:
        spec = load_spec(spec)
        self.spec = spec = spec.changed(batch=spec.batch.model_copy(update={"control": None}))
        measured = Measured(spec, lab.as_table(spec, results))
        recipes, self._table = to_recipes(spec, measured.codes), measured.table
        region = Region(spec, pool=recipes)
        needed = [name for name in spec.goals if name in spec.measured] or list(spec.measured)[:1]
        usable = np.isfinite([measured.values[name] for name in needed]).all(axis=0)
        kept = np.flatnonzero(usable & region.allows(region.listed))
        if len(kept) < 10:
            raise DataError(
                f"Only {len(kept)} recipes of the pool are allowed and have results for "
                f"{listed(needed)}. A simulation needs at least 10."
            )
        self.candidates, self._codes = recipes.iloc[kept], region.listed[kept]
        self._truth = {name: measured.values[name][kept] for name in spec.measured}
        self._chosen = np.isin(list(spec.variables), spec.recipe_variables)
        self._places = {self._key(codes): place for place, codes in enumerate(self._codes)}
        self._runs = self._runs_of(kept, needed)

    def labs(self, seeds: Sequence[int]) -> Sequence[Lab]:
        return [self] * len(seeds)

    def survey(self) -> tuple[Floats, Outcomes]:
        return self._codes, self._truth

    def run(self, codes: Floats, rng: np.random.Generator) -> tuple[Outcomes, pd.DataFrame]:
        places = [self._places[self._key(row)] for row in codes]
        runs = [self._runs[place][rng.integers(len(self._runs[place]))] for place in places]
        table = self._table.iloc[np.concatenate(runs)]
        table.index = pd.Index(np.repeat(np.arange(len(runs)), [len(rows) for rows in runs]))
        return {name: values[places] for name, values in self._truth.items()}, table

    def _key(self, codes: Floats) -> bytes:
        return (codes[self._chosen] + 0.0).tobytes()

    def _runs_of(self, kept: Indices, needed: list[str]) -> list[list[list[int]]]:
        """For each recipe the rows of each run. Without ids of their own, the rows of a recipe at
        different ages cannot be told from one run, so each run gets one row of every age."""
        spec, codes = self.spec, to_codes(self.spec, self._table)
        recipe = same_rows(codes[:, self._chosen])
        age = same_rows(codes[:, [name == spec.age for name in spec.variables]])
        known = self._table[needed].notna().any(axis=1).to_numpy() | bool(spec.age)
        rows: dict[int, dict[int, list[int]]] = {}
        for row in np.flatnonzero(known):
            rows.setdefault(recipe[row], {}).setdefault(age[row], []).append(int(row))
        ages = (list(rows[each].values()) for each in kept)
        return [
            [[same[i % len(same)] for same in each] for i in range(max(map(len, each)))]
            for each in ages
        ]


class Function(World, Lab):
    """`function` takes recipes as a DataFrame and gives their true outcomes: a column for each, or
    one array. The noise of a measurement is the outcome's `noise` in the spec."""

    source = "function"

    def __init__(
        self,
        spec: SpecLike,
        function: Callable[[pd.DataFrame], Any],
        candidates: pd.DataFrame | None = None,
    ) -> None:
        self.spec, self._function = load_spec(spec), function
        self.candidates = None if candidates is None else lab.as_recipes(self.spec, candidates)

    def labs(self, seeds: Sequence[int]) -> Sequence[Lab]:
        return [self] * len(seeds)

    def survey(self) -> tuple[Floats, Outcomes]:
        rng = np.random.default_rng(self.spec.seed)
        codes = Region(self.spec, pool=self.candidates).sample(_SURVEY, rng)
        return codes, self.run(codes, rng)[0]

    def run(self, codes: Floats, rng: np.random.Generator) -> tuple[Outcomes, pd.DataFrame]:
        spec = self.spec
        truth: Outcomes = {}
        for at, names in _by_age(spec, codes):
            given = self._call(to_recipes(spec, at))
            truth |= {name: given[name] for name in names}
        noisy = {
            name: truth[name] + (outcome.noise or 0.0) * rng.normal(size=len(codes))
            for name, outcome in spec.measured.items()
        }
        return truth, _reported(spec, codes, noisy)

    def _call(self, recipes: pd.DataFrame) -> Outcomes:
        names = list(self.spec.measured)
        try:
            given = self._function(recipes)
        except Exception as error:
            raise DataError(
                f"The function failed on a DataFrame of {len(recipes):,} recipes: {error!r}"
            ) from error
        if not isinstance(given, pd.DataFrame | Mapping):
            given = {names[0]: given}
        try:
            return {n: np.asarray(given[n], dtype=float).reshape(len(recipes)) for n in names}
        except (KeyError, ValueError, TypeError) as error:
            raise DataError(
                f"The function must give {listed(names)} for each row of the DataFrame that it is "
                "passed: as columns of a DataFrame or, for one outcome, as an array of numbers."
            ) from error


class Posterior(World):
    """Each seed is a response that the model finds plausible, going on from today's results."""

    source = "posterior"

    def __init__(self, model: Model, candidates: pd.DataFrame | None = None) -> None:
        self.spec, self.results = model.spec, model.table
        self.candidates = None if candidates is None else lab.as_recipes(self.spec, candidates)
        self.doubtful = [
            name
            for name, surrogate in model.surrogates.items()
            if name in self.spec.goals and surrogate.learnability != "learnable"
        ]
        limited = {name for rule in self.spec.outcome_rules.values() for name in rule.names}
        if lacking := [n for n in self.spec.measured if n in limited - model.surrogates.keys()]:
            raise DataError(f"There are too few results for {listed(lacking)} to simulate it.")
        self._model = model.to_json()  # Far smaller than the model, to send to a worker.

    def labs(self, seeds: Sequence[int]) -> Sequence["_Draw"]:
        model, region = Model.from_json(self._model), Region(self.spec, pool=self.candidates)
        return [_Draw(model, region, seed) for seed in seeds]

    def survey(self) -> tuple[Floats, Outcomes]:
        """Over several responses, so that one target serves every seed."""
        rng = np.random.default_rng(self.spec.seed)
        codes = Region(self.spec, pool=self.candidates).sample(_SURVEY // 8, rng)
        truths = [draw.run(codes, rng)[0] for draw in self.labs(range(16))]
        pooled = {name: np.concatenate([truth[name] for truth in truths]) for name in truths[0]}
        return np.tile(codes, (len(truths), 1)), pooled


class _Draw(Lab):
    """A draw from the posterior at a few hundred recipes, and its smooth continuation between."""

    def __init__(self, model: Model, region: Region, seed: int) -> None:
        self._model, rng = model, np.random.default_rng([model.spec.seed, seed, 1])
        spread = region.sample(_ANCHORS, rng)
        self._draws = {}
        for name, surrogate in model.surrogates.items():
            runs = rng.permutation(surrogate.observed.numpy())[: _ANCHORS // 3]
            codes = np.vstack([runs, spread])[:_ANCHORS]
            anchors = torch.tensor(codes[distinct(codes)])
            member = torch.from_numpy(rng.integers(len(surrogate.weights), size=1))
            one = Surrogate(surrogate.problem, surrogate.normals[member], surrogate.choice)
            surprises = torch.from_numpy(rng.standard_normal((len(anchors) + 1, 1)))
            self._draws[name] = Draws(one, anchors, 0 * member, surprises), float(one.noise.sqrt())

    def run(self, codes: Floats, rng: np.random.Generator) -> tuple[Outcomes, pd.DataFrame]:
        spec, points = self._model.spec, torch.tensor(codes)
        made = self._model.makeable(points).numpy() >= 0.5
        truth = {name: np.full(len(codes), np.nan) for name in spec.measured}
        noisy = dict(truth)
        for name, (draws, noise) in self._draws.items():
            working, to_lab = draws.at(points)[0][0], self._model.surrogates[name].to_lab
            errors = noise * torch.from_numpy(rng.normal(size=len(codes)))
            possible = spec.outcomes[name].limits or (-np.inf, np.inf)
            truth[name] = np.where(made, to_lab(working).numpy().clip(*possible), np.nan)
            noisy[name] = np.where(made, to_lab(working + errors).numpy(), np.nan)
        table = _reported(spec, codes, noisy)
        return truth, table.assign(**{columns.MADE: made[table.index]})


def _by_age(spec: Spec, codes: Floats) -> list[tuple[Floats, list[str]]]:
    """The recipes at each age that counts, with its outcomes. What is observed is as planned, or
    else in the middle of its range."""
    middle = [0.0 if v.choices else sum(v.bounds) / 2 for v in spec.variables.values()]
    usual = np.where(np.isnan(planned(spec)), middle, planned(spec))
    is_age = np.array([name == spec.age for name in spec.variables])
    groups: dict[float, list[str]] = {}
    for name, outcome in spec.measured.items():
        age = sum(outcome.at.values()) if outcome.at else usual[is_age].sum()
        groups.setdefault(age, []).append(name)
    filled = np.where(np.isnan(codes), usual, codes)
    return [(np.where(is_age, age, filled), names) for age, names in groups.items()]


def _reported(spec: Spec, codes: Floats, results: Outcomes) -> pd.DataFrame:
    parts = []
    for at, names in _by_age(spec, codes):
        figures = {
            name: results[name].clip(*outcome.limits or (-np.inf, np.inf))
            if name in names
            else np.nan
            for name, outcome in spec.measured.items()
        }
        parts.append(to_recipes(spec, at).assign(**figures, **{columns.RUN_ID: ""}))
    return pd.concat(parts)
