"""The manual says what the product does."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML
from typer.main import get_command
from typer.testing import CliRunner

from nextbatch import Campaign
from nextbatch.cli.main import app

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"


def blocks(page, *languages):
    found = re.findall(r"```(\w*)\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)
    return [(language, text) for language, text in found if language in languages]


def test_the_tutorial_reaches_its_third_batch(tmp_path, monkeypatch, prefect):
    monkeypatch.chdir(shutil.copytree(DOCS / "tutorial", tmp_path / "tutorial"))
    for language, text in blocks("tutorial.md", "sh", "yaml"):
        if language == "yaml":
            Path("params.yaml").write_text(text)
            continue
        for program, *args in map(shlex.split, text.splitlines()):
            if program == "cd":
                monkeypatch.chdir(*args)
            elif program == "python":
                subprocess.run([sys.executable, *args], check=True)
            else:
                done = CliRunner().invoke(app, args, catch_exceptions=False)
                assert done.exit_code == 0, done.output
    status = Campaign().status()
    assert (status.iteration, status.measured, status.pending) == (3, 16 + 4 + 3, 1 + 4)


def test_the_python_page_runs():
    names = {}
    exec(blocks("python.md", "python")[0][1], names)
    assert len(names["batch"].query("heat * time <= 400.000001")) == 4


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(DOCS / "generate.py"))["files"]().items():
        assert path.read_text(encoding="utf-8") == text, "run: python docs/generate.py"


def test_the_schema_takes_the_examples_and_refuses_a_typo():
    schema = json.loads((DOCS / "params.schema.json").read_text())
    texts = [path.read_text(encoding="utf-8") for path in ROOT.glob("nextbatch/examples/*.yaml")]
    for text in [*texts, blocks("params.md", "yaml")[0][1]]:
        jsonschema.validate(YAML(typ="safe").load(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(YAML(typ="safe").load(texts[0].replace("max:", "mx:")), schema)


def test_every_verb_is_listed():
    page = (DOCS / "commands.md").read_text(encoding="utf-8")
    verbs = [name for name, verb in get_command(app).commands.items() if not verb.hidden]
    assert [verb for verb in verbs if not re.search(rf"`{verb}\b", page)] == []


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {link}"
        for page in [ROOT / "README.md", *DOCS.glob("*.md")]
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
        if not (page.parent / link).exists()
    ]
    assert broken == []
