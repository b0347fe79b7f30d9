"""Every stage runs on every kind of campaign, and proposes only what can be made."""

import numpy as np
import pandas as pd
import pytest

from nextbatch import lab
from nextbatch.audit.past import recompute
from nextbatch.flows.start import start
from nextbatch.spec.recipes import feasible, to_codes
from nextbatch.tasks.stored import Stored

X = "a: {min: 0, max: 10, step: 0.5}, b: {min: 0, max: 10}"
C = "c: {choices: [None, '007', =x]}"
Y = "outcomes: {y: {goal: maximize}}"


def rows(n=14):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(0, 21, n) / 2, "b": rng.uniform(0, 10, n).round(2)})
    frame["c"] = np.resize(["None", "007", "=x"], n)
    frame["y"] = (30 - (frame.a - 6) ** 2 / 2 + frame.b + rng.normal(0, 0.3, n)).round(2)
    return frame.assign(z=(frame.a + frame.b + rng.normal(0, 0.3, n)).round(2))


AGED = pd.concat(
    rows(8).assign(run_id=list("ABCDEFGH"), age=age, y=lambda r, k=k: r.y * k)
    for age, k in ((7, 0.6), (28, 1.0))
)
CASES = {
    "one variable": (f"variables: {{b: {{min: 0, max: 10}}}}\n{Y}", rows()),
    "categories only": (
        f"variables: {{{C}, d: {{choices: [p, q, r], blank: p}}}}\n{Y}",
        rows().assign(d="p"),
    ),
    "exhausted": (f"variables: {{{C}}}\n{Y}", rows()),
    "no goal": (f"variables: {{{X}}}\noutcomes: {{y: {{}}}}", rows()),
    "constant results": (f"variables: {{{X}}}\n{Y}", rows().assign(y=3.0)),
    "one recipe": (f"variables: {{{X}}}\n{Y}", rows().assign(a=1, b=2)),
    "a window": (
        f"variables: {{{X}, {C}}}\noutcomes: {{y: {{goal: match, window: [28, 29]}}}}",
        rows(),
    ),
    "a computed goal": (
        f"variables: {{{X}}}\noutcomes: {{y: {{}}, cost: {{goal: minimize, formula: a + b}}}}\n"
        "constraints: {strong: y >= 30}",
        rows(),
    ),
    "a limit that no run meets": (
        f"variables: {{{X}}}\noutcomes: {{y: {{goal: minimize}}, z: {{}}}}\n"
        "constraints: {k: z >= 40}",
        rows(),
    ),
    "a limit with no results": (
        f"variables: {{{X}}}\noutcomes: {{y: {{goal: maximize}}, w: {{}}}}\n"
        "constraints: {k: w < 1}",
        rows(),
    ),
    "a ratio of zeros": (
        f"variables: {{{X}}}\nfeatures: {{r: a / b, l: log(a)}}\n{Y}",
        rows().assign(b=lambda r: r.b * (r.index > 2), a=lambda r: r.a * (r.index > 0)),
    ),
    "observed, shared and a control": (
        f"variables: {{a: {{values: [2, 4, 6], shared: true}}, b: {{min: 0, max: 10}}, "
        f"z: {{min: 0, max: 20, observed: true}}}}\n{Y}\nbatch: {{control: {{b: 5}}}}",
        rows(),
    ),
    "ages": (
        f"variables: {{{X}, age: {{values: [7, 28]}}}}\n"
        "outcomes: {y: {goal: maximize, at: {age: 28}}, z: {}}\nconstraints: {k: z <= 12}",
        AGED[:-3],
    ),
    "only early ages": (
        f"variables: {{{X}, age: {{values: [7, 28]}}}}\n"
        "outcomes: {y: {goal: maximize, at: {age: 28}}}",
        AGED[:8],
    ),
    "censored and unmakeable": (
        f"variables: {{{X}}}\n{Y}",
        rows().assign(y=lambda r: ["<20", ">35", "could not be made", "spoiled", *r.y[4:]]),
    ),
    "all censored": (f"variables: {{{X}}}\n{Y}", rows().assign(y="<1")),
    "only a related campaign": (
        f"variables: {{{X}}}\n{Y}\nmodel: {{related: {{old: old.csv}}}}",
        None,
    ),
    "a designed start": (
        f"variables: {{{X}, {C}}}\n{Y}\nbatch: {{initial_design: d_optimal}}",
        None,
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_the_stages_run(case, tmp_path):
    params, results = CASES[case]
    rows().to_csv(tmp_path / "old.csv", index=False)
    folder = lab.Folder(tmp_path / "campaign")
    start(folder, params, results, tmp_path)

    recompute(folder)

    stored = Stored(folder)
    batch = stored.proposal.batch.frame()
    assert batch.empty == (case == "exhausted"), stored.proposal.note
    assert feasible(stored.spec, to_codes(stored.spec, batch)).all()
    said = " ".join([*stored.advice.summary()["sentences"], *(f.summary for f in stored.findings)])
    assert not {"nan", "inf", "-inf"} & set(said.replace(",", " ").replace("%", " ").split()), said
