"""Initial, classical and optimal designs, and power.

Names are imported on first use, so that `power` does not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nextbatch.design.basis import Sigma, Units
    from nextbatch.design.comparison import compare_recipes, never_varied
    from nextbatch.design.filling import space_filling
    from nextbatch.design.groups import plan_groups
    from nextbatch.design.options import KINDS, Options
    from nextbatch.design.plan import Design, make_design
    from nextbatch.design.staged import plan_stages
    from nextbatch.design.ttest import Standard

_HOMES = {
    "KINDS": "options",
    "Design": "plan",
    "Options": "options",
    "Sigma": "basis",
    "Standard": "ttest",
    "Units": "basis",
    "compare_recipes": "comparison",
    "make_design": "plan",
    "never_varied": "comparison",
    "plan_groups": "groups",
    "plan_stages": "staged",
    "space_filling": "filling",
}

__all__ = [
    "KINDS",
    "Design",
    "Options",
    "Sigma",
    "Standard",
    "Units",
    "compare_recipes",
    "make_design",
    "never_varied",
    "plan_groups",
    "plan_stages",
    "space_filling",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
