"""What the plots draw, against the model, the spec and brute force."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import torch
from scipy import stats

from nextbatch.advice.records import Arm, Simulation, Spend
from nextbatch.errors import NextbatchError
from nextbatch.report import plots, render
from nextbatch.report.landscape import landscape_of
from nextbatch.report.ternary import Triangle
from nextbatch.search import Utility
from nextbatch.spec.recipes import to_codes

PARTS = ["acrylic", "urethane", "crosslinker", "silica", "solvent"]


def trace(figure, name):
    return next(each for each in figure.data if each.name == name)


def around(contents, **settings):
    """Recipes that differ from the best predicted in the given columns."""
    return pd.DataFrame({**contents.advice.best_predicted.recipe, **settings})


def area(shape):
    x, y = (np.array(side, dtype=float) for side in (shape.x, shape.y))
    return abs(np.nansum(x[:-1] * y[1:] - x[1:] * y[:-1])) / 2


def test_a_slice_is_the_model_s_prediction_and_interval(mixed):
    figure = plots.slice_plot(mixed, "a")
    curve, band = trace(figure, "Prediction"), trace(figure, "95% interval")
    expected = mixed.model.predict(around(mixed, a=curve.x))
    assert curve.y == pytest.approx(expected["y_mean"], abs=0.02)
    assert band.y == pytest.approx([*expected["y_low"], *expected["y_high"][::-1]], abs=0.02)


def test_a_slice_is_masked_from_where_the_rule_breaks(mixed):
    mask = trace(plots.slice_plot(mixed, "a", at={"b": 7.3}), "Not allowed")
    edges = [x for x in mask.x if x is not None]
    assert (min(edges), max(edges)) == pytest.approx((12 - 7.3, 10), abs=0.01)


@pytest.mark.parametrize(("show", "column"), [("prediction", "y_mean"), ("uncertainty", "y_sd")])
def test_a_contour_is_the_model_s_figure_at_each_point(mixed, show, column):
    field = plots.contour(mixed, "dose", "a", show=show).data[0]
    dose, a = (grid.ravel() for grid in np.meshgrid(field.x, field.y))
    expected = mixed.model.predict(around(mixed, a=a, dose=dose))[column]
    assert np.ravel(field.z) == pytest.approx(expected, rel=0.01, abs=0.06)


def test_the_acquisition_is_the_search_s_own_relative_to_the_best_allowed(mixed):
    field = plots.contour(mixed, "a", "b", show="acquisition").data[0]
    a, b = (grid.ravel() for grid in np.meshgrid(field.x, field.y))
    codes = torch.from_numpy(to_codes(mixed.spec, around(mixed, a=a, b=b)))
    allowed = a + b <= 12 + 1e-9
    worth = Utility(mixed.model).acquisition(codes).exp().numpy()[allowed]
    assert np.ravel(field.z)[allowed] == pytest.approx(100 * worth / worth.max(), abs=0.6)


def test_a_contour_masks_what_the_rule_forbids_and_marks_runs_and_batch(mixed):
    figure = plots.contour(mixed, "a", "b")
    assert area(trace(figure, "Not allowed")) == pytest.approx(8 * 8 / 2, rel=0.01)
    assert trace(figure, "Runs").x == pytest.approx(mixed.table["a"], abs=1e-3)
    assert trace(figure, "Next batch").y == pytest.approx(mixed.batch["b"], abs=1e-3)


def test_categories_make_tiles(mixed):
    figure = plots.contour(mixed, "dose", "agent")
    field, choices = figure.data[0], mixed.spec.variables["agent"].choices
    expected = mixed.model.predict(around(mixed, agent=choices, dose=field.x[2]))["y_mean"]
    assert field.type == "heatmap"
    assert np.array(field.z)[:, 2] == pytest.approx(expected, abs=0.06)


def test_a_surface_and_a_volume_hold_only_what_is_allowed(mixed):
    sheet = plots.surface(mixed, "a", "b").data[0]
    cut = np.isnan(np.array(sheet.z, dtype=float))
    assert (cut == (np.add.outer(sheet.y, sheet.x) > 12 + 1e-9)).all()
    beads = plots.volume(mixed, "a", "b", "dose").data[0]
    expected = mixed.model.predict(around(mixed, a=beads.x, b=beads.y, dose=beads.z))
    assert np.add(beads.x, beads.y).max() <= 12.01
    assert beads.marker.color == pytest.approx(expected["y_mean"], abs=0.1)
    assert stats.spearmanr(beads.marker.size, beads.marker.color).statistic > 0.95


def test_a_mixture_keeps_its_total_and_the_other_parts_their_proportions(blend):
    start = dict(zip(PARTS, [35.0, 20.0, 10.0, 5.0, 30.0], strict=True))
    landscape = landscape_of(blend, start)
    codes = landscape.moved([landscape.axes["acrylic"]], np.array([[25.0], [35.0], [45.0]]))
    spare = codes[:, 1:5] - [5, 2, 0, 15]
    assert codes[:, :5].sum(axis=1) == pytest.approx(100)
    assert codes[1, :5] == pytest.approx(list(start.values()))
    assert spare[0] / spare[0].sum() == pytest.approx(spare[2] / spare[2].sum())


def test_a_ternary_plot_has_each_recipe_where_its_prediction_is(blend):
    start = dict(zip(PARTS, [35.0, 20.0, 10.0, 5.0, 30.0], strict=True))
    three = ["acrylic", "urethane", "solvent"]
    field = plots.ternary(blend, *three, at=start).data[0]
    # The three share 85, of which their minima of 15, 5 and 15 leave 50.
    row, column = 10, 30
    top = field.y[row] / (3**0.5 / 2)
    right = field.x[column] - top / 2
    amounts = [15 + 50 * top], [5 + 50 * (1 - top - right)], [15 + 50 * right]
    recipe = around(blend, **start | dict(zip(three, amounts, strict=True)))
    expected = blend.model.predict(recipe)["hardness_mean"].item()
    assert field.z[row][column] == pytest.approx(expected, abs=0.6)
    landscape = landscape_of(blend, start)
    triangle = Triangle(landscape, three, 5, landscape.mixtures[0])
    place = triangle.places(to_codes(blend.spec, recipe))[0]
    assert place == pytest.approx([field.x[column], field.y[row]], abs=1e-3)


def test_the_limit_on_an_outcome_is_masked_where_the_prediction_crosses_it(blend):
    start = dict(zip(PARTS, [40.0, 12.0, 8.0, 5.0, 35.0], strict=True))
    figure = plots.slice_plot(blend, "solvent", outcome="viscosity", at=start)
    edge = max(x for x in trace(figure, "Likely to miss a limit").x if x is not None)
    curve = trace(figure, "Prediction")
    assert np.interp(edge, curve.x, curve.y) == pytest.approx(900, rel=0.005)


def test_the_front_is_the_allowed_recipes_that_none_beats(blend):
    means = blend.table.groupby([*PARTS, "cure_temperature"])[list(blend.spec.measured)].mean()
    goals = means[means["viscosity"] <= 900][["hardness", "flexibility"]].to_numpy()
    unbeaten = {tuple(a) for a in goals if not any((b >= a).all() and (b > a).any() for b in goals)}
    front = trace(plots.pareto(blend), "Best trade-offs")
    assert np.column_stack([front.x, front.y]) == pytest.approx(np.array(sorted(unbeaten)))


def test_best_so_far_counts_only_allowed_runs_and_ends_at_the_best(blend):
    figure = plots.progress(blend, "flexibility")
    best, table = trace(figure, "Best so far"), blend.table
    assert len(trace(figure, "Not within the limits").x) == (table["viscosity"] > 900).sum()
    assert (table["viscosity"].to_numpy()[np.array(best.x[:-1], dtype=int) - 1] <= 900).all()
    assert list(best.y) == sorted(best.y)
    assert best.y[-1] == pytest.approx(blend.advice.best_measured[1].value)


def test_a_result_that_is_only_a_bound_is_drawn_as_one(mixed):
    table = mixed.table.assign(_bound_y=-1.0 * (mixed.table.index == 3))
    assert trace(plots.progress(replace(mixed, table=table)), "Less than this").x == (4,)


def test_the_plots_of_accuracy_show_the_diagnostics(mixed):
    found = mixed.diagnostics.outcomes["y"]
    held = [p for p in found.held_out if p.low <= p.measured <= p.high]
    dots = trace(plots.parity(mixed.diagnostics), "Interval holds the result")
    assert np.add(dots.y, dots.error_y.array) == pytest.approx([p.high for p in held], abs=0.06)
    observed = trace(plots.calibration(mixed), "Observed")
    assert observed.y == pytest.approx([c.share for c in found.coverage], abs=1e-3)
    ordered = trace(plots.qq(mixed), "Result")
    (normal, errors), _ = stats.probplot([p.z for p in found.held_out])
    assert ordered.x == pytest.approx(normal, abs=0.02)
    assert ordered.y == pytest.approx(errors, abs=1e-3)
    curve = plots.learning_curve(mixed).data[0]
    assert curve.y == pytest.approx([p.rmse for p in found.learning_curve], rel=0.01)
    rows = plots.length_scales(mixed).layout.yaxis.ticktext
    assert list(rows) == [scale.name for scale in found.length_scales]
    promised = plots.last_batch(mixed).data[0]
    assert promised.x == pytest.approx(mixed.issued["y_mean"], abs=0.01)


def test_the_plots_of_advice_show_its_figures(mixed):
    (cost,), (swept,) = mixed.advice.limits.constraints, mixed.advice.sweeps
    assert plots.constraint_costs(mixed).data[1].x == pytest.approx([cost.cost], rel=0.01)
    swept_figure, gains = plots.sweep(mixed), [point.gain.mean for point in swept.points]
    assert swept_figure.data[2].y == pytest.approx(gains, abs=0.01)
    assert swept_figure.data[-1].y == tuple(point.runs_near for point in swept.points)
    chances = plots.chance_of_gain(mixed).data[0]
    assert chances.x == (1, 2)
    assert chances.y == pytest.approx([p.chance_of_gain for p in mixed.advice.history], abs=1e-3)


def simulation():
    def arm(name, trials):
        spend = Spend(median=10, ninetieth=None, worst=None)
        figures = {"runs": spend, "cost": spend, "days": None, "saved": None, "summary": ""}
        plan = {"name": name, "strategy": name, "encoding": "spec", "batch_size": 5}
        return Arm(**plan, **figures, trials=trials, never_arrived=trials.count(None))

    return Simulation(
        source="pool",
        target="y >= 60 MPa",
        share=0.02,
        seeds=4,
        start=5,
        max_runs=45,
        reached_at_start=0,
        currency="EUR",
        arms=(arm("ei", (15, 10, 10, 20)), arm("random", (40, None, 25, None))),
        findings=(),
        summary="The median campaign takes 12.5 runs.",
    )


def test_campaigns_that_never_arrived_keep_their_line_short_of_the_top():
    figure = plots.trials(simulation())
    assert trace(figure, "ei").x == (0, 10, 10, 15, 20, 50)
    assert trace(figure, "ei").y[-1] == 1
    assert trace(figure, "random").y == (0, 0.25, 0.5, 0.5)


def test_a_simulation_joins_the_page(mixed, decks_of):
    page = render(replace(mixed, model=None, simulation=simulation()))
    assert "trials" in decks_of(page)
    assert "2 never arrived" in page
    assert "Simulated on 4 seeds" in page


def test_a_bare_model_is_enough_and_the_figure_is_plotly_s(mixed):
    figure = plots.contour(mixed.model, "a", "b", at={"agent": "R&D $1$"})
    assert isinstance(figure, go.Figure)
    assert figure.data[0].colorbar.title.text == "Predicted y (MPa)"
    assert "Next batch" not in [each.name for each in figure.data]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda c: plots.slice_plot(c, "dosee"), 'Did you mean "dose"'),
        (lambda c: plots.contour(c, "a", "a"), "a different variable"),
        (lambda c: plots.contour(c, "a", "b", show="sd"), "uncertainty"),
        (lambda c: plots.contour(c, "a", "b", outcome="z"), '"z" is not an outcome'),
        (lambda c: plots.contour(c, "a", "b", at={"agent": "Q"}), "not one of the choices"),
        (lambda c: plots.contour(c, "a", "b", at={"dosse": 1}), 'Did you mean "dose"'),
        (lambda c: plots.surface(c, "a", "agent"), "use contour"),
        (lambda c: plots.ternary(c, "a", "b", "dose"), "not parts of one mixture"),
        (lambda c: plots.pareto(c), "two outcomes with a goal"),
        (lambda c: plots.trials(c), "no simulation"),
        (lambda c: plots.slice_plot(replace(c, model=None), "a"), "no model yet"),
        (lambda c: plots.parity(replace(c, diagnostics=None)), "too few results"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(mixed, call, words):
    with pytest.raises(NextbatchError, match=words):
        call(mixed)
