"""What MLflow shows of each iteration."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from nextbatch import lab
from nextbatch.audit import past
from nextbatch.audit.settings import settings
from nextbatch.audit.summary import Summary, markdown
from nextbatch.lab import Folder
from nextbatch.record import environment, history, store, tracking
from nextbatch.report import standalone
from nextbatch.spec import columns
from nextbatch.tasks.frames import write_csv

_ATTACHED = (
    Folder.params,
    Folder.environment,
    Folder.features,
    Folder.table,
    Folder.pruned,
    Folder.diagnostics,
    Folder.advice,
)


def index(folder: Folder, uri: str) -> None:
    """Log each iteration that the store at `uri` lacks."""
    tracking.catch_up(folder, uri, partial(_entry, folder))


@contextmanager
def _entry(folder: Folder, iteration: int) -> Iterator[tracking.Entry]:
    with past.restored(folder, iteration) as stored:
        then, batch = stored.folder, lab.read_batches(stored.folder)[-1]
        summary, versions = Summary.of(batch), environment.read(then)
        artifacts = then.root / "artifacts"
        artifacts.mkdir()
        for path in _ATTACHED:
            shutil.copy(then.root / path, artifacts)
        write_csv(stored.proposal.batch.frame(), artifacts / "batch.csv")
        findings = summary.model_dump_json(include={"findings"}, indent=1)
        (artifacts / "findings.json").write_text(findings, encoding="utf-8")
        page = standalone(then.page.read_text(encoding="utf-8"))
        (artifacts / "report.html").write_text(page, encoding="utf-8")
        counts = {
            "results": summary.results,
            "pending": summary.pending,
            "proposed": len(batch.runs),
            "failed_checks": len(summary.failed),
            **{f"pruned.{reason}": count for reason, count in summary.dropped.items()},
        }
        commit = history.commit_of(folder, iteration)
        tags = {
            tracking.COMMIT: commit,
            "commit": commit,
            "iteration": str(iteration),
            "mlflow.user": batch.by,
            "mlflow.source.name": history.tag(iteration),
            "mlflow.note.content": markdown(stored.spec, batch)[:5000],
            "runs": " ".join(run[columns.RUN_ID] for run in batch.runs)[:5000],
            **{f"version.{name}": version for name, version in batch.versions.items()},
        }
        if differing := store.changed(then):
            tags["recomputed_on_other_versions"] = ", ".join(differing)
        yield tracking.Entry(
            name=f"iteration {iteration}",
            time=datetime.fromisoformat(batch.issued),
            params=settings(stored.spec),
            metrics=summary.metrics | counts,
            tags=tags,
            artifacts=artifacts,
            table=then.table,
            model=then.model if stored.has_model else None,
            requirements=environment.requirements(versions),
        )
