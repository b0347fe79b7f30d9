"""The optimum found again at each value of one limit."""

from collections.abc import Sequence

import numpy as np

from nextbatch.advice.dials import Dial, rule_dials, tidy, variable_dials
from nextbatch.advice.measured import Measured, as_recipe
from nextbatch.advice.optima import NEAR, THOROUGH, Case, Optima
from nextbatch.advice.optimum import predictions
from nextbatch.advice.ranges import tightest
from nextbatch.advice.records import Estimate, Sweep, SweepPoint
from nextbatch.advice.words import estimated
from nextbatch.errors import SpecError, did_you_mean
from nextbatch.spec import Spec
from nextbatch.spec.words import amount, counted, figure, listed

MAX_POINTS = 100
_NONE = Estimate(mean=0, low=0, high=0)


def dials_of(spec: Spec, name: str, side: str | None) -> list[Dial]:
    """A variable or feature that one rule limits by itself stands for that rule."""
    if name in spec.constraints:
        dials = rule_dials(spec, name)
    else:
        naming = (n for n, c in spec.constraints.items() if name in c.rule)
        dials = [d for n in naming for d in rule_dials(spec, n) if d.label == name]
        if name in spec.variables:
            own = variable_dials(spec, name)
            ruled = {dial.side for dial in dials}
            fixed = [dial for dial in own if dial.side == "equal"]
            dials = fixed or dials + [dial for dial in own if dial.side not in ruled]
        elif not dials:
            hint = did_you_mean(name, [*spec.constraints, *spec.variables])
            raise SpecError(f'"{name}" is neither a constraint nor a variable. {hint}')
    if not dials:
        raise SpecError(
            f"{name} has no number to sweep. `nextbatch constraints` gives the cost of a rule on "
            "categories, and an observed variable needs a value in params.yaml."
        )
    if not (sided := [dial for dial in dials if side in (None, dial.side)]):
        sides = listed(dict.fromkeys(dial.side for dial in dials))
        raise SpecError(f'{name} has no limit on the side "{side}". It has {sides}.')
    return sided


class Sweeping:
    """Searches when it is made, and reads off the optima in `sweep`, after any other searches."""

    def __init__(
        self,
        optima: Optima,
        measured: Measured,
        dials: Sequence[Dial],
        values: Sequence[float] | None = None,
        points: int = 12,
    ) -> None:
        self.optima, self.range = optima, tightest(optima, measured, dials)
        self.dial = dial = self.range.dial
        if values is not None and not (0 < len(values) <= MAX_POINTS and np.isfinite(values).all()):
            raise SpecError(f"A sweep takes from 1 to {MAX_POINTS} finite values.")
        self.values = tidy([*values, dial.current]) if values else self.range.values(points)
        self.cases = {value: self._case(value) for value in self.values}
        # Loosest first: each optimum, pulled back within the next limit, is a good start there.
        cases = [case for value in self._loosening()[::-1] if (case := self.cases[value])]
        for place, case in enumerate(cases):
            optima.search(case, optima.wide if optima.wide is THOROUGH and not place % 4 else NEAR)

    def sweep(self) -> Sweep:
        optima, dial, aim = self.optima, self.dial, self.optima.aim
        self.rows = {v: row for v, c in self.cases.items() if (row := optima.best(c)) is not None}
        points = self._points()
        plateau, doubt = self._plateau(points) if dial.side != "equal" else (None, "")
        sentences = [self._what_a_step_buys(points), self._where_it_stops(points, plateau, doubt)]
        if beyond := [point for point in points.values() if point.beyond_data]:
            share = (
                "every value" if len(beyond) == len(self.rows) else f"{len(beyond)} of the values"
            )
            sentences.append(f"At {share} the optimum lies beyond the data.")
        if aim.tentative:
            sentences.append("All this is tentative: the model has not yet shown it can predict.")
        return Sweep(
            name=dial.name,
            quantity=dial.label,
            side=dial.side,
            current=dial.current,
            outcome=aim.name,
            unit=aim.goal.unit,
            points=tuple(points.values()),
            plateau=plateau,
            false_plateau=bool(doubt),
            summary=" ".join(filter(None, sentences)),
        )

    def _loosening(self) -> list[float]:
        return self.values[:: int(self.dial.looser)]

    def _case(self, value: float) -> Case | None:
        if value == self.dial.current:
            return self.optima.today
        try:
            return self.optima.moved(*self.dial.at(value))
        except SpecError:  # A bound that passes the other bound.
            return None

    def _points(self) -> dict[float, SweepPoint]:
        optima, values = self.optima, np.array(self.values)
        gaps = np.diff(values) / 2 if len(values) > 1 else np.array([self.range.width / 20])
        edges = [
            values[0] - gaps[0],
            *(values[1:] - gaps[: len(values) - 1]),
            values[-1] + gaps[-1],
        ]
        counts = np.histogram(self.range.runs, edges)[0]
        points = {
            value: SweepPoint(value=value, feasible=False, runs_near=int(count))
            for value, count in zip(self.values, counts, strict=True)
        }
        codes = optima.codes[list(self.rows.values())]
        sign = 0.0 if self.dial.side == "equal" else self.dial.looser
        for value, row, (predicted, beyond) in zip(
            self.rows, codes, predictions(optima.aim.model, codes), strict=True
        ):
            case = self.cases[value]
            assert case is not None
            found = {
                "feasible": True,
                "best": predicted.get(optima.aim.name),
                "gain": optima.estimate(case, sign * (value - self.dial.current)),
                "recipe": as_recipe(optima.spec, row),
                "beyond_data": beyond,
            }
            points[value] = points[value].model_copy(update=found)
        return points

    def _plateau(self, points: dict[float, SweepPoint]) -> tuple[float | None, str]:
        """Where the gain stops for good, and any reason to doubt a stretch without gain."""
        order = [value for value in self._loosening() if value in self.rows]
        gains = np.array([(points[value].gain or _NONE).mean for value in order])
        flat = max(0.02 * np.ptp(gains), 0.01 * self.optima.aim.spread)
        stretches, start = [], 0
        while start < len(order) - 1:
            end = int(np.flatnonzero(gains <= gains[start] + flat)[-1])
            if end > start and abs(order[end] - order[start]) >= 0.08 * np.ptp(order):
                stretches.append((order[start], order[end]))
            start = max(end, start + 1)
        plateau = next((first for first, last in stretches if last == order[-1]), None)
        for first, last in sorted(stretches, key=lambda ends: -abs(ends[1] - ends[0])):
            if reason := self._doubt(first, last, first == plateau and points[first].beyond_data):
                return plateau, (
                    f"The plateau past {figure(first, 6)} may only be the model returning to its "
                    f"mean: {reason}. Try a run there before believing it."
                )
        return plateau, ""

    def _doubt(self, first: float, last: float, beyond_data: bool) -> str:
        """A stretch without gain is doubtful where recipes could go along it and few runs have."""
        optima, span, sign = self.optima, self.range, self.dial.looser
        case, reach = self.cases[last], np.ptp(self.values)
        assert case is not None
        here = sign * float(span.of(optima.codes[[self.rows[first]]])[0])
        possible = sign * span.of(optima.codes[optima.allowed(case)])
        furthest = min(float(np.nanmax(possible)), sign * last)
        if furthest - here <= 0.05 * reach:  # Another limit has taken over.
            return ""
        runs = np.sort(sign * span.runs)
        runs = runs[(runs > here) & (runs <= furthest + 1e-9 * reach)]
        # The widest gap with no more than a fiftieth of the runs in it.
        marks, strays = np.array([here, *runs, furthest]), min(len(runs), len(span.runs) // 50)
        gaps = marks[strays + 1 :] - marks[: -strays - 1]
        low, high = marks[gaps.argmax()], marks[gaps.argmax() + strays + 1]
        settable = ((possible > low) & (possible < high)).any()  # Not so between listed values.
        wide = settable and high - low >= 0.25 * reach
        if not (wide or len(runs) < 2):
            return "the optimum there is beyond the data" * beyond_data
        inside = int(((runs > low) & (runs < high)).sum()) if wide else len(runs)
        low, high = sorted([sign * low, sign * high])
        has = (
            f"only {counted(inside, 'run')} {'has' if inside == 1 else 'have'}"
            if inside
            else "no run has"
        )
        return f"{has} {self.dial.label} between {figure(low)} and {figure(high)}"

    def _what_a_step_buys(self, points: dict[float, SweepPoint]) -> str:
        dial, aim = self.dial, self.optima.aim
        others = [
            p for value in self._loosening() if (p := points[value]).gain and value != dial.current
        ]
        looser = [p for p in others if (p.value - dial.current) * dial.looser > 0]
        gaining = [p for p in looser if p.gain and p.gain.mean > 0]
        if not others:
            return f"No other value tried for {dial.name} leaves any recipe."
        point = (gaining or looser or others[::-1])[0]
        assert point.gain is not None
        words = ("up to", "down to") if looser else ("at most", "at least")
        word = "at" if dial.side == "equal" else words[dial.side == "min"]
        value = amount(point.value, aim.spec.unit(dial.label), 6)
        change = f"{dial.label} {word} {value}, not {figure(dial.current, 6)},"
        if looser and not gaining and dial.side != "equal":
            return f"Loosening {dial.name} from {figure(dial.current, 6)} gains nothing."
        return f"{change} gives {estimated(point.gain, aim.goal.unit, signed=True)}."

    def _where_it_stops(
        self, points: dict[float, SweepPoint], plateau: float | None, doubt: str
    ) -> str:
        unit, order = self.optima.aim.goal.unit, [v for v in self._loosening() if v in self.rows]
        if len(order) < 3:
            return doubt
        if self.dial.side == "equal":
            top = max(order, key=lambda value: (points[value].gain or _NONE).mean)
            runs = counted(points[top].runs_near, "run")
            return f"The best value tried is {figure(top, 6)}, with {runs} near it."
        last = order[-1] if plateau is None else plateau
        if last == self.dial.current:
            return doubt
        gain = estimated(points[last].gain or _NONE, unit, signed=True)
        if plateau is None:
            return f"The gain goes on to {figure(last, 6)}, where it is {gain}. {doubt}".strip()
        if (last - self.dial.current) * self.dial.looser > 0:
            return f"The gain stops at {figure(last, 6)}, with {gain}. {doubt}".strip()
        return f"It could be tightened to {figure(last, 6)} at almost no loss. {doubt}".strip()
