"""`power`: how many runs a difference needs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nextbatch.cli.options import option, usage
from nextbatch.cli.output import Json, campaign, pairs, print_json, print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from nextbatch.design import Sigma, Units
    from nextbatch.design.comparison import Comparison
    from nextbatch.design.groups import GroupPlan
    from nextbatch.design.staged import StagedPlan
    from nextbatch.spec import Spec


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

    if sum(given is not None for given in (runs, budget, effect, compare)) > 1:
        raise typer.BadParameter("Give only one of --runs, --budget, --effect and --compare.")
    if effect and delta is not None:
        raise typer.BadParameter("With --effect, each factor has its own size: leave out --delta.")
    with usage():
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


VERBS = (power,)
