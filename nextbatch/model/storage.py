"""A model as JSON: the spec, the table and the draws. Everything else is computed from these.

| Format | A draw holds                                                           |
| 1      | the normals of `priors.Prior` but the last, which is zero when read in |
| 2      | all the normals                                                        |
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from nextbatch.errors import DataError
from nextbatch.model.problem import problems_of
from nextbatch.model.surrogate import Surrogate
from nextbatch.spec import Spec, load_spec

FORMAT = 2
_LACKING = {1: 1, FORMAT: 0}


def dumps(spec: Spec, table: pd.DataFrame, fitted: Mapping[str, Surrogate]) -> str:
    stored = {
        "format": FORMAT,
        "spec": spec.to_dict(),
        "types": table.dtypes.astype(str).to_dict(),
        "table": table.astype(object).where(table.notna(), None).to_dict("list"),
        "draws": {n: {"scale": s.choice, "normals": s.normals.tolist()} for n, s in fitted.items()},
    }
    return json.dumps(stored, default=str)


def loads(text: str) -> tuple[Spec, pd.DataFrame, dict[str, Surrogate]]:
    try:
        return _restored(json.loads(text))
    except (ValueError, LookupError, TypeError, RuntimeError) as error:
        raise DataError(
            "This is not a model that this version of nextbatch can read. "
            "Fit it again from its results."
        ) from error


def _restored(stored: dict[str, Any]) -> tuple[Spec, pd.DataFrame, dict[str, Surrogate]]:
    lacking, spec = _LACKING[stored["format"]], load_spec(stored["spec"])
    table, fitted = pd.DataFrame(stored["table"]).astype(stored["types"]), {}
    for name, problem in problems_of(spec, table).items():
        draws = stored["draws"][name]
        normals = np.pad(draws["normals"], [(0, 0), (0, lacking)])
        fitted[name] = Surrogate(problem, torch.from_numpy(normals), draws["scale"])
    return spec, table, fitted
