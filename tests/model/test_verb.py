import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from nextbatch.cli import diagnose as verb
from nextbatch.cli.main import app
from nextbatch.model import Diagnostics, fit


@pytest.fixture
def call(make_spec, make_table, monkeypatch):
    spec, table = make_spec(y={"unit": "[bold]"}), make_table(10)
    here = SimpleNamespace(
        spec=spec,
        table=lambda: table,
        model=lambda: fit(spec, table),
        state=lambda: SimpleNamespace(issued=None),
    )
    monkeypatch.setattr(verb, "campaign", lambda context: here)
    return lambda *options: CliRunner().invoke(app, ["diagnose", *options])


def test_it_prints_findings_and_figures(call):
    text = call().stdout
    assert all(part in text for part in ("y ([bold])", "random forest", "not determined"))


def test_json_is_the_record(call):
    assert Diagnostics.model_validate_json(call("--json").stdout).outcomes["y"].results == 10


def test_one_encoding_is_compared_with_the_current(call):
    (pair,) = json.loads(call("--compare", "c, max(a, b)", "--json").stdout)["comparisons"]
    assert pair["inputs"] == [["a", "b", "c"], ["c", "max(a, b)"]]
    assert "second: b" in call("--compare", "a", "--compare", "b").stdout
    assert call(*["--compare", "a"] * 3).exit_code == 2
