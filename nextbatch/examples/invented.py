"""Simulated labs for the coating and reaction examples.

The formulas are invented to behave plausibly. They were fitted to no measurement, and say nothing
about real coatings or reactions.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_LIGANDS = {  # How fast it couples, and the temperature in °C at which its catalyst dies.
    "PPh3": (0.3, 88.0),
    "dppf": (0.55, 112.0),
    "SPhos": (1.0, 102.0),
    "XPhos": (1.25, 90.0),
    "PCy3": (0.45, 98.0),
}
_BASES = {"K2CO3": 0.6, "K3PO4": 1.0, "Cs2CO3": 0.85}
_SOLVENTS = {  # How fast the coupling is in it, and the share that is lost to side reactions.
    "toluene": (0.55, 0.05),
    "dioxane": (1.0, 0.03),
    "DMF": (0.8, 0.2),
    "ethanol": (1.4, 0.28),
}


def coating(recipes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Pendulum hardness, cupping depth and viscosity.

    Acrylic, silica and a full cure harden the film; urethane keeps it flexible; crosslinker that
    finds no resin to react with softens it; and solvent thins the paint, but lingers in the film.
    """
    acrylic, urethane, crosslinker, silica, solvent, heat = (
        recipes[name].to_numpy(dtype=float)
        for name in ("acrylic", "urethane", "crosslinker", "silica", "solvent", "cure_temperature")
    )
    soft, dose = urethane / (acrylic + urethane), crosslinker / (acrylic + urethane)
    filler = silica / (100 - solvent)
    network = _logistic((heat - 108) / 12) * (1 - np.exp(-dose / 0.09))
    spare = np.maximum(dose - 0.2, 0)
    softening = 120 * spare + 20 * soft + 0.9 * (solvent - 25)
    hardness = 55 + 125 * network * (1 - 0.55 * soft) + 260 * filler - softening
    overbaked = _logistic((heat - 148) / 6)
    flexibility = (2 + 9 * (1 - np.exp(-2.6 * soft))) * (
        1 - 0.3 * network**2 - 0.25 * overbaked - 14 * filler**2
    )
    viscosity = 620 * np.exp(-0.06 * (solvent - 30) + 0.075 * silica + 0.7 * (soft - 0.4))
    noise = rng.standard_normal((3, len(recipes)))
    measured = {
        "hardness": np.maximum(hardness + 3 * noise[0], 1).round(),
        "flexibility": np.maximum(flexibility + 0.2 * noise[1], 0.1).round(1),
        "viscosity": (viscosity * np.exp(0.04 * noise[2])).round(-1),
    }
    return pd.DataFrame(measured, index=recipes.index)


def reaction(recipes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The yield of a first-order coupling, sped up by heat until heat kills the catalyst."""
    activity, endures = np.array([_LIGANDS[name] for name in recipes["ligand"]]).reshape(-1, 2).T
    medium, lost = np.array([_SOLVENTS[name] for name in recipes["solvent"]]).reshape(-1, 2).T
    base = np.array([_BASES[name] for name in recipes["base"]])
    heat, catalyst, hours = (
        recipes[name].to_numpy(dtype=float) for name in ("temperature", "catalyst", "time")
    )
    rate = 0.15 * activity * medium * base * catalyst**0.8 * np.exp((heat - 80) / 28)
    alive = 1 - 0.75 * _logistic((heat - endures - 8) / 7)
    share = (1 - np.exp(-rate * hours**0.8)) * alive * (1 - lost)
    measured = 100 * share + 2 * rng.standard_normal(len(recipes))
    return pd.DataFrame({"yield": measured.clip(0, 100).round(1)}, index=recipes.index)


def _logistic(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-x)))
