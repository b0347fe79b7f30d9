"""Every figure that the page can show, drawn beforehand, so that its script only looks one up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from nextbatch.report import accuracy, answers, progress
from nextbatch.report.contents import Contents
from nextbatch.report.runs import Runs
from nextbatch.report.style import Figure

MOST_OUTCOMES = 6


@dataclass(frozen=True)
class Deck:
    """The figures of one plot: one for each of `choices` and each set of `count` variables."""

    figures: dict[str, Figure]
    """By the choice and then the sorted variables, joined with bars."""
    choices: list[str]
    variables: list[str]
    count: int

    def __bool__(self) -> bool:
        return bool(self.figures)


def deck(drawn: Iterable[tuple[str, Sequence[str], Figure | None]]) -> Deck:
    """From each choice, set of variables and figure."""
    kept = [(choice, names, figure) for choice, names, figure in drawn if figure]
    return Deck(
        figures={"|".join([choice, *sorted(names)]): figure for choice, names, figure in kept},
        choices=list(dict.fromkeys(choice for choice, _, _ in kept)),
        variables=list(dict.fromkeys(name for _, names, _ in kept for name in names)),
        count=len(kept[0][1]) if kept else 0,
    )


def record_decks(contents: Contents, runs: Runs) -> dict[str, Deck]:
    """The plots that need no prediction: those of the results, the diagnostics and the advice."""
    spec, advice = contents.spec, contents.advice
    outcomes = list(dict.fromkeys([*spec.goals, *spec.measured]))[:MOST_OUTCOMES]
    pairs = combinations(list(spec.goals)[:MOST_OUTCOMES], 2)
    decks = {
        "progress": deck((name, (), progress.progress(runs, name)) for name in outcomes),
        "pareto": deck(("", pair, progress.pareto(runs, contents.batch, *pair)) for pair in pairs),
        "costs": _only(answers.constraint_costs(advice.limits) if advice.limits else None),
        "sweep": deck((s.name, (), answers.sweep(s, spec.unit(s.quantity))) for s in advice.sweeps),
        "chance": _only(answers.chance_of_gain(advice.history, contents.iteration)),
        "trials": _only(answers.trials(contents.simulation) if contents.simulation else None),
    }
    found = contents.diagnostics.outcomes if contents.diagnostics else {}
    for plot in (
        accuracy.last_batch,
        accuracy.parity,
        accuracy.calibration,
        accuracy.qq,
        accuracy.learning_curve,
        accuracy.length_scales,
    ):
        decks[plot.__name__] = deck((n, (), plot(n, found[n])) for n in outcomes if n in found)
    return decks


def _only(figure: Figure | None) -> Deck:
    return deck([("", (), figure)])
