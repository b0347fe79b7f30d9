"""The feasible region, acquisition, pruning and the choice of a batch."""

from nextbatch.search.region import Region

__all__ = ["Region"]
