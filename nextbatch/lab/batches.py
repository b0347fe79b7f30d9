"""Issued batches: one JSON file each, never changed once written."""

import json
import re
from typing import Any

from nextbatch.errors import RecordError
from nextbatch.lab.folder import FORMAT, Folder
from nextbatch.lab.ledger import check_format, write_whole
from nextbatch.spec import Record

ISSUED_ID = re.compile(r"B\d{3,}-\d{2,}", re.IGNORECASE)


class Batch(Record):
    """What one iteration asked the lab to make, and what it predicted."""

    format: int = FORMAT
    iteration: int
    issued: str
    """When, in ISO 8601."""
    by: str = ""
    runs: list[dict[str, Any]]
    """For each: run_id, the variables, why, and the frozen predictions."""
    note: str = ""
    summary: dict[str, Any] = {}
    versions: dict[str, str] = {}
    """The packages that the iteration ran on."""


def run_ids(iteration: int, n: int) -> list[str]:
    """Ids that sort in order, and that no spreadsheet takes for a number or a date."""
    return [f"B{iteration:03d}-{i + 1:0{max(2, len(str(n)))}d}" for i in range(n)]


def batch_name(iteration: int) -> str:
    return f"batch-{iteration:03d}"


def write_batch(folder: Folder, batch: Batch) -> None:
    path = folder.batches / f"{batch_name(batch.iteration)}.json"
    write_whole(path, [batch.model_dump_json(indent=1).encode(), b"\n"])


def read_batches(folder: Folder, before: int | None = None) -> list[Batch]:
    """In order of issue; with `before`, only those of earlier iterations."""
    batches = []
    for path in folder.batches.glob("batch-*.json"):
        name = f"{Folder.batches}/{path.name}"
        number = path.stem.removeprefix("batch-")
        if not number.isdecimal() or (before is not None and int(number) >= before):
            continue
        try:
            stored = json.loads(path.read_bytes())
            check_format(stored, name)
            batches.append(Batch.model_validate(stored))
        except RecordError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise RecordError(
                f'{name} is damaged. Restore it with "git restore {name}".'
            ) from error
    return sorted(batches, key=lambda batch: batch.iteration)
