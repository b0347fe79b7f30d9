"""The `model` section."""

from typing import Annotated, Literal, Self

from pydantic import PositiveFloat, model_validator

from nextbatch.spec.base import AnySpelling, Section


class ModelSettings(Section):
    """How the Gaussian process sees the results."""

    inputs: Annotated[Literal["auto"], AnySpelling] | tuple[str, ...] = "auto"
    """The variables and features to model on; `auto` lets the evidence decide."""
    kernel: Annotated[
        Literal["matern12", "matern32", "matern52", "rbf", "rq", "ibnn"], AnySpelling
    ] = "matern52"
    """How smooth the response is taken to be."""
    length_scale_bounds: tuple[PositiveFloat, PositiveFloat] = (0.02, 50.0)
    """The shortest and longest length scale, as multiples of an input's range."""
    related: dict[str, str] = {}
    """Results of related campaigns, by name: files in data/reference."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.inputs:
            raise ValueError('list at least one input, or write "inputs: auto".')
        if self.length_scale_bounds[0] > self.length_scale_bounds[1]:
            raise ValueError("write length_scale_bounds as [shortest, longest].")
        return self
