"""The feasible region, acquisition, pruning and the choice of a batch."""

from nextbatch.search.batch import Choice, choose, prune
from nextbatch.search.candidates import score
from nextbatch.search.region import Region
from nextbatch.search.request import Request
from nextbatch.search.utility import Utility

__all__ = ["Choice", "Region", "Request", "Utility", "choose", "prune", "score"]
