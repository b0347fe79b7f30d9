"""Variables: what the lab sets, or observes, for each run."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from nextbatch.spec.base import AnySpelling, Scale, Section, Setting


class Variable(Section):
    """Give `min` and `max` (an amount), `values` (ordered numbers) or `choices` (categories)."""

    min: float | None = None
    """The least amount to search."""
    max: float | None = None
    """The greatest amount to search."""
    step: PositiveFloat | None = None
    """What the lab can weigh or set: amounts are `min` plus whole steps."""
    values: tuple[float, ...] | None = Field(None, min_length=1, max_length=10_000)
    """The only numbers that can be set."""
    choices: tuple[str, ...] | None = Field(None, min_length=1, max_length=10_000)
    """The categories."""
    unit: str = ""
    """Shown beside every amount."""
    column: str | None = None
    """The heading in the lab's files, where it is not the name."""
    min_nonzero: PositiveFloat | None = None
    """The amount is either zero or at least this."""
    shared: bool = False
    """One setting serves a whole batch, such as an oven's temperature."""
    hard_to_change: bool = False
    """Split-plot designs change it seldom."""
    observed: bool = False
    """Recorded and modelled, but not chosen: humidity, a lot."""
    value: Setting | None = None
    """Plan every batch at this value: an observed variable's expected value, or a hold."""
    earlier: Setting | None = None
    """The value in runs reported before this variable was added."""
    blank: Setting | None = None
    """What an empty cell means. Without it, an empty cell is an error."""
    limits: tuple[float, float] | None = None
    """What is physically possible. A reported value outside is refused."""
    scale: Scale | None = None
    """The scale on which the model sees it. By default the data decide."""
    effect: Annotated[Literal["matters", "rises", "falls"], AnySpelling] | None = None
    """What you know of its effect on the first goal; `diagnose` checks the model against it."""
    descriptors: str | dict[str, dict[str, float]] | None = None
    """Numbers that describe each choice: a file in data/reference, or the table itself."""

    @field_validator("values")
    @classmethod
    def _ordered(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(values)))

    @field_validator("descriptors", mode="before")
    @classmethod
    def _from_frame(cls, table: Any) -> Any:
        is_frame = hasattr(table, "select_dtypes")
        return table.select_dtypes("number").dropna(axis=1).to_dict("index") if is_frame else table

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        has_range = self.min is not None or self.max is not None
        if has_range + bool(self.values) + bool(self.choices) != 1:
            raise ValueError("give either min and max, or values, or choices.")
        if has_range and (self.min is None or self.max is None or self.min > self.max):
            raise ValueError("give both min and max, with min no greater than max.")
        if self.step and not has_range:
            raise ValueError("step needs min and max.")
        if self.choices:
            if len(set(self.choices)) < len(self.choices):
                raise ValueError("a choice is listed twice.")
            if self.scale or self.limits or self.min_nonzero:
                raise ValueError("scale, limits and min_nonzero are for numbers, not choices.")
        elif self.descriptors:
            raise ValueError("descriptors need choices.")
        elif self.scale == "log" and self.bounds[0] <= 0:
            raise ValueError("a log scale needs amounts above zero.")
        for key in ("value", "earlier", "blank"):
            if (given := getattr(self, key)) is not None:
                self.code(given)
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and greatest code."""
        if self.choices:
            return 0.0, len(self.choices) - 1.0
        if self.values:
            return self.values[0], self.values[-1]
        assert self.min is not None and self.max is not None
        return self.min, self.max

    def code(self, setting: Setting) -> float:
        """A setting as a number: an amount as it is, a category as its place in `choices`."""
        if not self.choices:
            try:
                return float(setting)
            except ValueError:
                raise ValueError(f'"{setting}" is not a number.') from None
        text = setting if isinstance(setting, str) else f"{setting:.15g}"
        if text not in self.choices:
            raise ValueError(f'"{text}" is not one of the choices: {", ".join(self.choices)}.')
        return float(self.choices.index(text))
