"""The `stop` section."""

from pydantic import PositiveFloat, PositiveInt

from nextbatch.spec.base import Section


class StopSettings(Section):
    """When to stop proposing. With none of these, stopping is only ever advised."""

    max_runs: PositiveInt | None = None
    """The budget, in runs."""
    budget: PositiveFloat | None = None
    """The budget, in money; needs `lab.run_cost`."""
    target_confirmed: bool = False
    """Stop once repeats confirm that a recipe meets every target."""
    no_progress: PositiveInt | None = None
    """Stop after this many iterations with new results and no better one."""
    small_gain: bool = False
    """Stop when the best expected gain is not worth a run, or is too small to matter."""
