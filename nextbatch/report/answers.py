"""Plots of the advice: what the limits cost, and what another run may bring."""

from collections.abc import Sequence

import numpy as np

from nextbatch.advice.records import Limits, Progress, Simulation, Sweep
from nextbatch.report import style
from nextbatch.report.style import Figure
from nextbatch.spec.words import amount

_MOST_ROWS = 12


def constraint_costs(limits: Limits) -> Figure | None:
    """The gain from lifting each constraint alone, costliest first, and from lifting them all."""
    costs = sorted((c for c in limits.constraints if c.lifted), key=lambda c: -c.cost)[:_MOST_ROWS]
    if not any(cost.cost for cost in costs):
        return None
    rows = [(c.name, c.cost, c.low, c.high, c.beyond_data) for c in costs]
    if whole := limits.together:
        rows.append(
            ("All together", whole.mean, whole.low, whole.high, limits.together_beyond_data)
        )
    gain, low, high, beyond = np.array([row[1:] for row in rows], dtype=float).T
    traces = [style.guide("", [0, 0], [-0.5, len(rows) - 0.5], "solid")]
    for flag, name, marker in (
        (0, "Gain, 95% interval", style.DOT),
        (1, "Beyond the data", style.RING),
    ):
        if len(own := np.flatnonzero(beyond == flag)):
            trace = style.points(name, gain[own], own, marker | {"size": 10})
            traces.append(trace | {"error_x": style.bars(gain[own], low[own], high[own])})
    title = style.with_unit(f"Gain in {limits.outcome} if lifted", limits.unit)
    return style.chart(
        traces, style.axis(title, showgrid=True), style.named_rows([r[0] for r in rows])
    )


def sweep(swept: Sweep, unit: str = "") -> Figure | None:
    """The gain over today's optimum as a limit moves, above the runs made near each value.

    The outcome itself would mislead with several goals: the first may fall as their blend rises.
    """
    known = [(p.value, g.mean, g.low, g.high, p.beyond_data) for p in swept.points if (g := p.gain)]
    labels = np.array(
        [
            f"{swept.outcome} {amount(p.best.mean, swept.unit)}" if p.best else ""
            for p in swept.points
            if p.gain
        ]
    )
    if not known:
        return None
    x, mean, low, high, beyond = np.array(known, dtype=float).T
    ends, far = style.extent(low, high), beyond.astype(bool)
    traces = [
        style.band("", x, low, high),
        style.guide("Today's limit", [swept.current] * 2, ends),
        style.line("", x, mean),
    ]
    for rows, name, marker in (
        (~far, "Predicted gain", style.DOT),
        (far, "Beyond the data", style.RING),
    ):
        if rows.any():
            traces.append(style.points(name, x[rows], mean[rows], marker, labels[rows]))
    if nothing := [p.value for p in swept.points if not p.feasible]:
        traces.append(style.points("No recipe", nothing, [ends[0]] * len(nothing), style.CROSS))
    density = {
        "type": "bar",
        "x": style.numbers([p.value for p in swept.points]),
        "y": [p.runs_near for p in swept.points],
        "width": 0.04 * float(np.ptp([p.value for p in swept.points])) or None,
        "yaxis": "y2",
        "showlegend": False,
        "marker": {"color": style.PALE},
        "hovertemplate": "%{y} runs near %{x}<extra></extra>",
    }
    words = {"max": "Upper limit on", "min": "Lower limit on"}.get(swept.side, "Value of")
    quantity = swept.quantity if len(swept.quantity) < 30 else swept.name
    return style.chart(
        [*traces, density],
        style.axis(style.with_unit(f"{words} {quantity}", unit), anchor="y2"),
        style.axis(
            style.with_unit(f"Gain in {swept.outcome}", swept.unit), domain=[0.24, 1], range=ends
        ),
        yaxis2=style.axis("Runs", domain=[0, 0.17], nticks=2, rangemode="tozero", tickformat="d"),
    )


def chance_of_gain(history: Sequence[Progress], iteration: int) -> Figure | None:
    """At each iteration up to this one, the best chance that one more run beats the best so far."""
    first = iteration - len(history) + 1
    known = [
        (i, p.chance_of_gain) for i, p in enumerate(history, first) if p.chance_of_gain is not None
    ]
    if not known:
        return None
    x, y = np.array(known).T
    trace = style.points("", x, y, style.DOT) | style.JOINED
    percent = {"range": [0, 1.02], **style.PERCENT}
    across = style.whole_numbers("Iteration", known[0][0], iteration)
    return style.chart([trace], across, style.axis("Chance of a better recipe", **percent))


def trials(simulation: Simulation) -> Figure | None:
    """The share of simulated campaigns that have met the target, against the runs made.

    A campaign that never arrived keeps its line short of the top. Of many strategies, the
    quickest are drawn, and random search.
    """
    if simulation.reached_at_start == simulation.seeds:
        return None
    *others, random = sorted(simulation.arms, key=lambda arm: arm.strategy == "random")
    others.sort(key=lambda arm: np.inf if arm.runs.median is None else arm.runs.median)
    arms = [*others[: len(style.DASHES) - 1], random]
    needed = [sorted(runs for runs in arm.trials if runs is not None) for arm in arms]
    end = 1.04 * max([1, *(runs[-1] for runs in needed if runs)])
    if any(arm.never_arrived for arm in arms):
        end = simulation.start + simulation.max_runs
    traces = []
    for arm, runs, colour, dash in zip(arms, needed, style.COLOURS, style.DASHES, strict=False):
        shares = np.array([*range(len(runs) + 1), len(runs)]) / len(arm.trials)
        steps = [0, *runs, max([end, *runs])]
        traces.append(style.line(arm.name, steps, shares, colour, dash=dash, shape="hv"))
    x = style.axis("New runs made", rangemode="tozero")
    return style.chart(
        traces, x, style.axis("Campaigns on target", range=[0, 1.02], **style.PERCENT)
    )
