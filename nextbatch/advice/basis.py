"""What a campaign brings to a question of power: its noise, its units and its prices."""

import pandas as pd

from nextbatch.advice.words import recipe_text
from nextbatch.design import never_varied
from nextbatch.design.basis import Basis, Sigma, Units
from nextbatch.design.options import OptionError
from nextbatch.errors import did_you_mean
from nextbatch.model import repeatability
from nextbatch.spec import Spec


def campaign_basis(spec: Spec, table: pd.DataFrame, outcome: str | None, given: Basis) -> Basis:
    """What is `given` comes first. The outcome is by default the first measured goal."""
    outcome = outcome or next(n for n in [*spec.goals, *spec.measured] if n in spec.measured)
    if outcome not in spec.measured:
        hint = did_you_mean(outcome, spec.measured)
        raise OptionError(f'"{outcome}" is not a measured outcome. {hint}')
    units = Units(spec.unit(outcome), given.units.run_cost or spec.lab.run_cost, spec.lab.currency)
    sigma: float | Sigma | None = spec.outcomes[outcome].noise
    measured, notes = repeatability(spec, table, outcome), []
    # Repeats that agree to the last digit are copies of a row, not a process without noise.
    if measured and measured[0] > 1e-9 * table[outcome].abs().max():
        sigma = Sigma.from_repeats(*measured)
        if given.sigma is not None:
            notes.append(f"Without --sigma the campaign's own is used. {sigma.words(units.unit)}")
    if unvaried := never_varied(spec, table):
        notes.append(f"Never varied, so of unknown effect: {recipe_text(unvaried)}.")
    sigma = sigma if given.sigma is None else given.sigma
    return Basis(sigma, units, outcome, unvaried, tuple(notes))
