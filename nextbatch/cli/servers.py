"""Verbs that keep running. Their servers listen on this machine only."""

from contextlib import suppress
from typing import Annotated

import typer

from nextbatch.cli.output import campaign, say, working

Port = Annotated[int, typer.Option(min=0, max=65535, help="Another is used if it is taken.")]


def ui(context: typer.Context, port: Port = 5000) -> None:
    """Browse the iterations in MLflow."""
    from nextbatch.audit.publish import index
    from nextbatch.flows.tether import HOST, Server, free_port
    from nextbatch.record import tracking, transaction

    folder = campaign(context).folder
    uri = tracking.local_uri(folder)
    with working("Bringing MLflow up to date") as progress:
        with transaction.locked(folder, progress):
            index(folder, uri)
            with tracking.Experiment(folder, uri) as experiment:
                page = f"/#/experiments/{experiment.id}/runs?workflowType=machine_learning"
        progress("Starting MLflow")
        server = Server(free_port(port))
        store = ["--backend-store-uri", uri, "--no-serve-artifacts"]
        store += ["--default-artifact-root", (folder.mlruns / "artifacts").as_uri()]
        address = ["--host", HOST, "--port", str(server.port), "--workers", "1"]
        unused = ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY")
        server.start(["mlflow", "server", *store, *address], dict.fromkeys(unused, "false"))
        server.wait_for("/health")
    say(f"Open {server.url}{page} in a browser. Ctrl+C stops it.")
    with suppress(KeyboardInterrupt):
        server.wait()
    server.stop()


def serve(context: typer.Context, port: Port = 4200) -> None:
    """Run on the schedule in params.yaml, with the group's Prefect server or a local one."""
    from nextbatch.flows.schedule import serve_campaign

    with suppress(KeyboardInterrupt):
        serve_campaign(campaign(context).folder, port, say)


VERBS = (ui, serve)
