"""Verbs that keep running. Their servers listen on this machine only."""

from contextlib import suppress
from typing import Annotated

import typer

from nextbatch.cli.output import campaign, say, working

Port = Annotated[int, typer.Option(min=0, max=65535, help="Another is used if it is taken.")]


def ui(context: typer.Context, port: Port = 5000) -> None:
    """Browse the iterations in MLflow."""
    from nextbatch.flows.ui import start_ui

    with working("Bringing MLflow up to date") as progress:
        server, address = start_ui(campaign(context).folder, port, progress)
    say(f"Open {address} in a browser. Ctrl+C stops it.")
    with suppress(KeyboardInterrupt):
        server.wait()
    server.stop()


def serve(context: typer.Context, port: Port = 4200) -> None:
    """Run on the schedule in params.yaml, with the group's Prefect server or a local one."""
    from nextbatch.flows.schedule import serve_campaign

    with suppress(KeyboardInterrupt):
        serve_campaign(campaign(context).folder, port, say)


VERBS = (ui, serve)
