"""Verbs that use today's model and record nothing."""

from pathlib import Path
from typing import Annotated

import typer

from nextbatch.cli.loop import Hold, print_batch
from nextbatch.cli.output import Json, campaign, pairs, print_json, print_table, say, working


def suggest(
    context: typer.Context,
    n: Annotated[int | None, typer.Option("-n", "--n", min=1, help="How many recipes.")] = None,
    hold: Hold = None,
    candidates: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Choose only among this file's recipes.")
    ] = None,
    as_json: Json = False,
) -> None:
    """The batch that `run` would propose from today's results, were there no stop rule."""
    here = campaign(context)
    with working("Fitting the model and searching"):
        choice = here.suggest(n, pairs(hold), candidates)
    if as_json:
        print_json({"batch": choice.batch, "note": choice.note, "dropped": choice.dropped})
        return
    print_batch(here.spec, choice.batch)
    say(f'{choice.note} Nothing was recorded: "nextbatch run" does that.'.strip())


def predict(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Recipes, one in each row.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a CSV file.")] = None,
    as_json: Json = False,
) -> None:
    """What each recipe in a file would give, with a 95% interval for a new measurement."""
    from nextbatch.audit.summary import batch_table
    from nextbatch.spec import columns
    from nextbatch.tasks.frames import write_csv

    with working("Fitting the model"):
        here = campaign(context)
        rows = here.predict(file)
    if out:
        write_csv(rows, out)
    if as_json:
        print_json({"predictions": rows})
    elif out:
        say(f"Wrote {out}.")
    else:
        headings, cells = batch_table(here.spec, rows.to_dict("records"))
        notes = [
            "; ".join(filter(None, ["beyond the data" * beyond, broken and f"breaks {broken}"]))
            for beyond, broken in zip(rows[columns.BEYOND], rows["rules_broken"], strict=True)
        ]
        print_table([*headings, ""], ([*row, note] for row, note in zip(cells, notes, strict=True)))


def report(
    context: typer.Context,
    iteration: Annotated[int | None, typer.Argument(help="By default, the latest.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Where to write it.")] = None,
    as_json: Json = False,
) -> None:
    """Write an iteration's report: one HTML file that opens offline."""
    with working("Writing the report"):
        path = campaign(context).report(iteration, out)
    if as_json:
        print_json({"report": path})
    else:
        say(f"Wrote {path}.")


VERBS = (suggest, predict, report)
