"""Every change to a campaign happens whole or not at all.

A change is drafted in a scratch folder and becomes a git commit there. Moving the branch to that
commit is the commit point. Only then are the campaign's own files brought up to date, following a
journal that the next command replays if this one dies. So nothing is ever rolled back, and recovery
writes only files that nextbatch owns.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from nextbatch.errors import RecordError
from nextbatch.lab.folder import Folder
from nextbatch.record import history, store
from nextbatch.record.git import Git
from nextbatch.spec import Record

PATIENCE = 900
"""Seconds to wait for another command in the same campaign."""

_READ = (Folder.identity, Folder.ledger, Folder.batches, Folder.request)
_USERS = (Folder.params, Folder.reference, Folder.dvc_config)


class Landing(Record):
    """The journal: a commit on its way into the campaign's folder."""

    parent: str
    commit: str
    write: list[str]
    """Files to bring to the commit's state."""
    index: list[str] = []
    """The user's files, which the commit took as they stood: only git's index is behind."""
    tag: str | None = None


@contextmanager
def locked(folder: Folder, say: Callable[[str], None] = lambda _: None) -> Iterator[None]:
    """Sole use of the campaign, with any interrupted change finished. May be nested."""
    folder.scratch.mkdir(exist_ok=True)
    lock = _lock(folder.scratch / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another nextbatch command in this campaign")
        try:
            lock.acquire(timeout=PATIENCE)
        except Timeout:
            raise RecordError("Another nextbatch command still has this campaign.") from None
    try:
        if _journal(folder).exists():
            Git(folder.root).clear_locks("*.lock", "refs/**/*.lock")
            _replay(folder)
        yield
    finally:
        lock.release()


def recover(folder: Folder) -> None:
    """Before reading: finish an interrupted change, if there is one."""
    if _journal(folder).exists():
        with locked(folder):
            pass


@contextmanager
def drafting(folder: Folder) -> Iterator[Folder]:
    """A scratch copy of the record, to change and then `commit`. Needs the lock."""
    require_ready(folder)
    scratch = folder.scratch / "draft"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        yield history.export(folder, "HEAD", scratch, Folder.stages, *_READ)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def require_ready(folder: Folder) -> None:
    git = history.repository(folder)
    if not git.on_branch():
        raise RecordError(
            "This folder shows a past state, which cannot be added to. Work in the live campaign, "
            'or return to it with "git switch -".'
        )
    if git.commit_of("MERGE_HEAD"):
        raise RecordError('A git merge is under way here. Finish it, or "git merge --abort".')
    if edited := git.edited(*_READ):
        raise RecordError(
            f"{', '.join(edited)} was changed by hand, and only nextbatch may write there. Put it "
            f'back with "git checkout HEAD -- {" ".join(edited)}", then use "nextbatch add" or '
            '"nextbatch correct".'
        )


def commit(
    folder: Folder, draft: Folder, paths: Sequence[str], message: str, tag: str | None = None
) -> None:
    """Record the draft's `paths`, and nothing else. Where none has changed, do nothing."""
    live, git = history.repository(folder), history.beside(folder, draft.root).signed()
    if tag and live.commit_of(tag):
        raise RecordError(
            f"The tag {tag} exists already, on another line of history. Switch to the branch "
            "that holds it."
        )
    parent = live("rev-parse", "HEAD")
    if Folder.reference in paths:
        git("rm", "-r", "--quiet", "--cached", "--force", "--ignore-unmatch", Folder.reference)
    present = [path for path in paths if (draft.root / path).exists()]
    git("add", "--force", "--ignore-removal", "--", *present)
    changed = git.paths("diff", "--cached", "--name-only", "--no-renames", parent)
    if not changed:
        return
    new = git("commit-tree", git("write-tree"), "-p", parent, "-m", message)
    # Where the user has staged another version, it stays staged.
    staged = live.paths("diff", "--cached", "--name-only", parent)
    index = [path for path in changed if path.startswith(_USERS) and path not in staged]
    write = [path for path in changed if not path.startswith(_USERS)]
    land(folder, Landing(parent=parent, commit=new, write=write, index=index, tag=tag))


def land(folder: Folder, landing: Landing) -> None:
    unfinished = _journal(folder).with_suffix(".part")
    unfinished.write_text(landing.model_dump_json(), encoding="utf-8")
    unfinished.replace(_journal(folder))
    Git(folder.root).signed()(
        "update-ref", "-m", "nextbatch", "HEAD", landing.commit, landing.parent
    )
    _replay(folder)


def _replay(folder: Folder) -> None:
    """Safe to repeat. If the branch never moved, there is nothing to finish."""
    landing = Landing.model_validate_json(_journal(folder).read_bytes())
    git = Git(folder.root)
    if git.holds(landing.commit):
        if landing.tag and not git.commit_of(landing.tag):
            git.signed()("tag", "--annotate", "--message", landing.tag, landing.tag, landing.commit)
        if paths := [*landing.write, *landing.index]:  # with none, git would unstage everything
            git("reset", "--quiet", "HEAD", "--", *paths)
        kept = git.paths("ls-files", "--", *landing.write) if landing.write else []
        git("checkout-index", "--force", "--index", "--", *kept)
        for gone in set(landing.write) - set(kept):
            (folder.root / gone).unlink(missing_ok=True)
        if Folder.lock in landing.write:
            store.restore(folder, folder)
    _journal(folder).unlink()


def _journal(folder: Folder) -> Path:
    return folder.scratch / "landing.json"


@cache
def _lock(path: Path) -> BaseFileLock:
    return FileLock(path)
