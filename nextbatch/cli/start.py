"""Verbs that make a campaign."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextbatch.cli.output import Json, print_json, print_table, say, working
from nextbatch.errors import NextbatchError

if TYPE_CHECKING:
    import pandas as pd

Example = Annotated[str | None, typer.Option(metavar="NAME", help="concrete, coating or reaction.")]


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new campaign's folder.")],
    params: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A params.yaml of your own.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Results so far, or ALchemist's JSON."),
    ] = None,
    outcome: Annotated[
        str | None, typer.Option(metavar="COL", help="With --from: the column to optimise.")
    ] = None,
    minimize: Annotated[bool, typer.Option("--minimize", help="Less is better.")] = False,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook to read.")] = None,
    example: Example = None,
    all_results: Annotated[
        bool, typer.Option("--all-results", help="With the concrete example: all 1,030 rows.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Start a campaign. With --from, params.yaml is drafted from your results."""
    from nextbatch import lab
    from nextbatch.examples import catalogue
    from nextbatch.flows.start import start
    from nextbatch.spec.load import read_text

    target = lab.Folder((context.obj / folder).resolve())
    imported = next((p for p in (source, params) if p and _is_alchemist(p, p is params)), None)
    results: Path | pd.DataFrame | None = source
    if example and (params or source):
        raise typer.BadParameter("--example goes with neither --params nor --from.")
    own = params or (target.params if target.params.is_file() and not outcome else None)
    if (outcome or minimize) and not imported and (own or not source):
        raise typer.BadParameter(
            "--outcome and --minimize go with --from, and not with a params.yaml."
        )
    if example:
        text, results = catalogue.params(example), catalogue.first_results(example, all_results)
    elif imported:
        text, saved = lab.from_alchemist(imported, outcome, minimize)
        results = saved if source in (None, imported) else source
    elif own:
        text = read_text(own)
    elif source and outcome:
        text = lab.draft_params(source, outcome, minimize, sheet=sheet)
    elif source:
        raise typer.BadParameter("--from needs --outcome, the heading of the column to optimise.")
    else:
        text = catalogue.params("concrete")
    receipt = start(target, text, results, params.parent if params else None, sheet=sheet)
    if as_json:
        print_json({"folder": target.root, "params": text, "added": receipt})
        return
    say(f"Started a campaign in {target.root}.", "bold")
    for sentence in receipt.summary if receipt else ():
        say(sentence)
    if imported or (source and not own):
        say(f"\nThis params.yaml is a draft. Check it before the first run:\n\n{text}")
    elif not (own or example):
        say("Describe your variables, outcomes and rules in params.yaml.")
    say(f'Next: nextbatch -C "{target.root}" run')


def _is_alchemist(path: Path, may_be_spec: bool) -> bool:
    """JSON is also YAML, so a params file counts as ALchemist's only without `outcomes`."""
    if path.suffix.lower() != ".json":
        return False
    return not (may_be_spec and path.is_file() and b'"outcomes"' in path.read_bytes())


def demo(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="By default, a new folder named demo.")
    ] = None,
    example: Example = "concrete",
    iterations: Annotated[int, typer.Option(min=1, max=200, help="How many batches.")] = 4,
    as_json: Json = False,
) -> None:
    """Run an example campaign against a simulated lab."""
    from nextbatch.cli.loop import print_batch
    from nextbatch.examples.demo import first_free, play
    from nextbatch.spec.words import figure

    root = (context.obj / folder if folder else first_free(context.obj / "demo")).resolve()
    if root.exists() and (root.is_file() or any(root.iterdir())):
        raise NextbatchError(f"{root} is not empty. Name a new folder for the demo.")
    if not as_json:
        say(f"The {example} example. Its lab is simulated: no result from here on is real.", "bold")
    steps = []
    with working("Starting") as progress:
        for step in play(root, str(example), iterations, progress):
            steps.append(step)
            if step.result and not as_json:
                say(f"\n{step.result.message}")
                print_batch(step.spec, step.result.batch)
    rows = [{"iteration": s.iteration, "results": s.results, "best": s.best} for s in steps]
    if as_json:
        print_json({"folder": root, "simulated": True, "iterations": rows})
        return
    say()
    headings = [f"best {steps[0].spec.label(name)}" for name in steps[0].best]
    print_table(
        ["after batch", "results", *headings],
        ([s.iteration or "start", s.results, *map(figure, s.best.values())] for s in steps),
    )
    say(f'\nOpen {root / "report.html"}, or browse the record: nextbatch -C "{root}" ui')


VERBS = (init, demo)
