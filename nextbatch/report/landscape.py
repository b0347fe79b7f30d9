"""What the model predicts as a few variables move away from one recipe, the **anchor**."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from nextbatch.advice.measured import as_recipe
from nextbatch.errors import DataError, SpecError, did_you_mean
from nextbatch.model import MIN_RESULTS, Model
from nextbatch.report.axes import Axis, axis_for
from nextbatch.report.contents import Contents
from nextbatch.report.runs import Runs
from nextbatch.search import Region, Utility
from nextbatch.search.grid import Grid, held_codes
from nextbatch.search.rules import Rules
from nextbatch.spec import Setting, columns
from nextbatch.spec.recipes import Floats, to_codes


class Landscape:
    """The anchor is `at`, completed from the allowed recipe of which the model expects most."""

    def __init__(self, model: Model, batch: pd.DataFrame | None, at: Mapping[str, Setting]) -> None:
        self.model, self.spec = model, (spec := model.spec)
        self.runs = Runs(spec, model.table)
        batch = pd.DataFrame({columns.RUN_ID: []}) if batch is None else batch
        self.batch, self.batch_ids = to_codes(spec, batch), batch[columns.RUN_ID].to_numpy(str)
        held = held_codes(spec, None, steps=False)
        self.utility, self._grid = Utility(model, held=held, seed=spec.seed), Grid(spec, held)
        rules = Rules(spec, self._grid, spec.recipe_rules.values())
        self._slopes, self._offsets = rules.slopes[rules.balances], rules.offsets[rules.balances]
        self.anchor = self._anchor(at, held)
        """Codes `d`. NaN, in the age or an observed variable, stands for the model's default."""
        marked = np.vstack([self.anchor, self.batch])
        self.axes = {
            name: axis_for(spec, name, marked, self.runs.codes)
            for name, variable in spec.variables.items()
            if variable.bounds[0] < variable.bounds[1]
        }
        self.chosen = [name for name, axis in self.axes.items() if self._grid.free[axis.column]]
        """The variables that a batch may vary."""

    @property
    def reference(self) -> dict[str, Setting]:
        return as_recipe(self.spec, self.anchor)

    @cached_property
    def outcomes(self) -> list[str]:
        """Those that can be predicted: the goals first, then those under a limit."""
        spec = self.spec
        names = dict.fromkeys([*spec.goals, *self.utility.limited, *spec.outcomes])
        return [n for n in names if n in self.model.surrogates or spec.outcomes[n].formula]

    @cached_property
    def mixtures(self) -> list[dict[str, float]]:
        """For each rule that fixes a total, its parts and their weights in it."""
        found = []
        for slopes in self._slopes:
            parts = {name: w for name in self.chosen if (w := slopes[self.axes[name].column])}
            if len({np.sign(weight) for weight in parts.values()}) == 1:
                found.append({name: abs(weight) for name, weight in parts.items()})
        return found

    def moved(self, axes: Sequence[Axis], settings: Floats) -> Floats:
        """Codes `n x d`: the anchor with `axes` at `settings`, and every total kept.

        The other parts of a mixture make up the difference in proportion to what each has above
        its minimum (Piepel's direction; Technometrics 24, 1982).
        """
        moving = [axis.column for axis in axes]
        codes = np.tile(self.anchor, (len(settings), 1))
        codes[:, moving] = settings
        if len(self._slopes):
            grid, slopes = self._grid, self._slopes
            others = grid.numeric & ~np.isin(np.arange(len(self.anchor)), moving)
            give = np.where(others, self.anchor - grid.low, 0.0).clip(0)
            stuck = (slopes[slopes**2 @ give == 0] != 0).any(axis=0)
            give = np.where(others & stuck, grid.span, give)
            # Dividing by the slopes' size makes a part's change independent of its weight.
            give = give / np.where(slopes.any(axis=0), np.abs(slopes).max(axis=0), 1.0)
            gaps = np.nan_to_num(codes) @ slopes.T + self._offsets
            codes -= gaps @ np.linalg.pinv((slopes * give) @ slopes.T) @ (slopes * give)
        return codes

    def _allowed_recipes(self) -> torch.Tensor:
        """The runs; or, where none is allowed, the batch; or else a sample."""
        if len(self.utility.allowed):
            return self.utility.allowed
        rng = np.random.default_rng(self.spec.seed)
        return torch.tensor(self.batch if len(self.batch) else Region(self.spec).sample(64, rng))

    def _anchor(self, at: Mapping[str, Setting], held: Floats) -> Floats:
        spec, utility = self.spec, self.utility
        anchor = held.copy()
        if not at.keys() >= set(spec.recipe_variables):
            runs = self._allowed_recipes()
            within = utility.meets(utility.central(runs))[0].expand(len(runs))
            runs = runs[within] if within.any() else runs
            anchor = np.where(np.isnan(held), runs[torch.argmax(utility.expected(runs))], held)
        for name, setting in at.items():
            if name not in spec.variables:
                raise SpecError(f'"{name}" is not a variable. {did_you_mean(name, spec.variables)}')
            try:
                anchor[list(spec.variables).index(name)] = spec.variables[name].code(setting)
            except ValueError as error:
                raise SpecError(f"{name}: {error}") from None
        return anchor


def landscape_of(source: Contents | Model, at: Mapping[str, Setting] | None = None) -> Landscape:
    """An iteration's is anchored at its best predicted recipe, and marks its batch."""
    if not isinstance(source, Contents):
        return Landscape(source, None, at or {})
    if source.model is None:
        raise DataError(f"There is no model yet: it needs {MIN_RESULTS} results for each goal.")
    optimum = source.advice.best_predicted
    return Landscape(
        source.model, source.batch, {**(optimum.recipe if optimum else {}), **(at or {})}
    )
