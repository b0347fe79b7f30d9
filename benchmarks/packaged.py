"""Further pools of real results, read from the wheels that `make peers` downloads."""

from functools import cache
from zipfile import ZipFile

import pandas as pd

from benchmarks.harness import ROOT

OLYMPUS = {
    "alkox": "maximize",
    "benzylation": "minimize",
    "colors_bob": "minimize",
    "colors_n9": "minimize",
    "fullerenes": "maximize",
    "hplc": "maximize",
    "photo_pce10": "minimize",
    "photo_wf3": "minimize",
    "snar": "minimize",
    "suzuki": "maximize",
}
"""Häse et al. 2021."""
SUMMIT = {
    "aniline": "baumgartner_aniline_cn_crosscoupling",
    **{f"reizman{case}": f"reizman_suzuki_case_{case}" for case in (1, 2, 3, 4)},
}
"""Yields of Baumgartner et al. 2019 and Reizman et al. 2016, from Felton et al. 2021."""


@cache
def read(name):
    """One row for each recipe, with repeats averaged."""
    if name in OLYMPUS:
        rows = _table("olymp", f"olympus/datasets/dataset_{name}/data.csv", header=None)
        rows = rows.add_prefix("x")
    else:
        path = f"summit/benchmarks/data/{SUMMIT[name]}.csv"
        rows = _table("summit", path, index_col=0, skiprows=[1])
        rows = rows.drop(columns="ton", errors="ignore")
    return rows.groupby(list(rows.columns[:-1]), as_index=False).mean()


def _table(package, path, **options):
    (wheel,) = (ROOT / "build" / "wheels").glob(f"{package}-*.whl")
    with ZipFile(wheel) as archive:
        return pd.read_csv(archive.open(path), **options)
