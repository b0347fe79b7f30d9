"""What follows from the record and can be made again: sheets, the report, MLflow, the backups."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from nextbatch import lab
from nextbatch.audit import past
from nextbatch.audit.summary import Summary, markdown
from nextbatch.errors import NextbatchError
from nextbatch.lab import Folder
from nextbatch.lab.batches import batch_name
from nextbatch.lab.ledger import write_whole
from nextbatch.record import environment, history, remotes, store, tracking
from nextbatch.spec import Spec, columns
from nextbatch.tasks.frames import write_csv
from nextbatch.tasks.ingest import read_spec

_ATTACHED = (
    Folder.params,
    Folder.environment,
    Folder.features,
    Folder.table,
    Folder.pruned,
    Folder.diagnostics,
    Folder.advice,
)


def publish(folder: Folder, say: Callable[[str], None]) -> tuple[list[Path], list[str]]:
    """Bring each up to date. Returns the files for the lab, and notes on whatever failed.

    The iteration is recorded already, so a failure here is left for the next `run` to mend.
    """
    commits, files, notes = history.commits(folder), [], []
    if not commits:
        return [], []
    latest, mark = max(commits), folder.scratch / "published"
    sheet = folder.sheets / f"{batch_name(latest)}.csv"
    try:
        batch = lab.read_batches(folder)[-1]
        lost = not folder.report.exists() or (batch.runs and not sheet.exists())
        if lost or not mark.exists() or mark.read_text() != commits[latest]:
            say("Write the run sheet and the report")
            files = lab.write_sheets(folder, read_spec(folder), batch) if batch.runs else []
            files.append(write_report(folder, latest, folder.report))
            mark.write_text(commits[latest])
    except (NextbatchError, OSError) as error:
        notes.append(f"The run sheet or the report could not be written: {error}")
    try:
        say("Log to MLflow")
        index(folder, tracking.configured_uri(folder))
    except (NextbatchError, OSError) as error:
        notes.append(f"{error} The record is safe, and the next run catches up.")
    say("Back up")
    return files, notes + remotes.push(folder)


def index(folder: Folder, uri: str) -> list[int]:
    return tracking.catch_up(folder, uri, partial(_entry, folder))


def write_report(folder: Folder, iteration: int, out: Path, simulated: bool = False) -> Path:
    """The page as it was recorded or, to show the last simulation too, drawn anew."""
    from nextbatch.report import render, standalone
    from nextbatch.tasks.report import contents_of

    with past.restored(folder, iteration) as stored:
        page = stored.folder.page.read_text(encoding="utf-8")
        if simulated and folder.simulation.exists():
            from nextbatch.advice import Simulation

            simulation = Simulation.model_validate_json(folder.simulation.read_bytes())
            page = render(replace(contents_of(stored), simulation=simulation))
    write_whole(out, [standalone(page).encode()])
    return out


def settings(spec: Spec) -> dict[str, Any]:
    """The spec as flat names and values, with the defaults that bear on a decision."""
    whole = spec.model_dump(mode="json", include={"seed", "model", "batch"}, exclude_none=True)
    flat: dict[str, Any] = {}
    for section, part in (spec.to_dict() | whole).items():
        named = part.items() if isinstance(part, dict) else [(None, part)]
        flat |= {f"{section}.{key}" if key else section: _brief(value) for key, value in named}
    return flat


def _brief(value: Any) -> Any:
    """A variable or an outcome on one line; a table of descriptors as its digest."""
    if not isinstance(value, dict):
        return value
    return ", ".join(
        f"{key}: {store.md5(str(part).encode())[:8] if key == 'descriptors' else part}"
        for key, part in value.items()
    )


@contextmanager
def _entry(folder: Folder, iteration: int) -> Iterator[tracking.Entry]:
    from nextbatch.report import standalone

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
        has_model = then.model.read_bytes().strip() != b"null"
        yield tracking.Entry(
            name=f"iteration {iteration}",
            time=datetime.fromisoformat(batch.issued),
            params=settings(stored.spec),
            metrics=summary.metrics | counts,
            tags=tags,
            artifacts=artifacts,
            table=then.table,
            model=then.model if has_model else None,
            requirements=environment.requirements(versions),
        )
