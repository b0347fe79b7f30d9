"""`design` and `power`: plan experiments before any is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextbatch.cli.output import Json, campaign, pairs, print_json, print_table, say, working

if TYPE_CHECKING:
    import pandas as pd

    from nextbatch.design import Design, Sigma, Units
    from nextbatch.design.comparison import Comparison
    from nextbatch.design.groups import GroupPlan
    from nextbatch.design.staged import StagedPlan
    from nextbatch.lab import State
    from nextbatch.spec import Spec
    from nextbatch.spec.recipes import Floats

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

    with _usage():
        family = KINDS[kind_named(kind)].family
    if augment and family != "optimal":
        raise typer.BadParameter("--augment needs an optimal kind, such as d_optimal.")
    if out and (out.exists() or out.suffix.lower() != ".csv"):
        raise typer.BadParameter(f"--out needs a new file that ends in .csv, not {out}.")
    options = Options(
        effects=effects,
        blocks=blocks,
        centre_points=centre_points,
        replicates=replicates,
        levels=levels,
        at={name: list(map(str.strip, text.split(","))) for name, text in pairs(at).items()},
        resolution=resolution,
        reduction=reduction,
        form=form,
        degree=degree,
    )
    here = campaign(context)
    spec, state = here.spec, here.state()
    existing = _taken(spec, state, family) if augment or family != "optimal" else None
    with working("Laying out the design"), _usage():
        region = Region(spec, pairs(hold), here.pool())
        rng = np.random.default_rng(spec.seed if seed is None else seed)
        plan = make_design(spec, kind, runs, region.sample, rng, existing, options)
    vetoed = set(state.avoid[spec.recipe_variables].itertuples(index=False))
    recipes = enumerate(plan.runs[spec.recipe_variables].itertuples(index=False), 1)
    warned = (f"Run {i} is a recipe that was vetoed." for i, run in recipes if run in vetoed)
    plan = replace(plan, notes=(*plan.notes, *warned))
    if out:
        _write_sheet(out, spec, plan.runs)
    if as_json:
        print_json(vars(plan) | {"file": out})
    else:
        _show_design(spec, plan, out)


def _taken(spec: "Spec", state: "State", family: str) -> "Floats":
    """The runs so far. A recipe that failed or was vetoed informs no effect, but it is a place
    that a space-filling design should keep away from."""
    import numpy as np

    from nextbatch.spec.columns import MADE, RUN_ID
    from nextbatch.spec.recipes import to_codes

    runs = state.table.drop_duplicates(RUN_ID)
    taken = [runs, state.pending[~state.pending[RUN_ID].isin(runs[RUN_ID])]]
    if family == "filling":
        taken.append(state.avoid)
    elif MADE in runs:
        taken[0] = runs[runs[MADE]]
    return np.vstack([to_codes(spec, rows) for rows in taken])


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
    labels = [name for name in runs.columns if name not in fields and runs[name].dtype != bool]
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
    print_table(
        ["run", *map(spec.label, runs.columns)], [[i, *row] for i, row in enumerate(rows, 1)]
    )
    say()
    if merit := plan.efficiency:
        say(
            f"For a model of {counted(len(plan.effects), 'term')}: D-efficiency "
            f"{figure(merit.d)}%, A {figure(merit.a)}%, G {figure(merit.g)}% (100% needs no rules "
            f"and no squares); average prediction variance {figure(merit.average_variance)} sigma "
            f"squared; {counted(merit.residual_freedom, 'run')} left to measure the noise."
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

    if sum(given is not None for given in (runs, budget, effect, compare)) > 1:
        raise typer.BadParameter("Give only one of --runs, --budget, --effect and --compare.")
    if effect and delta is not None:
        raise typer.BadParameter("With --effect, each factor has its own size: leave out --delta.")
    with _usage():
        standard, units = planning.Standard(alpha, chance, one_sided), planning.Units("", run_cost)
        known = _Known(sigma, units)
        if compare or outcome or _in_campaign(context.obj):
            here = campaign(context)
            spec, table = here.spec, here.table()
            known = _from_campaign(spec, table, outcome, known)
        if (noise := known.sigma) is None:
            raise typer.BadParameter(
                "Give --sigma, the standard deviation between repeats of one recipe: there are no "
                "repeats here to measure it from."
            )
        if compare and known.outcome:
            found = planning.compare_recipes(
                spec, table, known.outcome, compare, noise, delta, standard
            )
            rows = [{"runs": group.runs, "mean": group.mean} for group in found.groups]
            _show_answer(found, [rows], known, as_json)
        elif effect:
            staged = planning.plan_stages(noise, _sizes(effect), standard, known.units)
            _show_answer(staged, _stage_tables(staged), known, as_json)
        else:
            runs = runs if budget is None else known.units.affordable(budget)
            plan = planning.plan_groups(noise, delta, runs, standard, known.units)
            _show_answer(plan, _group_tables(plan), known, as_json)


@dataclass(frozen=True)
class _Known:
    """What the options, and then the campaign if there is one, bring to a question of power."""

    sigma: "float | Sigma | None"
    units: "Units"
    outcome: str | None = None
    never_varied: dict[str, float | str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def _in_campaign(root: Path) -> bool:
    if not (root / "params.yaml").exists():  # Importing `lab` would double the time taken.
        return False
    from nextbatch.lab import Folder

    return Folder(root).identity.exists()


def _from_campaign(
    spec: "Spec", table: "pd.DataFrame", outcome: str | None, given: _Known
) -> _Known:
    from nextbatch.design import Sigma, Units, never_varied
    from nextbatch.errors import did_you_mean
    from nextbatch.lab.cells import text_of
    from nextbatch.model import repeatability

    outcome = outcome or next(n for n in [*spec.goals, *spec.measured] if n in spec.measured)
    if outcome not in spec.measured:
        hint = did_you_mean(outcome, spec.measured)
        raise typer.BadParameter(f'"{outcome}" is not a measured outcome. {hint}')
    units = Units(spec.unit(outcome), given.units.run_cost or spec.lab.run_cost, spec.lab.currency)
    sigma: float | Sigma | None = spec.outcomes[outcome].noise
    measured, notes = repeatability(spec, table, outcome), []
    # Repeats that agree to the last digit are copies of a row, not a process without noise.
    if measured and measured[0] > 1e-9 * table[outcome].abs().max():
        sigma = Sigma.from_repeats(*measured)
        if given.sigma is not None:
            notes.append(f"Without --sigma the campaign's own is used. {sigma.words(units.unit)}")
    if unvaried := never_varied(spec, table):
        settings = ", ".join(f"{name} ({text_of(value)})" for name, value in unvaried.items())
        notes.append(f"Never varied, so of unknown effect: {settings}.")
    return _Known(
        sigma if given.sigma is None else given.sigma, units, outcome, unvaried, (*notes,)
    )


def _show_answer(
    answer: "GroupPlan | StagedPlan | Comparison",
    tables: list[list[dict[str, Any]]],
    known: _Known,
    as_json: bool,
) -> None:
    if as_json:
        more = {key: getattr(known, key) for key in ("outcome", "never_varied", "notes")}
        print_json(answer.model_dump() | {"unit": known.units.unit} | more)
        return
    say(" ".join([answer.summary, *known.notes]))
    for rows in tables:
        keys = [key for key, value in rows[0].items() if value is not None]
        say()
        print_table(keys, [[_short(row[key], key) for key in keys] for row in rows])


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
