"""What to weigh for a run of the lab's size, and the amounts that come back in those columns."""

import numpy as np

from nextbatch.lab.book import Book
from nextbatch.lab.cells import plain, same
from nextbatch.lab.fields import Field
from nextbatch.lab.report import Report
from nextbatch.spec import Spec, columns

_WHOLES = {"%": 100.0, "wt%": 100.0, "mass%": 100.0, "vol%": 100.0, "fraction": 1.0}


def weighing(spec: Spec) -> dict[str, tuple[Field, float]]:
    """For each variable that scales with the size of a run: its column, and the factor."""
    found, size, unit = {}, spec.lab.run_size or 0.0, spec.lab.run_unit
    for name in spec.recipe_variables if size else ():
        mass, _, per = spec.unit(name).rpartition("/")
        if mass and plain(per) == plain(unit):
            factor = size
        elif whole := _WHOLES.get(plain(spec.unit(name))):
            mass, factor = unit, size / whole
        else:
            continue
        heading = f"weigh {name} ({mass.strip()} for {size:g} {unit})"
        found[name] = Field(f"_weigh_{name}", (heading,)), factor
    return found


def weighed(amount: float, factor: float) -> float:
    return float(f"{amount * factor:.6g}")


def take_weighings(report: Report, book: Book) -> None:
    """An amount changed in a run sheet's column of what to weigh is the amount as made."""
    for name, (one, factor) in weighing(book.spec).items():
        found = report.values.pop(one.key, None)
        if found is None or columns.RUN_ID not in report.values:
            continue
        amounts = report.values.setdefault(name, np.full(len(report), np.nan))
        for place in np.flatnonzero(~np.isnan(found)):
            run = book.runs.get(report.values[columns.RUN_ID][place])
            planned = run.plan.get(name) if run else None
            if not isinstance(planned, float) or same(found[place], weighed(planned, factor)):
                continue
            if np.isnan(amounts[place]) or same(amounts[place], planned):
                amounts[place] = float(f"{found[place] / factor:.10g}")
            elif abs(found[place] - amounts[place] * factor) > 0.005 * abs(found[place]):
                text = f'this disagrees with "{report.heading(name)}". Change only one of the two.'
                report.fault([place], one.key, text)
