"""The weekly verbs."""

from typing import TYPE_CHECKING, Annotated

import typer

from nextbatch.cli.output import (
    Json,
    campaign,
    err,
    pairs,
    print_findings,
    print_json,
    print_table,
    say,
    working,
)

if TYPE_CHECKING:
    import pandas as pd

    from nextbatch.spec import Spec

Hold = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Fix a variable, chosen or observed, for this batch."),
]
_MOST_DUE = 12


def run(
    context: typer.Context,
    hold: Hold = None,
    force: Annotated[
        bool, typer.Option("--force", help="Propose a batch even when nothing is new.")
    ] = False,
    resume: Annotated[
        str | None, typer.Option(metavar="REASON", help="Go on although a stop rule fired.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Take in data/inbox and, if there is news, propose and record the next batch."""
    here = campaign(context)
    with working("Looking for news") as progress:
        result = here.run(hold=pairs(hold), force=force, resume=resume, progress=progress)
    for note in result.notes:
        err.print(note, style="yellow", soft_wrap=True)
    if as_json:
        print_json(result)
        return
    for receipt in result.added:
        say(" ".join(receipt.summary))
    say(result.message, "bold" if result.recorded else None)
    if not result.recorded:
        return
    print_batch(here.spec, result.batch)
    say("\n" + "\n".join(result.advice) + "\n")
    print_findings(finding for finding in result.findings if finding.verdict == "failed")
    say(f"\nIn {here.folder.root}:")
    for path in result.files:
        say(f"  {path.relative_to(here.folder.root)}")


def status(context: typer.Context, as_json: Json = False) -> None:
    """Where the campaign stands: the best so far, what is due, and what needs attention."""
    from nextbatch.spec.words import counted

    here = campaign(context)
    now = here.status()
    if as_json:
        print_json(now)
        return
    where = f"iteration {now.iteration}" if now.iteration else "no iteration yet"
    counts = f"{counted(now.measured, 'result')}, {counted(now.pending, 'run')} pending"
    say(f"{now.name}: {where}, {counts}", "bold")
    for best in now.best:
        say(best["summary"])
    if now.measured and not now.best and here.spec.goals:
        say("No best recipe yet: no run with a goal's result is known to meet every limit.")
    if now.advice:
        say("\n".join([f"\nAs of iteration {now.iteration}:", *now.advice]))
    if now.stopped:
        say('Proposals have stopped. To go on, use: nextbatch run --resume "YOUR REASON"')
    if now.due:
        say()
        print_table(
            ["run_id", "waiting for", "due", ""],
            (
                [row["run_id"], row["outcome"], row["due"], "overdue" if row["overdue"] else ""]
                for row in now.due[:_MOST_DUE]
            ),
        )
        if more := len(now.due[_MOST_DUE:]):
            say(f"and {more:,} more; --json lists them all.")
    if now.findings:
        say()
        print_findings(now.findings)
    say()
    if news := [*now.news, *(f"{name} in the inbox" for name in now.inbox)]:
        say(f'New: {", ".join(news)}. Next: "nextbatch run".')
    say(now.backup.summary)


def stage(context: typer.Context, name: str) -> None:
    """Run one stage of dvc.yaml. This is what `dvc repro` calls."""
    from nextbatch.tasks.stages import run_stage

    run_stage(name, campaign(context).folder)


def print_batch(spec: "Spec", batch: "pd.DataFrame") -> None:
    """A column for each run where that fits a terminal better than a row for each."""
    from nextbatch.audit.summary import batch_table

    if batch.empty:
        return
    headings, rows = batch_table(spec, batch.to_dict("records"))
    if len(headings) <= len(rows) or len(headings) <= 5:
        print_table(headings, rows)
        return
    if headings[0] != "run_id":
        headings, rows = ["", *headings], [[f"{i + 1}", *row] for i, row in enumerate(rows)]
    print_table(
        [headings[0], *(row[0] for row in rows)], list(zip(headings, *rows, strict=True))[1:]
    )


VERBS = (run, status)
