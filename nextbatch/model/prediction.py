"""A fitted campaign, and its predictions in the lab's units."""

from collections.abc import Mapping
from functools import cached_property

import pandas as pd
import torch
from torch import Tensor

from nextbatch.model import storage
from nextbatch.model.distance import Neighbourhood
from nextbatch.model.surrogate import Surrogate
from nextbatch.spec import Spec, columns
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import by_name, to_codes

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
        """Data only: the spec, the table and the draws."""
        return storage.dumps(self.spec, self.table, self._fitted)

    @classmethod
    def from_json(cls, text: str) -> "Model":
        return cls(*storage.loads(text))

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
