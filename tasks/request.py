"""data/iteration.json: what an iteration was asked to do, beyond the spec and the ledger."""

import hashlib
import json

from nextbatch.errors import RecordError
from nextbatch.lab import Folder, reference_file
from nextbatch.spec import Record, Setting, Spec


class Override(Record):
    """A decision to go on although stop rules fired."""

    rules: list[str]
    reason: str
    by: str


class IterationRequest(Record):
    iteration: int = 1
    previous: str | None = None
    """The commit of the iteration before, which pins every earlier batch."""
    inputs: dict[str, str] = {}
    """Digests of what was read: a later difference is news."""
    news: list[str] = []
    """Which of them had changed since the iteration before."""
    hold: dict[str, Setting] = {}
    stopped: list[str] = []
    """Stop rules that fired earlier and still stand."""
    overrides: list[Override] = []

    @classmethod
    def read(cls, folder: Folder) -> "IterationRequest":
        try:
            return cls.model_validate_json(folder.request.read_bytes())
        except ValueError as error:
            mend = f'Restore it with "git restore {Folder.request}".'
            raise RecordError(f"{Folder.request} is damaged. {mend}") from error

    def text(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    @property
    def overridden(self) -> list[str]:
        return [rule for override in self.overrides for rule in override.rules]


def news_in(folder: Folder, spec: Spec) -> list[str]:
    """Which inputs have changed since the latest iteration read them."""
    now, then = digests(folder, spec), IterationRequest.read(folder).inputs
    return [part for part in then if now[part] != then[part]]


def digests(folder: Folder, spec: Spec) -> dict[str, str]:
    """Comments in params.yaml, and its schedule, bear on no decision and are not news."""
    settings = spec.to_dict()
    settings.pop("schedule", None)
    stop = settings.pop("stop", {})
    named = [spec.batch.candidates, *spec.model.related.values()]
    parts = {
        "results": folder.ledger.read_bytes(),
        "spec": json.dumps(settings).encode(),
        "stop rules": json.dumps(stop).encode(),
        "reference files": b"".join(
            reference_file(folder.root, name).read_bytes() for name in named if name
        ),
    }
    return {part: hashlib.sha256(content).hexdigest() for part, content in parts.items()}
