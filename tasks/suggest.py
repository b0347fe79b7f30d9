"""Stage 6: candidate recipes, each with its acquisition score."""

from nextbatch import search
from nextbatch.tasks.frames import write_csv
from nextbatch.tasks.stored import Stored


def suggest(stored: Stored) -> None:
    write_csv(search.score(request_of(stored), stored.model), stored.folder.candidates)


def request_of(stored: Stored) -> search.Request:
    return search.Request(
        stored.spec,
        stored.table,
        pending=stored.runs.pending.frame(),
        candidates=stored.pool,
        avoid=stored.runs.avoid.frame(),
        hold=stored.request.hold,
        seed=stored.spec.seed,
        repeats=True,
    )
