"""Servers that cannot outlive the command that started them, even after `kill -9`.

The server runs under a small guard process, which holds one end of a pipe. The system closes the
other end when the command dies, however it dies, and the guard then stops the server.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil

from nextbatch.errors import RecordError

HOST = "127.0.0.1"
_PATIENCE = 300


def free_port(wanted: int = 0) -> int:
    """`wanted` if nothing listens there, else any free port."""
    for port in (wanted, 0):
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise RecordError("This machine has no free port for a local server.")


class Server:
    """`python -m <arguments>`, listening on `port`, with a temporary folder of its own."""

    def __init__(self, port: int) -> None:
        self.port, self.url = port, f"http://{HOST}:{port}"
        self.scratch = Path(tempfile.mkdtemp(prefix="nextbatch-"))

    def start(self, arguments: Sequence[str], variables: Mapping[str, str]) -> None:
        # Or a proxy named in the environment would be sent the campaign's traffic.
        for name in ("NO_PROXY", "no_proxy"):
            direct = os.environ.get(name) or os.environ.get(name.swapcase()) or HOST
            os.environ[name] = direct if HOST in direct or direct == "*" else f"{direct},{HOST}"
        with (self.scratch / "log").open("wb") as log:
            self._guard = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self.scratch, *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={**os.environ, **variables},
                start_new_session=True,
            )

    def wait_for(self, health: str) -> None:
        deadline = time.monotonic() + _PATIENCE
        while self._guard.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), build_opener(ProxyHandler({})).open(self.url + health, None, 5):
                return
            time.sleep(0.05)
        said = (self.scratch / "log").read_text(errors="replace").strip().splitlines()[-3:]
        self.stop()
        raise RecordError(f"The local server at {self.url} did not start. {' '.join(said)}")

    def wait(self) -> None:
        self._guard.wait()

    def stop(self) -> None:
        assert self._guard.stdin
        self._guard.stdin.close()
        self._guard.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _guard(scratch: str, *arguments: str) -> None:
    server = psutil.Popen([sys.executable, "-P", "-m", *arguments], stdin=subprocess.DEVNULL)
    orphaned = threading.Event()

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        orphaned.set()

    threading.Thread(target=watch, daemon=True).start()
    while not orphaned.wait(0.2):
        if server.poll() is not None:
            return
    # Both servers keep their state in SQLite, which is safe against this.
    family = [server, *server.children(recursive=True)]
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    server.wait()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _guard(*sys.argv[1:])
