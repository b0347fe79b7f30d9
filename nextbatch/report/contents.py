"""What one report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nextbatch.spec import Finding, Spec

if TYPE_CHECKING:
    import pandas as pd

    from nextbatch.advice import Advice, Simulation
    from nextbatch.model import Diagnostics, Model


@dataclass(frozen=True, eq=False)
class Contents:
    """One iteration of a campaign, as its stages left it."""

    spec: Spec
    iteration: int
    table: "pd.DataFrame"
    model: "Model | None"
    diagnostics: "Diagnostics | None"
    advice: "Advice"
    batch: "pd.DataFrame"
    """`run_id` and the columns of `Choice.batch`."""
    note: str
    dropped: Mapping[str, int]
    issued: "pd.DataFrame"
    """The runs of the earlier batches, with their frozen predictions."""
    findings: Sequence[Finding]
    pool: "pd.DataFrame | None" = None
    simulation: "Simulation | None" = None
    caveat: str = ""
    """Heads the page when its figures are not those that the iteration recorded."""
