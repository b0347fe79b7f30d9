"""An example campaign, played against its simulated lab through the same steps as a real one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nextbatch.advice import best_measured
from nextbatch.campaign import Campaign
from nextbatch.examples import catalogue
from nextbatch.flows.run import RunResult
from nextbatch.flows.start import start
from nextbatch.lab import Folder
from nextbatch.spec import Spec, columns


@dataclass(frozen=True)
class Step:
    """The campaign once a batch has been measured; iteration 0 is the start."""

    spec: Spec
    iteration: int
    result: RunResult | None
    results: int
    best: dict[str, float]


def first_free(folder: Path) -> Path:
    names = (folder.with_name(f"{folder.name}-{i}") if i > 1 else folder for i in count(1))
    return next(name for name in names if not name.exists())


def play(root: Path, name: str, iterations: int, say: Callable[[str], None]) -> Iterator[Step]:
    """Ends on one more iteration, so that the report shows every result and a batch to make."""
    start(Folder(root), catalogue.params(name), catalogue.first_results(name))
    campaign, rng = Campaign(root), np.random.default_rng(1)
    yield _step(campaign, None)
    for _ in range(iterations):
        result = campaign.run(progress=say)
        if result.batch.empty:
            return
        measure(campaign, result, catalogue.LABS[name], rng)
        yield _step(campaign, result)
    campaign.run(progress=say)


def measure(
    campaign: Campaign, result: RunResult, lab: catalogue.Lab, rng: np.random.Generator
) -> None:
    sheet = result.batch[[columns.RUN_ID]].join(lab(result.batch, rng))
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / f"simulated-batch-{result.iteration}.csv"
        sheet.to_csv(path, index=False)
        campaign.add(path, who="simulated lab")


def _step(campaign: Campaign, result: RunResult | None) -> Step:
    spec, state = campaign.spec, campaign.state()
    best = {found.outcome: found.value for found in best_measured(spec, state.table)}
    return Step(spec, result.iteration if result else 0, result, state.measured, best)
