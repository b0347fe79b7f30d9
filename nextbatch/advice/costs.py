"""What each constraint costs: the gain from lifting it within the variables' bounds."""

import numpy as np

from nextbatch.advice.bounds import pressed_bounds
from nextbatch.advice.dials import rule_dials, without
from nextbatch.advice.measured import Measured
from nextbatch.advice.optima import NEAR, Case, Optima
from nextbatch.advice.optimum import describe, predictions, todays_optimum
from nextbatch.advice.ranges import Range, tightest
from nextbatch.advice.records import Cost, Estimate, Limits
from nextbatch.advice.words import estimated
from nextbatch.search.rules import simplified
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.expression import Node
from nextbatch.spec.recipes import by_name
from nextbatch.spec.words import amount, figure, listed

KINDS = {
    "physical": "cannot be moved",
    "practical": "takes a process change",
    "economic": "takes a business decision",
}
_FEW = 6
"""With more constraints than this, only those that keep out a better recipe are lifted alone."""


class Lifting:
    """Searches without each constraint and without all, and only then reads off the optima."""

    def __init__(self, optima: Optima, measured: Measured) -> None:
        self.optima, self.measured, self.spec = optima, measured, optima.spec
        todays_optimum(optima)
        self.kept = {n: why for n in self.spec.constraints if (why := self._why_kept(n))}
        self.names = [name for name in self.spec.constraints if name not in self.kept]
        self._cases: dict[frozenset[str], Case] = {frozenset(): optima.today}
        self.free = self._without(self.names)
        self.alone = {name: self._without([name]) for name in self._suspects()}
        if self.names:
            optima.search(optima.today, NEAR)
        self.binding = [name for name, case in self.alone.items() if self._gains(case)]
        self.steps = {name: step for name in self.binding if (step := self._step(name))}
        self._separate = self._separable()
        movable = [n for n in self.names if self.spec.constraints[n].kind != "physical"]
        mixed = 1 < len(movable) < len(self.names) and self._gains(self.free)
        self.movable = self._without(movable) if mixed else None

    def limits(self) -> Limits:
        optima, aim = self.optima, self.optima.aim
        # This may find a better optimum, so it comes before anything is read off.
        bounds = tuple(pressed_bounds(optima, todays_optimum(optima)))
        order = list(KINDS)
        costs = sorted(
            map(self._cost, self.spec.constraints), key=lambda c: (order.index(c.kind), -c.cost)
        )
        together = self._estimate(self.free) if self.names[1:] else None
        lifted = optima.codes[[self._row(self.free)]]
        beyond = bool(together and together.mean and predictions(aim.model, lifted)[0][1])
        differs = self.movable and optima.gain(self.free, self.movable) > 0
        movable = self._estimate(self.movable) if self.movable and differs else None
        return Limits(
            outcome=aim.name,
            unit=aim.goal.unit,
            optimum=describe(optima, self.measured, todays_optimum(optima)),
            bounds=tuple(bound for bound, sure in bounds if sure),
            doubtful_bounds=tuple(b.name for b, sure in bounds if b.bare and not sure),
            constraints=tuple(costs),
            sum_of_costs=sum(cost.cost for cost in costs),
            together=together,
            together_beyond_data=beyond,
            movable=movable,
            summary=" ".join(self._overview(costs, together, beyond, movable)),
        )

    def _why_kept(self, name: str) -> str:
        """Why lifting a constraint would mean nothing; empty if it would."""
        spec = self.spec
        if name in spec.outcome_rules:
            judged = name in self.optima.aim.utility.limits
            return "" if judged else "cannot be judged until its outcome has more results"
        parts = simplified(spec.rules[name]).conjuncts
        if not any(map(self._defines_recipes, parts)):
            return ""
        hint = "; to price its other parts, make each a constraint of its own" if parts[1:] else ""
        return f"is an equality that the runs keep, like a mixture's total, and is not lifted{hint}"

    def _defines_recipes(self, part: Node) -> bool:
        """Whether amounts are tied together, and the runs say nothing of recipes that are not."""
        amounts = [name for name in part.names if not self.spec.variables[name].choices]
        if part.op != "==" or len(amounts) < 2 or any(a.op == "nonzero" for a in part.args):
            return False
        grid = self.optima.today.region.grid
        anywhere = grid.spread(np.random.default_rng(0).random((64, len(grid.low))))
        gaps = []
        for codes in (self.measured.codes, anywhere):
            left, right = (evaluate(arg, by_name(self.spec, codes)) for arg in part.args)
            gaps.append(np.nan_to_num(np.abs(left - right)))
        exclusive = any(arg.op == "*" for arg in part.args) and Node("number") in part.args
        return not exclusive and bool(np.quantile(gaps[0], 0.8) <= 0.1 * np.median(gaps[1]))

    def _without(self, names: list[str]) -> Case:
        if (key := frozenset(names)) not in self._cases:
            self._cases[key] = self.optima.case(without(self.spec, names))
            self.optima.search(self._cases[key], self.optima.wide)
        return self._cases[key]

    def _suspects(self) -> list[str]:
        optima = self.optima
        if len(self.names) <= _FEW:
            return self.names
        row, grid = todays_optimum(optima), self.free.region.grid
        nudges = optima.rng.normal(size=(64, len(grid.low))) * 0.03 * grid.span * grid.numeric
        optima.keep(self.free.region.snap(optima.codes[row] + nudges))
        better = optima.codes[optima.allowed(self.free) & (optima.scores > optima.scores[row])]
        passed = optima.today.region.checks(better)
        return [name for name in self.names if name not in passed or not passed[name].all()]

    def _row(self, case: Case) -> int:
        row = self.optima.best(case)
        assert row is not None  # Today's optimum is allowed in every looser case.
        return row

    def _gains(self, case: Case) -> bool:
        optima = self.optima
        return optima.gain(case) > 0 and optima.surely_better(
            self._row(case), todays_optimum(optima)
        )

    def _estimate(self, case: Case) -> Estimate:
        if not self._gains(case):
            return Estimate(mean=0, low=0, high=0)
        return self.optima.estimate(case)

    def _step(self, name: str) -> tuple[Range, float, Case] | None:
        dials = [dial for dial in rule_dials(self.spec, name) if dial.side != "equal"]
        if not dials:
            return None
        span = tightest(self.optima, self.measured, dials)
        value = span.next_step()
        if (case := self.optima.moved(*span.dial.at(value))) is None:
            return None
        self.optima.search(case, NEAR)
        return span, value, case

    def _separable(self) -> dict[str, bool]:
        """A cost stands apart if it is the same with the others lifted as with them in force."""
        optima = self.optima
        if not self.names[1:] or not self._gains(self.free):
            return {}
        room = max(0.1 * optima.gain(self.free), 0.05 * optima.aim.spread)
        costs = {name: optima.gain(case) for name, case in self.alone.items()}
        if abs(sum(costs.values()) - optima.gain(self.free)) <= room:
            return dict.fromkeys(self.names, True)
        broken = optima.today.region.checks(optima.codes[[self._row(self.free)]])
        tangled = [n for n in self.alone if n in self.binding or not broken.get(n, [False])[0]]
        others = {n: self._without([m for m in self.names if m != n]) for n in tangled[:_FEW]}
        return {n: abs(optima.gain(self.free, c) - costs[n]) <= room for n, c in others.items()}

    def _cost(self, name: str) -> Cost:
        constraint, unit = self.spec.constraints[name], self.optima.aim.goal.unit
        gain = self._estimate(self.alone[name]) if name in self.binding else None
        cost = Cost(
            name=name,
            rule=constraint.rule,
            kind=constraint.kind,
            binding=False,
            cost=0,
            low=0,
            high=0,
            lifted=name not in self.kept,
            separate=self._separate.get(name),
            summary=f"{name} {self.kept.get(name, 'is slack: lifting it alone gains nothing')}.",
        )
        if not gain or not gain.mean:
            return cost
        optimum = describe(self.optima, self.measured, self._row(self.alone[name]))
        beyond = ", at a recipe beyond the data" if optimum.beyond_data else ""
        summary = f"{name} is binding: lifting it gains {estimated(gain, unit)}{beyond}."
        found: dict[str, object] = {"cost": gain.mean, "low": gain.low, "high": gain.high}
        found |= {"binding": True, "optimum": optimum, "beyond_data": optimum.beyond_data}
        if name in self.steps:
            span, value, case = self.steps[name]
            step = self.optima.estimate(case)
            found |= {"limit": span.dial.current, "step_to": value, "step_gain": step}
            summary += (
                f" A limit of {figure(value, 6)} on {span.dial.label}, not "
                f"{figure(span.dial.current, 6)}, gives {estimated(step, unit, signed=True)}."
            )
        return cost.model_copy(update=found | {"summary": summary})

    def _overview(
        self, costs: list[Cost], together: Estimate | None, beyond: bool, movable: Estimate | None
    ) -> list[str]:
        aim, unit = self.optima.aim, self.optima.aim.goal.unit
        binding = [cost.name for cost in costs if cost.binding]
        if not costs:
            return ["No constraint is declared."]
        if not binding and not (together and together.mean):
            return ["No constraint is binding."]
        sentences = [
            f"{listed(binding)} {'are' if binding[1:] else 'is'} binding: further gain means "
            "moving a limit, not searching harder."
            if binding
            else "No constraint is binding alone, since each has another behind it."
        ]
        if together:
            total = amount(sum(cost.cost for cost in costs), unit)
            where = ", beyond the data" if beyond else ""
            sentences.append(
                f"Lifted one at a time they sum to {total}; lifted together they gain "
                f"{estimated(together, unit)}{where}."
            )
        if movable:
            sentences.append(f"Lifting all but the physical gains {estimated(movable, unit)}.")
        if apart := [cost.name for cost in costs if cost.binding and cost.separate]:
            sentences.append(f"{listed(apart)} can be negotiated separately.")
        if tied := [cost.name for cost in costs if cost.separate is False]:
            sentences.append(
                f"Negotiate {listed(tied)} together: what one costs depends on the others."
                if tied[1:]
                else f"What {tied[0]} costs depends on the others."
            )
        if len(aim.spec.goals) > 1:
            sentences.append(f"Gains are in the blend of the goals, as its worth in {aim.name}.")
        return sentences
