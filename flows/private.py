"""`python -m nextbatch.flows.private PORT DATABASE`: a Prefect server for one command."""

import asyncio
import gc
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from nextbatch.flows.tether import HOST


async def _serve(port: int, database: Path) -> None:
    gc.disable()  # collecting garbage takes a third of the time of these imports
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface

    # Setting up an empty database takes half of the start, so a copy is kept for the next time.
    empty = user_cache_path("nextbatch") / f"prefect-{version('prefect')}.db"
    try:
        shutil.copyfile(empty, database)
    except OSError:
        await provide_database_interface().create_db()
        with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(database)) as made:
            empty.parent.mkdir(parents=True, exist_ok=True)
            part = empty.with_suffix(f".{port}")
            made.execute("VACUUM INTO ?", [str(part)])
            part.replace(empty)
    app = create_app(ephemeral=True, final=True)
    gc.enable()
    await uvicorn.Server(uvicorn.Config(app, HOST, port, log_level="error")).serve()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1]), Path(sys.argv[2])))
