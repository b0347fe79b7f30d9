"""Stage 4: cross-validation and the checks of the model."""

from nextbatch import model
from nextbatch.tasks.stored import Stored, write_json


def diagnose(stored: Stored) -> None:
    found = model.diagnose(stored.model, stored.runs.issued.frame()) if stored.model else None
    write_json(stored.folder.diagnostics, found)
