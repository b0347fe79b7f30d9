"""From a kind of design to checked runs, in blocks and in random order, with their merits."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nextbatch.design import kinds
from nextbatch.design.blocks import divide
from nextbatch.design.centres import centre_points
from nextbatch.design.effects import Effects, TooManyTermsError, terms_of
from nextbatch.design.layout import Layout, studied
from nextbatch.design.options import KINDS, OptionError, Options, check_size, kind_named
from nextbatch.design.quality import Alias, Efficiency, aliasing, efficiency
from nextbatch.design.space import Sampler, Space, sampled
from nextbatch.errors import InfeasibleError
from nextbatch.spec import Spec
from nextbatch.spec.batch import MAX_BATCH
from nextbatch.spec.recipes import Floats, checks, to_recipes
from nextbatch.spec.words import counted

_CENTRES = 3
"""In a response-surface design, unless the number is given."""


@dataclass(frozen=True)
class Design:
    kind: str
    runs: pd.DataFrame
    """In run order: the variables, `repeat`, and `block` and `point` where they apply."""
    notes: tuple[str, ...]
    effects: tuple[str, ...]
    efficiency: Efficiency | None
    """None where the runs cannot estimate all the effects."""
    aliasing: tuple[Alias, ...]


def make_design(
    spec: Spec,
    kind: str,
    n: int | None,
    sample: Sampler,
    rng: np.random.Generator,
    existing: Floats | None = None,
    options: Options | None = None,
    listed: bool = False,
) -> Design:
    """A design of at most `n` runs, every one feasible. With `n` None, it takes its usual size.

    Space-filling kinds keep away from the `existing` codes, and optimal kinds augment them. Set
    `listed` where `sample` draws from a list of candidates, so that no other recipe is made up.
    """
    kind, options = kind_named(kind), options or Options()
    options.check(kind)
    if n is not None and not 1 <= n <= MAX_BATCH:
        raise OptionError(f"A design has from 1 to {MAX_BATCH:,} runs, not {n:,}.")
    # The I criterion averages over the pool, so it needs the largest.
    whole = sampled(spec, MAX_BATCH if kind == "i_optimal" else n or 0, sample, rng, listed)
    known = whole.known(existing)
    space = whole if kind == "split_plot" and options.blocks else whole.as_one_batch(n or 0, known)
    if not space.factors:
        raise OptionError("Nothing is left to vary: the holds and the rules allow one recipe.")
    family = KINDS[kind].family
    augmented = whole.comparable(known) if family == "optimal" else known[:0]
    layout = _laid_out(space, kind, n, known if family == "filling" else augmented, options, rng)
    if not len(layout.codes):
        raise InfeasibleError("The space is exhausted: every allowed recipe has been run.")
    _require_feasible(space, kind, layout.codes, options)
    judged = space.narrowed(studied(space, options)) if options.at else space
    wanted, wider = _models(judged, kind, options)
    augmented = wanted.defined(augmented)
    if options.blocks and options.blocks > 1 and layout.blocks is None:
        if options.blocks > len(layout.codes):
            raise OptionError(f"{len(layout.codes)} runs cannot fill {options.blocks} blocks.")
        layout = replace(layout, blocks=divide(layout.codes, wider, options.blocks, rng))
    plots = layout.blocks if kind == "split_plot" else None
    merit = efficiency(wanted, layout.codes, augmented, judged.pool, plots)
    classical = family in ("factorial", "surface", "optimal") and not space.mixtures
    blocks = None if plots is not None or len(augmented) else layout.blocks
    every = np.vstack([layout.codes, augmented])
    notes = [*layout.notes, *_cautions(whole, space, kind, n, len(layout.codes), len(augmented))]
    if merit is None and (family != "filling" or options.effects):
        notes.append(f"These runs cannot estimate all {len(wanted)} terms of the effects.")
    return Design(
        kind=kind,
        runs=_in_order(space, layout, known, rng),
        notes=tuple(notes),
        effects=tuple(wanted.names),
        efficiency=merit,
        aliasing=tuple(aliasing(wanted, wider, every, blocks)) if classical else (),
    )


def _laid_out(
    space: Space,
    kind: str,
    n: int | None,
    known: Floats,
    options: Options,
    rng: np.random.Generator,
) -> Layout:
    """The design with its replicates and centre points, which count towards `n`."""
    family, copies, count = KINDS[kind].family, options.replicates, options.centre_points
    if count is None:
        count = max(_CENTRES, options.blocks or 0) * (family == "surface")
    budget = None if n is None else (n - count) // copies
    if budget is not None and budget < 1:
        raise OptionError(f"{counted(n or 0, 'run')} leave no room after centre points and copies.")
    centres = centre_points(space, count, options)
    if family == "filling":
        body = kinds.filling(space, kind, budget, np.vstack([known, centres]), rng)
    elif family == "optimal":
        body = kinds.optimal(space, kind, budget, np.vstack([known, centres]), options, rng)
    elif space.listed:
        raise InfeasibleError(
            f"A {kind} design sets its own recipes, and only the listed candidates may be used. "
            "Use d_optimal, which chooses among them."
        )
    else:
        body = kinds.CLASSICAL[kind](space, budget, options)
    size = len(body.codes)
    check_size(kind, size * copies + count, n)
    blocks = body.blocks
    if blocks is not None and kind == "split_plot":  # Each copy, and each centre, is set afresh.
        plots = blocks.max() + 1
        others = np.unique(centres[:, space.columns], axis=0, return_inverse=True)[1]
        blocks = np.concatenate(
            [*(blocks + plots * i for i in range(copies)), others + plots * copies]
        )
    elif blocks is not None:
        blocks = np.concatenate([*[blocks] * copies, np.arange(count) % (blocks.max() + 1)])
    points = (body.points or ("design",) * size) * copies + ("centre",) * count
    codes = np.vstack([*[body.codes] * copies, centres])
    return Layout(codes, points if len(set(points)) > 1 else (), body.notes, blocks)


def _require_feasible(space: Space, kind: str, codes: Floats, options: Options) -> None:
    if (allowed := space.allows(codes)).all():
        return
    passed = checks(space.spec, codes, steps=not space.listed)
    broken = ", ".join(f"{name}: {(~ok).sum()}" for name, ok in passed.items() if not ok.all())
    effects = KINDS[kind].effects
    best = "i_optimal" if effects == "quadratic" else "d_optimal"
    offer = f"nextbatch design {best} --effects {effects}"
    if KINDS[kind].family != "mixture" and options.at:
        offer += ". Or choose other levels"
    elif KINDS[kind].family == "mixture" and kind != "extreme_vertices":
        offer += ". Or use extreme_vertices"
    raise InfeasibleError(
        f"{(~allowed).sum():,} of the {len(codes):,} runs of a {kind} design cannot be made "
        f"({broken}), and leaving them out would spoil it. The optimal design estimates the same "
        f"effects within the rules: {offer}."
    )


def _models(space: Space, kind: str, options: Options) -> tuple[Effects, Effects]:
    """The effects asked for, and those with every interaction of two, if there are not too many."""
    terms = terms_of(space, options.effects or KINDS[kind].effects)
    wanted = wider = Effects(space, terms, most=MAX_BATCH)
    with suppress(TooManyTermsError):
        wider = Effects(space, terms_of(space, ["interactions", *map("*".join, terms)]))
    return wanted, wider


def _cautions(
    whole: Space, space: Space, kind: str, n: int | None, runs: int, old: int
) -> list[str]:
    notes = []
    if n and runs < n and kind in kinds.CLASSICAL:
        notes.append(f"This design takes {runs:,} of the {n:,} runs available.")
    if old:
        notes.append(f"It adds to {counted(old, 'existing run')}, which the figures include.")
    if shared := [f.name for f in whole.factors if f.variable.shared and space is not whole]:
        notes.append(
            f"One setting of {', '.join(shared)} serves the whole batch. To vary it, use "
            "split_plot with a block for each batch."
        )
    hard = [f.name for f in space.factors if f.variable.hard_to_change]
    if hard and kind != "split_plot":
        notes.append(
            f"In random order {', '.join(hard)} will change often. split_plot avoids that."
        )
    return notes


def _in_order(
    space: Space, layout: Layout, known: Floats, rng: np.random.Generator
) -> pd.DataFrame:
    """The blocks in random order, and the runs in random order within each."""
    order = rng.permutation(len(layout.codes))
    labels = {}
    if layout.blocks is not None:
        blocks = rng.permutation(layout.blocks.max() + 1)[layout.blocks]
        order = order[blocks[order].argsort(kind="stable")]
        labels["block"] = blocks[order] + 1
    if layout.points:
        labels["point"] = np.array(layout.points)[order]
    labels["repeat"] = ~space.fresh(layout.codes[order], known)
    runs = to_recipes(space.spec, layout.codes[order])
    for name, values in labels.items():
        while name in runs or name in space.spec.outcomes:
            name = f"design_{name}"
        runs[name] = values
    return runs
