"""The `lab` section."""

from pydantic import PositiveFloat

from nextbatch.spec.base import Section


class LabSettings(Section):
    """How the lab works, and what its work costs."""

    id_column: str | None = None
    """The heading of the lab's own run ids."""
    run_cost: PositiveFloat | None = None
    """What one run costs."""
    currency: str = ""
    """Shown beside every cost."""
    turnaround_days: PositiveFloat | None = None
    """Days from issuing a batch to its results."""
