"""What the checks of one outcome share: its name, its unit and the shape of a finding."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from nextbatch.spec import Finding, Spec
from nextbatch.spec.words import amount

_VERDICTS: dict[bool | None, Literal["passed", "failed", "not assessable"]] = {
    True: "passed",
    False: "failed",
    None: "not assessable",
}
_BEFORE_FITTING = ("enough_results", "runs_per_input", "inputs", "repeats_agree")


@dataclass(frozen=True)
class Subject:
    spec: Spec
    name: str

    def amount(self, value: float) -> str:
        return amount(value, self.spec.unit(self.name))

    def finding(
        self,
        check: str,
        passed: bool | None,
        summary: str,
        action: str = "",
        runs: Iterable[str] = (),
        **figures: float | None,
    ) -> Finding:
        """`passed` is None where the results cannot tell. A check that passed needs no action."""
        passed = None if passed is None else bool(passed)
        return Finding(
            check=check,
            stage="before fitting" if check in _BEFORE_FITTING else "after fitting",
            verdict=_VERDICTS[passed],
            summary=summary,
            action="" if passed else action,
            outcome=self.name,
            figures=figures,
            runs=tuple(dict.fromkeys(runs)),
        )
