"""The feasible region, acquisition, pruning and the choice of a batch.

What needs torch is imported on first use, so that a design does not wait for it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nextbatch.search.region import Region
from nextbatch.search.request import Request

if TYPE_CHECKING:
    from nextbatch.search.batch import Choice, choose, prune
    from nextbatch.search.candidates import score
    from nextbatch.search.utility import Utility

__all__ = ["Choice", "Region", "Request", "Utility", "choose", "prune", "score"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    home = {"score": "candidates", "Utility": "utility"}.get(name, "batch")
    return getattr(import_module(f"{__name__}.{home}"), name)
