"""The page in a real browser, opened from a local file."""

import html
import os
import shutil

import pytest

from nextbatch.report import standalone

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def visit(browser, tmp_path_factory):
    """Opens some HTML offline. The page's `problems` are its errors and its requests."""

    def opened(text):
        path = tmp_path_factory.mktemp("page") / "report.html"
        path.write_text(text, encoding="utf-8")
        page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
        page.set_default_timeout(120_000)
        page.problems = problems = []
        page.on("console", lambda m: m.type == "error" and problems.append(m.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url != path.as_uri() and problems.append(r.url))
        page.goto(path.as_uri())
        return page

    return opened


@pytest.fixture(scope="module")
def shown(visit, mixed_page):
    page = visit(standalone(mixed_page))
    page.wait_for_selector("body[data-drawn]")
    return page


@pytest.fixture
def page(shown):
    yield shown
    assert shown.problems == []


def drawn(figure, what):
    return figure.locator(".plot").evaluate(f"plot => plot.{what}")


def test_every_plot_is_drawn(page):
    for solid in page.locator(".solid").all():
        solid.scroll_into_view_if_needed()
        solid.locator("canvas").first.wait_for(state="attached")
    page.evaluate("scrollTo(0, 0)")
    figures = page.locator("figure").all()
    assert len(figures) > 15
    assert all(drawn(figure, "data.length") for figure in figures)


def test_a_control_changes_its_plot(page):
    figure = page.locator("[data-deck=map]").first
    show, first, second = figure.locator("select").all()
    first.select_option("a")
    second.select_option("b")
    before = drawn(figure, "data[0].z")
    show.select_option("Uncertainty of y")
    assert drawn(figure, "data[0].z") != before
    assert "SD of y (MPa)" in figure.locator(".plot").text_content()
    second.select_option("dose")
    assert {figure.locator(f".{side}title").text_content() for side in "xy"} == {
        "a (<b>g</b>)",
        "dose",
    }


def test_choosing_a_variable_twice_swaps_the_two(page):
    first, second = page.locator("[data-deck=map]").last.locator("[data-role=variable]").all()
    was = first.input_value(), second.input_value()
    first.select_option(was[1])
    assert (second.input_value(), first.input_value()) == was


def test_a_category_named_script_shows_as_text(page):
    assert page.locator("#batch td", has_text="<script>").count()
    figure = page.locator("[data-deck=slice]").first
    figure.locator("select").select_option("agent")
    ticks = figure.locator(".xtick, .ytick").all_text_contents()
    assert {"<script>", '<img src="x.png">', "R&D $1$"} <= set(ticks)
    assert page.title().startswith("<script>window.hacked")
    assert page.evaluate("window.hacked") is None
    assert page.locator("img").count() == 0


def test_the_first_screen_holds_the_answers(page):
    page.evaluate("scrollTo(0, 0)")
    box = page.locator("#summary").bounding_box()
    assert box["y"] + box["height"] <= 800


def test_paper_gets_every_check_and_plots_that_fit(page):
    widest = "Math.max(...[...document.querySelectorAll('figure:not(.solid) .main-svg')]"
    widest += ".map(svg => svg.width.baseVal.value))"
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(widest) <= 700
    assert all(finding.is_visible() for finding in page.locator("#checks li").all())
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.evaluate(widest) > 700


def test_a_phone_in_a_sandboxed_frame_as_mlflow_shows_it(visit, blend_page):
    inner = html.escape(standalone(blend_page))
    page = visit(f'<iframe sandbox="allow-scripts" width=390 height=700 srcdoc="{inner}"></iframe>')
    frame = page.frame_locator("iframe")
    frame.locator("body[data-drawn]").wait_for()
    assert frame.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
    assert drawn(frame.locator("[data-deck=ternary]"), "data[0].type") == "contour"
    frame.locator("#accuracy .shared select").select_option("viscosity")
    for name in ("parity", "qq", "length_scales"):
        assert "viscosity" in frame.locator(f"[data-deck={name}] .plot").text_content()
    assert page.problems == []
