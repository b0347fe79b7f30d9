"""The ledger: JSON lines that are only ever added to. docs/results.md gives the format.

An **entry** is one act, such as adding a file: a head line, then a line for each **event**, which
concerns one run. Lines carry their own order, so two clones' ledgers may be joined in any way.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nextbatch.errors import RecordError
from nextbatch.lab.folder import FORMAT, Folder
from nextbatch.spec import Record

Line = dict[str, Any]

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


@dataclass(frozen=True)
class Entry:
    head: Line
    events: list[Line]


class Receipt(Record):
    """What an addition or an amendment did."""

    summary: tuple[str, ...]
    """In sentences; the first says it all in short."""
    changed: bool = True
    """Whether the ledger grew."""
    runs: tuple[str, ...] = ()
    """The ids of the runs concerned."""
    file: str | None = None
    stored: str | None = None
    """The file's copy, relative to the campaign's folder."""
    rows: int = 0
    """The sum of `new`, `late`, `corrected`, `known` and `blank`."""
    new: int = 0
    """Rows with results that the ledger had no row for."""
    late: int = 0
    """Rows that filled in results which were blank or pending."""
    corrected: int = 0
    known: int = 0
    """Rows whose results the ledger already had."""
    blank: int = 0
    """Rows without results."""
    corrections: tuple[dict[str, Any], ...] = ()
    """Each changed value: run_id, row, column, was and now."""


def check_format(stored: Any, name: str) -> None:
    if stored["format"] > FORMAT:
        raise RecordError(
            f"{name} was written by a newer nextbatch (format {stored['format']}; this one reads "
            f"up to {FORMAT}). Upgrade nextbatch to open this campaign."
        )


def read_ledger(folder: Folder) -> list[Entry]:
    """The entries, oldest first. A line that a merge has doubled counts once."""
    heads: dict[str, Line] = {}
    events: dict[str, dict[int, Line]] = {}
    content = folder.ledger.read_bytes() if folder.ledger.exists() else b""
    for number, text in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        try:
            if text.strip():
                line = json.loads(text.decode())
                check_format(line, Folder.ledger)
                if "run" in line:
                    events.setdefault(line["entry"], {})[line["n"]] = line
                elif line.keys() >= {"order", "time", "act", "events"}:
                    heads[line["entry"]] = line
                else:
                    raise KeyError("order")
        except RecordError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(f"line {number} cannot be read") from error
    for name in events.keys() | heads.keys():
        if name not in heads or len(events.get(name, ())) != heads[name]["events"]:
            raise _damaged(f"lines of entry {name} are missing")
    ordered = sorted(heads.values(), key=lambda head: (head["order"], head["time"], head["entry"]))
    return [
        Entry(head, [line for _, line in sorted(events.get(head["entry"], {}).items())])
        for head in ordered
    ]


def _damaged(cause: str) -> RecordError:
    return RecordError(
        f"{Folder.ledger}: {cause}. After a git merge, keep both sides' lines and delete the "
        f'conflict marks; otherwise restore the file with "git restore {Folder.ledger}".'
    )


def append(folder: Folder, earlier: list[Entry], head: Line, events: list[Line]) -> None:
    """Add one entry, whole or not at all."""
    head = {
        "order": max((entry.head["order"] for entry in earlier), default=0) + 1,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        **head,
        "events": len(events),
    }
    bodies = [_ENCODER.encode(line) for line in (head, *events)]
    name = hashlib.sha256("".join(bodies).encode(errors="replace")).hexdigest()[:12]
    start = f'{{"format": {FORMAT}, "entry": "{name}", '
    lines = [f'{start}"n": {n}, {body[1:]}\n' for n, body in enumerate(bodies)]
    old = folder.ledger.read_bytes() if folder.ledger.exists() else b""
    gap = b"\n" if old and not old.endswith(b"\n") else b""
    write_whole(folder.ledger, [old, gap, "".join(lines).encode(errors="replace")])


def write_whole(path: Path, parts: Iterable[bytes]) -> None:
    """After a crash or a full disk, `path` is as it was or complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(".partial")
    try:
        with partial.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
