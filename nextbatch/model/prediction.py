"""A fitted campaign, and its predictions in the lab's units."""

import json

import pandas as pd
import torch
from torch import Tensor

from nextbatch.model.results import MIN_RESULTS, results_of
from nextbatch.model.surrogate import Surrogate
from nextbatch.spec import Spec, columns, load_spec
from nextbatch.spec.recipes import computed, to_codes


class Model:
    def __init__(self, spec: Spec, table: pd.DataFrame) -> None:
        self.spec, self.table = spec, table
        self.surrogates = {
            name: Surrogate(spec, outcome, results)
            for name, outcome in spec.measured.items()
            if len(results := results_of(spec, table, name)) >= MIN_RESULTS
        }

    def predict(self, recipes: pd.DataFrame) -> pd.DataFrame:
        codes = torch.tensor(to_codes(self.spec, recipes))
        figures = {}
        for name, outcome in self.spec.outcomes.items():
            mean = sd = torch.full((len(codes),), torch.nan, dtype=codes.dtype)
            if outcome.formula:
                mean = torch.tensor(computed(self.spec, recipes)[name].to_numpy())
                sd = 0 * mean
            elif s := self.surrogates.get(name):
                means, variances = s.moments(codes)
                z = s.weights @ means
                spread = s.weights @ (variances + s.noise[:, None] + (means - z) ** 2)
                mean, sd = s.to_lab(z), spread.sqrt() * s.scale.unit
            four = (mean, sd, mean - 1.96 * sd, mean + 1.96 * sd)
            for key, figure in zip(columns.PREDICTED, four, strict=True):
                figures[f"{name}_{key}"] = figure.numpy()
        s = next(iter(self.surrogates.values()))
        distance = torch.cdist(s.encoding(codes), s.columns).amin(1).numpy()
        figures |= {columns.DISTANCE: distance, columns.BEYOND: distance > 1}
        return pd.DataFrame(figures, index=recipes.index)

    def makeable(self, codes: Tensor) -> Tensor:
        return codes.new_ones(codes.shape[:-1])

    def to_json(self) -> str:
        return json.dumps({"spec": self.spec.to_dict(), "table": self.table.to_dict("list")})

    @classmethod
    def from_json(cls, text: str) -> "Model":
        stored = json.loads(text)
        return cls(load_spec(stored["spec"]), pd.DataFrame(stored["table"]))
