"""params.yaml, or a dict, to a `Spec`, with every problem traced to its line."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from nextbatch.errors import SpecError
from nextbatch.spec.base import UnknownKeysError, plain_key
from nextbatch.spec.campaign import MisplacedError, Spec

MAX_BYTES = 1_000_000
MAX_NESTING = 20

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
    text = from_bytes(path.read_bytes()).best()
    if text is None:
        raise SpecError(f"{path.name} is not a text file. Save it as plain text.")
    return str(text)


def parse_spec(text: str, name: str = "params.yaml") -> Spec:
    yaml = YAML()
    yaml.max_depth = MAX_NESTING
    try:
        document = yaml.load(text)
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
