"""The `model` section."""

from typing import Annotated, Literal

from pydantic import PositiveFloat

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
