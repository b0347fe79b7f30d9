"""The `suggest` stage: candidates, each with what it would be worth as the one next run."""

from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextbatch import design
from nextbatch.search.climb import climb, neighbours, values_at
from nextbatch.search.greedy import EFFORT, Filling, log_chances
from nextbatch.search.nearness import SAME, Rows, closest, distinct, nearest
from nextbatch.search.region import Region
from nextbatch.search.request import Request, Situation
from nextbatch.spec import columns
from nextbatch.spec.recipes import Floats, to_recipes

if TYPE_CHECKING:
    from nextbatch.model import Model

_DRAWN = 256
_UNRULED = 64
"""Candidates drawn with no regard to the rules, so that pruning shows which rules bite."""
_POOL_PART = 10_000


@dataclass(frozen=True)
class Scored:
    codes: Floats
    scores: Floats
    index: pd.Index

    def frame(self, situation: Situation) -> pd.DataFrame:
        recipes = situation.recipes(self.codes).set_axis(self.index)
        return recipes.assign(**{columns.SCORE: self.scores})


def score(request: Request, model: "Model | None") -> pd.DataFrame:
    """The candidates' variables and `acquisition_score`; with no model, the initial design."""
    situation = Situation(request, model)
    return scored_for(situation).frame(situation)


def scored_for(situation: Situation) -> Scored:
    if situation.model is None:
        return _designed(situation)
    if (pool := situation.request.candidates) is not None:
        rows, scores = _from_pool(situation)
        codes, index = situation.region.listed[rows], pool.index[rows]
    else:
        codes, scores = _searched(situation, _with_shared_setting(situation))
        index = pd.RangeIndex(len(codes))
    # Rounded, so that a CSV file holds them exactly and `prune` chooses the same from it.
    return Scored(codes, scores.clip(-1e6).round(6), index)


def _worth(situation: Situation, codes: Floats) -> Floats:
    if not situation.blind:
        return values_at(situation.strategy.screen, codes)
    gaps = nearest(situation.spec, codes, situation.taken).clip(SAME, 1e6)
    return np.asarray(np.log(gaps) + log_chances(situation, codes))


def _designed(situation: Situation) -> Scored:
    """The initial design, scored by its run order."""
    spec, region, rng = situation.spec, situation.region, situation.rng(3)
    pool, taken = situation.request.candidates, situation.taken
    listed = pool is not None
    if kind := situation.design:
        n = situation.request.n or spec.batch.initial_size
        plan = design.make_design(spec, kind, n, region.sample, rng, taken, listed=listed)
        codes = region.codes(plan.runs)
    else:
        codes = design.space_filling(spec, situation.size, region.sample, rng, taken, listed)
    scores = np.arange(len(codes), 0, -1, dtype=np.float64)
    if pool is None:
        return Scored(codes, scores, pd.RangeIndex(len(codes)))
    rows = closest(spec, codes, region.listed)
    return Scored(region.listed[rows], scores, pool.index[rows])


def _searched(situation: Situation, region: Region) -> tuple[Floats, Floats]:
    space, rng = region.space, situation.rng(3)
    codes = _drawn(situation, region)
    shares = rng.random((_UNRULED, codes.shape[1]))
    unruled = space.outward(region.grid.nearest(region.grid.spread(shares)))
    if len(space.rules):
        codes = np.vstack([codes, unruled])
    codes = codes[distinct(codes)]
    scores = _worth(situation, codes)
    if situation.blind:
        return codes, scores
    usable = space.allows(space.inward(codes))
    filling = Filling(situation, codes[usable], scores[usable])
    filling.by_strategy(situation.size, copy(situation.strategy), space)
    climbed = filling.codes[usable.sum() :]
    codes, scores = np.vstack([codes, climbed]), np.append(scores, _worth(situation, climbed))
    return codes[rows := distinct(codes)], scores[rows]


def _drawn(situation: Situation, region: Region) -> Floats:
    """Recipes from all over the region, and from around the best runs."""
    space, rng = region.space, situation.rng(4)
    wanted = (4 if situation.blind else 1) * _DRAWN + 4 * situation.size
    codes = region.sample(wanted, rng)
    if len(codes) == wanted and situation.is_new(codes).sum() < 2 * situation.size:
        codes = region.sample(wanted + len(situation.taken), rng)
    if situation.blind or not len(rivals := situation.utility.rivals[:8].numpy()):
        return codes
    near = neighbours(space, region.space.inward(region.snap(rivals)), _DRAWN // 3, rng)
    nudges = rng.normal(size=near.shape) * rng.choice([0.03, 0.1], (len(near), 1))
    nudges *= region.grid.numeric & ~(space.rules.switched & (near == 0))
    near = space.snap(near + nudges * region.grid.span, rng)
    return np.vstack([codes, space.outward(near[space.allows(near)])])


def _with_shared_setting(situation: Situation) -> Region:
    """Holds the shared variables where the best single run has them, if a batch fits there."""
    spec, region = situation.spec, situation.region
    shared = [j for j in situation.shared if region.grid.free[j]]
    if not shared:
        return region
    codes = _drawn(situation, region)
    if not len(codes := codes[situation.is_new(codes)]):
        return region
    codes = codes[np.argsort(-_worth(situation, codes), kind="stable")]
    if not situation.blind:
        codes = np.vstack([_improved(situation, codes), codes])
    roomiest, most = region, 0
    for row in distinct(codes[:, shared])[:12]:
        settings = to_recipes(spec, codes[[row]]).iloc[0, shared].to_dict()
        held = Region(spec, region.hold | {str(name): value for name, value in settings.items()})
        drawn = held.sample(situation.size + len(situation.taken), situation.rng(5))
        if (room := int(situation.is_new(drawn).sum())) >= situation.size:
            return held
        if room > most:
            roomiest, most = held, room
    return roomiest


def _improved(situation: Situation, codes: Floats) -> Floats:
    space = situation.region.space
    starts = space.inward(codes[: EFFORT.starts])
    found, values = climb(space, situation.strategy, starts, EFFORT, situation.rng(6))
    return space.outward(found[np.argsort(-values, kind="stable")[:1]])


def _from_pool(situation: Situation) -> tuple[Rows, Floats]:
    """Every row of a pool; of a huge one, a random part and then the rows nearest to the best."""
    region, spec = situation.region, situation.spec
    codes = region.listed
    if len(codes) <= 4 * _POOL_PART:
        return np.arange(len(codes)), _pool_worth(situation, codes)
    rng = situation.rng(3)
    waiting = np.flatnonzero(region.allows(codes))
    rows = np.union1d(
        rng.choice(len(codes), _POOL_PART, replace=False),
        rng.choice(waiting, min(_POOL_PART + len(situation.taken), len(waiting)), replace=False),
    )
    scores = _pool_worth(situation, codes[rows])
    for _ in range(0 if situation.blind else 3):
        waiting = np.setdiff1d(waiting, rows, assume_unique=True)
        leaders = codes[rows[np.argsort(-scores, kind="stable")[:8]]]
        more = waiting[
            np.argsort(nearest(spec, codes[waiting], leaders), kind="stable")[:_POOL_PART]
        ]
        rows, scores = np.append(rows, more), np.append(scores, _pool_worth(situation, codes[more]))
    return np.sort(rows), scores[np.argsort(rows)]


def _pool_worth(situation: Situation, codes: Floats) -> Floats:
    """A row that breaks a rule may be one that the model cannot even read."""
    allowed, scores = situation.region.allows(codes), np.full(len(codes), -np.inf)
    scores[allowed] = _worth(situation, codes[allowed])
    return scores
