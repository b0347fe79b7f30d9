"""The `prune` stage: drop the candidates that cannot be run, and choose the batch from the rest."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch

from nextbatch import model as models
from nextbatch.errors import SpecError
from nextbatch.search.candidates import Scored, scored_for
from nextbatch.search.greedy import Filling, strategy_of
from nextbatch.search.nearness import SAME, Rows, distinct, nearest
from nextbatch.search.repeats import repeats_for
from nextbatch.search.request import Request, Situation
from nextbatch.spec import columns
from nextbatch.spec.recipes import Flags, Floats
from nextbatch.spec.words import counted

if TYPE_CHECKING:
    from nextbatch.model import Model


class Choice:
    """A batch, and what became of the other candidates."""

    def __init__(self, situation: Situation, scored: Scored) -> None:
        self._situation, self._scored = situation, scored
        self._reasons = _reasons_to_drop(situation, scored.codes)
        rows = _chosen(situation, scored, ~np.any(list(self._reasons.values()), axis=0))
        repeats, why_repeat = repeats_for(situation, scored.codes[rows])
        self.note = " ".join(filter(None, [*_notes(situation, len(rows)), why_repeat]))
        """What a user should know about how this batch was chosen; often nothing."""
        rows = rows[: situation.size - len(repeats)] if len(repeats) else rows
        self.batch = _labelled(situation, scored.codes[rows], scored.index[rows], repeats)
        """The runs, with why each is there and what is expected of it."""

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
    if situation.model is None and situation.region.pool is None:
        rows = rows[np.argsort(-scored.scores[rows], kind="stable")]
        return rows if situation.design else rows[: situation.size]
    if situation.shared and len(rows):
        settings = scored.codes[rows][:, situation.shared]
        _, group, sizes = np.unique(settings, axis=0, return_inverse=True, return_counts=True)
        rows = rows[sizes[group] >= min(situation.size, sizes.max())]
    if situation.blind:
        rows = situation.rng(7).permutation(rows)  # Equal distances must not favour the top rows.
    filling = Filling(situation, scored.codes[rows], scored.scores[rows])
    if situation.blind:
        filling.by_distance(situation.size)
    else:
        filling.by_strategy(situation.size, strategy_of(situation))
    return rows[filling.chosen]


def _labelled(situation: Situation, new: Floats, index: pd.Index, repeats: Floats) -> pd.DataFrame:
    control = _control(situation, new)
    codes = np.vstack([new, repeats, control])
    batch = situation.recipes(codes)
    model, points = situation.model, torch.tensor(codes)
    why = np.full(len(new), "explore" if model else "initial", dtype=object)
    if model and not situation.blind and situation.utility.goals:
        exploring = situation.spec.batch.acquisition == "explore"
        why[situation.utility.looks_best(points[: len(new)]).numpy() & (not exploring)] = "exploit"
    why[np.setdiff1d(np.arange(len(new)), distinct(new))] = "repeat"
    labels = {columns.WHY: [*why, *["repeat"] * len(repeats), *["control"] * len(control)]}
    if model:
        labels |= {name: figures.to_numpy() for name, figures in model.predict(batch).items()}
        labels |= _chances(situation, points)
    batch = pd.concat([batch, pd.DataFrame(labels)], axis=1)
    if (pool := situation.request.candidates) is None:
        return batch
    return batch.set_axis(index.append(_unused(pool.index, len(codes) - len(new))))


def _chances(situation: Situation, points: torch.Tensor) -> dict[str, Floats]:
    utility, spec = situation.utility, situation.spec
    best = limits = np.full(len(points), np.nan)
    if len(points) and utility.goals and utility.goals.keys() == spec.goals.keys():
        best = utility.chance_to_beat_best(points).numpy()
    if len(points) and utility.limits.keys() == spec.outcome_rules.keys():
        limits = utility.log_within_limits(points, measured=True).exp().numpy()
    return {columns.CHANCE_BEST: best.round(3), columns.CHANCE_LIMITS: limits.round(3)}


def _control(situation: Situation, new: Floats) -> Floats:
    """The control, at the batch's shared settings. There is none in an empty batch."""
    control = situation.control[: len(new)].copy()
    control[:, situation.shared] = new[: len(control), situation.shared]
    passed = situation.region.checks(control)
    if broken := [name for name, ok in passed.items() if not (ok.all() or name.endswith(" held"))]:
        raise SpecError(f"batch.control breaks {', '.join(broken)}. Give a recipe that is allowed.")
    return control


def _unused(index: pd.Index, n: int) -> pd.Index:
    """Labels for rows that are not from the pool."""
    if not n:
        return index[:0]
    if pd.api.types.is_integer_dtype(index):
        return pd.RangeIndex(index.max() + 1, index.max() + 1 + n)
    return pd.Index([f"repeat {i + 1}" for i in range(n)])


def _notes(situation: Situation, found: int) -> list[str]:
    spec, notes = situation.spec, []
    if situation.model is None:
        notes.append(
            f"The model needs {models.MIN_RESULTS} results for each goal, so this batch "
            + (
                f"is a {situation.design.replace('_', ' ')} design."
                if situation.design
                else "spreads over the allowed recipes."
            )
        )
    elif situation.unlearnable:
        notes.append(
            f"The results for {' and '.join(situation.unlearnable)} so far look like noise, so "
            + (
                "this batch explores instead of chasing an optimum."
                if situation.blind
                else "the other goals lead this batch."
            )
        )
    elif not spec.goals:
        notes.append("No outcome has a goal, so this batch goes where the model is least sure.")
    elif situation.blind:
        notes.append("A goal has too few results, so this batch spreads over the allowed recipes.")
    if situation.model and (
        unjudged := [n for n in spec.outcome_rules if n not in situation.utility.limits]
    ):
        notes.append(f"There are too few results yet to judge {' and '.join(unjudged)}.")
    if found < situation.size and not situation.design:
        where = (
            "for one setting of the shared variables"
            if situation.shared
            else "that the rules allow"
        )
        left = f"only {counted(found, 'new recipe')}" if found else "no new recipe"
        notes.append(
            f"The space is exhausted: {left} could be found {where}. "
            "To go on, widen the variables, loosen a rule or add candidates."
        )
    return notes
