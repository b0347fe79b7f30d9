"""MLflow as an index of the record: one run for each iteration, keyed by its commit."""

import json
import logging
import os
import re
import shutil
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from nextbatch.errors import RecordError, without_passwords
from nextbatch.lab.folder import Folder
from nextbatch.record import history, store

if TYPE_CHECKING:
    from mlflow import MlflowClient

COMMIT = "mlflow.source.git.commit"
CHARTED = re.compile(r"^(results|best_|chance_of_gain|cost_|spent)|/(cv_rmse|cv_r2|coverage_95)$")
"""The metrics that the campaign's own run charts across iterations."""
_DEFAULTS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",  # no connection may outlive a lost mlruns
    # MLflow's own would hold a run for minutes when the server is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


@dataclass(frozen=True)
class Entry:
    """What one MLflow run shows."""

    name: str
    time: datetime
    params: Mapping[str, Any]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]
    artifacts: Path
    """A folder, logged whole."""
    table: Path | None = None
    model: Path | None = None
    requirements: tuple[str, ...] = ()


def local_uri(folder: Folder) -> str:
    # Python's sqlite3 takes the path as it stands, but SQLAlchemy first unquotes it.
    path = (folder.mlruns / "mlflow.db").as_posix().replace("%", "%25").replace("?", "%3F")
    return f"sqlite:///{path}"


def configured_uri(folder: Folder) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or local_uri(folder)


def catch_up(
    folder: Folder, uri: str, entries: Callable[[int], AbstractContextManager[Entry]]
) -> None:
    """Log each iteration that the store lacks. When none is behind, MLflow is not even imported."""
    commits = history.commits(folder)
    if not commits or _bookmark(folder, uri) == commits[max(commits)]:
        return
    with Experiment(folder, uri) as experiment:
        logged = experiment.commits()
        for number, commit in commits.items():
            if commit not in logged:
                with entries(number) as entry:
                    experiment.log(entry, step=number)
    _set_bookmark(folder, uri, commits[max(commits)])


class Experiment(AbstractContextManager["Experiment"]):
    """The campaign's experiment. Inside `with`, any failure of the store is a `RecordError`."""

    def __init__(self, folder: Folder, uri: str) -> None:
        self.folder, self.uri = folder, uri

    def __enter__(self) -> "Experiment":
        for name, value in _DEFAULTS.items():
            os.environ.setdefault(name, value)
        try:
            self.client = self._connect()
            self.id = self._find()
        except Exception as error:
            self.__exit__(type(error), error, None)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, Exception):
            cause = without_passwords(str(error))[:200]
            raise RecordError(f"MLflow could not be updated: {cause}") from error

    def commits(self) -> set[str]:
        """Those logged whole. A run that was cut off is removed, to be logged again."""
        logged = set()
        for run in self._runs("iteration"):
            if run.info.status == "FINISHED":
                logged.add(run.data.tags[COMMIT])
            else:
                self.client.delete_run(run.info.run_id)
        return logged

    def log(self, entry: Entry, step: int | None = None) -> None:
        """With a `step`, the entry is that iteration, and joins the campaign's charts too."""
        from mlflow.entities import Param

        time = int(entry.time.timestamp() * 1000)
        tags = {"kind": "simulation" if step is None else "iteration", **entry.tags}
        run = self.client.create_run(self.id, time, tags, entry.name).info.run_id
        params = [Param(_key(name), str(value)[:6000]) for name, value in entry.params.items()]
        self.client.log_batch(run, _metrics(entry.metrics.items(), time, step or 0), params)
        if entry.table:
            self._log_table(run, entry.table)
        if entry.model:
            _save_model(entry.model, entry.requirements, entry.artifacts / "model")
        self.client.log_artifacts(run, str(entry.artifacts))
        if step is not None:
            self._chart(entry, time, step)
        self.client.set_terminated(run, end_time=time)

    def _connect(self) -> "MlflowClient":
        from mlflow import MlflowClient

        for name in ("mlflow", "alembic"):
            logging.getLogger(name).setLevel(logging.ERROR)
        if self.uri != local_uri(self.folder) or _bookmark(self.folder, self.uri) is not None:
            return MlflowClient(self.uri)
        _create_store(self.folder)
        _set_bookmark(self.folder, self.uri, "")
        return MlflowClient(self.uri)

    def _find(self) -> str:
        identity = history.identity(self.folder)
        name = f"{identity.name} {identity.id[:8]}"
        if found := self.client.get_experiment_by_name(name):
            if found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        local = self.uri == local_uri(self.folder)
        location = (self.folder.mlruns / "artifacts").as_uri() if local else None
        tags = {"campaign": identity.id, "mlflow.experimentKind": "custom_model_development"}
        return self.client.create_experiment(name, location, tags)

    def _runs(self, kind: str) -> list[Any]:
        return list(self.client.search_runs([self.id], f"tags.kind = '{kind}'", max_results=50_000))

    def _log_table(self, run: str, table: Path) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        digest, source = store.md5(table.read_bytes()), json.dumps({"uri": Folder.table})
        dataset = Dataset("results", digest, "local", source)
        use = InputTag("mlflow.data.context", "training")
        self.client.log_inputs(run, [DatasetInput(dataset, [use])])

    def _chart(self, entry: Entry, time: int, step: int) -> None:
        """MLflow keeps one copy of a point that is logged twice, so this is safe to repeat."""
        runs = self._runs("campaign")
        run = (
            runs[0]
            if runs
            else self.client.create_run(self.id, time, {"kind": "campaign"}, "campaign")
        )
        charted = [pair for pair in entry.metrics.items() if CHARTED.search(pair[0])]
        self.client.log_batch(run.info.run_id, _metrics(charted, time, step))
        self.client.set_terminated(run.info.run_id, end_time=time)


def _key(name: str) -> str:
    return re.sub(r"\W+", lambda run: run[0] if run[0] in (".", "/") else "_", name)[:250].strip(
        "./"
    )


def _metrics(values: Iterable[tuple[str, float]], time: int, step: int) -> list[Any]:
    from mlflow.entities import Metric

    return [Metric(_key(name), float(value), time, step) for name, value in values]


def _save_model(model: Path, requirements: tuple[str, ...], into: Path) -> None:
    """From code and JSON: no pickle."""
    import mlflow.pyfunc

    with warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            into,
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={"model": str(model)},
            pip_requirements=list(requirements),
        )


def _create_store(folder: Folder) -> None:
    """A store without a bookmark was moved here or half made: its artifacts' paths are wrong."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    database = folder.mlruns / "mlflow.db"
    folder.mlruns.mkdir(exist_ok=True)
    if database.exists():  # it may hold notes that people typed into MLflow
        database.replace(database.with_name(f"mlflow-until-{datetime.now():%Y%m%d-%H%M%S}.db"))
    shutil.rmtree(folder.mlruns / "artifacts", ignore_errors=True)
    for mark in folder.mlruns.glob("logged-*"):
        mark.unlink()
    # Made under another name, because MLflow sets up a path only once in a process.
    with TemporaryDirectory(dir=folder.mlruns, ignore_cleanup_errors=True) as scratch:
        aside = Folder(Path(scratch))
        aside.mlruns.mkdir()
        made = SqlAlchemyStore(local_uri(aside), (folder.mlruns / "artifacts").as_uri())  # type: ignore[no-untyped-call]
        made.engine.dispose()
        (aside.mlruns / "mlflow.db").replace(database)


def _bookmark_path(folder: Folder, uri: str) -> Path:
    return folder.mlruns / f"logged-{store.md5(uri.encode())}"


def _bookmark(folder: Folder, uri: str) -> str | None:
    """The newest commit that the store at `uri` is known to hold."""
    lost = uri == local_uri(folder) and not (folder.mlruns / "mlflow.db").exists()
    path = _bookmark_path(folder, uri)
    return path.read_text() if path.exists() and not lost else None


def _set_bookmark(folder: Folder, uri: str, commit: str) -> None:
    folder.mlruns.mkdir(exist_ok=True)
    _bookmark_path(folder, uri).write_text(commit)
