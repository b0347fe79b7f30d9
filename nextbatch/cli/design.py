"""`design`: lay out experiments before any is run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextbatch.cli.options import option, usage
from nextbatch.cli.output import Json, campaign, pairs, print_json, print_table, say, working

if TYPE_CHECKING:
    from nextbatch.design import Design
    from nextbatch.spec import Spec

_ALIASES_SHOWN = 12
_KINDS = (
    "space_filling, random, latin_hypercube, sobol, halton, hammersley; full_factorial, "
    "fractional_factorial, plackett_burman, generalised_subset; central_composite, box_behnken; "
    "simplex_lattice, simplex_centroid, extreme_vertices; d_optimal, a_optimal, i_optimal, "
    "split_plot."
)


def design(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(help=_KINDS)] = "space_filling",
    runs: Annotated[int | None, option("The most runs, in all.", "--runs", "-n")] = None,
    effects: Annotated[
        str | None, option('linear, interactions, quadratic, or terms: "a, b, a*b, a**2".')
    ] = None,
    augment: Annotated[bool, option("Optimal kinds: add to the runs so far.", "--augment")] = False,
    blocks: Annotated[int | None, option("Groups of runs made together; whole plots.")] = None,
    centre_points: Annotated[
        int | None, option("Runs at the middle.", "--centre-points", "--center-points")
    ] = None,
    replicates: Annotated[int, option("Copies of the design.")] = 1,
    levels: Annotated[int | None, option("Levels of each amount in a factorial.")] = None,
    at: Annotated[list[str] | None, option("A variable's levels.", metavar="NAME=LOW,HIGH")] = None,
    resolution: Annotated[int | None, option("Of a fractional factorial; 4 by default.")] = None,
    reduction: Annotated[int | None, option("A generalised subset keeps one run in this.")] = None,
    form: Annotated[str | None, option("circumscribed, inscribed or faced.")] = None,
    degree: Annotated[int | None, option("Of a mixture design.")] = None,
    hold: Annotated[list[str] | None, option("Fix a variable.", metavar="NAME=VALUE")] = None,
    seed: Annotated[int | None, option("The campaign's by default.", min=0)] = None,
    out: Annotated[Path | None, option("Write a CSV sheet to fill in and add.")] = None,
    as_json: Json = False,
) -> None:
    """Lay out a classical, optimal or space-filling design within the campaign's rules."""
    import numpy as np

    from nextbatch.design import KINDS, Options, make_design
    from nextbatch.design.earlier import noting_vetoes, runs_so_far
    from nextbatch.design.options import kind_named
    from nextbatch.lab.sheets import write_design_sheet
    from nextbatch.search import Region

    with usage():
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
    existing = None
    if augment or family != "optimal":
        existing = runs_so_far(spec, family, state.table, state.pending, state.avoid)
    with working("Laying out the design"), usage():
        region = Region(spec, pairs(hold), here.pool())
        rng = np.random.default_rng(spec.seed if seed is None else seed)
        listed = region.pool is not None
        plan = make_design(spec, kind, runs, region.sample, rng, existing, options, listed)
    plan = noting_vetoes(spec, plan, state.avoid)
    if out:
        write_design_sheet(out, spec, plan.runs)
    if as_json:
        print_json(vars(plan) | {"file": out})
    else:
        _show_design(spec, plan, out)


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
            f"{figure(merit.d)}%, A {figure(merit.a)}%, G {figure(merit.g)}% (rules and squares "
            f"lower these); average prediction variance {figure(merit.average_variance)} sigma "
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


VERBS = (design,)
