"""Problems that a user can mend. The command line prints their text and exits with status 1."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class NextbatchError(ValueError):
    """A problem with the campaign or its data. The text gives the cause and what to do."""


class SpecError(NextbatchError):
    """params.yaml cannot be used as it stands."""


class DataError(NextbatchError):
    """Results or recipes cannot be used as they stand."""


class InfeasibleError(NextbatchError):
    """No recipe meets all the rules."""


class RecordError(NextbatchError):
    """The campaign's history cannot be read or extended."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to follow an error: the nearest known word, or else the known words."""
    by_case = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), by_case, n=1):
        return f'Did you mean "{by_case[nearest[0]]}"?'
    names = list(by_case.values())
    return f"Known here: {', '.join(names[:20])}{', ...' if names[20:] else '.'}" if names else ""


def without_passwords(text: str) -> str:
    """A library's message, less the login in any address that it quotes."""
    return re.sub(r"://[^/\s]+@", "://", text)
