"""The optimum, what its limits cost, when to stop, and how many runs it will take.

What needs a model is imported on first use, so that `best_measured` does not load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nextbatch.advice.measured import best_measured
from nextbatch.advice.records import (
    Advice,
    Best,
    Cost,
    Estimate,
    Limits,
    Optimum,
    Simulation,
    Stop,
    Sweep,
)

if TYPE_CHECKING:
    from nextbatch.advice.iteration import advise
    from nextbatch.advice.questions import constraints, sweep
    from nextbatch.advice.study import Study, simulate
    from nextbatch.advice.worlds import Function, Pool, Posterior

__all__ = [
    "Advice",
    "Best",
    "Cost",
    "Estimate",
    "Function",
    "Limits",
    "Optimum",
    "Pool",
    "Posterior",
    "Simulation",
    "Stop",
    "Study",
    "Sweep",
    "advise",
    "best_measured",
    "constraints",
    "simulate",
    "sweep",
]

_HOMES = {
    "advise": "iteration",
    **dict.fromkeys(["constraints", "sweep"], "questions"),
    **dict.fromkeys(["Study", "simulate"], "study"),
    **dict.fromkeys(["Function", "Pool", "Posterior"], "worlds"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
