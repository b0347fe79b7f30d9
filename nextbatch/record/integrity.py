"""Is the record as it was written? This needs no recomputation, so it holds on any version."""

import json

from nextbatch.errors import RecordError
from nextbatch.lab.folder import Folder
from nextbatch.record import history, store
from nextbatch.record.git import Git

_ONLY_GROW = (Folder.ledger, Folder.received, Folder.batches)


def problems(folder: Folder, iterations: list[int]) -> list[str]:
    """Everything found amiss in the history as a whole, and in the given iterations."""
    git, commits = history.repository(folder), history.commits(folder)
    found = _history(git)
    named = {history.tag(number) for number in commits}
    if not git.on_branch():  # a restored iteration, whose clone holds the later ones too
        named.update(git("tag", "--contains", "HEAD").split())
    found += [
        f"The tag {name} belongs to no iteration in this history."
        for name in git("tag", "--list", "iteration/*").split()
        if name not in named
    ]
    for number in iterations:
        amiss = _iteration(folder, git, number, commits)
        found += [f"Iteration {number}: {problem}" for problem in amiss]
    return found


def _history(git: Git) -> list[str]:
    try:
        git("fsck", "--no-dangling", "--no-progress")
    except RecordError as error:
        return [f"git's own objects are damaged. {error}"]
    found = [f"{path} differs from what was recorded." for path in git.edited(*_ONLY_GROW)]
    # With -m a merge is compared with each parent, so it cannot drop either side's lines.
    log = ("log", "--full-history", "-m", "--no-renames", "--format=%h")
    for entry in git(*log, "--name-only", "--diff-filter=MDT", "--", *_ONLY_GROW[1:]).split("\n"):
        if entry.startswith(_ONLY_GROW):
            found.append(f"{entry} was changed or removed after it was recorded.")
    commit = ""
    for entry in filter(None, git(*log, "--numstat", "--", Folder.ledger).split("\n")):
        if "\t" not in entry:
            commit = entry
        elif entry.split("\t")[1] != "0":
            found.append(f"Commit {commit} changed or removed lines of the ledger.")
    return list(dict.fromkeys(found))


def _iteration(folder: Folder, git: Git, number: int, commits: dict[int, str]) -> list[str]:
    commit, name, found = commits[number], history.tag(number), []
    if (tagged := git.commit_of(name)) != commit:
        state = "points to another commit" if tagged else "is missing"
        found.append(f'the tag {name} {state}. Mend it with "git tag -f {name} {commit[:12]}".')
    try:
        lock = git("show", f"{commit}:{Folder.lock}")
        request = json.loads(git("show", f"{commit}:{Folder.request}"))
    except (RecordError, ValueError):
        return [*found, f"its commit lacks a readable {Folder.lock} or {Folder.request}."]
    if request.get("previous") != commits.get(number - 1):
        found.append("the history before it has been rewritten.")
    read = {
        d["path"]: d["md5"] for stage in store.read_stages(lock).values() for d in stage["deps"]
    }
    for path in (Folder.ledger, Folder.request):
        if store.md5(git.raw("show", f"{commit}:{path}")) != read.get(path):
            found.append(f"{path} is not what the iteration read.")
    digests = store.outputs(lock)
    for path, kept in store.cached(folder, digests).items():
        if kept.exists() and store.md5(kept.read_bytes()) != digests[path]:
            found.append(f"DVC's copy of {path} has been changed ({kept}).")
    return found
