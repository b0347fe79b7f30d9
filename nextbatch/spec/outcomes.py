"""Outcomes, which are measured or computed, and the constraints on recipes and outcomes."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from nextbatch.spec.base import AnySpelling, Scale, Section

FAILURES = ("could not be made", "spoiled", "not made")
"""What may stand in a result's place."""


class Outcome(Section):
    """Something measured on each run, or computed from its recipe."""

    goal: Annotated[Literal["maximize", "minimize", "match"], AnySpelling] | None = None
    """Without a goal, the outcome is modelled but not optimised."""
    target: float | None = None
    """The value that would be good enough; with `goal: match`, the value to hit."""
    window: tuple[float, float] | None = None
    """With `goal: match`, the range to hit."""
    weight: PositiveFloat | None = None
    """Give every goal a weight to optimise their blend; give none for the Pareto front."""
    formula: str | None = None
    """Computes the outcome from the recipe, as for cost or CO2. Nobody measures it."""
    unit: str = ""
    """Shown beside every result."""
    column: str | None = None
    """The heading in the lab's files, where it is not the name."""
    at: dict[str, float] | None = Field(None, min_length=1, max_length=1)
    """Names the variable that is the age at testing, and the age that counts: {age: 28}."""
    scale: Scale | None = None
    """The scale on which it is modelled; logit needs `limits`. By default the data decide."""
    limits: tuple[float, float] | None = None
    """What is physically possible. A reported value outside is refused."""
    noise: PositiveFloat | None = None
    """The known standard deviation between repeats of a recipe."""
    noise_column: str | None = None
    """The heading of each result's own known standard deviation; a blank there is learned."""
    specimens: tuple[str, ...] = ()
    """The headings of single specimens of one run. The result is their mean."""
    spread_column: str | None = None
    """The heading of the standard deviation between a run's specimens."""
    count_column: str | None = None
    """The heading of the number of specimens."""
    blank: float | None = None
    """What an empty cell means. Without it, an empty cell is not yet measured."""
    codes: dict[str, str] = {}
    """Cells that stand for something else, such as {0: "<200"} for too weak to test."""
    smallest_difference: PositiveFloat | None = None
    """The least gain that matters."""
    worth: PositiveFloat | None = None
    """What one unit of gain is worth, in the currency of `lab.run_cost`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.goal == "match" and self.target is None and self.window is None:
            raise ValueError("goal: match needs a target or a window.")
        if self.window and self.goal != "match":
            raise ValueError("a window needs goal: match.")
        if any(pair and pair[0] >= pair[1] for pair in (self.window, self.limits)):
            raise ValueError("write a window or limits as [low, high].")
        if self.scale == "logit" and not self.limits:
            raise ValueError("a logit scale needs limits, such as [0, 100].")
        for code, meaning in self.codes.items():
            is_number = re.fullmatch(r"([<>]=? ?)?-?\d*\.?\d+(e[-+]?\d+)?", meaning)
            if not is_number and meaning not in FAILURES:
                words = ", ".join(f'"{word}"' for word in FAILURES)
                raise ValueError(
                    f'the code {code} cannot mean "{meaning}". Give a number, a bound such as '
                    f'"<0.5", or one of {words}.'
                )
        return self


class Constraint(Section):
    """A rule that every proposed run must meet."""

    rule: str
    """A condition on variables, features and outcomes."""
    kind: Annotated[Literal["physical", "practical", "economic"], AnySpelling] = "practical"
    """Physical cannot be moved, practical takes a process change, economic a business decision."""

    @model_validator(mode="before")
    @classmethod
    def _bare_rule(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Constraint) else {"rule": given}
