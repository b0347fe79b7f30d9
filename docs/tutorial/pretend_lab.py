"""Stands in for the lab in the tutorial: `python pretend_lab.py SHEET OUT` fills in a run sheet."""

import sys

import numpy as np
import pandas as pd


def shear(sheet, rng):
    """An invented epoxy: strongest with 0.45 parts of hardener to resin, some filler and heat."""
    ratio = sheet["Hardener (g)"] / sheet["Resin (g)"]
    mix = np.exp(-(((ratio - 0.45) / 0.25) ** 2) - ((sheet["Filler (g)"] - 18) / 30) ** 2)
    cure = 1 - np.exp(-(sheet["Cure (C)"] - 10) / 45)
    primer = np.where(sheet["Primer"] == "silane", 1.15, 1.0)
    return (3 + 24 * mix * cure * primer + rng.normal(0, 0.5, len(sheet))).round(1)


if __name__ == "__main__":
    sheet = pd.read_csv(sys.argv[1])
    sheet["Shear (MPa)"] = shear(sheet, np.random.default_rng(0))
    sheet.to_csv(sys.argv[2], index=False)
