"""Running with nobody there: from cron, and on Prefect's schedule."""

import json
import os
import queue
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import psutil

from nextbatch.flows.tether import HOST, free_port

SPY = """
import sys

def spy(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.bind", "socket.getaddrinfo"):
        address = args[0] if event == "socket.getaddrinfo" else args[1]
        if isinstance(address, tuple) or event == "socket.getaddrinfo":
            host = address[0] if isinstance(address, tuple) else address
            host = host.decode() if isinstance(host, bytes) else host
            with open({log!r}, "a") as log:
                print(host, file=log)
            if host not in ("127.0.0.1", "::1", "localhost"):
                raise OSError("only loopback is allowed")

sys.addaudithook(spy)
"""


def test_cron_with_no_path_no_identity_and_no_network(modelled, week1, command, tmp_path):
    """Every Python process that the run starts, its private server too, notes whom it calls."""
    (tmp_path / "sitecustomize.py").write_text(SPY.format(log=str(tmp_path / "hosts")))
    shutil.copy(week1(modelled), modelled.folder.inbox)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    bare = {"HOME": str(tmp_path), "PATH": "", "PYTHONPATH": path}
    bare |= {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS")}

    done = command("-C", modelled.folder.root, "run", "--json", env=bare, cwd="/")

    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["iteration"] == 2
    assert HOST in (hosts := set((tmp_path / "hosts").read_text().split()))
    assert hosts <= {HOST, "::1", "localhost"}


def test_a_scheduled_run_picks_up_a_dropped_file_and_announces_the_batch(young, week1, tmp_path):
    heard = queue.Queue()

    class Listener(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    listener, port = HTTPServer((HOST, 0), Listener), free_port()
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    with young.folder.params.open("a") as file:
        file.write('schedule: {cron: "* * * * * */20", timezone: Europe/Berlin,\n')
        file.write("  notify: custom-webhook/team}\n")
    shutil.copy(week1(young), young.folder.inbox)
    env = {k: v for k, v in os.environ.items() if k != "PREFECT_API_URL"}
    env |= {"PREFECT_HOME": str(tmp_path), "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    line = [
        sys.executable,
        "-um",
        "nextbatch",
        "-C",
        young.folder.root,
        "serve",
        "--port",
        str(port),
    ]
    served = psutil.Popen(line, env=env, stdout=subprocess.PIPE, text=True)
    try:
        assert "no notification block" in served.stdout.readline()
        with httpx.Client(base_url=f"http://{HOST}:{port}/api", timeout=60) as api:
            kind = api.get("/block_types/slug/custom-webhook").json()["id"]
            wanted = {"block_schemas": {"block_type_id": {"any_": [kind]}}}
            schema = api.post("/block_schemas/filter", json=wanted).json()[0]["id"]
            hook = {"name": "team", "url": f"http://{HOST}:{listener.server_port}"}
            hook |= {"json_data": {"text": "{{body}}"}, "allow_private_urls": True}
            block = {"name": "team", "data": hook, "block_type_id": kind, "block_schema_id": schema}
            api.post("/block_documents/", json=block).raise_for_status()

            announced = heard.get(timeout=240)["text"]

            assert "batch 2 is ready" in announced and "B002-01" in announced
            assert "B002-01" in api.post("/artifacts/filter").json()[0]["data"]
            schedule = api.post("/deployments/filter").json()[0]["schedules"][0]["schedule"]
            assert schedule["timezone"] == "Europe/Berlin"
        family = served.children(recursive=True)
        served.terminate()
        served.communicate(timeout=120)
    finally:
        if served.poll() is None:
            served.kill()
        listener.shutdown()
    _, alive = psutil.wait_procs(family, timeout=60)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert (young.status().iteration, young.status().measured) == (2, 2)
