"""Which campaign a folder holds, and which commit holds each of its iterations."""

import json
import re
from pathlib import Path

from nextbatch.errors import RecordError
from nextbatch.lab.folder import FORMAT, Folder
from nextbatch.record.git import Git
from nextbatch.spec import Record


class Identity(Record):
    """What stays the same through every move and clone."""

    format: int = FORMAT
    id: str
    name: str
    remotes: bool = True
    """Whether `run` pulls from and pushes to the repository's remotes."""


def identity(folder: Folder) -> Identity:
    if not folder.identity.is_file():
        raise RecordError(
            f"{folder.root} holds no campaign. Go to the campaign's folder, name it with -C, "
            'or start one with "nextbatch init".'
        )
    try:
        stored = json.loads(folder.identity.read_bytes())
        if stored["format"] <= FORMAT:
            return Identity.model_validate(stored)
    except (ValueError, KeyError, TypeError) as error:
        mend = f'Restore it with "git restore {Folder.identity}".'
        raise RecordError(f"{Folder.identity} is damaged. {mend}") from error
    raise RecordError(
        f"This campaign is stored in format {stored['format']}, and this nextbatch reads formats "
        f"up to {FORMAT}. Install a newer nextbatch. Nothing was changed."
    )


def repository(folder: Folder) -> Git:
    """The campaign's own repository, and never one that merely surrounds it."""
    if not (folder.root / ".git").exists():
        raise RecordError(
            f"{folder.root} has no .git folder, which holds the campaign's history. "
            "Copy the campaign again with its hidden folders, or clone it."
        )
    return Git(folder.root)


def tag(iteration: int) -> str:
    return f"iteration/{iteration}"


def commits(folder: Folder) -> dict[int, str]:
    """Each iteration's commit: the one that issued its batch. A moved tag cannot mislead this."""
    log = repository(folder)(
        "log", "--diff-filter=A", "--no-renames", "--name-only", "--format=%H", "--", Folder.batches
    )
    found, commit = {}, ""
    for line in log.split():
        if not line.startswith(Folder.batches):
            commit = line
        elif number := re.search(r"(\d+)\.json$", line):
            found[int(number[1])] = commit
    return dict(sorted(found.items()))


def latest(folder: Folder) -> int:
    if not (known := commits(folder)):
        raise RecordError('There is no iteration yet. "nextbatch run" makes the first.')
    return max(known)


def commit_of(folder: Folder, iteration: int) -> str:
    known = commits(folder)
    if iteration not in known:
        have = f"iterations 1 to {max(known)}" if known else "no iteration yet"
        raise RecordError(f"There is no iteration {iteration}: this campaign has {have}.")
    return known[iteration]


def export(folder: Folder, commit: str, into: Path, *paths: str) -> Folder:
    """Write `paths` as they were at `commit` into an empty folder, touching nothing else."""
    git = beside(folder, into)
    git("read-tree", commit)
    if present := git.paths("ls-files", "--", *paths):
        git("checkout-index", "--force", "--", *present)
    return Folder(into)


def beside(folder: Folder, tree: Path) -> Git:
    """The campaign's repository with another working tree, and an index of its own."""
    tree.mkdir(parents=True, exist_ok=True)
    places = {"DIR": folder.root / ".git", "WORK_TREE": tree, "INDEX_FILE": tree / ".git-index"}
    return Git(tree, {f"GIT_{name}": str(path) for name, path in places.items()})


def clone(folder: Folder, commit: str, into: Path) -> Folder:
    """A repository of its own at `commit`. It has no remote, so it cannot write back."""
    repository(folder)("clone", "--quiet", "--no-checkout", "--origin=live", "--", ".", into)
    Git(into)("checkout", "--quiet", "--detach", commit)
    Git(into)("remote", "remove", "live")
    return Folder(into)
