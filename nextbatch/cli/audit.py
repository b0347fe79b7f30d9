"""Verbs that audit and reproduce past iterations."""

from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextbatch.cli.output import (
    Json,
    campaign,
    print_findings,
    print_json,
    print_table,
    say,
    working,
)

if TYPE_CHECKING:
    from nextbatch.audit.diff import Change
    from nextbatch.audit.verify import Recomputed


def log(context: typer.Context, as_json: Json = False) -> None:
    """Every iteration: when, by whom, on what news, and the best result by then."""
    entries = campaign(context).log()
    if as_json:
        print_json({"iterations": entries})
        return
    if not entries:
        say('There is no iteration yet. "nextbatch run" makes the first.')
        return
    best = [name for name in entries[-1].summary.metrics if name.startswith("best_measured")]
    headings = ["", "date", "by", "commit", "news", "results", "proposed", "failed checks"]
    print_table(
        [*headings, *(name.replace("_", " ").replace(".", " ") for name in best)],
        (
            [
                e.iteration,
                e.issued[:10],
                e.by,
                e.commit[:8],
                ", ".join(e.summary.news),
                e.summary.results,
                "stopped" if e.summary.stopped else e.runs,
                len(e.summary.failed),
                *(_short(e.summary.metrics.get(name)) for name in best),
            ]
            for e in entries
        ),
    )
    # Each iteration lists the overrides that stand; a change of the stop rules ends them.
    overrides = [override for e in entries for override in e.summary.overrides]
    for line in dict.fromkeys(
        f"{o.by} overrode {' and '.join(o.rules)}: {o.reason}" for o in overrides
    ):
        say(line)


def explain(
    context: typer.Context,
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID")],
    as_json: Json = False,
) -> None:
    """Why a run was proposed: what was known, predicted and beaten, and what was measured."""
    from nextbatch.audit.summary import batch_table

    here = campaign(context)
    with working("Reading the record"):
        story = here.explain(run_id)
    if as_json:
        print_json(story)
        return
    _section(f"{story.run_id}: what was known", story.known, first=True)
    print_findings(story.failed_checks)
    _section("What was predicted", story.predicted)
    _section("What it beat", story.beat)
    if story.planned:
        spec = here.spec
        names = [name for name in spec.variables if name in story.planned]
        recipes = [
            {name: r.get(name) for name in names} for r in [story.planned, *story.runners_up]
        ]
        headings, rows = batch_table(spec, recipes)
        titles = ["", story.run_id, *(["runner-up"] * len(story.runners_up))]
        print_table(titles, zip(headings, *rows, strict=True))
    _section("What was measured", story.measured)
    _section("In the ledger", [_event(event) for event in story.events])


def diff(
    context: typer.Context,
    first: Annotated[int, typer.Argument(metavar="A")],
    second: Annotated[int, typer.Argument(metavar="B")],
    as_json: Json = False,
) -> None:
    """What changed from iteration A to iteration B: data, spec, model and advice."""
    found = campaign(context).diff(first, second)
    if as_json:
        print_json(found)
        return
    data = [
        f"{len(names):,} {how}: {shorten(', '.join(names), 300, placeholder=' ...')}"
        for how, names in {"added": found.added, "removed": found.removed}.items()
        if names
    ]
    _section("Results", data + _changes(found.corrected) or ["No change."], first=True)
    _section("params.yaml", _changes(found.spec) or ["No change."])
    _section("Checks", _changes(found.checks))
    if found.model:
        say("\nModel and advice", "bold")
        rows = ([c.what, _short(c.before), _short(c.after)] for c in found.model)
        print_table(["", f"iteration {first}", f"iteration {second}"], rows)
    if found.advice.before != found.advice.after:
        _section(f"Advice of iteration {first}", found.advice.before)
        _section(f"Advice of iteration {second}", found.advice.after)
    _section("Versions", found.versions)


def checkout(
    context: typer.Context,
    iteration: Annotated[int, typer.Argument(metavar="N")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    as_json: Json = False,
) -> None:
    """Restore iteration N in a folder of its own, beside the live campaign."""
    with working(f"Restoring iteration {iteration}"):
        differing = campaign(context).checkout(iteration, folder)
    if as_json:
        print_json({"iteration": iteration, "folder": folder.resolve(), "differs": differing})
        return
    say(f"Iteration {iteration} is restored in {folder.resolve()}.")
    if differing:
        say(
            f"DVC's cache lacks {', '.join(differing)}, and recomputing gave other bytes. "
            f'"nextbatch verify {iteration}" says which versions differ.'
        )


def verify(
    context: typer.Context,
    iteration: Annotated[int | None, typer.Argument(metavar="N", help="By default, all.")] = None,
    as_json: Json = False,
) -> None:
    """Check that the record is untouched, and that recomputing it gives the same bytes."""
    with working("Verifying") as progress:
        verdict = campaign(context).verify(iteration, progress)
    if as_json:
        print_json(verdict)
    else:
        intact = ["The ledger, the batches, the tags and DVC's cache are as recorded."]
        _section("Integrity", verdict.problems or intact, first=True)
        lines = [result.summary for result in verdict.iterations]
        _section("Recomputation", lines or ["There is no iteration yet."])
        _section("Other versions", _other_versions(verdict.iterations))
    if not verdict.ok:
        raise typer.Exit(1)


def _other_versions(results: "list[Recomputed]") -> list[str]:
    """Each recorded environment once, however many iterations ran on it."""
    from nextbatch.spec.words import named

    groups: dict[str, list[Recomputed]] = {}
    for result in results:
        if result.rebuild:
            groups.setdefault(", ".join(result.versions), []).append(result)
    lines = []
    for versions, group in groups.items():
        which = named("Iteration", [result.iteration for result in group])
        lines.append(f"{which}, recorded -> here: {versions}")
        lines += [f"  {command}" for command in str(group[-1].rebuild).splitlines()]
    why = (
        "Other versions compute other numbers. That is no sign of tampering, and the issued "
        "batches stand. These commands repeat the check on the recorded versions; for "
        "PATH_TO_NEXTBATCH, give that release's wheel or source folder."
    )
    return [why, *lines] if lines else []


def _section(title: str, lines: list[str], first: bool = False) -> None:
    if lines:
        say(title if first else f"\n{title}", "bold")
        say("\n".join(lines))


def _changes(changes: "list[Change]") -> list[str]:
    return [
        f"{c.what}: {' -> '.join('(none)' if v is None else str(v) for v in (c.before, c.after))}"
        for c in changes
    ]


def _short(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")


def _event(event: dict[str, Any]) -> str:
    source = f", from {event['file']}, row {event.get('row')}" if "file" in event else ""
    reason = f": {event['reason']}" if event.get("reason") else ""
    when = event["time"][:16].replace("T", " ")
    return f"{when} UTC  {event['event']} by {event['who']}{source}{reason}"


VERBS = (log, explain, diff, checkout, verify)
