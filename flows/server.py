"""The Prefect server that flows report to: the group's, or one started here on loopback."""

import atexit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from nextbatch.flows.tether import HOST, Server, free_port


def start(port: int = 0, home: Path | None = None) -> Server:
    """With a `home`, a full server that keeps its history there; else a minimal, forgetful one.

    Prefect's own temporary server would survive `kill -9`, and race others for one database.
    """
    server = Server(free_port(port))
    folder = home or server.scratch
    folder.mkdir(parents=True, exist_ok=True)
    database = folder / "prefect.db"
    settings = {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"{server.url}/api",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": server.url,
    }
    if home:
        app = ["--factory", "prefect.server.api.server:create_app", "--log-level", "error"]
        server.start(["uvicorn", *app, "--host", HOST, "--port", str(server.port)], settings)
    else:
        settings["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
        settings["PREFECT_SERVER_REGISTER_BLOCKS_ON_START"] = "false"
        server.start(["nextbatch.flows.private", str(server.port), str(database)], settings)
    atexit.register(server.stop)
    return server


def configured_url() -> str | None:
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


@contextmanager
def using(server: Server) -> Iterator[None]:
    from prefect.settings import PREFECT_API_URL, temporary_settings

    server.wait_for("/api/health")
    with temporary_settings({PREFECT_API_URL: f"{server.url}/api"}):
        yield


@contextmanager
def connected(
    note: Callable[[str], None] = lambda _: None, meanwhile: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Flows called inside report to the configured server or, failing that, to a private one.

    `meanwhile` is work to do while a server starts.
    """
    from prefect.client.orchestration import get_client

    if configured_url():
        with get_client(sync_client=True) as client:
            trouble = client.api_healthcheck()
        if trouble is None:
            meanwhile()
            yield
            return
        note("The Prefect server does not answer, so this work will not show there.")
    server = _private()
    meanwhile()
    with using(server):
        yield


@cache
def _private() -> Server:
    """One for the life of the process, since starting it takes seconds."""
    return start()
