"""MLflow's UI on the campaign's own store."""

from collections.abc import Callable

from nextbatch.audit.index import index
from nextbatch.flows.tether import HOST, Server, free_port
from nextbatch.lab import Folder
from nextbatch.record import tracking, transaction

_UNUSED = ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY")


def start_ui(folder: Folder, port: int, say: Callable[[str], None]) -> tuple[Server, str]:
    """Brings the store up to date. Returns the server, and the address of the campaign's runs."""
    uri = tracking.local_uri(folder)
    with transaction.locked(folder, say):
        index(folder, uri)
        with tracking.Experiment(folder, uri) as experiment:
            page = f"/#/experiments/{experiment.id}/runs?workflowType=machine_learning"
    say("Starting MLflow")
    server = Server(free_port(port))
    store = ["--backend-store-uri", uri, "--no-serve-artifacts"]
    store += ["--default-artifact-root", (folder.mlruns / "artifacts").as_uri()]
    address = ["--host", HOST, "--port", str(server.port), "--workers", "1"]
    server.start(["mlflow", "server", *store, *address], dict.fromkeys(_UNUSED, "false"))
    server.wait_for("/health")
    return server, server.url + page
