"""The campaign's own runs, in the order in which their results came."""

from functools import cached_property

import numpy as np
import pandas as pd

from nextbatch.advice.measured import Measured
from nextbatch.model.results import Indices, same_rows
from nextbatch.spec import Spec, columns
from nextbatch.spec.recipes import Flags, Floats, to_codes


class Runs:
    """Arrays `n` with one entry for each run, whatever the number of ages it was tested at."""

    def __init__(self, spec: Spec, table: pd.DataFrame, issued: pd.DataFrame | None = None) -> None:
        self.spec, self.measured = spec, Measured(spec, table)
        rows = self.measured.table
        codes = to_codes(spec, rows)
        recipe = same_rows(codes[:, [name in spec.recipe_variables for name in spec.variables]])
        first = ~rows[columns.RUN_ID].duplicated().to_numpy()
        self.ids = rows[columns.RUN_ID].to_numpy(dtype=str)[first]
        self.codes: Floats = codes[first]
        self.recipe: Indices = recipe[first]
        """Each run's row in `measured`."""
        self._issued = issued

    def __len__(self) -> int:
        return len(self.ids)

    def values(self, outcome: str) -> Floats:
        """Each run's result at the age that counts; NaN where it has none."""
        if (results := self.measured.results.get(outcome)) is None:
            return np.asarray(self.measured.values[outcome][self.recipe])
        return self._by_run(results.values, results.run_ids)

    def bounds(self, outcome: str) -> Floats:
        """-1 where the true result is below the value, as in "<200"; 1 where above; else 0."""
        if (results := self.measured.results.get(outcome)) is None:
            return np.zeros(len(self))
        return np.sign(np.nan_to_num(self._by_run(results.bound, results.run_ids)))

    def _by_run(self, figures: Floats, ids: np.ndarray) -> Floats:
        return np.asarray(pd.Series(figures).groupby(ids).mean().reindex(self.ids), dtype=float)

    @property
    def allowed(self) -> Flags:
        return self.measured.feasible[self.recipe]

    def issued_as(self, *reasons: str) -> Flags:
        if self._issued is None or self._issued.empty:
            return np.zeros(len(self), dtype=bool)
        ids = self._issued[columns.RUN_ID][self._issued[columns.WHY].isin(reasons)]
        return np.isin(self.ids, ids.to_numpy(dtype=str))

    @cached_property
    def starting(self) -> int:
        """How many runs came before the first that a model chose."""
        chosen = self.issued_as("exploit", "explore", "repeat")
        return int(chosen.argmax()) if chosen.any() else len(self)
