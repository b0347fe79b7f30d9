"""The optimum, what its limits cost, when to stop, and how many runs it will take."""

from nextbatch.advice.iteration import advise
from nextbatch.advice.measured import best_measured
from nextbatch.advice.records import Advice, Best, Cost, Estimate, Limits, Optimum, Stop, Sweep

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
]
