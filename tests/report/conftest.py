import base64
import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest

from benchmarks.report_time import played
from nextbatch.examples import catalogue
from nextbatch.report import render
from nextbatch.spec import load_spec, parse_spec

HOSTILE = "<script>window.hacked = 1</script>"


@pytest.fixture(scope="session")
def blend():
    """The coating example after two batches: a mixture, two goals and a limit on an outcome."""
    spec = parse_spec(catalogue.params("coating"))
    return played(spec, catalogue.LABS["coating"], 24, iterations=2)


@pytest.fixture(scope="session")
def mixed():
    """Amounts and categories under a binding rule, with markup wherever a user can put text."""
    spec = load_spec(
        {
            "name": HOSTILE,
            "variables": {
                "a": {"min": 0, "max": 10, "unit": "<b>g</b>"},
                "b": {"min": 0, "max": 10, "unit": "%{x}"},
                "dose": {"min": 0.01, "max": 10, "scale": "log"},
                "agent": {"choices": ["<script>", '<img src="x.png">', "R&D $1$"]},
            },
            "outcomes": {"y": {"goal": "maximize", "unit": "MPa", "target": 60}},
            "constraints": {'</select>"load"': {"rule": "a + b <= 12", "kind": "economic"}},
            "lab": {"run_cost": 250, "currency": "EUR"},
        }
    )

    def measure(recipes, rng):
        bonus = 8.0 * (recipes["agent"] == "<script>")
        y = 3 * recipes["a"] + 2 * recipes["b"] + np.log(recipes["dose"]) + bonus
        return pd.DataFrame({"y": y + 0.3 * rng.normal(size=len(y))})

    return played(spec, measure, 25, iterations=2)


@pytest.fixture(scope="session")
def mixed_page(mixed):
    return render(mixed)


@pytest.fixture(scope="session")
def blend_page(blend):
    return render(blend)


@pytest.fixture(scope="session")
def decks_of():
    """The figures in a page, by plot and choice."""

    def read(page):
        packed = re.search(r'<script id="figures"[^>]*>([^<]*)', page)[1]
        return json.loads(zlib.decompress(base64.b64decode(packed)))["decks"]

    return read
