"""Where a campaign stands and how it got there, from git alone and without fitting anything."""

from datetime import date
from typing import Any

from nextbatch import lab
from nextbatch.advice import best_measured
from nextbatch.audit.summary import Summary
from nextbatch.lab import Folder
from nextbatch.record import history, remotes
from nextbatch.spec import Finding, Record, Spec
from nextbatch.tasks.frames import Rows
from nextbatch.tasks.request import news_in


class Status(Record):
    name: str
    iteration: int
    measured: int
    """Results: one for each run and age, blanks left out."""
    pending: int
    """Runs."""
    due: list[dict[str, Any]]
    best: list[dict[str, Any]]
    advice: list[str]
    """As of the latest iteration."""
    stopped: list[str]
    findings: list[Finding]
    """The failed checks: of today's results, and of the latest iteration."""
    news: list[str]
    """What has changed since the latest iteration."""
    inbox: list[str]
    backup: remotes.Backup


class Logged(Record):
    iteration: int
    issued: str
    by: str
    commit: str
    runs: int
    note: str
    summary: Summary


def status(folder: Folder, spec: Spec, inbox: list[str]) -> Status:
    state, batches = lab.read_state(folder, spec), lab.read_batches(folder)
    latest = Summary.of(batches[-1]) if batches else None
    fresh = {finding.check for finding in state.findings}
    earlier = [f for f in latest.failed if f.check not in fresh] if latest else []
    return Status(
        name=spec.name or history.identity(folder).name,
        iteration=batches[-1].iteration if batches else 0,
        measured=state.measured,
        pending=len(state.pending),
        due=Rows.of(state.due(date.today())).dicts(),
        best=[best.model_dump() for best in best_measured(spec, state.table)],
        advice=latest.sentences if latest else [],
        stopped=latest.stopped if latest else [],
        findings=[finding for finding in state.findings if finding.verdict == "failed"] + earlier,
        news=news_in(folder, spec),
        inbox=inbox,
        backup=remotes.backup(folder),
    )


def log(folder: Folder) -> list[Logged]:
    commits = history.commits(folder)
    return [
        Logged(
            **batch.model_dump(include={"iteration", "issued", "by", "note"}),
            commit=commits[batch.iteration],
            runs=len(batch.runs),
            summary=Summary.of(batch),
        )
        for batch in lab.read_batches(folder)
        if batch.iteration in commits
    ]
