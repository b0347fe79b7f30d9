"""What an iteration concluded. It is kept in git with the batch, so it needs no DVC to read."""

import re
from typing import Any, Self

import pandas as pd

from nextbatch.lab import Batch
from nextbatch.spec import Finding, Record, Spec, columns
from nextbatch.spec.words import counted, figure
from nextbatch.tasks.request import Override
from nextbatch.tasks.stored import Stored


class Summary(Record):
    results: int
    pending: int
    news: list[str]
    stopped: list[str]
    overrides: list[Override]
    dropped: dict[str, int]
    metrics: dict[str, float]
    findings: list[Finding]
    advice: dict[str, Any]

    @classmethod
    def of(cls, batch: Batch) -> Self:
        return cls.model_validate(batch.summary)

    @classmethod
    def from_stages(cls, stored: Stored) -> Self:
        diagnosed = stored.diagnostics.metrics() if stored.diagnostics else {}
        return cls(
            results=stored.runs.measured,
            pending=len(stored.runs.pending.rows),
            news=stored.request.news,
            stopped=stored.proposal.stopped,
            overrides=stored.request.overrides,
            dropped=stored.proposal.dropped,
            metrics=diagnosed | stored.advice.metrics(),
            findings=stored.findings,
            advice=stored.advice.summary(),
        )

    @property
    def sentences(self) -> list[str]:
        return list(self.advice["sentences"])

    @property
    def failed(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "failed"]

    def headline(self, batch: Batch) -> str:
        proposed = counted(len(batch.runs), "run") if batch.runs else "no runs"
        known = counted(self.results, "result")
        return f"Iteration {batch.iteration} proposes {proposed}, from {known}."


def batch_frame(batch: Batch) -> pd.DataFrame:
    """The runs as issued. A batch without any still has the column of ids."""
    return pd.DataFrame(batch.runs, columns=None if batch.runs else [columns.RUN_ID])


def batch_table(spec: Spec, runs: list[dict[Any, Any]]) -> tuple[list[str], list[list[Any]]]:
    """Headings and rows for a person: amounts in full, and each prediction in one cell."""
    given = runs[0] if runs else {}
    plain = [name for name in (columns.RUN_ID, *spec.variables, columns.WHY) if name in given]
    predicted = [name for name in spec.outcomes if f"{name}_mean" in given]
    headings = [spec.label(name) for name in [*plain, *predicted]]
    rows = [
        [*(run[name] for name in plain), *(expected(run, o) for o in predicted)] for run in runs
    ]
    return headings, rows


def expected(run: dict[str, Any], outcome: str) -> str:
    """Such as "52.3 (44.1 to 60.2)": the mean and the 95% interval."""
    mean, low, high = (run.get(f"{outcome}_{part}") for part in ("mean", "low", "high"))
    if mean is None or low is None or high is None or mean != mean:
        return ""
    return figure(mean) if low == high else f"{figure(mean)} ({figure(low)} to {figure(high)})"


def bound_sign(row: dict[Any, Any], outcome: str) -> str:
    """What the lab wrote before a result in the table: "<", ">" or nothing."""
    return {-1: "<", 1: ">"}.get(row.get(columns.bound(outcome), 0), "")


def markdown(spec: Spec, batch: Batch) -> str:
    """The batch and its findings, for Prefect, MLflow and notifications."""
    summary = Summary.of(batch)
    headings, rows = batch_table(spec, batch.runs)
    table = [f"| {' | '.join(map(_literal, row))} |" for row in ([headings, *rows] if rows else [])]
    table[1:1] = [f"|{' --- |' * len(headings)}"] if table else []
    findings = [
        f"- **{finding.verdict}**: {_literal(f'{finding.summary} {finding.action}')}"
        for finding in sorted(summary.findings, key=lambda finding: finding.verdict != "failed")
    ]
    lead = _literal(" ".join([summary.headline(batch), batch.note, *summary.sentences]))
    return "\n\n".join(filter(None, [lead, "\n".join(table), "\n".join(findings)]))


def _literal(cell: Any) -> str:
    text = f"{cell:.10g}" if isinstance(cell, float) else " ".join(str(cell).split())
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", text)
