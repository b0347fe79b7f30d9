"""Verbs that take in results, and amend them."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.prompt import Prompt

from nextbatch.cli.output import Json, campaign, err, pairs, print_json, say

if TYPE_CHECKING:
    from nextbatch.campaign import Campaign
    from nextbatch.lab import Receipt


class Changed(StrEnum):
    correction = "correction"
    repeat = "repeat"


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


RunId = Annotated[str, typer.Argument(metavar="RUN_ID", help="As on the run sheet, or your own.")]
Reason = Annotated[str, typer.Option("--reason", "-r", help="Why. It is kept in the ledger.")]
Who = Annotated[str | None, typer.Option(help="Whose name to record. By default, yours.")]
Age = Annotated[float | None, typer.Option(help="The age at testing, if there are several.")]
Outcome = Annotated[str | None, typer.Option(help="Only this outcome.")]
Confirm = Annotated[
    bool, typer.Option("--confirm", help="Accept values that were refused as implausible.")
]


def add(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="CSV, TSV or workbooks.")],
    changed: Annotated[
        Changed | None, typer.Option(help="What a differing result is, where that is in doubt.")
    ] = None,
    confirm: Confirm = False,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook to read.")] = None,
    decimal: Annotated[Decimal | None, typer.Option(help="The decimal mark, if in doubt.")] = None,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Take in results. Only what is new is added, so a file can be added again as it grows."""
    from nextbatch.errors import DataError

    options = {"changed": changed, "confirm": confirm, "sheet": sheet, "decimal": decimal}
    target, receipts, refused = campaign(context), [], []
    for path in files:
        try:
            receipts.append(_add(target, path, options | {"who": who}, ask=not as_json))
        except DataError as error:
            refused.append({"file": str(path), "problems": str(error).splitlines()})
            err.print(str(error), style="red", soft_wrap=True)
        else:
            if not as_json:
                _show(receipts[-1])
    if as_json:
        print_json({"added": receipts, "refused": refused})
    if refused:
        raise typer.Exit(1)


def _add(target: "Campaign", path: Path, options: dict[str, Any], *, ask: bool) -> "Receipt":
    from nextbatch.lab import ChangedError

    try:
        return target.add(path, **options)[0]
    except ChangedError as error:
        if not (ask and sys.stdin.isatty()):
            raise
        err.print(str(error), soft_wrap=True)
        answers = [*Changed, "stop"]
        answer = Prompt.ask("Which is it?", choices=answers, default="stop", console=err)
        if answer == "stop":
            raise typer.Exit(1) from None
        return target.add(path, **options | {"changed": answer})[0]


def correct(
    context: typer.Context,
    run_id: RunId,
    reason: Reason,
    values: Annotated[
        list[str] | None, typer.Argument(metavar="NAME=VALUE...", help="Such as strength=41.2")
    ] = None,
    age: Age = None,
    confirm: Confirm = False,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Change a result or an amount as made. With no values, bring back a withdrawn run."""
    given = pairs(values)
    receipt = campaign(context).correct(
        run_id, given, reason=reason, who=who, age=age, confirm=confirm
    )
    _show(receipt, as_json)


def withdraw(
    context: typer.Context,
    run_id: RunId,
    reason: Reason,
    age: Age = None,
    outcome: Outcome = None,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Stop using a run, or one of its results. The ledger keeps it."""
    receipt = campaign(context).withdraw(run_id, reason=reason, who=who, age=age, outcome=outcome)
    _show(receipt, as_json)


def fail(
    context: typer.Context,
    run_id: RunId,
    how: Annotated[
        str,
        typer.Argument(
            metavar="HOW",
            help="could-not-be-made (the search avoids its like), spoiled (measure it again) or "
            "not-made (its place is freed).",
        ),
    ],
    reason: Reason,
    age: Age = None,
    outcome: Outcome = None,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Record why a run has no result."""
    receipt = campaign(context).fail(run_id, how, reason=reason, who=who, age=age, outcome=outcome)
    _show(receipt, as_json)


def veto(
    context: typer.Context, run_id: RunId, reason: Reason, who: Who = None, as_json: Json = False
) -> None:
    """Strike a run from its batch. Its recipe is not proposed again."""
    _show(campaign(context).veto(run_id, reason=reason, who=who), as_json)


def include(
    context: typer.Context,
    recipes: Annotated[
        list[str],
        typer.Argument(metavar="FILE | NAME=VALUE...", help="A file of recipes, or one recipe."),
    ],
    reason: Reason,
    who: Who = None,
    as_json: Json = False,
) -> None:
    """Add recipes of your own to the latest batch."""
    import pandas as pd

    path = Path(recipes[0])
    is_file = len(recipes) == 1 and ("=" not in recipes[0] or path.is_file())
    given = path if is_file else pd.DataFrame([pairs(recipes)], index=[1])
    _show(campaign(context).include(given, reason=reason, who=who), as_json)


def _show(receipt: "Receipt", as_json: bool = False) -> None:
    if as_json:
        print_json(receipt)
        return
    for i, sentence in enumerate(receipt.summary):
        say(f"  {sentence}" if i else sentence)


VERBS = (add, correct, withdraw, fail, veto, include)
