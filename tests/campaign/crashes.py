"""Makes a `run` kill itself just before a chosen step."""

import os
import signal
from collections import Counter

from nextbatch import lab
from nextbatch.audit import publish
from nextbatch.record import remotes, store, tracking
from nextbatch.record.git import Git
from nextbatch.tasks import stages

# In order. Each git step comes first for the results from the inbox, then for the iteration.
BOUNDARIES = [
    ("git update-ref", 1),
    ("git reset", 1),
    ("git checkout-index", 2),
    *(("run_stage", i + 1) for i in range(len(stages.NAMES))),
    ("write_batch", 1),
    ("save", 1),
    ("git commit-tree", 2),
    ("git update-ref", 2),
    ("git tag", 1),
    ("git reset", 2),
    ("git checkout-index", 4),
    ("restore", 1),
    ("write_sheets", 1),
    ("write_report", 1),
    ("log", 1),
    ("_chart", 1),
    ("_set_bookmark", 1),
    ("push", 1),
]
COMMIT_POINT = BOUNDARIES.index(("git update-ref", 2))


def die_at(step, occurrence):
    seen = Counter()

    def watch(owner, name):
        real = getattr(owner, name)

        def watched(*args, **options):
            label = f"git {args[1]}" if owner is Git else name
            seen[label] += 1
            if (label, seen[label]) == (step, occurrence):
                os.killpg(0, signal.SIGKILL)
            return real(*args, **options)

        setattr(owner, name, watched)

    for owner, names in {
        Git: ["raw"],
        stages: ["run_stage"],
        lab: ["write_batch", "write_sheets"],
        store: ["save", "restore"],
        publish: ["write_report"],
        tracking.Experiment: ["log", "_chart"],
        tracking: ["_set_bookmark"],
        remotes: ["push"],
    }.items():
        for name in names:
            watch(owner, name)
