"""Each plot of the report, as a function that returns a Plotly figure.

`source` is `Campaign(folder).contents()`. Plots of predictions also take the model from
`nextbatch.fit`, and plots of accuracy the result of `diagnose`. `outcome` is by default the first
goal. `show` is "prediction", "uncertainty" or "acquisition". The variables that are not on an axis
are held at the best predicted recipe, but for those given in `at`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import plotly.graph_objects as go

from nextbatch.advice import Limits, Simulation, Sweep
from nextbatch.errors import DataError, NextbatchError, did_you_mean
from nextbatch.model import Diagnostics, Model
from nextbatch.model.records import OutcomeDiagnostics
from nextbatch.report import accuracy, answers, solids, style
from nextbatch.report import progress as results
from nextbatch.report.contents import Contents
from nextbatch.report.landscape import Landscape, landscape_of
from nextbatch.report.maps import Map
from nextbatch.report.runs import Runs
from nextbatch.report.sections import PREDICTION, SHOWN, Section
from nextbatch.report.slices import slice_of
from nextbatch.report.ternary import Ternary, Triangle
from nextbatch.spec import Setting

At = Mapping[str, Setting] | None

_GRID = 51


def progress(source: Contents, outcome: str | None = None) -> go.Figure:
    """Each result in turn, and the best allowed recipe so far."""
    spec = source.spec
    name = _one_of(outcome, [*spec.goals, *spec.outcomes], "an outcome")
    return _figure(results.progress(Runs(spec, source.table, source.issued), name))


def pareto(source: Contents, x: str | None = None, y: str | None = None) -> go.Figure:
    """The trade-off between two goals, by default the first two."""
    goals = list(source.spec.goals)
    if len(goals) < 2:
        raise NextbatchError("A Pareto front needs two outcomes with a goal.")
    x = _one_of(x, [name for name in goals if name != y], "a goal besides the other")
    y = _one_of(y, [name for name in goals if name != x], "a goal besides the other")
    return _figure(results.pareto(Runs(source.spec, source.table), source.batch, x, y))


def last_batch(source: Contents | Diagnostics, outcome: str | None = None) -> go.Figure:
    """The predictions issued with the latest measured batch, beside its results."""
    return _diagnosed(accuracy.last_batch, source, outcome)


def parity(source: Contents | Diagnostics, outcome: str | None = None) -> go.Figure:
    """Held-out predictions and their intervals against the results."""
    return _diagnosed(accuracy.parity, source, outcome)


def calibration(source: Contents | Diagnostics, outcome: str | None = None) -> go.Figure:
    """How often the intervals of each level held the result."""
    return _diagnosed(accuracy.calibration, source, outcome)


def qq(source: Contents | Diagnostics, outcome: str | None = None) -> go.Figure:
    """The standardised held-out errors against a normal distribution."""
    return _diagnosed(accuracy.qq, source, outcome)


def learning_curve(source: Contents | Diagnostics, outcome: str | None = None) -> go.Figure:
    """The held-out error against the number of results."""
    return _diagnosed(accuracy.learning_curve, source, outcome)


def length_scales(source: Contents | Diagnostics, outcome: str | None = None) -> go.Figure:
    """How fast the outcome changes with each input."""
    return _diagnosed(accuracy.length_scales, source, outcome)


def slice_plot(
    source: Contents | Model, x: str, *, outcome: str | None = None, at: At = None
) -> go.Figure:
    """The prediction and its 95% interval along one variable."""
    landscape, outcome = _view(source, [x], PREDICTION, outcome, at)
    return _figure(slice_of(Section(landscape, [x], 2 * _GRID - 1), outcome))


def contour(
    source: Contents | Model,
    x: str,
    y: str,
    *,
    show: str = PREDICTION,
    outcome: str | None = None,
    at: At = None,
) -> go.Figure:
    """A map over two variables: contours for amounts, tiles where one is a category."""
    landscape, outcome = _view(source, [x, y], show, outcome, at)
    return _figure(Map(Section(landscape, [x, y], _GRID)).figure(show, outcome))


def surface(
    source: Contents | Model,
    x: str,
    y: str,
    *,
    show: str = PREDICTION,
    outcome: str | None = None,
    at: At = None,
) -> go.Figure:
    """A 3-D surface over two amounts."""
    landscape, outcome = _view(source, [x, y], show, outcome, at)
    if (section := Section(landscape, [x, y], _GRID)).tiled:
        raise NextbatchError("A surface needs two amounts. For categories, use contour.")
    return _figure(solids.surface(section, show, outcome))


def volume(
    source: Contents | Model,
    x: str,
    y: str,
    z: str,
    *,
    show: str = PREDICTION,
    outcome: str | None = None,
    at: At = None,
) -> go.Figure:
    """The allowed recipes over three variables, sized and shaded by their value."""
    landscape, outcome = _view(source, [x, y, z], show, outcome, at)
    return _figure(solids.volume(Section(landscape, [x, y, z], 10), show, outcome))


def ternary(
    source: Contents | Model,
    a: str,
    b: str,
    c: str,
    *,
    show: str = PREDICTION,
    outcome: str | None = None,
    at: At = None,
) -> go.Figure:
    """A map over three parts of a mixture: `a` at the top, `b` on the left, `c` on the right."""
    landscape, outcome = _view(source, [a, b, c], show, outcome, at)
    parts = next((each for each in landscape.mixtures if {a, b, c} <= each.keys()), None)
    if parts is None:
        raise NextbatchError(
            f"{a}, {b} and {c} are not parts of one mixture. A ternary plot needs a constraint "
            f"that gives their total, such as {a} + {b} + {c} == 100."
        )
    if (triangle := Triangle(landscape, [a, b, c], _GRID, parts)).is_point:
        raise NextbatchError(
            f"The other parts leave {a}, {b} and {c} no room to vary. Move them with `at`."
        )
    return _figure(Ternary(triangle).figure(show, outcome))


def constraint_costs(source: Contents | Limits) -> go.Figure:
    """The gain from lifting each constraint."""
    limits = source.advice.limits if isinstance(source, Contents) else source
    drawn = answers.constraint_costs(limits) if limits else None
    return _figure(drawn, "No constraint has a known cost.")


def sweep(source: Contents | Sweep, name: str | None = None) -> go.Figure:
    """The gain over today's optimum as one limit moves."""
    if isinstance(source, Sweep):
        return _figure(answers.sweep(source), "No recipe is allowed anywhere along this sweep.")
    if not (sweeps := {swept.name: swept for swept in source.advice.sweeps}):
        raise DataError('This iteration swept no limit. "nextbatch sweep NAME" sweeps any.')
    swept = sweeps[_one_of(name, sweeps, "a limit that this iteration swept")]
    return _figure(answers.sweep(swept, source.spec.unit(swept.quantity)))


def chance_of_gain(source: Contents) -> go.Figure:
    """The largest probability of improvement at each iteration."""
    return _figure(answers.chance_of_gain(source.advice.history, source.iteration))


def trials(source: Contents | Simulation) -> go.Figure:
    """The share of simulated campaigns that have met the target, against the runs made."""
    simulation = source.simulation if isinstance(source, Contents) else source
    if simulation is None:
        raise DataError("There is no simulation here. Pass the result of `simulate` instead.")
    return _figure(answers.trials(simulation), simulation.summary)


def _diagnosed(
    plot: Callable[[str, OutcomeDiagnostics], style.Figure | None],
    source: Contents | Diagnostics,
    outcome: str | None,
) -> go.Figure:
    diagnostics = source.diagnostics if isinstance(source, Contents) else source
    if not diagnostics or not (found := diagnostics.outcomes):
        return _figure(None)
    goals = [n for n in source.spec.goals if n in found] if isinstance(source, Contents) else []
    name = _one_of(outcome, [*goals, *found], "an outcome with a model")
    return _figure(plot(name, found[name]))


def _view(
    source: Contents | Model, names: Sequence[str], show: str, outcome: str | None, at: At
) -> tuple[Landscape, str]:
    landscape = landscape_of(source, at)
    _one_of(show, SHOWN, "something to show")
    for name in names:
        _one_of(name, landscape.axes, "a variable with more than one setting")
    if len(set(names)) < len(names):
        raise NextbatchError("Give a different variable for each axis.")
    return landscape, _one_of(outcome, landscape.outcomes, "an outcome with a model")


def _one_of(name: str | None, known: Collection[str], kind: str) -> str:
    """By default the first."""
    if name is not None and name not in known:
        raise NextbatchError(f'"{name}" is not {kind}. {did_you_mean(str(name), known)}')
    return next(iter(known)) if name is None else name


def _figure(
    drawn: style.Figure | None, why_not: str = "There are too few results yet for this plot."
) -> go.Figure:
    if drawn is None:
        raise DataError(why_not)
    return go.Figure(drawn["data"], drawn["layout"] | {"template": style.TEMPLATE})
