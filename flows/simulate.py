"""A simulation study as a Prefect flow, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib  # type: ignore[import-untyped]
from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from nextbatch.advice import Simulation, Study
from nextbatch.advice.replay import Ending, Replay
from nextbatch.errors import NextbatchError, RecordError
from nextbatch.flows import server
from nextbatch.lab import Folder
from nextbatch.lab.ledger import write_whole
from nextbatch.record import history, tracking, transaction
from nextbatch.spec import Finding
from nextbatch.tasks import stages

_CONNECT_SECONDS = 10


def simulate(
    folder: Folder,
    study: Study,
    workers: int | None = None,
    dask: str | None = None,
    progress: Callable[[int], None] = lambda campaigns: None,
) -> Simulation:
    """Runs the study, keeps its result for the report, and logs it to MLflow.

    `dask` is a scheduler's address. `progress` is told of each few campaigns as they end.
    """
    notes: list[str] = []
    endings: list[list[Ending]] = []

    # Dask sends this function to its workers, so it yields, and knows nothing of `progress`.
    @flow(
        name="nextbatch-simulation",
        flow_run_name=history.identity(folder).name,
        persist_result=False,
    )
    def simulation() -> Iterator[list[Ending]]:
        yield from _on_dask(study) if dask else _on_cores(study, workers)

    if dask:
        simulation = simulation.with_options(task_runner=_dask_runner(dask))
    with server.connected(notes.append):
        for part in simulation():
            endings.append(part)
            progress(len(part))
    result = study.result(endings)
    write_whole(folder.simulation, [result.model_dump_json(indent=2).encode()])
    try:
        _log(folder, result)
    except RecordError as error:
        notes.append(f"{error} The result is in {Folder.simulation}.")
    troubles = (
        Finding(check="record", stage="planning", verdict="not assessable", summary=n)
        for n in notes
    )
    return result.model_copy(update={"findings": (*result.findings, *troubles)})


def _on_cores(study: Study, workers: int | None) -> Iterator[list[Ending]]:
    """Prefect's own process pool would run the user's script again in each worker."""
    workers = min(workers or joblib.cpu_count(), len(study.replays))
    parallel = joblib.Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
    yield from parallel(joblib.delayed(_replayed)(replay) for replay in study.replays)


def _on_dask(study: Study) -> Iterator[list[Ending]]:
    for future in [_replay_task.submit(replay) for replay in study.replays]:
        yield future.result()


def _replayed(replay: Replay) -> list[Ending]:
    with stages.one_thread():
        return replay()


@task(name="replay", cache_policy=NO_CACHE, persist_result=False)
def _replay_task(replay: Replay) -> list[Ending]:
    return _replayed(replay)


def _dask_runner(address: str) -> Any:
    try:
        from distributed import Client
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise NextbatchError('Dask needs an extra: pip install "nextbatch[dask]".') from None
    try:
        with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise NextbatchError(
            f"No Dask scheduler with workers answers at {address}. Check the address, or leave "
            "it out to use this machine's cores."
        ) from error
    return DaskTaskRunner(address=address)


def _log(folder: Folder, result: Simulation) -> None:
    params = result.model_dump(include={"source", "target", "seeds", "start", "max_runs"})
    params["compared"] = "; ".join(arm.name for arm in result.arms)
    with TemporaryDirectory() as scratch, transaction.locked(folder):
        Path(scratch, Folder.simulation).write_text(result.model_dump_json(indent=2), "utf-8")
        entry = tracking.Entry(
            name=f"simulation on {result.source}",
            time=datetime.now(UTC),
            params=params,
            metrics=result.metrics(),
            tags={"mlflow.note.content": result.summary},
            artifacts=Path(scratch),
        )
        with tracking.Experiment(folder, tracking.configured_uri(folder)) as experiment:
            experiment.log(entry)
