"""What `run` does: take in results, decide whether there is news, iterate, and publish.

Prefect and the modelling libraries are imported only when there is an iteration to compute.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from nextbatch import lab
from nextbatch.audit import publish
from nextbatch.audit.summary import Summary, batch_frame
from nextbatch.errors import NextbatchError
from nextbatch.flows import inbox
from nextbatch.lab import Folder, Receipt
from nextbatch.lab.ledger import write_whole
from nextbatch.record import history, remotes, transaction
from nextbatch.spec import Finding, Setting, columns
from nextbatch.spec.load import read_text
from nextbatch.spec.words import counted
from nextbatch.tasks.ingest import read_spec
from nextbatch.tasks.request import IterationRequest, Override, news_in

Say = Callable[[str], None]


@dataclass(frozen=True)
class Wishes:
    """What the user asks of one `run`, beyond the spec."""

    hold: Mapping[str, Setting] = field(default_factory=dict)
    force: bool = False
    resume: str | None = None


@dataclass(frozen=True)
class RunResult:
    iteration: int
    """The campaign's latest."""
    recorded: bool
    """False when there was nothing new, and so no new iteration."""
    message: str
    batch: pd.DataFrame
    """The runs that this call proposed: run_id, the variables, why and the predictions."""
    added: list[Receipt]
    notes: list[str]
    """What could not be done and will be tried again, such as a push."""
    stopped: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


def run(folder: Folder, wishes: Wishes, say: Say) -> RunResult:
    with transaction.locked(folder, say):
        transaction.require_ready(folder)
        notes = remotes.pull(folder)
        history.identity(folder)
        _save_as_utf8(folder.params)
        say("Taking in new results")
        added, arriving = inbox.take_in(folder)
        plan = (
            f"{', '.join(arriving)} is still being copied in, so no batch was proposed."
            if arriving
            else _plan(folder, wishes)
        )
        if not isinstance(plan, str):
            from nextbatch.flows.iteration import iterate

            say("Starting")
            iterate(folder, plan, say, notes.append)
        files, trouble = publish.publish(folder, say)
        batches = lab.read_batches(folder)
    notes += trouble
    if isinstance(plan, str):
        nothing = pd.DataFrame(columns=[columns.RUN_ID, *read_spec(folder).recipe_variables])
        return RunResult(len(batches), False, plan, nothing, added, notes)
    latest, summary = batches[-1], Summary.of(batches[-1])
    return RunResult(
        iteration=latest.iteration,
        recorded=True,
        message=f"{summary.headline(latest)} {latest.note}".strip(),
        batch=batch_frame(latest),
        added=added,
        notes=notes,
        stopped=summary.stopped,
        advice=summary.sentences,
        findings=summary.findings,
        files=files,
    )


def _plan(folder: Folder, wishes: Wishes) -> IterationRequest | str:
    """The next iteration's request, or the reason why there is to be none."""
    spec, batches = read_spec(folder), lab.read_batches(folder)
    news, latest = news_in(folder, spec), batches[-1] if batches else None
    stopped, overrides = [], []
    if latest and "stop rules" not in news:
        stopped, overrides = Summary.of(latest).stopped, IterationRequest.read(folder).overrides
    if wishes.resume is not None and stopped:
        if not wishes.resume.strip():
            raise NextbatchError("--resume needs a reason, which is kept in the record.")
        who = history.repository(folder).who()
        overrides = [*overrides, Override(rules=stopped, reason=wishes.resume, by=who)]
        stopped, news = [], [*news, "stop overridden"]
    if latest and not news and not wishes.force:
        idle = f"Nothing new since iteration {latest.iteration}."
        if not latest.runs:
            return f"{idle} {latest.note}"
        state = lab.read_state(folder, spec)
        if state.open_batches >= spec.batch.max_pending:
            return f"{idle} Waiting for the results of {counted(len(state.pending), 'run')}."
    return IterationRequest(
        iteration=latest.iteration + 1 if latest else 1,
        previous=history.commit_of(folder, latest.iteration) if latest else None,
        news=news,
        hold=dict(wishes.hold),
        stopped=stopped,
        overrides=overrides,
    )


def _save_as_utf8(params: Path) -> None:
    """DVC reads params.yaml itself, and only as UTF-8. The text stays the same."""
    text = read_text(params)
    with suppress(UnicodeDecodeError):
        if "\0" not in params.read_text(encoding="utf-8"):
            return
    write_whole(params, [text.encode()])
