"""What the sections of params.yaml have in common."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from nextbatch.errors import did_you_mean


class UnknownKeysError(ValueError):
    """Carries each unknown key with its message, so that the loader can give each its line."""

    def __init__(self, messages: dict[Any, str]) -> None:
        super().__init__(" ".join(messages.values()))
        self.messages = messages


def plain_key(key: object) -> str:
    """A key as it may be typed ("Max pending") in the form the models use ("max_pending")."""
    return str(key).strip().casefold().replace(" ", "_").replace("-", "_")


class Section(BaseModel):
    """A part of params.yaml: frozen, deaf to the letter case of keys, and closed to others."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        known = cls.model_fields
        if unknown := [key for key in given if plain_key(key) not in known]:
            raise UnknownKeysError({key: _unknown(key, list(known)) for key in unknown})
        if len({plain_key(key) for key in given}) < len(given):
            raise ValueError("the same key is given twice, spelled in two ways.")
        return {plain_key(key): value for key, value in given.items() if value is not None}


def _unknown(key: object, known: list[str]) -> str:
    if isinstance(key, int):
        return f'a comma cuts "{key}" off a number. Write 0.5 and 1250, not 0,5 and 1,250.'
    if ":" in str(key):
        return f'put a space after the colon in "{key}".'
    return f'unknown key "{key}". {did_you_mean(str(key), known)}'


def _plain_word(word: Any) -> Any:
    return plain_key(word).replace("mise", "mize") if isinstance(word, str) else word


AnySpelling = BeforeValidator(_plain_word)
"""Lets "Maximise" stand for "maximize"."""

Scale = Annotated[Literal["linear", "log", "logit"], AnySpelling]

Setting = float | str
"""The value of one variable: an amount or a category."""
