"""The files in data/reference that a spec names: descriptors and related campaigns."""

from pathlib import Path

import numpy as np
import pandas as pd

from nextbatch.errors import DataError, SpecError
from nextbatch.lab.cells import decimal_mark
from nextbatch.lab.fields import Field, fields_of
from nextbatch.lab.files import read_bytes, read_grid
from nextbatch.lab.folder import Folder
from nextbatch.lab.frames import as_table, read_table
from nextbatch.lab.report import MARKS, Report, read_column
from nextbatch.spec import Spec, columns
from nextbatch.spec.words import named


def within_reference(name: str) -> Path | None:
    """A named file's path inside data/reference; None if it would lie outside."""
    relative = Path(name.replace("\\", "/").removeprefix(f"{Folder.reference}/"))
    return None if relative.anchor or ".." in relative.parts else relative


def reference_file(root: Path, name: str) -> Path:
    """Only what is in data/reference is versioned with the campaign."""
    relative = within_reference(name)
    if relative is None or not (path := Folder(root).reference / relative).is_file():
        raise SpecError(f'params.yaml names "{name}". Put that file in {Folder.reference}.')
    return path


def resolve(spec: Spec, root: Path) -> Spec:
    """The spec with each file of descriptors written into it as a table."""
    fields = fields_of(spec)
    read = {
        name: v.model_dump(exclude_defaults=True)
        | {"descriptors": _descriptors(spec, fields[name], reference_file(root, v.descriptors))}
        for name, v in spec.variables.items()
        if isinstance(v.descriptors, str)
    }
    return spec.changed(variables=spec.variables | read) if read else spec


def _descriptors(spec: Spec, variable: Field, path: Path) -> dict[str, dict[str, float]]:
    """One column names the choices; each column with a number for every choice describes them."""
    grid = read_grid(read_bytes(path), path.name, {variable.key: variable})
    read = [[variable.read(cell) for cell in column] for column in grid.columns]
    key = max(range(len(read)), key=lambda p: len(set(read[p]) & set(variable.choices)))
    if missing := [f'"{choice}"' for choice in variable.choices if choice not in read[key]]:
        raise DataError(f"{path.name} has no row for {named('choice', missing)} of {variable.key}.")
    if twice := [f'"{choice}"' for choice in variable.choices if read[key].count(choice) > 1]:
        raise DataError(f"{path.name} has more than one row for {named('choice', twice)}.")
    rows = [read[key].index(choice) for choice in variable.choices]
    every = (cell for column in grid.columns for cell in column)
    mark = decimal_mark(every) or grid.mark
    found, report = {}, Report(grid, {h: Field(h, (h,)) for h in grid.headings}, {})
    for place, heading in enumerate(grid.headings):
        if place == key or not heading:
            continue
        one = report.fields[heading]
        amounts, faults = read_column(
            one,
            [grid.columns[place][row] for row in rows],
            MARKS.get(spec.lab.decimal) or decimal_mark(grid.columns[place]) or mark,
        )
        if not np.isnan(amounts).any():
            found[heading] = amounts
        for i, text in faults.items():
            # A column of words describes nothing, but a slip among numbers must not drop theirs.
            if "ambiguous" in text or 2 * len(faults) <= len(rows):
                report.fault([rows[i]], heading, text)
    report.refuse_if_faulty()
    if not found:
        raise DataError(f"{path.name} has no column with a number for each of {variable.key}.")
    return {
        choice: {heading: float(amounts[i]) for heading, amounts in found.items()}
        for i, choice in enumerate(variable.choices)
    }


def related_rows(spec: Spec, root: Path) -> pd.DataFrame:
    """The table of the related campaigns' results, each row marked with its source."""
    tables = []
    for source, name in spec.model.related.items():
        table = read_table(spec, reference_file(root, name))
        table[columns.RUN_ID] = f"{source}:" + table[columns.RUN_ID]
        tables.append(table.assign(**{columns.SOURCE: source}))
    if not tables:
        return as_table(spec, pd.DataFrame({columns.SOURCE: []}, dtype="str"))
    return as_table(spec, pd.concat(tables, ignore_index=True))
