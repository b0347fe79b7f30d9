"""One run's story: what was known, what was predicted, what it beat, and what was measured."""

from typing import Any

from nextbatch import lab
from nextbatch.audit import past
from nextbatch.audit.summary import Summary, bound_sign, expected
from nextbatch.lab import Batch, Folder
from nextbatch.record import store
from nextbatch.spec import Finding, Record, Spec, columns
from nextbatch.spec.words import amount, counted
from nextbatch.tasks.frames import Rows, read_csv
from nextbatch.tasks.ingest import read_spec
from nextbatch.tasks.stored import Stored

RUNNERS_UP = 3


class Explanation(Record):
    run_id: str
    iteration: int | None = None
    """None for a run that nextbatch did not propose."""
    known: list[str]
    failed_checks: list[Finding] = []
    planned: dict[str, Any] = {}
    """The recipe, its reason and its frozen predictions."""
    predicted: list[str] = []
    beat: list[str] = []
    runners_up: list[dict[str, Any]] = []
    """The best-scored feasible candidates that were left out."""
    results: list[dict[str, Any]]
    measured: list[str]
    events: list[dict[str, Any]]


def explain(folder: Folder, run_id: str) -> Explanation:
    spec = read_spec(folder)
    state = lab.read_state(folder, spec)
    events = state.history(run_id)
    run_id = events[0]["run"] if events else run_id.strip().upper()
    rows = state.table[state.table[columns.RUN_ID] == run_id]
    issued = [
        (b, r) for b in lab.read_batches(folder) for r in b.runs if r[columns.RUN_ID] == run_id
    ]
    planned = issued[0][1] if issued else {}
    measured = _measured(spec, planned, Rows.of(rows).dicts())
    waiting = run_id in set(state.pending[columns.RUN_ID])
    told: dict[str, Any] = {
        "run_id": run_id,
        "results": Rows.of(rows[[*spec.variables, *spec.measured]]).dicts(),
        "measured": measured or ["Pending." if waiting else "No result in use."],
        "events": events,
    }
    if not issued:
        return Explanation(**told, known=["The lab chose this run; nextbatch did not propose it."])
    batch, summary = issued[0][0], Summary.of(issued[0][0])
    with past.restored(folder, batch.iteration) as stored:
        then = stored.spec
        beat, runners_up = _beat(stored, batch)
    if summary.dropped:
        counts = ", ".join(f"{why} ({n:,})" for why, n in summary.dropped.items())
        beat.append(f"Dropped: {counts}.")
    day = (
        f"Proposed on {batch.issued[:10]} by iteration {batch.iteration}, run by {batch.by}, with "
        f"{counted(summary.results, 'result')} known and {counted(summary.pending, 'run')} pending."
    )
    return Explanation(
        **told,
        iteration=batch.iteration,
        known=[day, *summary.sentences],
        failed_checks=summary.failed,
        planned=planned,
        predicted=_predicted(then, batch, planned),
        beat=beat,
        runners_up=runners_up,
    )


def _predicted(spec: Spec, batch: Batch, run: dict[str, Any]) -> list[str]:
    told = [f"Its part in the batch: {run[columns.WHY]}."]
    told += [f"The batch's note: {batch.note}"] if batch.note else []
    told += [f"{spec.label(o)}: {text}." for o in spec.outcomes if (text := expected(run, o))]
    if (chance := run.get(columns.CHANCE_BEST)) is not None:
        told.append(f"Its chance of beating the best so far was {chance:.0%}.")
    if run.get(columns.BEYOND):
        told.append("It lay beyond the data, so that was an extrapolation.")
    return told


def _beat(stored: Stored, batch: Batch) -> tuple[list[str], list[dict[str, Any]]]:
    """The candidates that the batch was chosen among, and the runners-up."""
    if Folder.pruned in store.changed(stored.folder):
        lost = (
            "This copy of the campaign lacks the iteration's candidates, and computing them again "
            f'gave others. "nextbatch verify {batch.iteration}" says how to install the versions '
            "it ran on."
        )
        return [lost], []
    names, candidates = stored.spec.recipe_variables, read_csv(stored.spec, stored.folder.pruned)
    allowed = candidates[candidates[columns.DROPPED] == ""].drop(columns=columns.DROPPED)
    chosen = {tuple(run[name] for name in names) for run in batch.runs}
    left = allowed[[row not in chosen for row in allowed[names].itertuples(index=False)]]
    told = [
        f"The batch was chosen among {len(allowed):,} allowed candidates of {len(candidates):,}. "
        "Each run was scored given those chosen before it, so a near twin with a higher score "
        "of its own can be left out."
    ]
    return told, Rows.of(left.nlargest(RUNNERS_UP, columns.SCORE)).dicts()


def _measured(spec: Spec, planned: dict[str, Any], results: list[dict[str, Any]]) -> list[str]:
    told = []
    for row in results:
        if not row.get(columns.MADE, True):
            told.append("It could not be made.")
        for name, outcome in spec.measured.items():
            if (value := row[name]) is None:
                continue
            sign = bound_sign(row, name)
            text = f"{name}: {sign}{amount(value, outcome.unit, 6)}"
            if spec.age:
                text += f" at {amount(row[spec.age], spec.unit(spec.age))}"
            low, high = planned.get(f"{name}_low"), planned.get(f"{name}_high")
            judged = all(row[age] == at for age, at in (outcome.at or {}).items())
            if judged and not sign and low is not None and high is not None:
                side = "below" if value < low else "above" if value > high else "inside"
                text += f", {side} the predicted 95% interval"
            told.append(f"{text}.")
    return told
