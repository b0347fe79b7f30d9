"""Verbs that say what the limits cost. They use today's model and record nothing."""

from typing import TYPE_CHECKING, Annotated

import typer

from nextbatch.cli.output import Json, campaign, print_json, print_table, say, working

if TYPE_CHECKING:
    from nextbatch.advice import Cost, Estimate

Goal = Annotated[
    str | None, typer.Option("--outcome", metavar="NAME", help="Of several goals, just this one.")
]


def constraints(context: typer.Context, outcome: Goal = None, as_json: Json = False) -> None:
    """The optimum, and what each constraint costs."""
    from nextbatch import advice
    from nextbatch.advice.costs import KINDS
    from nextbatch.advice.words import at_doubtful_bounds

    with working("Fitting the model and lifting each constraint"):
        here = campaign(context)
        model = here.model()
        limits = advice.constraints(model, pool=here.pool(), outcome=outcome)
        best = advice.best_measured(model.spec, model.table)
    if as_json:
        print_json(limits.model_dump() | {"best_measured": best})
        return
    for each in best:
        say(each.summary)
    say(limits.optimum.summary)
    for bound in limits.bounds:
        say(f"{bound.summary} {bound.action}".strip(), "yellow" if bound.bare else None)
    if limits.doubtful_bounds:
        say(at_doubtful_bounds(limits.doubtful_bounds))
    if limits.constraints:
        say()
        unit = f" ({limits.unit})" if limits.unit else ""
        headings = ["Kind", "Constraint", "Binding", f"Cost{unit}", "95%", "Small step", "Gains"]
        print_table([*headings, ""], map(_cost_row, limits.constraints))
        kinds = dict.fromkeys(cost.kind for cost in limits.constraints)
        say("; ".join(f"{kind}: {KINDS[kind]}" for kind in kinds) + ".", "dim")
    say()
    for cost in limits.constraints:
        if cost.binding or not cost.lifted:
            say(cost.summary)
    say(limits.summary, "bold")


def sweep(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A constraint, or a variable for its bound.")
    ],
    values: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The limits to try, such as 28,56,90.")
    ] = None,
    side: Annotated[
        str | None, typer.Option(metavar="min|max", help="Of two limits, which to move.")
    ] = None,
    outcome: Goal = None,
    as_json: Json = False,
) -> None:
    """The optimum at each value of one limit, and where the gain stops."""
    from nextbatch import advice

    try:
        limits = None if values is None else [float(value) for value in values.split(",")]
    except ValueError:
        raise typer.BadParameter(
            "write numbers with commas between: 28,56,90.", param_hint="--values"
        ) from None
    with working("Fitting the model and optimising at each value"):
        here = campaign(context)
        found = advice.sweep(
            here.model(), name, limits, side=side, pool=here.pool(), outcome=outcome
        )
    if as_json:
        print_json(found)
        return
    most = max(point.runs_near for point in found.points) or 1
    rows = [
        [
            point.value,
            *_cells(point.best),
            *_cells(point.gain),
            point.runs_near,
            "#" * -(-10 * point.runs_near // most),
            ", ".join(
                ["today"] * (point.value == found.current)
                + ["beyond the data"] * point.beyond_data
                + ["no recipe"] * (not point.feasible)
            ),
        ]
        for point in found.points
    ]
    unit = f" ({found.unit})" if found.unit else ""
    print_table(
        ["Limit", f"{found.outcome}{unit}", "95%", "Gain", "95%", "Runs near", "", ""], rows
    )
    say()
    say(found.summary, "bold")


def _cells(estimate: "Estimate | None") -> tuple[float | None, str]:
    from nextbatch.advice.words import digits_of, interval
    from nextbatch.spec.words import figure

    if estimate is None:
        return None, ""
    mean = float(figure(estimate.mean, digits_of(estimate)).replace(",", ""))
    return mean, interval(estimate) if estimate.low < estimate.high else ""


def _cost_row(cost: "Cost") -> list[object]:
    from nextbatch.advice import Estimate

    step = "" if cost.step_to is None else f"{cost.limit:.10g} to {cost.step_to:.10g}"
    note = "beyond the data" if cost.beyond_data else "" if cost.lifted else "not lifted"
    gain = Estimate(mean=cost.cost, low=cost.low, high=cost.high)
    step_gain, _ = _cells(cost.step_gain)
    return [cost.kind, cost.name, cost.binding, *_cells(gain), step, step_gain, note]


VERBS = (constraints, sweep)
