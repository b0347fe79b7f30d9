"""Initial, classical and optimal designs, and power."""

from nextbatch.design.filling import Sampler, space_filling
from nextbatch.design.plan import Design, make_design

__all__ = ["Design", "Sampler", "make_design", "space_filling"]
