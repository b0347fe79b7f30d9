"""Random spaces that are known to hold a recipe, and a check that shares no code with ours."""

import math
from fractions import Fraction

import numpy as np

from nextbatch.spec import load_spec


def spec_of(variables, constraints=None, outcomes=None, **sections):
    outcomes = outcomes or {"y": {"goal": "maximize"}}
    parts = {"variables": variables, "constraints": constraints or {}, "outcomes": outcomes}
    return load_spec(parts | sections)


def amounts(names, high=1, **settings):
    return {name: {"min": 0, "max": high, **settings} for name in names}


def random_space(seed):
    """Variables and rules, built around one recipe so that the rules can be met."""
    rng = np.random.default_rng(seed)
    variables, point = {}, {}
    for name in "abcdefgh"[: rng.integers(3, 9)]:
        step = float(rng.choice([0.1, 0.25, 1, 5]))
        point[name] = round(step * int(rng.integers(2, 15)), 2) if rng.random() < 0.8 else 0.0
        variables[name] = [
            {"min": 0, "max": 20 * step},
            {"min": 0, "max": 20 * step, "step": step},
            {"min": 0, "max": 20 * step, "step": step, "min_nonzero": 2 * step},
            {"min": 0, "max": 20 * step, "min_nonzero": 1.5 * step},
            {"values": sorted({0, point[name], step, 16 * step})},
        ][rng.choice(5, p=[0.25, 0.35, 0.15, 0.1, 0.15])]
    names, rules = list(variables), []
    for kind in rng.choice(10, rng.integers(1, 5), replace=False):
        a, b, c = some = [str(name) for name in rng.permutation(names)[:3]]
        many = [str(name) for name in rng.permutation(names)[: rng.integers(3, len(names) + 1)]]
        x, y, z = (point[name] for name in some)
        rules.append(
            [
                f"{' + '.join(many)} == {round(sum(point[name] for name in many), 2)}",
                f"0.9 * {a} + 0.08 * {b} - {c} <= {0.9 * x + 0.08 * y - z + 0.2:.3f}",
                f"{x / (y + z) * 0.8:.3f} <= {a} / ({b} + {c}) <= {x / (y + z) * 1.2 + 0.01:.3f}"
                if y + z
                else f"{a} >= {b}",
                f"({a} - {x}) ** 2 + ({b} - {y}) ** 2 < {1 + x + y:.2f}",
                f"nonzero({', '.join(many)}) <= {max(sum(point[n] > 0 for n in many), 1)}",
                f'kind != "q" or {a} == 0',
                'not (kind == "r" and maker == "v")',
                f"{a} * {b} >= {x * y * 0.9:.3f}",
                f"{a} <= {x} or {b} >= {c} + 1",
                f"{a} + 2 * {b} == {round(x + 2 * y, 2)}",
            ][kind]
        )
    variables |= {"kind": {"choices": ["p", "q", "r"]}, "maker": {"choices": ["u", "v"]}}
    variables["heat"] = {"min": 20, "max": 200, "step": 10, "shared": bool(rng.random() < 0.3)}
    return variables, {f"rule{i}": rule for i, rule in enumerate(rules)}


class Nearly:
    """A number in exact arithmetic whose comparisons forgive a relative 1e-9, as documented."""

    def __init__(self, value):
        self.value = value.value if isinstance(value, Nearly) else Fraction(str(value))

    def _sign(self, other):
        other = Nearly(other).value
        if math.isclose(self.value, other, rel_tol=1e-9):
            return 0
        return self.value - other


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "pow"):
    setattr(
        Nearly,
        f"__{_name}__",
        lambda a, b, op=f"__{_name}__": Nearly(getattr(a.value, op)(Nearly(b).value)),
    )
for _name in ("lt", "le", "gt", "ge", "eq"):
    setattr(Nearly, f"__{_name}__", lambda a, b, op=f"__{_name}__": getattr(a._sign(b), op)(0))


def assert_makeable(variables, rules, recipes):
    """Reads each amount as a person would, from its printed digits."""
    for row in recipes[list(variables)].to_dict("records"):
        for name, variable in variables.items():
            if listed := variable.get("choices") or variable.get("values"):
                assert row[name] in listed
                continue
            amount = Fraction(repr(row[name]))
            assert variable["min"] <= row[name] <= variable["max"], (name, row)
            assert amount == 0 or row[name] >= variable.get("min_nonzero", 1e-9), (name, row)
            if "step" in variable:
                assert (amount - variable["min"]) % Fraction(str(variable["step"])) == 0, row
        scope = {n: v if isinstance(v, str) else Nearly(v) for n, v in row.items()}
        for rule in rules.values():
            counting = {"nonzero": lambda *parts: sum(part.value != 0 for part in parts)}
            assert eval(rule, counting, scope), (rule, row)
