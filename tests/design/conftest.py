import numpy as np
import pytest

from nextbatch.design import Options, make_design
from nextbatch.search import Region
from nextbatch.spec import load_spec


@pytest.fixture(scope="session")
def spec_of():
    def build(variables, **rules):
        """`variables` is a dict, or a string of names that each run from -1 to 1."""
        if isinstance(variables, str):
            variables = {name: {"min": -1, "max": 1} for name in variables}
        outcomes = {"y": {"goal": "maximize"}}
        return load_spec({"variables": variables, "outcomes": outcomes, "constraints": rules})

    return build


@pytest.fixture(scope="session")
def plan():
    def build(spec, kind, n=None, seed=0, existing=None, **options):
        sample, rng = Region(spec).sample, np.random.default_rng(seed)
        return make_design(spec, kind, n, sample, rng, existing, Options(**options))

    return build
