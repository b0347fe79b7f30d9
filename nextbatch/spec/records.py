"""What every package's results are made of."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A frozen result that is stored and printed as JSON. An unknown figure is None, not NaN."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Finding(Record):
    """The outcome of one check, in words that a scientist can act on."""

    check: str
    """A stable identifier, such as "coverage"."""
    stage: Literal[
        "before fitting", "after fitting", "before optimising", "after optimising", "planning"
    ]
    verdict: Literal["passed", "failed", "not assessable"]
    summary: str
    """One sentence that holds the figure."""
    action: str = ""
    outcome: str | None = None
    figures: dict[str, float | None] = {}
    runs: tuple[str, ...] = ()
    """The ids of the runs concerned."""
