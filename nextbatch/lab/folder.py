"""Where everything lives in a campaign's folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import overload

FORMAT = 1
"""The version of everything a campaign stores."""


class _Place:
    """A path in a campaign: relative on the class, and under `root` on an instance."""

    def __init__(self, relative: str) -> None:
        self.relative = relative

    @overload
    def __get__(self, folder: None, owner: type) -> str: ...
    @overload
    def __get__(self, folder: "Folder", owner: type) -> Path: ...
    def __get__(self, folder: "Folder | None", owner: type) -> Path | str:
        return self.relative if folder is None else folder.root / self.relative


@dataclass(frozen=True)
class Folder:
    """`Folder(root).ledger` is a path; `Folder.ledger` is its name as git and DVC know it."""

    root: Path

    # Written by the user.
    params = _Place("params.yaml")
    inbox = _Place("data/inbox")
    reference = _Place("data/reference")
    dvc_config = _Place(".dvc/config")

    # Kept in git, because nothing can recompute it.
    identity = _Place("data/campaign.json")
    stages = _Place("dvc.yaml")
    lock = _Place("dvc.lock")
    environment = _Place("data/environment.txt")
    ledger = _Place("data/ledger.jsonl")
    received = _Place("data/received")
    batches = _Place("data/batches")
    request = _Place("data/iteration.json")

    # The stages' outputs, kept by DVC.
    derived = _Place("data/derived")
    spec = _Place("data/derived/spec.json")
    table = _Place("data/derived/table.csv")
    runs = _Place("data/derived/runs.json")
    features = _Place("data/derived/features.csv")
    model = _Place("data/derived/model.json")
    diagnostics = _Place("data/derived/diagnostics.json")
    advice = _Place("data/derived/advice.json")
    candidates = _Place("data/derived/candidates.csv")
    pruned = _Place("data/derived/pruned.csv")
    proposal = _Place("data/derived/proposal.json")
    page = _Place("data/derived/page.html")

    # Made again when missing, and not versioned.
    sheets = _Place("sheets")
    report = _Place("report.html")
    simulation = _Place("simulation.json")
    mlruns = _Place("mlruns")
    scratch = _Place(".nextbatch")
