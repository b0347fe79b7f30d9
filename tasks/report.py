"""Stage 8: the page, without Plotly's script, which would add megabytes to every iteration."""

from nextbatch.report import Contents, render
from nextbatch.tasks.stored import Stored


def report(stored: Stored) -> None:
    stored.folder.page.write_bytes(render(contents_of(stored)).encode())


def contents_of(stored: Stored) -> Contents:
    return Contents(
        spec=stored.spec,
        iteration=stored.request.iteration,
        table=stored.table,
        model=stored.model,
        diagnostics=stored.diagnostics,
        advice=stored.advice,
        batch=stored.proposal.batch.frame(),
        note=stored.proposal.note,
        dropped=stored.proposal.dropped,
        issued=stored.runs.issued.frame(),
        findings=stored.findings,
        pool=stored.pool,
    )
