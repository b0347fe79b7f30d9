"""How verbs print. Users' text is never read as markup, and `--json` prints nothing else."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from nextbatch.campaign import Campaign
    from nextbatch.spec import Finding

Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_MARKS = {"passed": ("ok", "green"), "failed": ("!!", "red"), "not assessable": ("??", "yellow")}


def campaign(context: typer.Context) -> "Campaign":
    """The campaign in the folder given by -C."""
    from nextbatch.campaign import Campaign

    return Campaign(context.obj)


def pairs(typed: Iterable[str] | None) -> dict[str, str]:
    """Arguments of the form NAME=VALUE."""
    found = {}
    for text in typed or ():
        name, equals, value = text.partition("=")
        if not equals or name.strip() in found:
            raise typer.BadParameter(f'"{text}": write each value once, as NAME=VALUE.')
        found[name.strip()] = value.strip()
    return found


def say(text: str = "", style: str | None = None) -> None:
    out.print(text, style=style, soft_wrap=not out.is_terminal)


def print_json(result: Any) -> None:
    """Records, data frames (as rows) and plain data, with null for whatever is not finite."""
    from pydantic_core import to_json

    def plain(value: Any) -> Any:
        if hasattr(value, "to_dict"):
            return value.astype(object).where(value.notna(), None).to_dict("records")
        return value.tolist()

    print(json.dumps(json.loads(to_json(result, inf_nan_mode="null", fallback=plain)), indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers are printed in full, so round estimates first; no cell is ever cut short."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for j, heading in enumerate(headings):
        numeric = any(isinstance(row[j], int | float) for row in rows)
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    natural = out.measure(table, options=out.options.update_width(10_000))
    width = max(out.width, natural.minimum) if out.is_terminal else natural.maximum + 1
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


def print_findings(findings: Iterable["Finding"]) -> None:
    grid = Table.grid(padding=(0, 1))
    for finding in findings:
        mark, colour = _MARKS[finding.verdict]
        text = f"{finding.summary} {finding.action}".strip()
        grid.add_row(out.render_str(mark, style=colour), text)
    if grid.row_count:
        out.print(grid)


@contextmanager
def working(text: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal's standard error; yields a function that changes its text."""
    with err.status(err.render_str(text)) as status:
        yield lambda step: status.update(err.render_str(step))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return "" if value is None else str(value)
