"""Gaussian processes fitted to a campaign's results, and the checks of whether to trust them.

Names are imported on first use, so that `repeatability` and `can_fit` do not load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nextbatch.model.comparison import compare
    from nextbatch.model.diagnosis import diagnose
    from nextbatch.model.fitting import fit, fit_many
    from nextbatch.model.prediction import Model
    from nextbatch.model.records import Diagnostics
    from nextbatch.model.repeats import repeatability
    from nextbatch.model.results import MIN_RESULTS, can_fit
    from nextbatch.model.surrogate import Surrogate

__all__ = [
    "MIN_RESULTS",
    "Diagnostics",
    "Model",
    "Surrogate",
    "can_fit",
    "compare",
    "diagnose",
    "fit",
    "fit_many",
    "repeatability",
]

_HOMES = {
    "MIN_RESULTS": "results",
    "Diagnostics": "records",
    "Model": "prediction",
    "Surrogate": "surrogate",
    "can_fit": "results",
    "compare": "comparison",
    "diagnose": "diagnosis",
    "fit": "fitting",
    "fit_many": "fitting",
    "repeatability": "repeats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
