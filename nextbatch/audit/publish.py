"""What follows from the record and can be made again: sheets, the report, MLflow, the backups."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nextbatch import lab
from nextbatch.advice import Simulation
from nextbatch.audit import past
from nextbatch.audit.index import index
from nextbatch.errors import NextbatchError
from nextbatch.lab import Folder
from nextbatch.lab.batches import batch_name
from nextbatch.lab.ledger import write_whole
from nextbatch.record import history, remotes, tracking
from nextbatch.report import render, standalone
from nextbatch.tasks.ingest import read_spec


def publish(folder: Folder, say: Callable[[str], None]) -> tuple[list[Path], list[str]]:
    """Bring each up to date. Returns the files for the lab, and notes on whatever failed.

    The iteration is recorded already, so a failure here is left for the next `run` to mend.
    """
    commits, files, notes = history.commits(folder), [], []
    if not commits:
        return [], []
    latest, mark = max(commits), folder.scratch / "published"
    sheet = folder.sheets / f"{batch_name(latest)}.csv"
    try:
        batch = lab.read_batches(folder)[-1]
        lost = not folder.report.exists() or (batch.runs and not sheet.exists())
        if lost or not mark.exists() or mark.read_text() != commits[latest]:
            say("Write the run sheet and the report")
            files = lab.write_sheets(folder, read_spec(folder), batch) if batch.runs else []
            files.append(write_report(folder, latest, folder.report))
            mark.write_text(commits[latest])
    except (NextbatchError, OSError) as error:
        notes.append(f"The run sheet or the report could not be written: {error}")
    try:
        say("Log to MLflow")
        index(folder, tracking.configured_uri(folder))
    except (NextbatchError, OSError) as error:
        notes.append(f"{error} The record is safe, and the next run catches up.")
    say("Back up")
    return files, notes + remotes.push(folder)


def write_report(folder: Folder, iteration: int, out: Path, simulated: bool = False) -> Path:
    """The page as it was recorded or, to show the last simulation too, drawn anew."""
    if out.is_dir():
        raise NextbatchError(f"{out} is a folder. Name a file, such as {out / Folder.report}.")
    with past.restored(folder, iteration) as stored:
        if simulated and folder.simulation.exists():
            page = render(replace(past.contents(stored), simulation=_simulation(folder)))
        else:
            page = stored.folder.page.read_text(encoding="utf-8")
    write_whole(out, [standalone(page).encode()])
    return out


def _simulation(folder: Folder) -> Simulation:
    try:
        return Simulation.model_validate_json(folder.simulation.read_bytes())
    except ValueError as error:
        raise NextbatchError(
            f'{Folder.simulation} is damaged. Delete it, or run "nextbatch simulate" again.'
        ) from error
