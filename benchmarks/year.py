"""A year of weekly iterations, cloned elsewhere and verified.

Bookkeeping is the CPU time of `run`, git's included, less that of the stages' own computing.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import harness
from nextbatch import Campaign
from nextbatch.examples import catalogue, demo
from nextbatch.flows import server, start
from nextbatch.lab import Folder
from nextbatch.record.git import Git
from nextbatch.tasks import stages


def cpu():
    return sum(os.times()[:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=52)
    weeks, computing, run_stage = parser.parse_args().weeks, [], stages.run_stage

    def timed_stage(*args):
        started = cpu()
        run_stage(*args)
        computing.append(cpu() - started)

    stages.run_stage = timed_stage
    with tempfile.TemporaryDirectory() as scratch, server.connected():
        root, rng, spent = Path(scratch) / "campaign", np.random.default_rng(0), []
        params = catalogue.params("concrete").replace("size: 5", "size: 3")
        start.start(Folder(root), params, catalogue.first_results("concrete"))
        campaign = Campaign(root)
        for _ in range(weeks):
            computing.clear()
            started = cpu()
            result = campaign.run()
            spent.append(cpu() - started - sum(computing))
            demo.measure(campaign, result, catalogue.LABS["concrete"], rng)
        Git(root)("clone", "--no-local", ".", root.with_name("clone"))
        verdict = Campaign(root.with_name("clone")).verify()
        size = sum(p.stat().st_size for p in (root.with_name("clone") / ".git").rglob("*"))
    # The very first iteration also imports libraries and creates MLflow's store.
    early, late = np.median(spent[1:4]), np.median(spent[-3:])
    harness.print_table(
        [
            "Identical in the clone",
            "Intact",
            "Bookkeeping: first",
            "2nd to 4th",
            "last three",
            "Last ÷ early",
            "git history",
        ],
        [
            [
                f"{sum(r.identical for r in verdict.iterations)} of {weeks}",
                verdict.intact,
                *(f"{seconds:.2f} s" for seconds in (spent[0], early, late)),
                f"{late / early:.2f}",
                f"{size / 1e6:.1f} MB",
            ]
        ],
    )


if __name__ == "__main__":
    main()
