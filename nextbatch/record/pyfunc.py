"""The model as MLflow loads it: this file is logged as code, beside the model's JSON."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from nextbatch.lab import as_recipes
from nextbatch.model import Model


class Predictor(PythonModel):
    """Takes a data frame of recipes, as the lab writes them."""

    def load_context(self, context: Any) -> None:
        self.model = Model.from_json(Path(context.artifacts["model"]).read_text(encoding="utf-8"))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> Any:
        return self.model.predict(as_recipes(self.model.spec, model_input))


set_model(Predictor())
