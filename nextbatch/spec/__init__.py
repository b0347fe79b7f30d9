"""params.yaml as frozen records, and the expression language. Imports neither pandas nor torch."""

from nextbatch.spec.base import Setting
from nextbatch.spec.campaign import Spec
from nextbatch.spec.load import SpecLike, load_spec, parse_spec
from nextbatch.spec.outcomes import Constraint, Outcome
from nextbatch.spec.records import Finding, Record
from nextbatch.spec.variables import Variable

__all__ = [
    "Constraint",
    "Finding",
    "Outcome",
    "Record",
    "Setting",
    "Spec",
    "SpecLike",
    "Variable",
    "load_spec",
    "parse_spec",
]
