"""From a kind of design to its runs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextbatch.design.filling import Sampler, space_filling
from nextbatch.spec import Spec
from nextbatch.spec.recipes import Floats, to_recipes


@dataclass(frozen=True)
class Design:
    kind: str
    runs: pd.DataFrame
    notes: tuple[str, ...] = ()


def make_design(
    spec: Spec,
    kind: str,
    n: int | None,
    sample: Sampler,
    rng: np.random.Generator,
    existing: Floats | None = None,
) -> Design:
    n = n or 2 * len(spec.recipe_variables) + 2
    return Design("space_filling", to_recipes(spec, space_filling(spec, n, sample, rng, existing)))
