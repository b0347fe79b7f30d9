"""Stage 7: drop the candidates that cannot be made, and choose the batch among the rest."""

from nextbatch import lab, search
from nextbatch.spec import columns
from nextbatch.spec.words import counted
from nextbatch.tasks.frames import Rows, read_csv, write_csv
from nextbatch.tasks.stored import Proposal, Stored, write_json
from nextbatch.tasks.suggest import request_of


def prune(stored: Stored) -> None:
    scored = read_csv(stored.spec, stored.folder.candidates)
    choice = search.prune(request_of(stored), stored.model, scored)
    stop, note = stored.advice.stop, choice.note
    batch = choice.batch.iloc[: stop.runs_left].copy()
    if len(batch) < len(choice.batch):
        note = f"{note} The budget allows only {counted(len(batch), 'more run')}.".strip()
    batch.insert(0, columns.RUN_ID, lab.run_ids(stored.request.iteration, len(batch)))
    if stopped := list(dict.fromkeys([*stored.request.stopped, *stop.rules])):
        why = stop.summary if stop.rules else f"The stop by {' and '.join(stopped)} still stands."
        batch, note = batch[:0], f'{why} To go on, use: nextbatch run --resume "YOUR REASON"'
    proposal = Proposal(batch=Rows.of(batch), note=note, dropped=choice.dropped, stopped=stopped)
    write_csv(choice.pruned, stored.folder.pruned)
    write_json(stored.folder.proposal, proposal)
