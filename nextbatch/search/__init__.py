"""The feasible region, acquisition, pruning and the choice of a batch."""
