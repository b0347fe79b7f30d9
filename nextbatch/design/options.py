"""The kinds of design, and what can be asked of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from nextbatch.errors import NextbatchError, did_you_mean
from nextbatch.spec import Setting
from nextbatch.spec.base import plain_key
from nextbatch.spec.batch import MAX_BATCH


class OptionError(NextbatchError):
    """A plan was asked for with options that make no sense."""


class Kind(NamedTuple):
    family: str
    effects: str
    """The model that it is made for."""
    options: tuple[str, ...] = ()
    """The options that only some kinds take."""


_FILLING = Kind("filling", "linear")
KINDS = {
    "space_filling": _FILLING,
    "random": _FILLING,
    "latin_hypercube": _FILLING,
    "sobol": _FILLING,
    "halton": _FILLING,
    "hammersley": _FILLING,
    "full_factorial": Kind("factorial", "interactions", ("at", "levels")),
    "fractional_factorial": Kind("factorial", "linear", ("at", "resolution")),
    "plackett_burman": Kind("factorial", "linear", ("at",)),
    "generalised_subset": Kind("factorial", "linear", ("at", "levels", "reduction")),
    "central_composite": Kind("surface", "quadratic", ("at", "form")),
    "box_behnken": Kind("surface", "quadratic", ("at",)),
    "simplex_lattice": Kind("mixture", "quadratic", ("degree",)),
    "simplex_centroid": Kind("mixture", "quadratic", ("degree",)),
    "extreme_vertices": Kind("mixture", "linear", ("degree",)),
    "d_optimal": Kind("optimal", "linear"),
    "a_optimal": Kind("optimal", "linear"),
    "i_optimal": Kind("optimal", "quadratic"),
    "split_plot": Kind("optimal", "interactions"),
}
_SHORT = {
    "lhs": "latin_hypercube",
    "factorial": "full_factorial",
    "fractional": "fractional_factorial",
    "gsd": "generalised_subset",
    "generalized_subset": "generalised_subset",
    "ccd": "central_composite",
    "optimal": "d_optimal",
}
FORMS = ("circumscribed", "inscribed", "faced")


def kind_named(name: str) -> str:
    kind = _SHORT.get(plain_key(name), plain_key(name))
    if kind not in KINDS:
        raise OptionError(f'"{name}" is not a kind of design. {did_you_mean(name, KINDS)}')
    return kind


@dataclass(frozen=True)
class Options:
    effects: str | Sequence[str] | None = None
    """One of "linear", "interactions", "quadratic", or terms such as a*b and a**2."""
    blocks: int | None = None
    """Groups of runs made together; for a split-plot design, the whole plots."""
    centre_points: int | None = None
    replicates: int = 1
    levels: int | None = None
    at: Mapping[str, Sequence[Setting]] = field(default_factory=dict)
    """The levels of some variables, in place of their bounds."""
    resolution: int | None = None
    reduction: int | None = None
    form: str | None = None
    degree: int | None = None

    def check(self, kind: str) -> None:
        least = {"centre_points": 0, "levels": 2, "resolution": 3, "reduction": 2}
        for name in (option.name for option in fields(self)):
            value, words = getattr(self, name), name.replace("_", " ")
            takers = [other for other in KINDS if name in KINDS[other].options]
            if takers and kind not in takers and value not in (None, {}):
                raise OptionError(f'"{words}" is an option of {", ".join(takers)}, not of {kind}.')
            if isinstance(value, int) and not least.get(name, 1) <= value <= MAX_BATCH:
                raise OptionError(f"{words} must be from {least.get(name, 1)} to {MAX_BATCH:,}.")
        if self.form not in (None, *FORMS):
            raise OptionError(
                f'"{self.form}" is not a form. {did_you_mean(self.form or "", FORMS)}'
            )


def check_size(kind: str, runs: int, budget: int | None) -> None:
    """Called before a design is built, so that one of millions of runs is refused at once."""
    if runs > (budget or MAX_BATCH):
        limit = f"the {budget:,} available" if budget else f"the limit of {MAX_BATCH:,}"
        raise OptionError(
            f"A {kind} design takes {runs:,} runs here, more than {limit}. Hold some variables, or "
            "use d_optimal, which takes any number of runs."
        )
