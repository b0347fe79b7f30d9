"""Naming the fewest rules that cannot hold together."""

from collections.abc import Callable, Sequence
from itertools import combinations, islice

from nextbatch.errors import InfeasibleError
from nextbatch.spec import Spec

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
