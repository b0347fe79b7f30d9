"""The `lab` section."""

from typing import Annotated, Literal, Self

from pydantic import PositiveFloat, model_validator

from nextbatch.spec.base import AnySpelling, Section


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
    decimal: Annotated[Literal["point", "comma"], AnySpelling] | None = None
    """The decimal mark, for files that leave it in doubt: is 1,250 about one or over a thousand?"""
    run_size: PositiveFloat | None = None
    """How much is made of each recipe, in `run_unit`. The run sheet then gives what to weigh."""
    run_unit: str = ""
    """With m3, amounts in kg/m3 are weighed in kg; with g, amounts in % are weighed in g."""
    sheet_columns: tuple[str, ...] = ("date", "operator", "lot", "notes")
    """Empty columns that the run sheet adds. `date` is the day on which a run was made."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.run_size) != bool(self.run_unit):
            raise ValueError("give both run_size and run_unit, such as 0.02 and m3.")
        return self
