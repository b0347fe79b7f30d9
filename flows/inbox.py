"""Taking in results: from files named by the user, and from data/inbox."""

import time
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import psutil

from nextbatch import lab
from nextbatch.errors import DataError
from nextbatch.lab import Folder, Receipt
from nextbatch.record import create, history, transaction
from nextbatch.tasks.ingest import read_spec

QUIET_SECONDS = 2.0
"""A file is whole once it has not changed for this long, and nothing has it open to write."""
PATIENCE = 20.0
REFUSAL = ".refused.txt"
_NOT_RESULTS = (*create.LITTER, ".*", "*.tmp", "*.part", "*.crdownload", f"*{REFUSAL}")


def amend(
    folder: Folder, act: Callable[..., Receipt], *args: Any, who: str | None = None, **options: Any
) -> Receipt:
    """Record one change to the ledger. `act` is `lab.add`, `lab.correct` or their like."""
    with transaction.locked(folder), transaction.drafting(folder) as draft:
        who = who or history.repository(folder).who()
        receipt = act(draft, read_spec(folder), *args, who=who, **options)
        transaction.commit(folder, draft, [Folder.ledger, Folder.received], receipt.summary[0])
    return receipt


def take_in(folder: Folder) -> tuple[list[Receipt], list[str]]:
    """Add each whole file and remove it, since a copy is kept. Also names those still arriving.

    A refused file stays, with a report beside it; after the others are added, that is an error.
    """
    folder.inbox.mkdir(exist_ok=True)
    for report in folder.inbox.rglob(f"*{REFUSAL}"):
        report.unlink()
    files, arriving = _settled(folder)
    receipts, refusals = [], []
    for path in files:
        try:
            before = _stamp(path)
            receipts.append(amend(folder, lab.add, path))
        except DataError as error:
            path.with_name(path.name + REFUSAL).write_text(f"{error}\n", encoding="utf-8")
            refusals.append(str(error))
        else:
            with suppress(OSError):  # Windows cannot delete a file that Excel has open
                if _stamp(path) == before:
                    path.unlink()
    if refusals:
        outcome = f"No batch was proposed. What was refused is still in {Folder.inbox}."
        raise DataError("\n\n".join([*refusals, outcome]))
    return receipts, [path.name for path in arriving]


def waiting(folder: Folder) -> list[Path]:
    """Oldest first, so that a sheet saved twice is read in the order in which it grew."""
    found = [
        path
        for path in folder.inbox.rglob("*")
        if path.is_file() and not any(map(_is_ignored, path.relative_to(folder.inbox).parts))
    ]
    return sorted(found, key=lambda path: (path.stat().st_mtime, path))


def _is_ignored(name: str) -> bool:
    """Of a file or a folder: editors and sync tools keep old copies in hidden folders."""
    return any(fnmatch(name, pattern) for pattern in _NOT_RESULTS)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _settled(folder: Folder) -> tuple[list[Path], list[Path]]:
    """Watches the files, rather than trusting their dates: a file server's clock may be wrong."""
    deadline = time.monotonic() + PATIENCE
    stamps = {path: _stamp(path) for path in waiting(folder)}
    while stamps:
        time.sleep(QUIET_SECONDS)
        before, stamps = stamps, {path: _stamp(path) for path in waiting(folder)}
        writing = _open_for_writing()
        busy = [p for p in stamps if stamps[p] != before.get(p) or str(p.resolve()) in writing]
        if not busy or time.monotonic() > deadline:
            return [path for path in stamps if path not in busy], busy
    return [], []


def _open_for_writing() -> set[str]:
    """As far as this user can see, and only where the system tells a file's mode."""
    return {
        file.path
        for process in (psutil.process_iter(["open_files"]) if psutil.LINUX else ())
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "r") != "r"
    }
