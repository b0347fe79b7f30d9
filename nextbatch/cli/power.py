"""`power`: how many runs a difference needs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextbatch.cli.options import option, usage
from nextbatch.cli.output import Json, campaign, pairs, print_json, print_table, say

if TYPE_CHECKING:
    from nextbatch.design.basis import Basis
    from nextbatch.design.comparison import Comparison
    from nextbatch.design.groups import GroupPlan
    from nextbatch.design.staged import StagedPlan


def power(
    context: typer.Context,
    sigma: Annotated[
        float | None, option("The standard deviation between repeats; the campaign's by default.")
    ] = None,
    delta: Annotated[float | None, option("The smallest difference worth finding.")] = None,
    alpha: Annotated[float, option("The risk of a false alarm.")] = 0.05,
    chance: Annotated[float, option("The wanted chance of detection.", "--power")] = 0.8,
    one_sided: Annotated[bool, option("Only one direction matters.", "--one-sided")] = False,
    runs: Annotated[int | None, option("A budget in runs, both groups together.")] = None,
    budget: Annotated[float | None, option("A budget in money.")] = None,
    run_cost: Annotated[float | None, option("The campaign's by default.")] = None,
    effect: Annotated[
        list[str] | None,
        option("A factor's expected effect, for a staged plan.", metavar="NAME=SIZE"),
    ] = None,
    compare: Annotated[
        tuple[str, str] | None, option("Compare the recipes of two runs.", metavar="RUN_ID RUN_ID")
    ] = None,
    outcome: Annotated[str | None, option("The first measured goal by default.")] = None,
    as_json: Json = False,
) -> None:
    """How many runs a difference needs, and what a budget can detect. Needs no campaign."""
    from nextbatch import design as planning
    from nextbatch.design.basis import Basis

    if sum(given is not None for given in (runs, budget, effect, compare)) > 1:
        raise typer.BadParameter("Give only one of --runs, --budget, --effect and --compare.")
    if effect and delta is not None:
        raise typer.BadParameter("With --effect, each factor has its own size: leave out --delta.")
    with usage():
        standard = planning.Standard(alpha, chance, one_sided)
        basis = Basis(sigma, planning.Units("", run_cost))
        if compare or outcome or _in_campaign(context.obj):
            from nextbatch.advice.basis import campaign_basis

            here = campaign(context)
            spec, table = here.spec, here.table()
            basis = campaign_basis(spec, table, outcome, basis)
        if (noise := basis.sigma) is None:
            raise typer.BadParameter(
                "Give --sigma, the standard deviation between repeats of one recipe: there are no "
                "repeats here to measure it from."
            )
        if compare and basis.outcome:
            found = planning.compare_recipes(
                spec, table, basis.outcome, compare, noise, delta, standard
            )
            rows = [{"runs": group.runs, "mean": group.mean} for group in found.groups]
            _show_answer(found, [rows], basis, as_json)
        elif effect:
            staged = planning.plan_stages(noise, _sizes(effect), standard, basis.units)
            _show_answer(staged, _stage_tables(staged), basis, as_json)
        else:
            runs = runs if budget is None else basis.units.affordable(budget)
            plan = planning.plan_groups(noise, delta, runs, standard, basis.units)
            _show_answer(plan, _group_tables(plan), basis, as_json)


def _in_campaign(root: Path) -> bool:
    if not (root / "params.yaml").exists():  # Importing `lab` would double the time taken.
        return False
    from nextbatch.lab import Folder

    return Folder(root).identity.exists()


def _show_answer(
    answer: "GroupPlan | StagedPlan | Comparison",
    tables: list[list[dict[str, Any]]],
    basis: "Basis",
    as_json: bool,
) -> None:
    if as_json:
        more = {key: getattr(basis, key) for key in ("outcome", "never_varied", "notes")}
        print_json(answer.model_dump() | {"unit": basis.units.unit} | more)
        return
    say(" ".join([answer.summary, *basis.notes]))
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


def _short(value: Any, key: str) -> Any:
    if isinstance(value, tuple):
        return ", ".join(value)
    digits = {"cost": 9, "mean": 6, "power": 3}.get(key, 4)
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


VERBS = (power,)
