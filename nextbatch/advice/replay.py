"""Whole campaigns, replayed with the policy that `run` uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from nextbatch import model as models
from nextbatch.advice.measured import Measured
from nextbatch.advice.targets import Target
from nextbatch.advice.worlds import Lab, World
from nextbatch.lab import as_table
from nextbatch.search import Region, Request, choose
from nextbatch.search.nearness import SAME, nearest
from nextbatch.search.request import Situation
from nextbatch.spec import Spec, columns
from nextbatch.spec.recipes import Floats, to_recipes


class Ending(NamedTuple):
    """How one campaign ended. Runs and batches are new ones, and include the starting sample."""

    arrived: bool
    runs: int
    batches: int
    start: int

    @property
    def at_start(self) -> bool:
        return self.arrived and self.runs == self.start


@dataclass(frozen=True)
class Replay:
    """One policy on a few seeds: the unit of work that goes to a worker. Call it there."""

    world: World
    target: Target
    spec: Spec
    """The world's, with the policy's batch size, strategy and encoding."""
    random: bool
    seeds: Sequence[int]
    start: int | None
    max_runs: int

    def __call__(self) -> list[Ending]:
        world, spec = self.world, self.spec
        region = Region(spec, pool=world.candidates)
        labs = zip(self.seeds, world.labs(self.seeds), strict=True)
        plays = [_Play(self, region, seed, lab) for seed, lab in labs]
        # The seeds go in step, since their models are quicker to fit together.
        while going := [play for play in plays if play.going]:
            ready = [p for p in going if not self.random and models.can_fit(spec, p.table)]
            fitted = dict(zip(ready, models.fit_many(spec, [p.table for p in ready]), strict=True))
            for play in going:
                play.make(play.at_random() if self.random else play.chosen(fitted.get(play)))
        return [Ending(play.arrived, play.runs, play.batches, play.start) for play in plays]


class _Play:
    """One campaign. Its start and its lab depend on the seed alone, so that policies are paired."""

    def __init__(self, replay: Replay, region: Region, seed: int, lab: Lab) -> None:
        self.replay, self.region, self.lab = replay, region, lab
        world = replay.world
        self.seed = (world.spec.seed + seed) % 2**32
        self.noise, self.luck = (np.random.default_rng([self.seed, k]) for k in (2, 3))
        self.runs = self.batches = 0
        self.arrived = self.exhausted = False
        if world.results is None:
            self.table = as_table(world.spec, pd.DataFrame())
            self.made = np.empty((0, len(region.held)))
            self.make(self._first_batch())
        else:
            self.table, measured = world.results, Measured(world.spec, world.results)
            tried = np.isfinite([measured.values[name] for name in world.spec.measured]).any(axis=0)
            self.made = region.codes(to_recipes(world.spec, measured.codes))
            tried &= ((self.made == region.held) | np.isnan(region.held)).all(axis=1)
            truth = lab.run(self.made[tried], self.noise)[0]
            self.arrived = bool(replay.target.met(self.made[tried], truth).any())
        self.start = self.runs

    def _first_batch(self) -> Floats:
        world = self.replay.world
        request = Request(world.spec, self.table, self.replay.start, seed=self.seed)
        if world.candidates is None:
            return self.region.codes(choose(request).recipes)
        # A pool's initial design is much the same on every seed, which would make them one sample.
        size = Situation(replace(request, candidates=world.candidates), None).size
        return self.region.sample(size, self.luck)

    @property
    def going(self) -> bool:
        spent = self.runs - self.start >= self.replay.max_runs
        return not (self.arrived or self.exhausted or spent)

    def chosen(self, model: "models.Model | None") -> Floats:
        spec, pool = self.replay.spec, self.replay.world.candidates
        request = Request(spec, self.table, candidates=pool, seed=self.seed, repeats=True)
        return self.region.codes(choose(request, model).recipes)

    def at_random(self) -> Floats:
        spec = self.replay.spec
        for wanted in (2 * spec.batch.size, spec.batch.size + len(self.made)):
            codes = self.region.sample(wanted, self.luck)
            if len(codes := codes[nearest(spec, codes, self.made) > SAME]) >= spec.batch.size:
                break
        return codes[: spec.batch.size]

    def make(self, codes: Floats) -> None:
        if not len(codes):
            self.exhausted = True
            return
        truth, rows = self.lab.run(codes, self.noise)
        rows[columns.RUN_ID] = [f"simulated {self.runs + row + 1}" for row in rows.index]
        self.table = pd.concat([self.table, rows] if len(self.table) else [rows], ignore_index=True)
        self.made = np.vstack([self.made, codes])
        self.runs, self.batches = self.runs + len(codes), self.batches + 1
        self.arrived = bool(self.replay.target.met(codes, truth).any())
