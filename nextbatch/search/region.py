"""The recipes that may be proposed: drawn at random, rounded to, and searched for the best."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextbatch.errors import InfeasibleError, SpecError
from nextbatch.search.conflict import conflict_error, smallest_conflict, unmet_together
from nextbatch.search.grid import Grid, held_codes
from nextbatch.search.nearness import closest, distinct
from nextbatch.search.space import Space
from nextbatch.spec import Setting, Spec
from nextbatch.spec.recipes import Flags, Floats, checks, decided, passes_all, planned, to_codes

if TYPE_CHECKING:
    from nextbatch.search.climb import Objective


class Region:
    """A spec's variables under its recipe rules, with some held, or else the rows of a pool.

    In its codes the age, and an observed variable that has no value, are NaN.
    """

    def __init__(
        self,
        spec: Spec,
        hold: Mapping[str, Setting] | None = None,
        pool: pd.DataFrame | None = None,
    ) -> None:
        self.spec, self.hold = spec, dict(hold or {})
        self.held = held_codes(spec, hold, steps=pool is None)
        self.grid = Grid(spec, self.held)
        self._require_values()
        self.space = Space(spec, self.grid, decided(spec))
        self.pool: Floats | None = None
        """The rows of the pool that may be proposed."""
        if pool is None:
            self._known = self.space.witnesses(effort=4)
            if not len(self._known):
                raise self._conflict()
            return
        self.listed = codes = self.codes(pool)
        """Every row of the pool."""
        self.pool = codes  # From here on `checks` overlooks the steps.
        self.pool = codes[self.allows(codes)]
        if len(codes) and not len(self.pool):
            names = " together with ".join(unmet_together(self.checks(codes)))
            raise InfeasibleError(
                f"None of the candidates meets {names}. Loosen a limit, or add candidates."
            )

    def codes(self, recipes: pd.DataFrame) -> Floats:
        """Recipes as they would be planned: at the holds that they leave open, and at no age."""
        codes = to_codes(self.spec, recipes)
        chosen = np.isin(list(self.spec.variables), self.spec.recipe_variables)
        return np.where(chosen & ~np.isnan(codes), codes, self.held)

    def checks(self, codes: Floats) -> dict[str, Flags]:
        """`spec.recipes.checks`, and a check "<name> held" for each hold."""
        passed = checks(self.spec, codes, steps=self.pool is None)
        for j, name in enumerate(self.spec.variables):
            if not np.isnan(self.held[j]):
                passed[f"{name} held"] = np.isclose(codes[:, j], self.held[j], rtol=1e-9, atol=0)
        return passed

    def allows(self, codes: Floats) -> Flags:
        return passes_all(self.checks(codes).values(), len(codes))

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Up to `n` different feasible recipes on their steps: fewer only if no more are found."""
        if self.pool is not None:
            rows = self.pool[rng.choice(len(self.pool), min(2 * n, len(self.pool)), replace=False)]
            return rows[distinct(rows)[:n]]
        found = self._known[:0]
        for turn in range(6):
            if turn and self.grid.size <= 50_000:
                everything = self.grid.everything()
                more = rng.permutation(everything[self.space.allows(everything)])
            else:
                more = self.space.draw(min(max(n, 16) * 2**turn, n + 2048) if turn else n, rng)
            before, found = len(found), np.vstack([found, more])
            found = found[distinct(found)]
            if len(found) >= n or (turn and len(found) == before):
                break
        found = np.vstack([found, self._known])
        return self.space.outward(found[distinct(found)[:n]])

    def snap(self, codes: Floats) -> Floats:
        """A feasible recipe for each row of `codes`: the nearest that is found."""
        if self.pool is not None:
            return self.pool[closest(self.spec, codes, self.pool)]
        snapped = self.space.snap(self.space.inward(codes), np.random.default_rng(0))
        allowed = self.space.allows(snapped)
        known = np.vstack([self._known, snapped[allowed]])
        snapped[~allowed] = known[closest(self.spec, snapped[~allowed], known)]
        return self.space.outward(snapped)

    def maximize(
        self, fn: "Objective", rng: np.random.Generator, starts: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Different feasible recipes and their values of `fn`, best first.

        The best is never worse than a feasible row of `starts`.
        """
        from nextbatch.search.climb import Effort, climb, values_at

        if self.pool is not None:
            codes, values = self.pool, values_at(fn, self.pool)
        else:
            space = self.space
            given = space.inward(np.atleast_2d(self._known[:0] if starts is None else starts))
            if not (allowed := space.allows(given)).all():
                given[~allowed] = space.inward(self.snap(given[~allowed]))
            codes = np.vstack([given, space.inward(self.sample(256, rng))])
            values = values_at(fn, space.outward(codes))
            order = np.argsort(-values, kind="stable")
            first = np.union1d(order[:6], order[order < len(given)][:3])
            effort = Effort(starts=6, steps=60, neighbours=64, rounds=6, tolerance=1e-6)
            more, more_values = climb(space, fn, codes[first], effort, rng)
            codes = space.outward(np.vstack([codes, more]))
            values = np.concatenate([values, more_values])
        order = np.argsort(-values, kind="stable")
        order = order[distinct(codes[order])]
        return codes[order], values[order]

    def _require_values(self) -> None:
        unknown = self.grid.unset & np.isnan(planned(self.spec))
        goals = {name: self.spec.formulas[name] for name, o in self.spec.goals.items() if o.formula}
        for name in np.array(list(self.spec.variables))[unknown]:
            for user, tree in (self.spec.rules | goals).items():
                if name in tree.names:
                    raise SpecError(
                        f"{user} depends on {name}, which is observed, not chosen. Give {name} "
                        'the "value" that you expect, in params.yaml or for this batch.'
                    )

    def _conflict(self) -> InfeasibleError:
        spec = self.spec
        holds = {
            f"{name} held at {v.choices[int(code)] if v.choices else f'{code:g}'}": j
            for j, ((name, v), code) in enumerate(
                zip(spec.variables.items(), self.held, strict=True)
            )
            if name in spec.recipe_variables and not np.isnan(code)
        }

        def possible(names: Sequence[str]) -> bool:
            held = self.held.copy()
            held[[j for phrase, j in holds.items() if phrase not in names]] = np.nan
            rules = {name: rule for name, rule in decided(spec).items() if name in names}
            return len(Space(spec, Grid(spec, held), rules).witnesses(effort=2)) > 0

        names = smallest_conflict([*decided(spec), *holds], possible)
        return conflict_error(
            spec, [n for n in names if n not in holds], [n for n in names if n in holds]
        )
