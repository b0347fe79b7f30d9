"""What is asked for, and what follows from it before any recipe is scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextbatch import model as models
from nextbatch.errors import DataError, SpecError, did_you_mean
from nextbatch.search.conflict import require_compatible_limits
from nextbatch.search.nearness import SAME, distinct, nearest
from nextbatch.search.region import Region
from nextbatch.spec import Setting, Spec
from nextbatch.spec.batch import MAX_BATCH
from nextbatch.spec.recipes import Flags, Floats, own_rows, to_recipes

if TYPE_CHECKING:
    from nextbatch.model import Model
    from nextbatch.search.acquisition import Strategy
    from nextbatch.search.utility import Utility


@dataclass(frozen=True, eq=False)
class Request:
    """A call for the next batch."""

    spec: Spec
    table: pd.DataFrame
    n: int | None = None
    """By default the spec's batch size, or the size of its initial design."""
    pending: pd.DataFrame | None = None
    candidates: pd.DataFrame | None = None
    """A pool: the only recipes to choose from."""
    avoid: pd.DataFrame | None = None
    """Vetoed recipes."""
    hold: Mapping[str, Setting] | None = None
    seed: int = 0
    repeats: bool = False
    """Whether the batch may hold labelled repeats and the control."""

    def __post_init__(self) -> None:
        if self.n is not None and not (isinstance(self.n, Integral) and 1 <= self.n <= MAX_BATCH):
            raise DataError(f"A batch has from 1 to {MAX_BATCH:,} runs, not {self.n}.")


class Situation:
    """A request in codes: where to search, what is taken, and what is wanted."""

    def __init__(self, request: Request, model: "Model | None") -> None:
        require_compatible_limits(request.spec)
        self.request, self.model = request, model or _model_of_limits(request)
        self.spec = spec = request.spec
        self.table = table = own_rows(request.table)
        """This campaign's own rows."""
        self.shared = [
            j
            for j, (n, v) in enumerate(spec.variables.items())
            if v.shared and n in spec.recipe_variables
        ]
        control = (spec.batch.control or {}) if request.repeats else {}
        hold = {
            n: value
            for n, value in control.items()
            if n in spec.variables and spec.variables[n].shared
        }
        self.region = Region(spec, hold | dict(request.hold or {}), request.candidates)
        self.made, self.pending, self.vetoed = map(
            self._codes, (table, request.pending, request.avoid)
        )
        self.control = self._control(control) if control else self.made[:0]
        """One row or none. It is NaN in a shared variable that follows the batch."""

    def rng(self, purpose: int) -> np.random.Generator:
        """Differs from one batch to the next even under one seed, lest samples repeat."""
        return np.random.default_rng(
            [self.request.seed, len(self.made), len(self.pending), purpose]
        )

    @cached_property
    def size(self) -> int:
        batch = self.spec.batch
        if self.request.n or self.model:
            return int(self.request.n or batch.size)
        first = batch.initial_size or max(2 * len(self.spec.recipe_variables) + 2, batch.size)
        begun = len(distinct(np.vstack([self.made, self.pending])))
        return max(min(first, MAX_BATCH) - begun, batch.size) if begun else min(first, MAX_BATCH)

    @cached_property
    def design(self) -> str | None:
        """The kind of design asked for, if this is the first batch."""
        begun = self.model or len(self.made) or len(self.pending)
        return None if begun else self.spec.batch.initial_design

    @cached_property
    def utility(self) -> "Utility":
        from nextbatch.search.utility import Utility

        assert self.model is not None
        return Utility(self.model, self.spec, self.region.held, int(self.rng(0).integers(2**31)))

    @cached_property
    def strategy(self) -> "Strategy":
        """For the first run of the batch."""
        return self.new_strategy()

    def new_strategy(self, shortlist: Floats | None = None) -> "Strategy":
        import torch

        from nextbatch.search.acquisition import strategy_for

        pending, reference = torch.tensor(self.pending), torch.tensor(self._reference)
        listed = 0 if self.region.pool is None else len(self.region.pool)
        often = None if shortlist is None else torch.tensor(shortlist)
        return strategy_for(self.utility, pending, reference, listed, often)

    @cached_property
    def _reference(self) -> Floats:
        """A sample of the region, for the strategies that look at the whole of it."""
        needed = self.spec.batch.acquisition in ("thompson", "explore") or not self.spec.goals
        return self.region.sample(128, self.rng(1)) if needed else self.pending[:0]

    @cached_property
    def unlearnable(self) -> list[str]:
        """The measured goals whose results look like noise, or are all the same."""
        surrogates = self.model.surrogates if self.model else {}
        return [
            name
            for name in self.spec.goals
            if name in surrogates
            and (
                surrogates[name].learnability == "unlearnable"
                or self.request.table[name].nunique() == 1
            )
        ]

    @cached_property
    def blind(self) -> bool:
        """Whether no model can say where to look, so that the batch should just spread out."""
        if self.model is None or self.utility.goals.keys() != self.spec.goals.keys():
            return True
        measured = self.spec.goals.keys() & self.spec.measured.keys()
        return bool(measured) and len(self.unlearnable) == len(measured)

    @cached_property
    def taken(self) -> Floats:
        """Every recipe that a new run must differ from."""
        return np.vstack([self.made, self.pending, self.vetoed, self.control])

    def is_new(self, codes: Floats) -> Flags:
        return nearest(self.spec, codes, self.taken) > SAME

    def recipes(self, codes: Floats) -> pd.DataFrame:
        """Without the age, and without the observed variables that have no value."""
        recipes = to_recipes(self.spec, codes)
        return recipes.loc[:, ~self.region.grid.unset] if self.region.grid.unset.any() else recipes

    def _codes(self, recipes: pd.DataFrame | None) -> Floats:
        if recipes is None:
            return np.empty((0, len(self.spec.variables)))
        return self.region.codes(recipes)

    def _control(self, given: Mapping[str, Setting]) -> Floats:
        spec, codes = self.spec, self.region.held.copy()
        for name, setting in given.items():
            if name not in spec.recipe_variables:
                hint = did_you_mean(name, spec.recipe_variables)
                raise SpecError(f'batch.control: "{name}" is no part of a recipe. {hint}')
            try:
                if not spec.variables[name].shared:
                    codes[list(spec.variables).index(name)] = spec.variables[name].code(setting)
            except ValueError as error:
                raise SpecError(f"batch.control, {name}: {error}") from None
        for (name, variable), code in zip(spec.variables.items(), codes, strict=True):
            if np.isnan(code) and name in spec.recipe_variables and not variable.shared:
                raise SpecError(f"batch.control needs a value for {name}.")
        return codes[None]


def _model_of_limits(request: Request) -> "Model | None":
    """Slump is known weeks before strength is, and its limit should count from then on."""
    if not request.spec.outcome_rules:
        return None
    aimless = {"goal": None, "window": None, "weight": None}
    outcomes = {name: o.model_copy(update=aimless) for name, o in request.spec.outcomes.items()}
    spec = request.spec.changed(outcomes=outcomes)
    goalless = not models.can_fit(request.spec, request.table)
    return (
        models.fit(spec, request.table)
        if goalless and models.can_fit(spec, request.table)
        else None
    )
