"""Imports point one way, and the heavy ones happen only where they are needed."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"__init__", "__main__"},
    {"cli"},
    {"examples"},
    {"campaign", "api"},
    {"flows"},
    {"audit"},
    {"tasks"},
    {"report", "record"},
    {"advice"},
    {"search"},
    {"model", "design", "lab"},
    {"spec"},
    {"errors"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
HOMES = {"dvc": "record", "mlflow": "record", "prefect": "flows"}
SOURCES = [path for top in ("nextbatch", "flows", "tasks") for path in (ROOT / top).rglob("*.py")]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    wrong = []
    for path in SOURCES:
        parts = path.relative_to(ROOT).with_suffix("").parts
        own = parts[1] if parts[0] == "nextbatch" else parts[0]
        for top, *rest in imports(path):
            upward = top == "nextbatch" and rest and rest[0] != own and DEPTH[rest[0]] <= DEPTH[own]
            if upward or HOMES.get(top, own) != own:
                wrong.append(f"{path.relative_to(ROOT)} imports {'.'.join([top, *rest])}")
    assert wrong == []


API = """
import random, numpy, pandas, torch, nextbatch
def states():
    return random.getstate(), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
before = states()
spec = {"variables": {"x": {"min": 0, "max": 9}}, "outcomes": {"y": {"goal": "maximize"}}}
results = pandas.DataFrame({"x": range(8), "y": [1, 3, 4, 6, 7, 6, 5, 2]})
assert len(nextbatch.suggest(spec, results, n=2)) == 2
assert 3 < nextbatch.fit(spec, results).predict(results)["y_mean"].idxmax() < 6
assert states() == before and torch.get_default_dtype() == torch.float32
"""
STATUS = f"import nextbatch; nextbatch.Campaign({str(ROOT)!r}).status()"


@pytest.mark.parametrize(
    ("script", "unwanted"),
    [
        (API, {"prefect", "dvc", "mlflow"}),
        ("import nextbatch.cli.main", {"numpy", "pandas", "pydantic"}),
        (STATUS, {"prefect", "dvc", "mlflow", "torch", "sklearn", "pandera", "scipy.stats"}),
    ],
    ids=["fit and suggest", "help", "status"],
)
def test_what_is_not_imported(script, unwanted, tmp_path):
    script += "\nimport json, sys; print(json.dumps(list(sys.modules)))"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert unwanted & set(json.loads(done.stdout)) == set()
    assert list(tmp_path.iterdir()) == []
