"""Whatever happens during an iteration, the campaign is at the old one or the new one."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from benchmarks import faults
from nextbatch.errors import RecordError
from nextbatch.record import store
from nextbatch.record.git import Git
from tests.campaign import crashes

pytestmark = pytest.mark.skipif(os.name == "nt", reason="forks, and kills process groups")


@pytest.mark.parametrize(("step", "occurrence"), crashes.BOUNDARIES)
def test_a_kill_at_each_step_boundary(young, week1, prefect, step, occurrence):
    shutil.copy(week1(young), young.folder.inbox)
    process = faults.victim(young.folder.root, prefect, crashes.die_at, step, occurrence)
    process.join()
    assert process.exitcode == -signal.SIGKILL
    committed = crashes.BOUNDARIES.index((step, occurrence)) > crashes.COMMIT_POINT
    assert faults.check_recovery(young.folder.root, measured=2) == 1 + committed


def test_locks_of_a_git_that_died_with_us_are_cleared(young, week1, prefect):
    shutil.copy(week1(young), young.folder.inbox)
    faults.victim(young.folder.root, prefect, crashes.die_at, "git reset", 2).join()
    (young.folder.root / ".git" / "index.lock").touch()
    assert faults.check_recovery(young.folder.root, measured=2) == 2


@pytest.mark.parametrize(("module", "name"), [(store, "save"), (store, "restore")])
def test_a_full_disk_before_and_after_the_commit_point(young, week1, monkeypatch, module, name):
    def full(*args):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    shutil.copy(week1(young), young.folder.inbox)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
        patch.setattr(module, name, full)
        young.run()
    assert faults.check_recovery(young.folder.root, measured=2) == (1 if name == "save" else 2)


def test_two_runs_at_once_make_one_iteration(young, week1, prefect):
    shutil.copy(week1(young), young.folder.inbox)
    both = [faults.victim(young.folder.root, prefect) for _ in range(2)]
    for process in both:
        process.join()
    assert [process.exitcode for process in both] == [0, 0]
    assert faults.check_recovery(young.folder.root, measured=2) == 2


def test_the_users_own_edits_are_neither_lost_nor_committed(young, week1):
    root, git, params = young.folder.root, Git(young.folder.root), young.folder.params
    (root / "staged.txt").write_text("staged")
    (root / "loose.txt").write_text("loose")
    params.write_text(faults.PARAMS + "# staged\n")
    git("add", "staged.txt", "params.yaml")
    params.write_text(faults.PARAMS + "# as read\n")
    young.add(week1(young))

    def edit_meanwhile(step):
        if step.startswith("Fit"):
            params.write_text(faults.PARAMS + "# typed meanwhile\n")

    young.run(progress=edit_meanwhile)
    assert git("show", "HEAD:params.yaml").endswith("# as read")
    assert git("show", ":params.yaml").endswith("# staged")
    assert params.read_text().endswith("# typed meanwhile\n")
    assert git("status", "--short").splitlines() == [
        "MM params.yaml",
        "A  staged.txt",
        "?? loose.txt",
    ]


def test_a_ledger_edited_by_hand_is_not_built_on(young, week1):
    young.add(week1(young))
    young.folder.ledger.write_text(young.folder.ledger.read_text().replace("B001-01", "B001-09"))
    with pytest.raises(RecordError, match="changed by hand"):
        young.run()


def test_a_killed_command_leaves_no_server():
    script = "from nextbatch.flows import server; s = server.start(); print(s.scratch); input()"
    owner = psutil.Popen(
        [sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    scratch = owner.stdout.readline().decode().strip()
    while len(family := owner.children(recursive=True)) < 2:
        time.sleep(0.05)
    owner.kill()
    owner.communicate()
    _, alive = psutil.wait_procs(family, timeout=20)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert not Path(scratch).exists()
