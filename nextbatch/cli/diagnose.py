"""Whether the model can be trusted, and which of two encodings predicts better."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from nextbatch.cli.output import (
    Json,
    campaign,
    print_findings,
    print_json,
    print_table,
    say,
    working,
)

if TYPE_CHECKING:
    from nextbatch.model.records import Comparison, OutcomeDiagnostics, Score

_METHODS = {"mean": "the mean", "linear": "linear model", "forest": "random forest"}


def diagnose(
    context: typer.Context,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            metavar="INPUTS",
            help='Cross-validate these inputs against the current ones: "cement, water / binder". '
            'The words "current" and "variables" stand for those lists. Give it twice to compare '
            "two others.",
        ),
    ] = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Repeat the cross-validation more often.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check whether the model can be trusted, and say what to do where it cannot."""
    if compare and len(compare) > 2:
        raise typer.BadParameter("give it once or twice.", param_hint="--compare")
    from nextbatch import model

    here = campaign(context)
    if compare:
        first, second = (_inputs(text) for text in ["current", *compare][-2:])
        with working("Cross-validating both encodings"):
            pairs = model.compare(here.spec, here.table(), first, second, 15 if thorough else 5)
        if as_json:
            return print_json({"comparisons": pairs})
        for pair in pairs:
            _print_comparison(pair)
        return None
    with working("Fitting and cross-validating the model"):
        found = model.diagnose(here.model(), here.state().issued, thorough=thorough)
    if as_json:
        return print_json(found)
    for name in here.spec.measured:
        say(here.spec.label(name), "bold")
        print_findings(finding for finding in found.findings if finding.outcome == name)
        if name in found.outcomes:
            _print_figures(found.outcomes[name])
    return None


def _inputs(text: str) -> list[str]:
    """Split at the commas between inputs, and not at those within min or max."""
    items: list[str] = []
    for part in text.split(","):
        if items and items[-1].count("(") > items[-1].count(")"):
            part = f"{items.pop()},{part}"
        items.append(part)
    return [item.strip() for item in items if item.strip()]


def _print_comparison(pair: "Comparison") -> None:
    say(pair.summary, "bold")
    for label, inputs in zip(("first", "second"), pair.inputs, strict=True):
        say(f"{label}: {', '.join(inputs)}")
    _print_scores(zip(("first", "second"), pair.scores, strict=True))
    say()


def _print_figures(found: "OutcomeDiagnostics") -> None:
    if found.scores:
        say(f"\nCross-validation: {found.folds} folds, {found.repeats} times")
        _print_scores((_METHODS.get(name, name), score) for name, score in found.scores.items())
        say("Intervals: " + ", ".join(f"{c.level:.0%} hold {c.share:.0%}" for c in found.coverage))
    say()
    changes = {effect.name: effect.change for effect in found.effects}
    print_table(
        ["input", "length scale", "80% interval", "change from low to high"],
        [
            [
                scale.name + " (log)" * scale.log,
                f"{scale.value:.2g}" if scale.determined else "not determined",
                f"{scale.low:.2g} to {scale.high:.2g}",
                _rounded(changes.get(scale.name)),
            ]
            for scale in found.length_scales
        ],
    )
    if found.ratios:
        say("\nRatios that would help, to paste into params.yaml:\nfeatures:")
        for ratio in found.ratios:
            say(f"  {ratio.name}: {ratio.formula}")
    say()


def _print_scores(scores: Iterable[tuple[str, "Score"]]) -> None:
    print_table(
        ["", "RMSE", "between folds", "MAE", "R²", "log score"],
        [
            [name, *map(_rounded, (s.rmse, s.rmse_spread, s.mae, s.r2, s.log_score))]
            for name, s in scores
        ],
    )


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.3g}")


VERBS = (diagnose,)
