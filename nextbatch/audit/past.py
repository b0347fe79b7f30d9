"""A past iteration's files: from DVC's cache, else from its remote, else recomputed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from nextbatch import lab
from nextbatch.audit.summary import Summary
from nextbatch.errors import RecordError
from nextbatch.lab import Folder
from nextbatch.record import history, store
from nextbatch.tasks import stages
from nextbatch.tasks.frames import Rows
from nextbatch.tasks.stored import Proposal, Stored, write_json

_INPUTS = (
    Folder.params,
    Folder.stages,
    Folder.lock,
    Folder.ledger,
    Folder.batches,
    Folder.request,
    Folder.reference,
    Folder.environment,
)


@contextmanager
def inputs(folder: Folder, iteration: int) -> Iterator[Folder]:
    """What git holds of the iteration, in a temporary folder."""
    commit = history.commit_of(folder, iteration)
    with TemporaryDirectory(prefix="nextbatch-", ignore_cleanup_errors=True) as scratch:
        yield history.export(folder, commit, Path(scratch), *_INPUTS)


@contextmanager
def restored(folder: Folder, iteration: int) -> Iterator[Stored]:
    """The same, with the stages' outputs."""
    with inputs(folder, iteration) as then:
        _fill(folder, then, iteration)
        yield Stored(then)


def checkout(folder: Folder, iteration: int, into: Path) -> list[str]:
    """A whole copy of the campaign as it was. Returns the outputs that are not as recorded."""
    commit, into = history.commit_of(folder, iteration), into.resolve()
    if into.exists() and (into.is_file() or any(into.iterdir())):
        raise RecordError(f"{into} is not empty. Name a new folder: nothing is ever overwritten.")
    then = history.clone(folder, commit, into)
    _fill(folder, then, iteration)
    store.keep(then, then)
    return store.changed(then)


def recompute(then: Folder) -> None:
    for name in stages.listed(then):
        stages.run_stage(name, then)


def _fill(folder: Folder, then: Folder, iteration: int) -> None:
    missing = store.restore(folder, then)
    if missing and store.remote(folder):
        with suppress(RecordError):
            store.transfer(folder, "pull", store.outputs(then.lock).values())
        missing = store.restore(folder, then)
    if not missing:
        return
    recompute(then)
    if Folder.proposal in store.changed(then):
        # Other versions may choose another batch. What is shown must be the one that was issued.
        batch = lab.read_batches(then)[-1]
        summary, rows = Summary.of(batch), Rows.of(pd.DataFrame(batch.runs))
        issued = Proposal(
            batch=rows, note=batch.note, dropped=summary.dropped, stopped=summary.stopped
        )
        write_json(then.proposal, issued)
        stages.run_stage("report", then)
    store.keep(folder, then)
