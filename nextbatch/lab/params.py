"""Writing a params.yaml that a person will go on to edit."""

import json
import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from nextbatch.spec import columns
from nextbatch.spec.expression import FUNCTIONS

_WIDTH = 98
_TAKEN = {*columns.RESERVED, *FUNCTIONS, "and", "or", "not", "true", "false", "null"}


@dataclass
class Params:
    """The text of a params.yaml, section by section, with comments."""

    sections: dict[str, list[str]] = field(
        default_factory=lambda: {
            part: [] for part in ("", "variables", "features", "outcomes", "constraints", "lab")
        }
    )
    rules: list[str] = field(default_factory=list)

    def note(self, section: str, text: str) -> None:
        start = "  # " if section else "# "
        self.sections[section] += textwrap.wrap(
            " ".join("".join(c if c.isprintable() else " " for c in text).split()),
            _WIDTH,
            initial_indent=start,
            subsequent_indent=start,
            break_on_hyphens=False,
        )

    def put(self, section: str, key: str, value: Any) -> None:
        line = f"{'  ' * bool(section)}{_flow(key)}: {_flow(value)}"
        if len(line) > _WIDTH and isinstance(value, Mapping):
            rows = (f"\n    {k}: {_flow(v)}" for k, v in value.items() if v not in (None, ""))
            line = f"  {_flow(key)}:{''.join(rows)}"
        self.sections[section].append(line)

    def rule(self, name: str, rule: str, kind: str | None = None) -> None:
        """A constraint, under a name that no other has."""
        self.rules.append(identifier(name, self.rules))
        self.put("constraints", self.rules[-1], {"rule": rule, "kind": kind})

    def text(self) -> str:
        parts = ([f"{name}:"] * bool(name) + rows for name, rows in self.sections.items() if rows)
        return "\n\n".join([*map("\n".join, parts), "batch: {size: 5}\n"])


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        given = (f"{_flow(k)}: {_flow(v)}" for k, v in value.items() if v not in (None, ""))
        return f"{{{', '.join(given)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):
        return f"{value:.15g}"
    is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][-\w/()+*=<>. ]*(?<! )", value)
    if is_plain and value.casefold() not in ("true", "false", "null", "yes", "no", "on", "off"):
        return str(value)
    if isinstance(value, str) and '"' in value and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def identifier(heading: str, taken: Collection[str]) -> str:
    """A name for a column: its heading, if that will do."""
    name = unicodedata.normalize("NFKC", heading)
    if not name.isidentifier() or name.startswith("_"):
        name = re.sub(r"[\W_]+", "_", name.casefold()).strip("_")
    if not name.isidentifier():
        name = "x_" + re.sub(r"\W", "", name, flags=re.ASCII)
    predicted = {f"{other}_{figure}" for other in taken for figure in columns.PREDICTED}
    used = {other.casefold() for other in (*taken, *predicted, *_TAKEN)}
    spellings = (name, *(f"{name}_{i}" for i in range(2, len(used) + 3)))
    return next(spelling for spelling in spellings if spelling.casefold() not in used)


def weighted_sum(terms: Iterable[tuple[float, str]]) -> str:
    """Such as "0.9 * cement - slag"."""
    text = " ".join(
        f"{'-' if weight < 0 else '+'} {f'{abs(weight):.15g} * ' * (abs(weight) != 1)}{name}"
        for weight, name in terms
    )
    return text.removeprefix("+ ")
