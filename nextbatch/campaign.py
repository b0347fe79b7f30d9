"""A campaign's folder, as the command line and programs use it. The work is done elsewhere."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from nextbatch import lab
from nextbatch.audit import past, publish
from nextbatch.audit.diff import Difference, diff
from nextbatch.audit.explain import Explanation, explain
from nextbatch.audit.status import Logged, Status, log, status
from nextbatch.audit.verify import Verdict, verify
from nextbatch.flows import inbox, start
from nextbatch.flows.run import RunResult, Wishes, run
from nextbatch.lab import Folder, Receipt, State
from nextbatch.record import history, transaction
from nextbatch.report import Contents
from nextbatch.spec import Setting, Spec
from nextbatch.spec.load import read_text
from nextbatch.spec.recipes import checks, to_codes
from nextbatch.tasks import ingest, stages, stored

if TYPE_CHECKING:
    from nextbatch.model import Model
    from nextbatch.search import Choice

Place = str | PathLike[str]


def _silent(step: str) -> None:
    pass


class Campaign:
    """Holds no state: every call reads the folder as it is then."""

    def __init__(self, folder: Place = ".") -> None:
        self.folder = Folder(Path(folder).resolve())
        transaction.recover(self.folder)
        history.identity(self.folder)

    @classmethod
    def create(cls, folder: Place, params: Place, results: Place | None = None) -> Self:
        """A new campaign from a params file and, if there is one, a file of results."""
        params, results = Path(params), Path(results) if results else None
        start.start(Folder(Path(folder).resolve()), read_text(params), results, params.parent)
        return cls(folder)

    # Look, without recording.

    @property
    def spec(self) -> Spec:
        return ingest.read_spec(self.folder)

    def state(self) -> State:
        return lab.read_state(self.folder, self.spec)

    def table(self) -> pd.DataFrame:
        spec = self.spec
        return ingest.training_table(self.folder, spec, lab.read_state(self.folder, spec))

    def pool(self) -> pd.DataFrame | None:
        return stored.read_pool(self.spec, self.folder)

    def model(self) -> "Model":
        """Fitted to today's results."""
        from nextbatch.model import fit

        with stages.one_thread():
            return fit(self.spec, self.table())

    def suggest(
        self,
        n: int | None = None,
        hold: Mapping[str, Setting] | None = None,
        candidates: Place | None = None,
    ) -> "Choice":
        """The batch that `run` would propose from today's results, were there no stop rule."""
        from nextbatch.search import Request, choose

        spec = self.spec
        state = lab.read_state(self.folder, spec)
        pool = lab.read_recipes(spec, Path(candidates)) if candidates else self.pool()
        table = ingest.training_table(self.folder, spec, state)
        request = Request(
            spec, table, n, state.pending, pool, state.avoid, hold, seed=spec.seed, repeats=not n
        )
        with stages.one_thread():
            return choose(request)

    def predict(self, recipes: pd.DataFrame | Place) -> pd.DataFrame:
        """The recipes with today's predictions, and the rules that each breaks."""
        spec = self.spec
        if isinstance(recipes, pd.DataFrame):
            frame = lab.as_recipes(spec, recipes)
        else:
            frame = lab.read_recipes(spec, Path(recipes))
        passed = checks(spec, to_codes(spec, frame), steps=False)
        broken = [", ".join(n for n in passed if not passed[n][i]) for i in range(len(frame))]
        return pd.concat([frame, self.model().predict(frame)], axis=1).assign(rules_broken=broken)

    def status(self) -> Status:
        waiting = [path.name for path in inbox.waiting(self.folder)]
        return status(self.folder, self.spec, waiting)

    # Record.

    def run(
        self,
        *,
        hold: Mapping[str, Setting] | None = None,
        force: bool = False,
        resume: str | None = None,
        progress: Callable[[str], None] = _silent,
    ) -> RunResult:
        """One iteration, if there is news or room for a batch. `resume` overrides a stop."""
        return run(self.folder, Wishes(hold or {}, force, resume), progress)

    def add(self, *paths: Place, **options: Any) -> list[Receipt]:
        return [inbox.amend(self.folder, lab.add, path, **options) for path in paths]

    def correct(self, run_id: str, values: Mapping[str, Any], **options: Any) -> Receipt:
        return inbox.amend(self.folder, lab.correct, run_id, values, **options)

    def withdraw(self, run_id: str, **options: Any) -> Receipt:
        return inbox.amend(self.folder, lab.withdraw, run_id, **options)

    def fail(self, run_id: str, how: str, **options: Any) -> Receipt:
        return inbox.amend(self.folder, lab.fail, run_id, how, **options)

    def veto(self, run_id: str, **options: Any) -> Receipt:
        return self._with_new_sheets(inbox.amend(self.folder, lab.veto, run_id, **options))

    def include(self, recipes: pd.DataFrame | Place, **options: Any) -> Receipt:
        return self._with_new_sheets(inbox.amend(self.folder, lab.include, recipes, **options))

    # Audit.

    def log(self) -> list[Logged]:
        return log(self.folder)

    def explain(self, run_id: str) -> Explanation:
        return explain(self.folder, run_id)

    def diff(self, first: int, second: int) -> Difference:
        return diff(self.folder, first, second)

    def checkout(self, iteration: int, into: Place) -> list[str]:
        return past.checkout(self.folder, iteration, Path(into))

    def verify(
        self, iteration: int | None = None, progress: Callable[[str], None] = _silent
    ) -> Verdict:
        return verify(self.folder, iteration, progress)

    def contents(self, iteration: int | None = None) -> Contents:
        """What the report's plot functions draw from."""
        with past.restored(self.folder, self._or_latest(iteration)) as then:
            return past.contents(then)

    def report(self, iteration: int | None = None, out: Place | None = None) -> Path:
        """The latest iteration's page also shows the last simulation, if there is one."""
        name = Folder.report if iteration is None else f"report-{iteration}.html"
        path = Path(out) if out else self.folder.root / name
        return publish.write_report(self.folder, self._or_latest(iteration), path, not iteration)

    def _or_latest(self, iteration: int | None) -> int:
        return history.latest(self.folder) if iteration is None else iteration

    def _with_new_sheets(self, receipt: Receipt) -> Receipt:
        for batch in lab.read_batches(self.folder)[-1:]:
            lab.write_sheets(self.folder, self.spec, batch)
        return receipt
