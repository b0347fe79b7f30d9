"""params.yaml, or a dict, to a `Spec`, with every problem traced to its line."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from charset_normalizer import CharsetMatch, from_bytes
from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from nextbatch.errors import SpecError
from nextbatch.spec.base import UnknownKeysError, plain_key
from nextbatch.spec.campaign import MisplacedError, Spec

MAX_BYTES = 1_000_000
MAX_NESTING = 20
ENCODINGS = (
    "utf_8 utf_16 utf_16_le utf_32 cp1252 cp1250 cp1251 cp850 mac_roman cp932 cp949 gb18030 big5"
)

_CONTROL = re.compile(r"[\x00-\x08]")

SpecLike = Spec | Mapping[str, Any] | str | PathLike[str]


def load_spec(source: SpecLike) -> Spec:
    if isinstance(source, Spec):
        return source
    if isinstance(source, Mapping):
        return _validate(dict(source), "the spec")
    return parse_spec(read_text(Path(source)), Path(source).name)


def read_text(path: Path) -> str:
    """The text of a params file, whatever encoding its editor chose."""
    if not path.is_file():
        raise SpecError(f"{path} does not exist.")
    if path.stat().st_size > MAX_BYTES:
        raise SpecError(f"{path.name} is larger than the limit of {MAX_BYTES:,} bytes.")
    text = to_text(path.read_bytes())
    if text is None:
        raise SpecError(f"{path.name} is not a text file. Save it as plain text.")
    return text


def to_text(content: bytes, expected: Collection[str] = ()) -> str | None:
    """None for what is not text. A lab's files hold too few letters for statistics to pick their
    encoding, so of those that fit, UTF-8 goes first, then whichever spells the `expected` words.
    """

    def rank(match: CharsetMatch) -> tuple[bool, int, bool]:
        names, text = match.could_be_from_charset, str(match).casefold()
        spelled = sum(word.casefold() in text for word in expected)
        return "utf_8" not in names, -spelled, "cp1252" not in names

    fitting = from_bytes(content, threshold=math.inf, cp_isolation=ENCODINGS.split())
    texts = (str(match) for match in sorted(fitting, key=rank))
    text = next(
        (text for text in texts if 50 * len(_CONTROL.findall(text[:9999])) <= len(text[:9999])),
        None,
    )
    return text and unicodedata.normalize("NFC", text.lstrip("\ufeff").replace("\0", ""))


def parse_spec(text: str, name: str = "params.yaml") -> Spec:
    yaml = YAML()
    yaml.max_depth = MAX_NESTING
    try:
        document = yaml.load(text.replace("\xa0", " "))
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = f"{error.problem}. Check the indentation, brackets and quotes here and just above."
        if "\\t" in cause:
            cause = "there is a tab here. Use spaces."
        elif "duplicate key" in cause:
            cause = f"{str(error.problem).partition(' with value')[0]}."
        raise SpecError(f"{name}, line {mark.line + 1}: {cause}") from error
    except (YAMLError, ValueError) as error:
        raise SpecError(f"{name} cannot be read: {error}") from error
    for listed in re.finditer(r"(?m)^[^#\n]*\bvalues *: *(\[[^\]]*)", text):
        # YAML reads [500, 1,000] as three numbers. [1,2,3] is merely typed without spaces.
        if re.search(r"\d,0\d" if ", " not in listed[1] else r"\d,\d", listed[1]):
            line = text.count("\n", 0, listed.start()) + 1
            raise SpecError(
                f"{name}, line {line}: a comma cuts a number in two, or a space is missing after "
                "one. Write [0.5, 1250], not [0,5, 1,250]."
            )
    if document is None:
        raise SpecError(f"{name} is empty. It needs variables and outcomes.")
    return _validate(document, name)


def _validate(document: Any, name: str) -> Spec:
    try:
        return Spec.model_validate(document)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for keys, message in _problems(error):
            problems.setdefault(_place(document, keys, name), message)
        raise SpecError("\n".join(f"{at}: {text}" for at, text in problems.items())) from None


def _problems(error: ValidationError) -> Iterator[tuple[tuple[Any, ...], str]]:
    for problem in error.errors(include_url=False):
        keys, cause, given = problem["loc"], problem.get("ctx", {}).get("error"), problem["input"]
        if isinstance(cause, UnknownKeysError):
            yield from (((*keys, key), message) for key, message in cause.messages.items())
        elif isinstance(cause, MisplacedError):
            yield cause.keys, str(cause)
        elif cause:
            yield keys, str(cause)
        elif problem["type"] == "missing":
            yield keys, f'"{keys[-1]}" is missing.'
        elif problem["type"] in ("model_type", "dict_type"):
            yield keys, 'expected "key: value" entries, with a space after each colon.'
        else:
            found = f' Found "{str(given)[:60]}".' if isinstance(given, str | int | float) else ""
            yield keys, f"{problem['msg'].removeprefix('Input ')}.{found}"


def _place(document: Any, keys: tuple[Any, ...], name: str) -> str:
    """Such as "params.yaml, line 4, variables.water.max": as far as `keys` exist."""
    line, path = "", []
    for key in keys:
        if not isinstance(document, dict):
            break
        spelled = {plain_key(typed): typed for typed in document}
        typed = key if key in document else spelled.get(plain_key(key))
        if typed is None:
            break
        if position := hasattr(document, "lc") and (document.lc.data or {}).get(typed):
            line = f"line {position[0] + 1}"
        path.append(str(typed))
        document = document[typed]
    return ", ".join(filter(None, [name, line, ".".join(path)]))
