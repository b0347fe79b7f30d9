"""A search space or a saved session of ALchemist 0.4, as a params.yaml and its results."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from nextbatch.errors import DataError, did_you_mean
from nextbatch.lab.cells import text_of
from nextbatch.lab.fields import split_unit
from nextbatch.lab.files import decode, read_bytes
from nextbatch.lab.params import Params, identifier, weighted_sum
from nextbatch.spec import parse_spec

NOISE_SD = "Noise SD"
_BOOKKEEPING = {"Noise", "Iteration", "Reason", "ProvenanceId", "WholePlot", "Subplot", "RunOrder"}

Json = Mapping[str, Any]


def from_alchemist(
    path: str | PathLike[str], outcome: str | None = None, minimize: bool = False
) -> tuple[str, pd.DataFrame | None]:
    """The text of params.yaml, and the experiments, if there are any, as a results file has them.

    `outcome` names the outcome of a bare search space, or picks the one goal of a session.
    """
    path = Path(path)
    try:
        saved = json.loads(decode(read_bytes(path), path.name))
    except json.JSONDecodeError as error:
        raise DataError(f"{path.name}, line {error.lineno}: not valid JSON. {error.msg}.") from None
    except RecursionError:
        raise DataError(f"{path.name} is nested too deeply to be ALchemist's.") from None
    try:
        text, results = _convert(
            {"variables": saved} if isinstance(saved, list) else saved, outcome, minimize
        )
    except DataError as error:
        raise DataError(f"{path.name}: {error}") from None
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DataError(
            f"{path.name} is not a search space or a session as ALchemist saves them: {cause}."
        ) from error
    parse_spec(text, f"The params.yaml made from {path.name}")
    return text, results


def _convert(saved: Json, outcome: str | None, minimize: bool) -> tuple[str, pd.DataFrame | None]:
    space = saved.get("search_space", saved)
    results = _experiments(saved)
    params, names = Params(), dict[str, str]()
    params.note("", "Imported from ALchemist. Read each CHECK before you make the first batch.")
    if (title := saved.get("metadata", {}).get("name")) not in (None, "", "Untitled Session"):
        params.put("", "name", title)
    params.note("variables", "CHECK: give each amount the step that the lab can weigh or set.")
    for variable in space["variables"]:
        heading = variable["name"]
        name = identifier(split_unit(heading)[0], names.values())
        if settings := _variable(params, variable, results):
            names[heading] = name
            params.put(
                "variables", name, settings | {"column": heading if heading != name else None}
            )
    for derived in space.get("derived_variables") or ():
        params.note(
            "features",
            f"CHECK: ALchemist does not save the formula of {derived['name']}, which came from "
            f"{', '.join(derived['input_cols'])}. Write it here.",
        )
    known = {variable["name"] for variable in space["variables"]} | _BOOKKEEPING | {NOISE_SD}
    targets = saved.get("experiments", {}).get("target_columns") if len(results) else None
    targets = targets or [h for h in results if h not in known] or [outcome or "Output"]
    _outcomes(params, saved, _goals(saved, targets, outcome, minimize), names, NOISE_SD in results)
    _constraints(params, saved, space, names)
    results = results.reindex(columns=list(dict.fromkeys([*results, *targets])))
    return params.text(), results if len(results) else None


def _experiments(saved: Json) -> pd.DataFrame:
    """Those that are only staged come last, with no results, and so will be pending."""
    done = saved.get("experiments", {}).get("data") or []
    staged = saved.get("staged_experiments") or []
    waiting = [one["inputs"] for one in staged if one.get("status") in ("pending", "running")]
    results = pd.DataFrame([*done, *waiting])
    if "Noise" in results and results["Noise"].notna().any():
        results[NOISE_SD] = results["Noise"].astype(float) ** 0.5  # ALchemist keeps a variance
    return results


def _variable(params: Params, variable: Json, results: pd.DataFrame) -> dict[str, Any] | None:
    name, kind = variable["name"], variable["type"].casefold()
    observed = kind == "context" or variable.get("role") == "observed"
    settings: dict[str, Any]
    if kind == "categorical":
        choices = variable["values" if "values" in variable else "categories"]
        settings = {"choices": [text_of(choice) for choice in choices]}
    elif kind == "discrete":
        settings = {"values": variable["allowed_values"]}
    elif kind not in ("real", "integer", "context"):
        raise DataError(f'the variable "{name}" has the unknown type "{kind}".')
    elif observed and variable.get("min") is None:
        if name not in results or results[name].isna().all():
            params.note("variables", f"CHECK: {name} is observed, but has no range. Add it here.")
            return None
        settings = {"min": float(results[name].min()), "max": float(results[name].max())}
    else:
        step = 1 if kind == "integer" else None
        settings = {"min": variable["min"], "max": variable["max"], "step": step}
    if variable.get("description"):
        params.note("variables", variable["description"])
    return settings | {
        "unit": variable.get("unit"),
        "observed": observed or None,
        "hard_to_change": variable.get("changes") in ("hard", "very_hard") or None,
    }


def _goals(
    saved: Json, targets: list[str], outcome: str | None, minimize: bool
) -> dict[str, str | None]:
    """Each target's direction, or "" if nothing says which, or None if it is no goal.

    ALchemist is told the direction at each suggestion, and saves it only with a locked decision.
    """
    if outcome is not None and outcome not in targets:
        raise DataError(f'there is no result "{outcome}". {did_you_mean(outcome, targets)}')
    goals = ["minimize" if minimize else ""] * len(targets)
    for entry in [] if minimize else saved.get("audit_log", {}).get("entries") or []:
        if locked := (entry.get("parameters", {}).get("parameters") or {}).get("goal"):
            goals = [locked] * len(targets) if isinstance(locked, str) else locked
    return {t: g if outcome in (None, t) else None for t, g in zip(targets, goals, strict=True)}


def _outcomes(
    params: Params, saved: Json, goals: Mapping[str, str | None], names: dict[str, str], noisy: bool
) -> None:
    for heading, goal in goals.items():
        names[heading] = name = identifier(split_unit(heading)[0], names.values())
        if goal == "":
            params.note("outcomes", f"CHECK: the file does not say that more {name} is better.")
        outcome = {
            "goal": goal or (None if goal is None else "maximize"),
            "unit": (saved.get("objective_metadata") or {}).get(heading, {}).get("unit"),
            "column": heading if heading != name else None,
            "noise_column": NOISE_SD if noisy and len(goals) == 1 else None,
        }
        params.put("outcomes", name, outcome)


def _constraints(params: Params, saved: Json, space: Json, names: Mapping[str, str]) -> None:
    for given in space.get("constraints") or ():
        left = weighted_sum((float(w), names[name]) for name, w in given["coefficients"].items())
        sign = {"equality": "==", "inequality": "<="}[given["type"]]
        params.rule(given.get("name") or "rule", f"{left} {sign} {float(given['rhs']):.15g}")
    for given in saved.get("outcome_constraints") or ():
        name, side = names[given["objective_name"]], given["bound_type"]
        sign = {"lower": ">=", "upper": "<="}[side]
        params.rule(f"{name}_{side}", f"{name} {sign} {float(given['value']):.15g}")
