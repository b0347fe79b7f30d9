"""The `prune` stage: drop the candidates that cannot be run, and choose the batch from the rest."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextbatch import model as models
from nextbatch.errors import SpecError
from nextbatch.search.candidates import Scored, scored_for
from nextbatch.search.greedy import Filling
from nextbatch.search.labels import labelled, notes
from nextbatch.search.nearness import SAME, Rows, distinct, nearest
from nextbatch.search.repeats import repeats_for
from nextbatch.search.request import Request, Situation
from nextbatch.spec import columns
from nextbatch.spec.recipes import Flags, Floats, checks

if TYPE_CHECKING:
    from nextbatch.model import Model

_SHORTLIST = 72


class Choice:
    """A batch, and what became of the other candidates."""

    def __init__(self, situation: Situation, scored: Scored) -> None:
        self._situation, self._scored = situation, scored
        self._reasons = _reasons_to_drop(situation, scored.codes)
        rows = _chosen(situation, scored, ~np.any(list(self._reasons.values()), axis=0))
        repeats, why_repeat = repeats_for(situation, scored.codes[rows])
        self.note = " ".join(filter(None, [*notes(situation, scored.codes[rows]), why_repeat]))
        """What a user should know about how this batch was chosen; often nothing."""
        self._rows = rows[: situation.size - len(repeats)] if len(repeats) else rows
        new = scored.codes[self._rows]
        self._parts = new, repeats, _control(situation, new)

    @cached_property
    def recipes(self) -> pd.DataFrame:
        """The batch's variables alone, which is all that a simulation needs."""
        recipes = self._situation.recipes(np.vstack(self._parts))
        if (pool := self._situation.request.candidates) is None:
            return recipes
        others = _unused(pool.index, len(recipes) - len(self._rows))
        return recipes.set_axis(self._scored.index[self._rows].append(others))

    @cached_property
    def batch(self) -> pd.DataFrame:
        """The runs, with why each is there and what is expected of it."""
        return labelled(self._situation, self.recipes, *self._parts)

    @cached_property
    def dropped(self) -> dict[str, int]:
        """How many candidates each reason rules out. One candidate may have several."""
        return {reason: int(hit.sum()) for reason, hit in self._reasons.items() if hit.any()}

    @cached_property
    def pruned(self) -> pd.DataFrame:
        """Every candidate, with its reasons for being dropped; empty text for the survivors."""
        names = np.array(list(self.dropped), dtype=object)
        hits = np.array([self._reasons[name] for name in names], dtype=bool)
        hits = hits.reshape(len(names), len(self._scored.codes))
        reasons = [", ".join(names[hit]) for hit in hits.T]
        return self._scored.frame(self._situation).assign(**{columns.DROPPED: reasons})


def choose(request: Request, model: "Model | None" = None) -> Choice:
    """`score` then `prune`. Without a model, one is fitted if there are results enough."""
    if model is None and models.can_fit(request.spec, request.table):
        model = models.fit(request.spec, request.table)
    situation = Situation(request, model)
    return Choice(situation, scored_for(situation))


def prune(request: Request, model: "Model | None", scored: pd.DataFrame) -> Choice:
    """Rounds the candidates to their steps, drops those that cannot be run, and chooses."""
    situation = Situation(request, model)
    region = situation.region
    codes = region.codes(scored)
    if region.pool is None:
        grid = region.grid
        rounded = grid.exact(np.nan_to_num(codes))
        inside = grid.free & (codes >= grid.low) & (codes <= grid.high)
        codes = np.where(inside, rounded, codes)
    scores = np.nan_to_num(scored[columns.SCORE].to_numpy(dtype=float), nan=-1e6).round(6)
    return Choice(situation, Scored(codes, scores, scored.index))


def _reasons_to_drop(situation: Situation, codes: Floats) -> Mapping[str, Flags]:
    reasons = {name: ~passed for name, passed in situation.region.checks(codes).items()}
    for reason, others in {
        "already made": situation.made,
        "already pending": situation.pending,
        "is vetoed": situation.vetoed,
        "is the control": situation.control,
    }.items():
        reasons[reason] = nearest(situation.spec, codes, others) <= SAME
    reasons["listed twice"] = np.full(len(codes), not situation.design)
    reasons["listed twice"][distinct(codes)] = False
    return reasons


def _chosen(situation: Situation, scored: Scored, survives: Flags) -> Rows:
    rows = np.flatnonzero(survives)
    if situation.model is None:
        rows = rows[np.argsort(-scored.scores[rows], kind="stable")]
        return rows if situation.design else rows[: situation.size]
    if situation.shared and len(rows):
        settings = scored.codes[rows][:, situation.shared]
        _, group, sizes = np.unique(settings, axis=0, return_inverse=True, return_counts=True)
        rows = rows[sizes[group] >= min(situation.size, sizes.max())]
    rows = situation.rng(7).permutation(rows)  # A tie must not go to the top of a file.
    filling = Filling(situation, scored.codes[rows], scored.scores[rows])
    if situation.blind:
        filling.by_distance(situation.size)
    else:
        shortlist = rows[np.argsort(-scored.scores[rows], kind="stable")[:_SHORTLIST]]
        filling.by_strategy(situation.size, situation.new_strategy(scored.codes[shortlist]))
    return rows[filling.chosen]


def _control(situation: Situation, new: Floats) -> Floats:
    """The control, at the batch's shared settings. There is none in an empty batch."""
    control = situation.control[: len(new)].copy()
    if not len(control):
        return control
    control[:, situation.shared] = new[:1, situation.shared]
    passed = checks(situation.spec, control, steps=situation.region.pool is None)
    if broken := [name for name, ok in passed.items() if not ok.all()]:
        raise SpecError(f"batch.control breaks {', '.join(broken)}. Give a recipe that is allowed.")
    return control


def _unused(index: pd.Index, n: int) -> pd.Index:
    """Labels for rows that are not from the pool."""
    if not n:
        return index[:0]
    if pd.api.types.is_integer_dtype(index):
        return pd.RangeIndex(index.max() + 1, index.max() + 1 + n)
    return pd.Index([f"repeat {i + 1}" for i in range(n)])
