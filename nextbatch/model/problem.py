"""One outcome's results, made ready for the sampler."""

import pandas as pd
import torch

from nextbatch.model.encoding import Encoding
from nextbatch.model.kernel import RecipeKernel
from nextbatch.model.likelihood import rows_of
from nextbatch.model.priors import Prior
from nextbatch.model.results import MIN_RESULTS, Results, attempts, results_of
from nextbatch.model.scale import Scales
from nextbatch.spec import Outcome, Spec
from nextbatch.spec.columns import MADE


class Problem:
    def __init__(self, spec: Spec, outcome: Outcome, results: Results) -> None:
        self.spec, self.outcome, self.results = spec, outcome, results
        self.encoding = Encoding(spec, results.codes, outcome.at)
        self.kernel = RecipeKernel(spec.model.kernel)
        self.scales = Scales(outcome, results)
        self.rows = rows_of(results, self.encoding(torch.tensor(results.codes)), self.scales)
        limited = frozenset().union(*(rule.names for rule in spec.outcome_rules.values()))
        self.limited = any(spec.outcomes.get(name) is outcome for name in limited)
        """Whether a constraint sets a limit on the outcome."""
        self.prior = Prior(self.encoding, self.rows.columns, int(results.source.max()) + 1)


def problems_of(spec: Spec, table: pd.DataFrame) -> dict[str, Problem]:
    """One for each outcome with results enough, and under `MADE` one for what could be made."""
    problems = {
        name: Problem(spec, outcome, results)
        for name, outcome in spec.measured.items()
        if len(results := results_of(spec, table, name)) >= MIN_RESULTS
    }
    if tried := attempts(spec, table):
        problems[MADE] = Problem(spec, Outcome(at=None), tried)
    return problems
