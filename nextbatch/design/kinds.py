"""Each kind of design laid out in a space, before centre points, blocks and run order."""

import math

import numpy as np

from nextbatch.design import factorials, mixtures, sequences, surfaces
from nextbatch.design.effects import Effects, independent, terms_of
from nextbatch.design.filling import fill
from nextbatch.design.layout import Layout
from nextbatch.design.optimal import Problem, optimise
from nextbatch.design.options import KINDS, OptionError, Options, check_size
from nextbatch.design.space import Space
from nextbatch.spec.recipes import Floats
from nextbatch.spec.words import counted

CLASSICAL = {
    "full_factorial": factorials.full_factorial,
    "fractional_factorial": factorials.fractional_factorial,
    "plackett_burman": factorials.plackett_burman,
    "generalised_subset": factorials.generalised_subset,
    "central_composite": surfaces.central_composite,
    "box_behnken": surfaces.box_behnken,
    "simplex_lattice": mixtures.simplex_lattice,
    "simplex_centroid": mixtures.simplex_centroid,
    "extreme_vertices": mixtures.extreme_vertices,
}
_SPARE = 4
"""Runs beyond the number of terms in an optimal design of no stated size, to measure the noise."""


def filling(
    space: Space, kind: str, n: int | None, existing: Floats, rng: np.random.Generator
) -> Layout:
    """Runs that a sequence cannot place within the rules go into the gaps that it leaves."""
    batch = space.spec.batch
    n = n or batch.initial_size or max(2 * len(space.spec.recipe_variables) + 2, batch.size)
    if kind == "random":
        codes = sequences.random(space, n, existing)
    elif kind == "space_filling" or space.listed:
        codes = space.pool[:0]
    elif kind == "latin_hypercube":
        codes = sequences.latin_hypercube(space, n, existing, rng)
    else:
        codes = sequences.sequence(space, kind, n, existing, rng)
    notes = []
    if len(codes) < n:
        more = fill(space, n - len(codes), np.vstack([existing, codes]))
        codes = np.vstack([codes, more])
        if len(more) and kind != "space_filling":
            notes.append(
                f"A {kind} design cannot place {len(more):,} of its runs on new recipes that are "
                "allowed, so space_filling placed them."
            )
    if len(codes) < n:
        notes.append(f"The space is exhausted: it has {counted(len(codes), 'new recipe')} left.")
    return Layout(codes, notes=tuple(notes))


def optimal(
    space: Space,
    kind: str,
    n: int | None,
    given: Floats,
    options: Options,
    rng: np.random.Generator,
) -> Layout:
    """The `n` runs that add most to the `given` ones."""
    terms = terms_of(space, options.effects or KINDS[kind].effects)
    effects = Effects(space, terms)
    given = effects.defined(given)
    lacking = len(effects) - int(independent(effects(given)).sum())
    count, hard, notes = options.blocks or 1, [], []
    spare = _SPARE + count - 1
    if kind == "split_plot":
        hard = [f for f in space.factors if f.variable.hard_to_change or f.variable.shared]
        if not 0 < len(hard) < len(space.factors):
            raise OptionError(
                'split_plot needs variables that are easy to change, and one marked "hard_to_change'
                ': true" in params.yaml. A shared variable counts if you give the number of blocks.'
            )
        names = {factor.name for factor in hard}
        least = len(Effects(space, [term for term in terms if names.issuperset(term)]))
        count = options.blocks or max(least, min(2 * (least // 2 + 1), (n or 1000) // 2))
        if count < least:
            raise OptionError(f"These effects need {least} whole plots. Give more blocks.")
        lacking, spare = max(lacking, count), count - least + 2
        words = ", ".join(factor.name for factor in hard)
        notes.append(
            f"Each block is a whole plot: set {words} afresh for it, and keep the setting "
            "throughout. Treat the block as a random effect in the analysis."
        )
    n = n or count * math.ceil((lacking + spare) / count)
    check_size(kind, n, None)
    if n < max(lacking, count):
        raise OptionError(
            f"These effects have {len(effects)} terms, and need at least "
            f"{counted(max(lacking, count), 'new run')}, not {n}. Give more runs, or fewer effects."
        )
    criterion = "d" if kind == "split_plot" else kind[0]
    blocks = np.arange(n) * count // n
    problem = Problem(space, effects, criterion, blocks, given, [f.column for f in hard])
    return Layout(optimise(problem, rng), notes=tuple(notes), blocks=blocks if count > 1 else None)
