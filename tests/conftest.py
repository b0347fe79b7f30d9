import os
from pathlib import Path

import pytest
from hypothesis import settings

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="The folder of public data; without it those skip.")


@pytest.fixture(scope="session")
def data(request):
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.skip("needs --data")
    return folder.resolve()


@pytest.fixture(scope="session")
def prefect():
    """One real Prefect server for all tests, in this process and in the commands they start."""
    from nextbatch.flows import server

    shared = server.start()
    with server.using(shared), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", f"{shared.url}/api")
        yield shared.url
    shared.stop()
