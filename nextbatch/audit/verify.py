"""Two separate verdicts: is the record untouched, and does recomputing it give the same bytes?"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from nextbatch import lab
from nextbatch.audit import past
from nextbatch.errors import NextbatchError
from nextbatch.lab import Folder
from nextbatch.record import environment, history, integrity, store
from nextbatch.record.git import Git
from nextbatch.spec import Record
from nextbatch.tasks.stored import Stored


class Recomputed(Record):
    iteration: int
    identical: bool
    differs: list[str]
    """The outputs whose bytes differ."""
    same_recipes: bool
    versions: list[str]
    """Each difference between the recorded environment and this one."""
    summary: str
    rebuild: str | None = None
    """The commands that build the recorded environment, and verify in it."""


class Verdict(Record):
    ok: bool
    """Intact, and identical wherever the versions are the recorded ones."""
    intact: bool
    problems: list[str]
    identical: bool
    iterations: list[Recomputed]


def verify(folder: Folder, iteration: int | None, say: Callable[[str], None]) -> Verdict:
    commits = history.commits(folder)
    if iteration is not None:
        commits = {iteration: history.commit_of(folder, iteration)}
    say("Check the record's integrity")
    problems, results = integrity.problems(folder, list(commits)), []
    with TemporaryDirectory(prefix="nextbatch-", ignore_cleanup_errors=True) as scratch:
        then = history.clone(folder, history.repository(folder)("rev-parse", "HEAD"), Path(scratch))
        for number, commit in commits.items():
            say(f"Recompute iteration {number}")
            Git(then.root)("checkout", "--quiet", "--force", "--detach", commit)
            results.append(_recomputed(then, number))
    return Verdict(
        ok=not problems and all(result.identical or result.versions for result in results),
        intact=not problems,
        problems=problems,
        identical=all(result.identical for result in results),
        iterations=results,
    )


def _recomputed(then: Folder, number: int) -> Recomputed:
    """The stages are called directly, so DVC's run cache has no say."""
    recorded = environment.read(then)
    versions = environment.differences(recorded, environment.current())
    try:
        past.recompute(then)
    except NextbatchError as error:
        differs, same, summary = list(store.outputs(then.lock)), False, f"failed: {error}"
    else:
        stored, issued = Stored(then), lab.read_batches(then)[-1].runs
        again, names = stored.proposal.batch.dicts(), stored.spec.recipe_variables
        differs = store.changed(then) + ([] if again == issued else [Folder.batches])
        same = [[run[n] for n in names] for run in again] == [
            [run[n] for n in names] for run in issued
        ]
        files = ", ".join(Path(path).name for path in differs)
        batch = "the same recipes" if same else "other recipes"
        summary = f"differs in {files}, and gives {batch}." if differs else "is identical."
    return Recomputed(
        iteration=number,
        identical=not differs,
        differs=differs,
        same_recipes=same,
        versions=versions,
        summary=f"Iteration {number} {summary}",
        rebuild=_rebuild(number, recorded) if differs and versions else None,
    )


def _rebuild(number: int, recorded: dict[str, str]) -> str:
    """No registry has nextbatch, so the user must supply the old one."""
    python = recorded.get("python", "3").rpartition(".")[0]
    release = recorded.get("nextbatch", "").partition("+")[0]
    then, env = f"then-{number}", f"env-{number}"
    return (
        f"nextbatch checkout {number} {then}\n"
        f"python{python} -m venv {env}\n"
        f"{env}/bin/pip install -r {then}/{Folder.environment} PATH_TO_NEXTBATCH_{release}\n"
        f"{env}/bin/nextbatch verify {number}"
    )
