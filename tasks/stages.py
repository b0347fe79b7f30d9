"""Runs the stages that dvc.yaml lists, the same way for Prefect, DVC and `verify`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from threadpoolctl import threadpool_limits

from nextbatch.errors import RecordError, did_you_mean
from nextbatch.lab import Folder
from nextbatch.record.store import read_stages
from nextbatch.tasks.stored import Stored

NAMES = ("ingest", "encode", "train", "diagnose", "advise", "suggest", "prune", "report")


def listed(folder: Folder) -> dict[str, str]:
    """Each stage's name and description, in the order of dvc.yaml."""
    return {name: stage.get("desc", name) for name, stage in read_stages(folder.stages).items()}


def run_stage(name: str, folder: Folder) -> None:
    if name not in NAMES:
        raise RecordError(
            f'nextbatch has no stage "{name}". {did_you_mean(name, NAMES)} '
            "Stages of your own belong in a dvc.yaml in another folder."
        )
    stage = getattr(import_module(f"nextbatch.tasks.{name}"), name)
    folder.derived.mkdir(parents=True, exist_ok=True)
    with one_thread():
        stage(Stored(folder))


@contextmanager
def one_thread() -> Iterator[None]:
    """The order of a parallel sum, and so its last digits, depends on the number of threads."""
    import scipy.linalg  # noqa: F401  (only a library that is loaded can be limited)
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)
