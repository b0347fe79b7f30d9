"""A fitted campaign, and its predictions in the lab's units."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from nextbatch.errors import DataError
from nextbatch.model.distance import Neighbourhood
from nextbatch.model.problem import problems_of
from nextbatch.model.surrogate import Surrogate
from nextbatch.spec import Spec, columns, load_spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import by_name, to_codes

FORMAT = 1
_PIECE = 2048


class Model:
    """A `Surrogate` for each measured outcome that has results enough. `fit` makes one."""

    def __init__(self, spec: Spec, table: pd.DataFrame, fitted: Mapping[str, Surrogate]) -> None:
        self.spec, self.table, self._fitted = spec, table, dict(fitted)
        self.surrogates = {name: s for name, s in fitted.items() if name != columns.MADE}

    def predict(self, recipes: pd.DataFrame) -> pd.DataFrame:
        """For each outcome the mean, deviation and 95% interval of a new measurement (blank while
        it has too few results), then how far each recipe is from the runs."""
        pieces = [
            self._figures(codes)
            for codes in torch.split(torch.from_numpy(to_codes(self.spec, recipes)), _PIECE)
        ]
        figures = {key: torch.cat([piece[key] for piece in pieces]).numpy() for key in pieces[0]}
        return pd.DataFrame(figures, index=recipes.index)

    def makeable(self, codes: Tensor) -> Tensor:
        """The probability `n` that each recipe can be made."""
        if (surrogate := self._fitted.get(columns.MADE)) is None:
            return codes.new_ones(codes.shape[:-1])
        return 1 - surrogate.predictive(codes).below(codes.new_zeros(()))

    def to_json(self) -> str:
        """The spec, the table and the draws: everything else is computed from these."""
        cells = self.table.astype(object).where(self.table.notna(), None)
        stored = {
            "format": FORMAT,
            "spec": self.spec.to_dict(),
            "types": self.table.dtypes.astype(str).to_dict(),
            "table": cells.to_dict("list"),
            "draws": {
                name: {"scale": s.choice, "normals": s.normals.tolist()}
                for name, s in self._fitted.items()
            },
        }
        return json.dumps(stored, default=str)

    @classmethod
    def from_json(cls, text: str) -> "Model":
        try:
            return cls._restored(json.loads(text))
        except (ValueError, LookupError, TypeError, RuntimeError) as error:
            raise DataError(
                "This is not a model that this version of nextbatch stored. "
                "Fit it again from its results."
            ) from error

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> "Model":
        if stored["format"] != FORMAT:
            raise ValueError(stored["format"])
        spec, draws = load_spec(stored["spec"]), stored["draws"]
        table = pd.DataFrame(stored["table"]).astype(stored["types"])
        fitted = {
            name: Surrogate(
                p, torch.from_numpy(np.array(draws[name]["normals"])), draws[name]["scale"]
            )
            for name, p in problems_of(spec, table).items()
        }
        return cls(spec, table, fitted)

    @cached_property
    def _lead(self) -> Surrogate:
        """That of the first measured goal."""
        return next(
            s for o in [*self.spec.goals, *self.surrogates] if (s := self.surrogates.get(o))
        )

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        results = self._lead.results.own or self._lead.results
        return Neighbourhood(self.spec, torch.from_numpy(results.codes))

    def _figures(self, codes: Tensor) -> dict[str, Tensor]:
        figures: dict[str, Tensor] = {}
        filled = self._lead.encoding.filled(codes)
        for name, outcome in self.spec.outcomes.items():
            four = (codes.new_full((len(codes),), torch.nan),) * 4
            if name in self.surrogates:
                predictive = self.surrogates[name].predictive(codes)
                four = (*predictive.moments(), *predictive.interval())
            elif outcome.formula:
                value = evaluate(self.spec.formulas[name], by_name(self.spec, filled), torch)
                value = value.to(codes).expand(len(codes))
                four = (value, torch.zeros_like(value), value, value)
            figures |= {f"{name}_{k}": v for k, v in zip(columns.PREDICTED, four, strict=True)}
        figures[columns.DISTANCE], figures[columns.BEYOND] = self._neighbourhood(filled)
        return figures
