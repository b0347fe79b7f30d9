"""A past iteration's files: from DVC's cache, else from its remote, else recomputed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nextbatch import lab
from nextbatch.audit.summary import Summary, batch_frame
from nextbatch.errors import RecordError
from nextbatch.lab import Folder
from nextbatch.record import history, store
from nextbatch.report import Contents, render
from nextbatch.tasks import stages
from nextbatch.tasks.frames import Rows
from nextbatch.tasks.report import contents_of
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
        _fill(folder, then)
        yield Stored(then)


def contents(stored: Stored) -> Contents:
    """Of a restored iteration, with a caveat if other versions have recomputed its figures."""
    if _as_recorded(stored.folder):
        return contents_of(stored)
    caveat = (
        "This copy of the campaign lacks the iteration's stored model and figures, and computing "
        "them again gave other numbers. The batch and its predictions are those on record. "
        f'"nextbatch verify {stored.request.iteration}" says how to install the versions it ran on.'
    )
    return replace(contents_of(stored), caveat=caveat)


def checkout(folder: Folder, iteration: int, into: Path) -> list[str]:
    """A whole copy of the campaign as it was. Returns the outputs that are not as recorded."""
    commit, into = history.commit_of(folder, iteration), into.resolve()
    if into.exists() and (into.is_file() or any(into.iterdir())):
        raise RecordError(f"{into} is not empty. Name a new folder: nothing is ever overwritten.")
    then = history.clone(folder, commit, into)
    _fill(folder, then)
    store.keep(then, then)
    return store.changed(then)


def recompute(then: Folder) -> None:
    for name in stages.listed(then):
        stages.run_stage(name, then)


def _fill(folder: Folder, then: Folder) -> None:
    missing = store.restore(folder, then)
    if missing and store.remote(folder):
        with suppress(RecordError):
            store.transfer(folder, "pull", store.outputs(then.lock).values())
        missing = store.restore(folder, then)
    if not missing:
        return
    recompute(then)
    if not _as_recorded(then):
        write_json(then.proposal, _issued(then))
        with stages.one_thread():
            then.page.write_bytes(render(contents(Stored(then))).encode())
    store.keep(folder, then)


def _as_recorded(then: Folder) -> bool:
    """The figures, that is: a later version may lay out the page in another way."""
    return set(store.changed(then)) <= {Folder.page}


def _issued(then: Folder) -> Proposal:
    """Other versions may choose another batch. What is shown must be the one that was issued."""
    batch = lab.read_batches(then)[-1]
    summary, rows = Summary.of(batch), Rows.of(batch_frame(batch))
    return Proposal(batch=rows, note=batch.note, dropped=summary.dropped, stopped=summary.stopped)
