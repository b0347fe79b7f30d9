"""The optimum, what its limits cost, when to stop, and how many runs it will take.

What needs a model is imported on first use, so that `best_measured` does not load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nextbatch.advice.measured import best_measured
from nextbatch.advice.records import Advice, Best, Cost, Estimate, Limits, Optimum, Stop, Sweep

if TYPE_CHECKING:
    from nextbatch.advice.iteration import advise
    from nextbatch.advice.questions import constraints, sweep

__all__ = [
    "Advice",
    "Best",
    "Cost",
    "Estimate",
    "Limits",
    "Optimum",
    "Stop",
    "Sweep",
    "advise",
    "best_measured",
    "constraints",
    "sweep",
]

_HOMES = {"advise": "iteration", "constraints": "questions", "sweep": "questions"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
