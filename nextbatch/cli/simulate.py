"""The `simulate` verb."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextbatch.cli.output import (
    Json,
    campaign,
    err,
    pairs,
    print_findings,
    print_json,
    print_table,
    say,
    working,
)

if TYPE_CHECKING:
    from nextbatch.advice import Simulation
    from nextbatch.advice.targets import Wanted
    from nextbatch.advice.worlds import World
    from nextbatch.campaign import Campaign


def _option(panel: str, help_: str, metavar: str) -> Any:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel=panel)


_ON = "Run against (by default, draws from this campaign's model)"
_COMPARE = "Compare (give an option several times)"


def simulate(
    context: typer.Context,
    replay: Annotated[
        bool,
        typer.Option("--replay", help="This campaign's results, as a pool.", rich_help_panel=_ON),
    ] = False,
    pool: Annotated[Path | None, _option(_ON, "A file of real results.", "FILE")] = None,
    function: Annotated[
        str | None, _option(_ON, "A Python function of a DataFrame of recipes.", "FILE.py:NAME")
    ] = None,
    strategy: Annotated[
        list[str] | None, _option(_COMPARE, "ei, pi, ucb, thompson or explore.", "NAME")
    ] = None,
    encoding: Annotated[
        list[str] | None,
        _option(
            _COMPARE, "auto, variables, features, one-hot, or inputs with commas between.", "NAME"
        ),
    ] = None,
    batch_size: Annotated[list[int] | None, _option(_COMPARE, "Runs in a batch.", "N")] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE",
            help='A number, NAME=VALUE, or "spec". By default, what 1 to 3% of the space meets.',
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Campaigns for each comparison.")] = 20,
    start: Annotated[int | None, typer.Option(help="Runs in the initial design.")] = None,
    max_runs: Annotated[int, typer.Option(help="Give up after this many more.")] = 100,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Local cores to use; by default all.")
    ] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to use.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Trials to target over many replayed campaigns, beside random search."""
    if replay + bool(pool) + bool(function) > 1:
        raise typer.BadParameter("give only one of --replay, --pool and --function.")
    wanted = _wanted(target or [])
    with working("Preparing"):
        from rich.progress import MofNCompleteColumn, Progress

        from nextbatch.advice import Study
        from nextbatch.flows.simulate import simulate as run

        here = campaign(context)
        study = Study(
            _world(here, replay, pool, function),
            strategies=strategy or (),
            encodings=encoding or (),
            batch_sizes=batch_size or (),
            target=wanted,
            seeds=seeds,
            start=start,
            max_runs=max_runs,
        )
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        campaigns = bar.add_task("Replaying campaigns", total=seeds * len(study.policies))
        result = run(here.folder, study, workers, dask, lambda done: bar.advance(campaigns, done))
    if as_json:
        print_json(result)
    else:
        _print(result)


def _wanted(given: list[str]) -> "Wanted":
    if not given or given == ["spec"]:
        return given[0] if given else None
    try:
        if len(given) == 1 and "=" not in given[0]:
            return float(given[0])
        return {name: float(value) for name, value in pairs(given).items()}
    except ValueError:
        raise typer.BadParameter(
            'give a number, NAME=VALUE or "spec".', param_hint="--target"
        ) from None


def _world(here: "Campaign", replay: bool, pool: Path | None, function: str | None) -> "World":
    from nextbatch import advice, lab

    if replay or pool:
        return advice.Pool(here.spec, lab.read_table(here.spec, pool) if pool else here.table())
    if function:
        return advice.Function(here.spec, _load(function), here.pool())
    return advice.Posterior(here.model(), here.pool())


def _load(reference: str) -> Callable[..., Any]:
    """From a file it is sent to the workers whole; from a module they import it. What it prints
    goes to standard error, where it cannot spoil the JSON."""
    from importlib import import_module
    from runpy import run_path

    from nextbatch.errors import DataError

    home, _, name = reference.rpartition(":")
    try:
        with redirect_stdout(sys.stderr):
            found = (run_path(home) if home.endswith(".py") else vars(import_module(home)))[name]
    except Exception as error:
        raise DataError(
            f'Cannot load "{reference}" ({error!r}). Write FILE.py:NAME or MODULE:NAME.'
        ) from error

    def call(recipes: Any) -> Any:
        with redirect_stdout(sys.stderr):
            return found(recipes)

    return call


def _print(result: "Simulation") -> None:
    from nextbatch.spec.words import figure

    rows: list[list[object]] = []
    for arm in result.arms:
        spends = [("runs", arm.runs), (result.currency or "cost", arm.cost), ("days", arm.days)]
        for unit, spend in ((unit, spend) for unit, spend in spends if spend):
            three = ["never" if value is None else figure(value) for _, value in spend]
            first = spend is arm.runs
            rows.append([arm.name * first, unit, *three, arm.never_arrived if first else None])
    print_table(["", "To target", "Median", "90th percentile", "Worst", "Never arrived"], rows)
    begins = f"include a start of {result.start}" if result.start else "go on from today's results"
    say(f"{result.seeds} paired seeds. Runs {begins}; never is over {result.max_runs} more.", "dim")
    say()
    say(result.summary, "bold")
    print_findings(result.findings)


VERBS = (simulate,)
