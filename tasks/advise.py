"""Stage 5: the optimum, what its limits cost, and whether to stop."""

from nextbatch import advice
from nextbatch.tasks.stored import Stored, write_json


def advise(stored: Stored) -> None:
    found = advice.advise(
        stored.spec,
        stored.table,
        stored.model,
        pool=stored.pool,
        pending=stored.runs.pending.frame(),
        history=stored.runs.history,
        overridden=stored.request.overridden,
    )
    write_json(stored.folder.advice, found)
