"""Time and memory for a batch of 8 from 60 results, in spaces that cannot be listed.

Each case runs in a process of its own. Seconds are CPU time for fitting and choosing.
"""

import time

import numpy as np
import pandas as pd
import psutil

from benchmarks import harness

RESULTS, BATCH = 60, 8


def parts(n, **settings):
    names = [f"part{i}" for i in range(n)]
    variables = {name: {"min": 0, "max": 100, "step": 0.5, **settings} for name in names}
    return variables, {"total": " + ".join(names) + " == 100"}


def mixture():
    variables, rules = parts(20)
    return variables, rules | {"ratio": "0.3 <= part0 / (part1 + part2) <= 0.5"}, None


def few_of_many():
    variables, rules = parts(50, min_nonzero=2)
    return variables, rules | {"simple": f"nonzero({', '.join(variables)}) <= 5"}, None


def categories():
    variables = {f"kind{i}": {"choices": list("ABCDEFGHIJ")} for i in range(10)}
    return variables, {"clash": 'not (kind0 == "A" and kind1 == "B")'}, None


def million():
    variables = {f"x{i}": {"min": 0, "max": 1} for i in range(10)}
    pool = pd.DataFrame(np.random.default_rng(0).random((1_000_000, 10)), columns=list(variables))
    return variables, {"cap": "x0 + x1 <= 1.5"}, pool


def contradiction():
    variables, rules = parts(20)
    rules |= {f"cap{i}": f"part{i} + part{i + 1} <= 70" for i in range(10)}
    return variables, rules | {"much": "part15 >= 60", "ratio": "part16 / part15 >= 1"}, None


CASES = {
    "20-part mixture in 0.5% steps, with a ratio rule": mixture,
    "At most 5 of 50 ingredients, each 0 or at least 2%": few_of_many,
    "Ten categories of ten levels": categories,
    "A pool of a million rows": million,
    "3 of 13 rules contradict each other: the error": contradiction,
}


def response(spec, codes, rng):
    """Smooth, with interactions and a little noise."""
    shares = codes / [variable.bounds[1] for variable in spec.variables.values()]
    slopes = rng.normal(size=(codes.shape[1], 2))
    signal = shares @ slopes[:, 0] + np.sin(2 * shares @ slopes[:, 1])
    return signal + rng.normal(0, 0.05 * signal.std(), len(codes))


def case(planner, title):
    """CPU seconds, peak gigabytes, and what came of it."""
    import nextbatch.api
    from nextbatch.errors import InfeasibleError
    from nextbatch.search import Region, choose  # noqa: F401  (so that no import is timed)
    from nextbatch.spec import load_spec
    from nextbatch.spec.recipes import feasible, to_codes, to_recipes

    variables, rules, pool = CASES[title]()
    outcomes = {"y": {"goal": "maximize"}}
    spec = load_spec({"variables": variables, "outcomes": outcomes, "constraints": rules})
    rng, started = np.random.default_rng(0), time.process_time()
    try:
        codes = Region(spec).sample(RESULTS, rng)
    except InfeasibleError as error:
        named = [name for name in rules if f" {name}:" in str(error)]
        return time.process_time() - started, peak(), f"names {', '.join(named)}"
    results = to_recipes(spec, codes).assign(y=response(spec, codes, rng))
    started = time.process_time()
    batch = nextbatch.api.suggest(spec, results, BATCH, pool).drop_duplicates(list(variables))
    seconds = time.process_time() - started
    return seconds, peak(), f"{feasible(spec, to_codes(spec, batch)).sum()} distinct and feasible"


def peak():
    if psutil.WINDOWS:
        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if psutil.MACOS else 1e6)


def main():
    harness.options(__doc__).parse_args()
    rows = []
    for title in CASES:
        ((seconds, gigabytes, result),) = harness.measure(
            "benchmarks.hard_spaces:case", "nextbatch", [[title]]
        )
        rows.append([title, f"{seconds:.1f}", f"{gigabytes:.2f}", result])
    harness.print_table(["Space", "CPU seconds", "Peak GB", "Result"], rows)


if __name__ == "__main__":
    main()
