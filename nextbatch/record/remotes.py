"""Keeping in step with the git remote and the DVC remote. Nothing here ever forces."""

from pathlib import Path
from tempfile import TemporaryDirectory

from nextbatch.errors import RecordError, without_passwords
from nextbatch.lab.folder import Folder
from nextbatch.record import history, store, transaction
from nextbatch.record.git import Git
from nextbatch.spec import Record
from nextbatch.spec.words import counted


class Backup(Record):
    git_remote: str | None
    unpushed_commits: int
    dvc_remote: bool
    summary: str


def backup(folder: Folder) -> Backup:
    """Where the campaign would survive the loss of this disk, as last seen. Asks no network."""
    remote, has_store = _git_remote(folder), _dvc_remote(folder) is not None
    behind = _unpushed(Git(folder.root), remote) if remote else 0
    if remote is None:
        summary = (
            "This campaign has no backup"
            f"{' of its results, which are in git and not in the DVC remote' if has_store else ''}"
            '. Give it one with "git remote add origin ADDRESS".'
        )
    elif behind:
        summary = f"The backup lacks {counted(behind, 'change')}; the next run pushes to {remote}."
    elif has_store and _unstored(folder):
        summary = f"Backed up to {remote}; the next run also pushes to the DVC remote."
    else:
        summary = f"Backed up to {remote}{' and the DVC remote' if has_store else ''}."
    return Backup(git_remote=remote, unpushed_commits=behind, dvc_remote=has_store, summary=summary)


def pull(folder: Folder) -> list[str]:
    """Take in what colleagues have pushed. Returns notes; raises where the two cannot be joined."""
    git, remote = Git(folder.root), _git_remote(folder)
    if remote is None:
        return []
    git.clear_locks("refs/remotes/**/*.lock", "refs/tags/**/*.lock")
    try:
        git("fetch", "--quiet", "--", remote)
    except RecordError as error:
        return [f"Could not look for colleagues' work on {remote}. {_brief(error)}"]
    ours, theirs = git("rev-parse", "HEAD"), git.commit_of(_tracking(git, remote))
    if theirs is None or git.holds(theirs):
        return []
    joined = theirs if git.holds(ours, within=theirs) else _merge(folder, ours, theirs, remote)
    changed = git.paths("diff", "--name-only", "--no-renames", ours, joined)
    if changed and (clash := sorted(set(git.edited(*changed, untracked=True)) - {Folder.lock})):
        raise RecordError(
            f"A colleague has changed {', '.join(clash)}, and so have you. Nothing was changed. "
            'Join the two with "git stash -u", "git pull" and "git stash pop", then run again.'
        )
    transaction.land(folder, transaction.Landing(parent=ours, commit=joined, write=changed))
    return [f"Took in colleagues' work from {remote}."]


def push(folder: Folder) -> list[str]:
    """Push whatever the remotes lack. A failure is only a note, since the next run tries again."""
    git, notes = Git(folder.root), []
    if (url := _dvc_remote(folder)) and (waiting := _unstored(folder)):
        try:
            locks = [git("show", f"{commit}:{Folder.lock}") for commit in waiting]
            store.transfer(folder, "push", {d for k in locks for d in store.outputs(k).values()})
            with _stored_list(folder, url).open("a") as file:
                file.writelines(f"{commit}\n" for commit in waiting)
        except RecordError as error:
            notes.append(
                f"The push to the DVC remote failed; the next run retries. {_brief(error)}"
            )
    if (remote := _git_remote(folder)) and _unpushed(git, remote):
        try:
            git("push", "--quiet", "--atomic", "--follow-tags", "--", remote, "HEAD")
        except RecordError as error:
            notes.append(f"The push to {remote} failed; the next run retries. {_brief(error)}")
    return notes


def _merge(folder: Folder, ours: str, theirs: str, remote: str) -> str:
    """Ledgers join line by line. Two different batches under one number conflict, as they must."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        git = Git(history.clone(folder, ours, Path(scratch) / "merge").root).signed()
        if git.ask("merge", "--no-edit", "--message", "Join colleagues' work", theirs) is None:
            files = git.paths("diff", "--name-only", "--diff-filter=U")
            batches = [path for path in files if path.startswith(Folder.batches)]
            raise RecordError(
                f"This copy and {remote} have diverged: each has its own "
                f"{', '.join(batches or files) or 'history'}. Neither was changed. Keep this "
                "folder, carry on in a new clone, and add to it the results that only this copy "
                f"has (they are in {Folder.received})."
            )
        Git(folder.root)("fetch", "--quiet", "--no-tags", "--", git.root, "HEAD")
        return git("rev-parse", "HEAD")


def _git_remote(folder: Folder) -> str | None:
    git = Git(folder.root)
    if not history.identity(folder).remotes or not (folder.root / ".git").exists():
        return None
    names = git("remote").split()
    followed = git.ask("config", f"branch.{git('branch', '--show-current')}.remote")
    return next((name for name in (followed, "origin", *names) if name in names), None)


def _dvc_remote(folder: Folder) -> str | None:
    return store.remote(folder) if history.identity(folder).remotes else None


def _tracking(git: Git, remote: str) -> str:
    return f"refs/remotes/{remote}/{git('branch', '--show-current')}"


def _unpushed(git: Git, remote: str) -> int:
    pushed = git.commit_of(_tracking(git, remote))
    return int(git("rev-list", "--count", "HEAD", *([f"^{pushed}"] if pushed else [])))


def _stored_list(folder: Folder, url: str) -> Path:
    return folder.scratch / f"pushed-{store.md5(url.encode())}.txt"


def _unstored(folder: Folder) -> list[str]:
    listed = _stored_list(folder, _dvc_remote(folder) or "")
    done = listed.read_text().split() if listed.exists() else []
    return [commit for commit in history.commits(folder).values() if commit not in done]


def _brief(error: RecordError) -> str:
    """The start of the cause, without any password that an address in it holds."""
    return without_passwords(" ".join(str(error).splitlines()[:2]))[:300]
