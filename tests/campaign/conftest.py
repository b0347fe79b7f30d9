import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from benchmarks import faults
from nextbatch import Campaign
from nextbatch.cli.main import app
from nextbatch.flows import inbox
from nextbatch.record.git import Git


@pytest.fixture(autouse=True)
def _quick_inbox(monkeypatch):
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 0.01)


@pytest.fixture(scope="session")
def templates(tmp_path_factory, prefect):
    """Campaigns at iteration 1, in a path with spaces and accents, inside another repository."""
    made = {}

    def template(results):
        if results not in made:
            outer = tmp_path_factory.mktemp("outer")
            Git(outer)("init")
            root = outer / "équipe béton 100%" / "my campaign"
            root.parent.mkdir()
            faults.small_campaign(root, results)
            made[results] = root, shutil.copytree(root, outer / "template")
        faults.reset(*made[results])
        return Campaign(made[results][0])

    return template


@pytest.fixture
def young(templates):
    """No results yet, so iterations are quick."""
    return templates(0)


@pytest.fixture
def modelled(templates):
    return templates(8)


@pytest.fixture
def week1():
    """The results of a campaign's first batch."""
    return lambda campaign: campaign.folder.root.with_name("week1.csv")


@pytest.fixture
def cli():
    """A verb in this process: its standard output."""

    def call(campaign, *args):
        done = CliRunner().invoke(
            app, ["-C", str(campaign.folder.root), *map(str, args)], catch_exceptions=False
        )
        assert done.exit_code == 0, done.output
        return done.stdout

    return call


@pytest.fixture
def command():
    """The real command, in a process of its own."""

    def call(*args, **options):
        line = [sys.executable, "-m", "nextbatch", *map(str, args)]
        return subprocess.run(line, capture_output=True, text=True, timeout=300, **options)

    return call
