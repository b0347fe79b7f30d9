"""What the stages write, and how each later stage reads it back."""

import json
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from nextbatch import lab
from nextbatch.lab import Folder
from nextbatch.spec import Finding, Record, Spec, load_spec
from nextbatch.tasks.frames import Rows, read_csv
from nextbatch.tasks.request import IterationRequest

if TYPE_CHECKING:
    from nextbatch.advice import Advice
    from nextbatch.model import Diagnostics, Model


class Runs(Record):
    """What the ledger and the earlier batches say, beyond the table."""

    measured: int
    pending: Rows
    avoid: Rows
    issued: Rows
    findings: list[Finding]
    history: list[dict[str, Any]]
    """The summary of each earlier iteration's advice."""


class Proposal(Record):
    batch: Rows
    note: str
    dropped: dict[str, int]
    stopped: list[str]
    """The stop rules because of which the batch is empty."""


def write_json(path: Path, record: Record | None) -> None:
    """A stage with nothing to say, for want of results, writes null."""
    path.write_bytes(f"{record.model_dump_json(indent=1) if record else 'null'}\n".encode())


def read_pool(spec: Spec, folder: Folder) -> pd.DataFrame | None:
    name = spec.batch.candidates
    return lab.read_recipes(spec, lab.reference_file(folder.root, name)) if name else None


class Stored:
    """The outputs in a folder, each read when first asked for."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    @cached_property
    def request(self) -> IterationRequest:
        return IterationRequest.read(self.folder)

    @cached_property
    def spec(self) -> Spec:
        return load_spec(json.loads(self.folder.spec.read_bytes()))

    @cached_property
    def table(self) -> pd.DataFrame:
        return read_csv(self.spec, self.folder.table)

    @cached_property
    def runs(self) -> Runs:
        return Runs.model_validate_json(self.folder.runs.read_bytes())

    @cached_property
    def pool(self) -> pd.DataFrame | None:
        return read_pool(self.spec, self.folder)

    @property
    def has_model(self) -> bool:
        return _unless_null(self.folder.model) is not None

    @cached_property
    def model(self) -> "Model | None":
        return _model(text) if (text := _unless_null(self.folder.model)) else None

    @cached_property
    def diagnostics(self) -> "Diagnostics | None":
        from nextbatch.model import Diagnostics

        text = _unless_null(self.folder.diagnostics)
        return Diagnostics.model_validate_json(text) if text else None

    @cached_property
    def advice(self) -> "Advice":
        from nextbatch.advice import Advice

        return Advice.model_validate_json(self.folder.advice.read_bytes())

    @cached_property
    def proposal(self) -> Proposal:
        return Proposal.model_validate_json(self.folder.proposal.read_bytes())

    @cached_property
    def findings(self) -> list[Finding]:
        diagnosed = self.diagnostics.findings if self.diagnostics else []
        return [*self.runs.findings, *diagnosed, *self.advice.findings]


def _unless_null(path: Path) -> str | None:
    text = path.read_text(encoding="utf-8")
    return None if text.strip() == "null" else text


@lru_cache(maxsize=1)
def _model(text: str) -> "Model":
    """Five stages read the model, and each reading would factorise its matrices again."""
    from nextbatch.model import Model

    return Model.from_json(text)
