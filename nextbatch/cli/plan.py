"""`design` and `power`: plan experiments before any is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextbatch.cli.output import Json, campaign, print_json, print_table, say, working
from nextbatch.cli.results import _pairs as pairs

if TYPE_CHECKING:
    import pandas as pd

    from nextbatch.design import Design, Sigma
    from nextbatch.design.groups import GroupPlan
    from nextbatch.design.staged import StagedPlan
    from nextbatch.spec import Spec

_ALIASES_SHOWN = 12
_KINDS = (
    "space_filling, random, latin_hypercube, sobol, halton, hammersley; full_factorial, "
    "fractional_factorial, plackett_burman, generalised_subset; central_composite, box_behnken; "
    "simplex_lattice, simplex_centroid, extreme_vertices; d_optimal, a_optimal, i_optimal, "
    "split_plot."
)


def _option(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, **more)


def design(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(help=_KINDS)] = "space_filling",
    runs: Annotated[int | None, _option("The most runs, in all.", "--runs", "-n")] = None,
    effects: Annotated[
        str | None, _option('linear, interactions, quadratic, or terms: "a, b, a*b, a**2".')
    ] = None,
    augment: Annotated[
        bool, _option("Optimal kinds: add to the runs so far.", "--augment")
    ] = False,
    blocks: Annotated[int | None, _option("Groups of runs made together; whole plots.")] = None,
    centre_points: Annotated[
        int | None, _option("Runs at the middle.", "--centre-points", "--center-points")
    ] = None,
    replicates: Annotated[int, _option("Copies of the design.")] = 1,
    levels: Annotated[int | None, _option("Levels of each amount in a factorial.")] = None,
    at: Annotated[
        list[str] | None, _option("A variable's levels.", metavar="NAME=LOW,HIGH")
    ] = None,
    resolution: Annotated[int | None, _option("Of a fractional factorial; 4 by default.")] = None,
    reduction: Annotated[int | None, _option("A generalised subset keeps one run in this.")] = None,
    form: Annotated[str | None, _option("circumscribed, inscribed or faced.")] = None,
    degree: Annotated[int | None, _option("Of a mixture design.")] = None,
    hold: Annotated[list[str] | None, _option("Fix a variable.", metavar="NAME=VALUE")] = None,
    seed: Annotated[int | None, _option("The campaign's by default.", min=0)] = None,
    out: Annotated[Path | None, _option("Write a CSV sheet to fill in and add.")] = None,
    as_json: Json = False,
) -> None:
    """Lay out a classical, optimal or space-filling design within the campaign's rules."""
    import numpy as np

    from nextbatch.design import KINDS, Options, make_design
    from nextbatch.design.options import kind_named
    from nextbatch.search import Region
    from nextbatch.spec import columns
    from nextbatch.spec.recipes import to_codes

    with _usage():
        is_optimal = KINDS[kind_named(kind)].family == "optimal"
    if augment and not is_optimal:
        raise typer.BadParameter("--augment needs an optimal kind, such as d_optimal.")
    if out and (out.exists() or out.suffix.lower() != ".csv"):
        raise typer.BadParameter(f"--out needs a new file that ends in .csv, not {out}.")
    options = Options(
        effects=effects,
        blocks=blocks,
        centre_points=centre_points,
        replicates=replicates,
        levels=levels,
        at={name: list(map(str.strip, text.split(","))) for name, text in pairs(at or []).items()},
        resolution=resolution,
        reduction=reduction,
        form=form,
        degree=degree,
    )
    here = campaign(context)
    spec, state = here.spec, here.state()
    made = state.table[state.table.get(columns.MADE, True) | (not augment)]
    made = made.drop_duplicates(columns.RUN_ID)
    taken = [made, state.pending] + [state.avoid] * (not augment)
    existing = np.vstack([to_codes(spec, rows) for rows in taken])
    with working("Laying out the design"), _usage():
        region = Region(spec, pairs(hold or []), here.pool())
        rng = np.random.default_rng(spec.seed if seed is None else seed)
        counted = existing if augment or not is_optimal else None
        plan = make_design(spec, kind, runs, region.sample, rng, counted, options)
    if out:
        _write_sheet(out, spec, plan.runs)
    if as_json:
        print_json(vars(plan) | {"file": out})
    else:
        _show_design(spec, plan, out)


def _write_sheet(path: Path, spec: "Spec", runs: "pd.DataFrame") -> None:
    """Ids come from the file's name and the runs, so that two designs' ids never meet."""
    from hashlib import sha256

    from nextbatch.lab.fields import fields_of
    from nextbatch.lab.ledger import write_whole
    from nextbatch.lab.sheets import ORDER, SheetColumn, _ages, _csv
    from nextbatch.spec.columns import RUN_ID

    tag = sha256(f"{path.name}{runs.to_csv()}".encode()).hexdigest()[:6]
    rows = [
        {RUN_ID: f"design-{tag}-{i:02}", ORDER: i, **run, spec.age: age}
        for i, run in enumerate(runs.to_dict("records"), 1)
        for age in _ages(spec)
    ]
    observed = [name for name, variable in spec.variables.items() if variable.observed]
    fields = fields_of(spec)
    labels = [name for name in runs if name not in fields and runs[name].dtype != bool]
    keys = [RUN_ID, ORDER, *labels, *(key for key in fields if key != RUN_ID)]
    sheet = [
        SheetColumn(
            heading=fields[key].headings[0] if key in fields else key,
            unit="",
            role="fixed",
            cells=[None if key in observed else row.get(key) for row in rows],
        )
        for key in keys
    ]
    write_whole(path, [_csv(sheet)])


def _show_design(spec: "Spec", plan: "Design", out: Path | None) -> None:
    from nextbatch.spec.words import counted, figure

    runs = plan.runs.dropna(axis=1, how="all")
    runs = runs[[name for name in runs if runs[name].dtype != bool or runs[name].any()]]
    say(f"{plan.kind}: {counted(len(runs), 'run')}, to be made in this order.\n", style="bold")
    rows = runs.astype(object).to_numpy().tolist()
    print_table(["run", *map(spec.label, runs)], [[i, *row] for i, row in enumerate(rows, 1)])
    say()
    if merit := plan.efficiency:
        say(
            f"For a model of {counted(len(plan.effects), 'term')}: D-efficiency "
            f"{figure(merit.d)}%, A {figure(merit.a)}%, G {figure(merit.g)}%; average prediction variance "
            f"{figure(merit.average_variance)} sigma squared; "
            f"{counted(merit.residual_freedom, 'run')} left to measure the noise."
        )
    for note in plan.notes:
        say(note)
    if plan.aliasing:
        say("\nEffects that are partly, or at 1 or -1 wholly, confounded:")
        shown = plan.aliasing[:_ALIASES_SHOWN]
        print_table(["effect", "with", "correlation"], [list(vars(a).values()) for a in shown])
        if more := len(plan.aliasing) - len(shown):
            say(f"... and {more:,} more; --json lists all.")
    if out:
        say(f'\nFill in {out}, and return it with "nextbatch add".')


def power(
    context: typer.Context,
    sigma: Annotated[
        float | None, _option("The standard deviation between repeats; the campaign's by default.")
    ] = None,
    delta: Annotated[float | None, _option("The smallest difference worth finding.")] = None,
    alpha: Annotated[float, _option("The risk of a false alarm.")] = 0.05,
    chance: Annotated[float, _option("The wanted chance of detection.", "--power")] = 0.8,
    one_sided: Annotated[bool, _option("Only one direction matters.", "--one-sided")] = False,
    runs: Annotated[int | None, _option("A budget in runs, both groups together.")] = None,
    budget: Annotated[float | None, _option("A budget in money.")] = None,
    run_cost: Annotated[float | None, _option("The campaign's by default.")] = None,
    effect: Annotated[
        list[str] | None,
        _option("A factor's expected effect, for a staged plan.", metavar="NAME=SIZE"),
    ] = None,
    compare: Annotated[
        tuple[str, str] | None, _option("Compare the recipes of two runs.", metavar="RUN_ID RUN_ID")
    ] = None,
    outcome: Annotated[str | None, _option("The first measured goal by default.")] = None,
    as_json: Json = False,
) -> None:
    """How many runs a difference needs, and what a budget can detect. Needs no campaign."""
    from nextbatch import design as planning
    from nextbatch.design.ttest import check_positive
    from nextbatch.errors import did_you_mean
    from nextbatch.lab.folder import Folder

    if sum(given is not None for given in (runs, budget, effect, compare)) > 1:
        raise typer.BadParameter("Give only one of --runs, --budget, --effect and --compare.")
    if effect and delta is not None:
        raise typer.BadParameter("With --effect, each factor has its own size: leave out --delta.")
    with _usage():
        standard, units = planning.Standard(alpha, chance, one_sided), planning.Units("", run_cost)
        noise: float | Sigma | None = sigma
        notes: list[str] = []
        unvaried = {}
        if compare or outcome or Folder(context.obj).params.exists():
            here = campaign(context)
            spec, table = here.spec, here.table()
            outcome = outcome or next(
                n for n in [*spec.goals, *spec.measured] if n in spec.measured
            )
            if outcome not in spec.measured:
                hint = did_you_mean(outcome, spec.measured)
                raise typer.BadParameter(f'"{outcome}" is not a measured outcome. {hint}')
            price = run_cost or spec.lab.run_cost
            units = planning.Units(spec.unit(outcome), price, spec.lab.currency)
            own = _campaign_sigma(spec, table, outcome)
            noise = own if sigma is None else sigma
            if own and own.source == "repeats" and sigma is not None:
                notes.append(f"Without --sigma the campaign's own is used. {own.words(units.unit)}")
            unvaried = planning.never_varied(spec, table)
        if noise is None:
            raise typer.BadParameter(
                "Give --sigma, the standard deviation between repeats of one recipe: there are no "
                "repeats here to measure it from."
            )
        if budget is not None:
            check_positive(budget=budget)
            if not units.run_cost:
                raise typer.BadParameter("--budget needs --run-cost, or run_cost in params.yaml.")
            runs = int(budget / units.run_cost + 1e-9)
        answer: Any
        if compare and outcome:
            answer = planning.compare_recipes(spec, table, outcome, compare, noise, delta, standard)
            tables = [[{"runs": ", ".join(g.runs), "mean": g.mean} for g in answer.groups]]
        elif effect:
            answer = planning.plan_stages(noise, _sizes(effect), standard, units)
            tables = _stage_tables(answer)
        else:
            answer = planning.plan_groups(noise, delta, runs, standard, units)
            tables = _group_tables(answer)
    if unvaried:
        settings = ", ".join(f"{name} ({_short(value)})" for name, value in unvaried.items())
        notes.append(f"Never varied, so of unknown effect: {settings}.")
    if as_json:
        more = {"outcome": outcome, "unit": units.unit, "never_varied": unvaried, "notes": notes}
        print_json(answer.model_dump() | more)
        return
    say(" ".join([answer.summary, *notes]))
    for rows in tables:
        keys = [key for key, value in rows[0].items() if value is not None]
        say()
        print_table(keys, [[_short(row[key], key) for key in keys] for row in rows])


def _campaign_sigma(spec: "Spec", table: "pd.DataFrame", outcome: str) -> "Sigma | None":
    from nextbatch.design import Sigma
    from nextbatch.model import repeatability

    measured, declared = repeatability(spec, table, outcome), spec.outcomes[outcome].noise
    # Repeats that agree to the last digit are copies of a row, not a process without noise.
    if measured and measured[0] > 1e-9 * table[outcome].abs().max():
        return Sigma.from_repeats(*measured)
    return Sigma(value=declared) if declared else None


def _sizes(typed: list[str]) -> dict[str, float]:
    try:
        return {name: float(size) for name, size in pairs(typed).items()}
    except ValueError:
        raise typer.BadParameter("Write each --effect as NAME=SIZE, such as slag=2.5.") from None


def _group_tables(plan: "GroupPlan") -> list[list[dict[str, Any]]]:
    return [
        [
            {
                heading: getattr(s, key),
                "each group": s.n_per_group,
                "runs": s.total_runs,
                "cost": s.cost,
            }
            for s in sizes
        ]
        for heading, key, sizes in (
            ("to detect", "delta", plan.other_deltas),
            ("with sigma", "sigma", plan.less_noise),
        )
    ]


def _stage_tables(plan: "StagedPlan") -> list[list[dict[str, Any]]]:
    return [
        [{key.replace("_", " "): value for key, value in row} for row in rows]
        for rows in (plan.stages, plan.factors)
    ]


def _short(value: Any, key: str = "") -> Any:
    if isinstance(value, tuple):
        return ", ".join(value)
    digits = {"cost": 9, "power": 3}.get(key, 4)
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


@contextmanager
def _usage() -> Iterator[None]:
    """Options that make no sense are wrong usage, not a problem with the campaign."""
    from nextbatch.design.options import OptionError

    try:
        yield
    except OptionError as error:
        raise typer.BadParameter(str(error)) from None


VERBS = (design, power)
