"""Stage 1: the ledger, read under today's spec, becomes the validated table."""

import json

import pandas as pd

from nextbatch import lab
from nextbatch.lab import Folder, State
from nextbatch.spec import Spec, columns, load_spec
from nextbatch.tasks.frames import Rows, write_csv
from nextbatch.tasks.stored import Runs, Stored, write_json


def ingest(stored: Stored) -> None:
    folder, before = stored.folder, stored.request.iteration
    spec = read_spec(folder)
    state = lab.read_state(folder, spec, before)
    runs = Runs(
        measured=state.measured,
        pending=Rows.of(state.pending),
        avoid=Rows.of(state.avoid),
        issued=Rows.of(state.issued),
        findings=state.findings,
        history=[batch.summary["advice"] for batch in lab.read_batches(folder, before)],
    )
    folder.spec.write_bytes(json.dumps(spec.to_dict(), indent=1).encode())
    write_csv(training_table(folder, spec, state), folder.table)
    write_json(folder.runs, runs)


def read_spec(folder: Folder) -> Spec:
    return lab.resolve(load_spec(folder.params), folder.root)


def training_table(folder: Folder, spec: Spec, state: State) -> pd.DataFrame:
    """The campaign's own rows, then those of related campaigns."""
    if not spec.model.related:
        return state.table
    own = state.table.assign(**{columns.SOURCE: ""})
    return lab.as_table(spec, pd.concat([own, lab.related_rows(spec, folder.root)]))
