"""What changed between two iterations: the data, the spec, the model and the advice."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from nextbatch import lab
from nextbatch.audit import past
from nextbatch.audit.settings import settings
from nextbatch.audit.summary import Summary, bound_sign
from nextbatch.lab import Folder
from nextbatch.record import environment
from nextbatch.record.tracking import CHARTED
from nextbatch.spec import Record, columns
from nextbatch.tasks.ingest import read_spec


class Change(Record):
    what: str
    before: Any
    after: Any


class Difference(Record):
    first: int
    second: int
    added: list[str]
    """Results, named by run and age, that only the second iteration used."""
    removed: list[str]
    corrected: list[Change]
    spec: list[Change]
    model: list[Change]
    checks: list[Change]
    advice: Change
    versions: list[str]


class _Side:
    """One iteration, from git alone."""

    def __init__(self, folder: Folder, iteration: int) -> None:
        with past.inputs(folder, iteration) as then:
            spec = read_spec(then)
            table = lab.read_state(then, spec, iteration).table
            self.summary = Summary.of(lab.read_batches(then)[-1])
            self.versions = environment.read(then)
        self.settings = settings(spec)
        self.metrics = {
            name: value
            for name, value in self.summary.metrics.items()
            if CHARTED.search(name) or "/length_scale/" in name or name.endswith("/noise")
        }
        self.checks = {
            " of ".join(filter(None, [finding.check, finding.outcome])): finding.verdict
            for finding in self.summary.findings
        }
        self.rows = {
            f"{row[columns.RUN_ID]}{f' at {row[spec.age]:g}' if spec.age else ''}": {
                name: f"{sign}{row[name]:.10g}" if (sign := bound_sign(row, name)) else row[name]
                for name in [*spec.variables, *spec.measured]
                if pd.notna(row[name])
            }
            for row in table.to_dict("records")
        }


def diff(folder: Folder, first: int, second: int) -> Difference:
    a, b = _Side(folder, first), _Side(folder, second)
    return Difference(
        first=first,
        second=second,
        added=[name for name in b.rows if name not in a.rows],
        removed=[name for name in a.rows if name not in b.rows],
        corrected=[
            change
            for name in a.rows
            if name in b.rows
            for change in _changes(a.rows[name], b.rows[name], f"{name}, ")
        ],
        spec=_changes(a.settings, b.settings),
        model=_changes(a.metrics, b.metrics),
        checks=_changes(a.checks, b.checks),
        advice=Change(what="advice", before=a.summary.sentences, after=b.summary.sentences),
        versions=environment.differences(a.versions, b.versions),
    )


def _changes(before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = "") -> list[Change]:
    return [
        Change(what=prefix + name, before=before.get(name), after=after.get(name))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]
