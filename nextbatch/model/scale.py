"""The working scale of an outcome: standardised, and higher is better."""

import numpy as np
from torch import Tensor

from nextbatch.spec import Outcome, Record
from nextbatch.spec.recipes import Floats


class Scale(Record):
    sign: float = 1.0
    centre: float = 0.0
    unit: float = 1.0

    def from_lab(self, values: Tensor) -> Tensor:
        return (self.sign * values - self.centre) / self.unit

    def to_lab(self, working: Tensor) -> Tensor:
        return self.sign * (working * self.unit + self.centre)


def scale_for(outcome: Outcome, values: Floats) -> Scale:
    sign = -1.0 if outcome.goal == "minimize" else 1.0
    return Scale(sign=sign, centre=np.mean(sign * values), unit=np.std(values) or 1.0)
