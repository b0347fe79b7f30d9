"""Naming the fewest rules that cannot hold together."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, islice

import numpy as np

from nextbatch.errors import InfeasibleError
from nextbatch.spec import Spec
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import COMPARISONS, Node
from nextbatch.spec.recipes import Flags

_SUBSETS = 300


def smallest_conflict(names: Sequence[str], possible: Callable[[Sequence[str]], bool]) -> list[str]:
    """A deletion filter (Chinneck and Dravnieks 1991), then a look for any smaller set."""
    needed = list(names)
    stride = max(len(needed) // 2, 1)
    while stride:
        for part in [needed[i : i + stride] for i in range(0, len(needed), stride)]:
            if not possible(rest := [name for name in needed if name not in part]):
                needed = rest
        stride //= 2
    smaller = (subset for size in range(1, len(needed)) for subset in combinations(names, size))
    unknown = (subset for subset in smaller if not set(subset) <= set(needed))
    return next((list(s) for s in islice(unknown, _SUBSETS) if not possible(s)), needed)


def conflict_error(spec: Spec, rules: Sequence[str], held: Sequence[str]) -> InfeasibleError:
    """`held` has a phrase for each hold that is part of the conflict."""
    lines = [f"  {name}: {spec.constraints[name].rule}" for name in rules]
    lines += [f"  {phrase}" for phrase in held]
    these = "these together" if len(lines) > 1 else "this"
    return InfeasibleError(
        f"No recipe within the variables' bounds and steps can be found to meet {these}:\n"
        + "\n".join(lines)
        + f"\nLoosen or remove {'one of them' if len(lines) > 1 else 'it'}, or widen the variables."
    )


def require_compatible_limits(spec: Spec) -> None:
    """Refuses plain limits on one outcome that clash, as `slump >= 180` and `slump <= 99` do."""
    for outcome in spec.measured:
        own = {name: rule for name, rule in spec.outcome_rules.items() if rule.names == {outcome}}
        edges = np.array(sorted(edge for rule in own.values() for edge in _edges(rule)))
        if len(edges) and not np.isnan(edges).any():
            far = 2 * np.abs(edges).max() + 1
            probes = np.concatenate([[-far, far], edges, (edges[1:] + edges[:-1]) / 2])
            met = {name: evaluate(rule, {outcome: probes}) for name, rule in own.items()}
            if names := unmet_together(met):
                rules = " and ".join(f"{name} ({spec.constraints[name].rule})" for name in names)
                raise InfeasibleError(f"No value of {outcome} meets {rules}. Loosen a limit.")


def unmet_together(passed: Mapping[str, Flags]) -> list[str]:
    """The fewest checks that no row passes together; none if some row passes them all."""

    def possible(names: Sequence[str]) -> bool:
        return bool(np.all([passed[name] for name in names], axis=0).any())

    failing = [name for name in passed if not passed[name].all()]
    return [] if possible(failing) else smallest_conflict(failing, possible)


def _edges(rule: Node) -> list[float]:
    """The numbers that a name is compared with; NaN for a comparison that is less plain."""
    if rule.op not in COMPARISONS:
        return [edge for arg in rule.args for edge in _edges(arg)]
    sides = {side.op: side.number for side in rule.args}
    return [sides["number"] if sides.keys() == {"name", "number"} else np.nan]
