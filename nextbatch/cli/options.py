"""What the planning verbs' many options share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer


def option(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, **more)


@contextmanager
def usage() -> Iterator[None]:
    """Options that make no sense are wrong usage, not a problem with the campaign."""
    from nextbatch.design.options import OptionError

    try:
        yield
    except OptionError as error:
        raise typer.BadParameter(str(error)) from None
