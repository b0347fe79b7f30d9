"""The stored formats: merged, damaged, newer, and as the first release wrote them."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nextbatch import lab
from nextbatch.errors import RecordError

HEAD = "cement,water,strength"


def test_two_clones_merge_in_any_order_of_lines(new_bench):
    one, other = new_bench(), new_bench()
    one.issue((400, 200))
    one.add(f"{HEAD} / 300,150,40")
    shutil.copytree(one.folder.root, other.folder.root, dirs_exist_ok=True)
    for clone, result in ((one, 41), (other, 42)):
        clone.add(f"{HEAD} / 310,150,{result} / 320,150,43")
        clone.add(f"run_id,strength / B001-01,{result + 10}")
    lines = (one.folder.ledger.read_text() + other.folder.ledger.read_text()).splitlines()
    tables = []
    for seed in range(3):
        random.Random(seed).shuffle(lines)
        one.folder.ledger.write_text("\r\n".join(lines))
        tables.append(one.rows())
    assert tables[0] == tables[1] == tables[2]
    assert sorted(tables[0])[:4] == [(300, 150, 40), (310, 150, 41), (310, 150, 42), (320, 150, 43)]
    assert len(tables[0]) == 5 and one.finding("two_values").runs == ("B001-01",)
    one.amend("correct", "B001-01", {"strength": 51})
    assert one.finding("two_values") is None and (400, 200, 51) in one.rows()


@pytest.mark.parametrize("earlier", ["", "14"])
def test_a_clone_that_missed_one_saving_of_a_sheet_counts_nothing_twice(new_bench, earlier):
    sheet = f"{HEAD} / 300,150,40 / 310,150,{{}} / 320,150,42 / 330,150,43"
    one, other = new_bench(), new_bench()
    one.add(sheet.format(earlier))
    (ours,) = one.add(sheet.format(41)).runs
    theirs = other.add(sheet.format(41)).runs[1]
    one.folder.ledger.write_text(one.folder.ledger.read_text() + other.folder.ledger.read_text())
    assert one.rows("strength") == [(40,), (41,), (42,), (43,)] and ours != theirs
    assert {event["run"] for event in one.state.history(theirs)} == {ours}
    assert one.add(sheet.format(41) + " / 310,150,41").new == 1 and len(one.rows()) == 5


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer nextbatch"),
        (lambda text: "<<<<<<< HEAD\n" + text, "line 1 cannot be read"),
        (lambda text: text.splitlines()[0], "lines of entry .* are missing"),
        (lambda text: text.replace('"order"', '"other"'), "line 1 cannot be read"),
    ],
)
def test_a_ledger_that_cannot_be_trusted_is_refused(bench, damage, cause):
    bench.add(f"{HEAD} / 300,150,40")
    bench.folder.ledger.write_text(damage(bench.folder.ledger.read_text()))
    with pytest.raises(RecordError, match=cause):
        bench.rows()


def test_batches(bench):
    batches = [bench.issue((300, 150), iteration=i, strength_mean=1 / 3) for i in (2, 10)]
    assert lab.read_batches(bench.folder) == batches
    assert lab.read_batches(bench.folder, before=10) == batches[:1]
    for text, cause in (('{"format": 2}', "newer nextbatch"), ("{", "is damaged")):
        (bench.folder.batches / "batch-011.json").write_text(text)
        with pytest.raises(RecordError, match=cause):
            lab.read_batches(bench.folder)


def test_a_full_disk_leaves_the_ledger_as_it_was(bench, monkeypatch):
    bench.add(f"run_id,{HEAD} / a,300,150,40")
    before = {path: path.read_bytes() for path in bench.folder.root.rglob("*") if path.is_file()}

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError):
        bench.amend("withdraw", "a")
    assert {p: p.read_bytes() for p in bench.folder.root.rglob("*") if p.is_file()} == before


def test_format_1_still_opens(bench):
    shutil.copytree(Path(__file__).parent / "format-1", bench.folder.root / "data")
    bench.aged()
    assert bench.rows("run_id", "cement", "age", "strength", "_made") == [
        ("M1", 300, 7, 21, True),
        ("B001-01", 405, 28, 50, True),
        ("B001-02", 410, 28, None, False),
    ]
    assert len(bench.pending) == 2 and len(bench.state.avoid) == 1


def test_importing_the_package_is_light():
    heavy = "{'pandera', 'scipy', 'openpyxl', 'torch', 'python_calamine'}"
    code = f"import sys, nextbatch.lab; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
