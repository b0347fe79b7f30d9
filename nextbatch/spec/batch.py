"""The `batch` section."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from nextbatch.spec.base import AnySpelling, Section, Setting

MAX_BATCH = 1000


class BatchSettings(Section):
    """How each batch is chosen."""

    size: int = Field(default=5, ge=1, le=MAX_BATCH)
    """Runs in a batch."""
    max_pending: PositiveInt = 1
    """Without news, a batch is proposed only while fewer than this many are unmeasured."""
    acquisition: Annotated[Literal["ei", "pi", "ucb", "thompson", "explore"], AnySpelling] = "ei"
    """What makes a recipe worth running."""
    initial_design: Annotated[str, AnySpelling] | None = None
    """The kind of design for the first batch. By default it fills the space."""
    initial_size: int | None = Field(default=None, ge=1, le=MAX_BATCH)
    """Runs in the first batch. By default twice the number of variables, plus two."""
    candidates: str | None = None
    """A file in data/reference that lists the only recipes to choose from."""
    control: dict[str, Setting] | None = None
    """A recipe to repeat in every batch, to reveal drift."""
