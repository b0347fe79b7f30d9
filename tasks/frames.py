"""Data frames in the stages' files, such that reading gives back exactly what was written."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from nextbatch.spec import Record, Spec, columns

_TEXT = (columns.RUN_ID, columns.SOURCE, columns.WHY, columns.DROPPED)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = {
        name: frame[name].str.replace(r"^(?=\s*[-+=@'])", "'", regex=True)
        for name in frame.columns
        if pd.api.types.is_string_dtype(frame[name])
    }
    frame.assign(**guarded).to_csv(path, index=False, lineterminator="\n", encoding="utf-8")


def read_csv(spec: Spec, path: Path) -> pd.DataFrame:
    """A category such as "None" or "007" stays text."""
    text = [*_TEXT, *(name for name, variable in spec.variables.items() if variable.choices)]
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, "str"),
        keep_default_na=False,
        na_values=[""],
    )
    for name in frame.columns.intersection(text):
        frame[name] = frame[name].fillna("").str.removeprefix("'")
    return frame


class Rows(Record):
    """A small frame inside a JSON file."""

    names: list[str]
    rows: list[list[Any]]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        cells = frame.astype(object).where(frame.notna(), None)
        return cls(names=list(frame.columns), rows=cells.to_numpy().tolist())

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=self.names).fillna(np.nan).infer_objects()

    def dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.names, row, strict=True)) for row in self.rows]
