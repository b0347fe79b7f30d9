"""The findings of every stage, as the page lists them."""

from collections.abc import Iterator
from typing import get_args

from nextbatch.report.contents import Contents
from nextbatch.report.runs import Runs
from nextbatch.spec import Finding
from nextbatch.spec.recipes import feasible, to_codes
from nextbatch.spec.words import counted

_VERDICTS = ("failed", "not assessable", "passed")


def stages(contents: Contents, runs: Runs) -> dict[str, dict[str, list[Finding]]]:
    """Every stage in order, with its findings by verdict, the worst first."""
    findings = [*contents.findings, *_search(contents, runs), *_plan(contents)]
    return {
        stage: {
            verdict: own
            for verdict in _VERDICTS
            if (own := [f for f in findings if (f.stage, f.verdict) == (stage, verdict)])
        }
        for stage in get_args(Finding.model_fields["stage"].annotation)
    }


def _search(contents: Contents, runs: Runs) -> Iterator[Finding]:
    """Whether the search had something to improve on, and kept to what can be made."""
    spec, batch = contents.spec, contents.batch
    if len(runs):
        within = int(runs.allowed.sum())
        yield Finding(
            check="allowed_runs",
            stage="before optimising",
            verdict="passed" if within else "failed",
            summary=f"Runs known to meet every range and constraint: {within:,} of {len(runs):,}.",
            action="" if within else "There is no best recipe until a run meets them all.",
        )
    if len(batch):
        kept = int(feasible(spec, to_codes(spec, batch), steps=False).sum())
        rules = f" and {counted(len(spec.recipe_rules), 'rule')}" if spec.recipe_rules else ""
        yield Finding(
            check="allowed_batch",
            stage="before optimising",
            verdict="passed" if kept == len(batch) else "failed",
            summary=f"The search was confined to the ranges{rules}: {kept:,} of "
            f"{counted(len(batch), 'proposed run')} keep{'s' * (kept == 1)} to them.",
        )


def _plan(contents: Contents) -> Iterator[Finding]:
    if (simulation := contents.simulation) is None:
        yield Finding(
            check="simulation",
            stage="planning",
            verdict="not assessable",
            summary="No simulation is attached to this report.",
            action='"nextbatch simulate" tells how many runs to plan for.',
        )
        return
    yield from simulation.findings
    if all(finding.verdict != "failed" for finding in simulation.findings):
        summary = f"Simulated on {counted(simulation.seeds, 'seed')}. {simulation.summary}"
        yield Finding(check="simulation", stage="planning", verdict="passed", summary=summary)
