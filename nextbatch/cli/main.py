"""The verbs in the order that `--help` shows them, and the one place errors become exit codes."""

import atexit
import gc
import io
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from nextbatch.cli.loop import stage
from nextbatch.cli.output import err
from nextbatch.errors import NextbatchError

_PANELS = {
    "start": "Start",
    "loop": "Each week",
    "results": "Results",
    "look": "Look without recording",
    "diagnose": "Look without recording",
    "advise": "Decide",
    "simulate": "Decide",
    "design": "Plan experiments",
    "power": "Plan experiments",
    "audit": "Audit and reproduce",
    "servers": "Servers",
}

app = typer.Typer(
    help="Plans a materials lab's next batch of experiments, and keeps the record of why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _choose_folder(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Option("-C", metavar="DIR", help="The campaign's folder.")
    ] = Path(),
) -> None:
    context.obj = folder


for _module, _panel in _PANELS.items():
    for _verb in import_module(f"nextbatch.cli.{_module}").VERBS:
        app.command(rich_help_panel=_panel)(_verb)
app.command(hidden=True)(stage)


def main() -> None:
    # Importing the libraries makes millions of objects that never die. Sweeping them, again and
    # again and once more on the way out, would take a quarter of a command's time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows pipe cannot show every name.
    try:
        app(prog_name="nextbatch")
    except (NextbatchError, OSError) as error:
        err.print(_sentence(error), style="red", soft_wrap=True)
        sys.exit(1)


def _sentence(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
