"""The page: its words and tables as HTML, and its figures as compressed JSON for its script."""

import json
import zlib
from base64 import b64encode
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from nextbatch.report.contents import Contents
from nextbatch.spec import words

if TYPE_CHECKING:
    from jinja2 import Template

    from nextbatch.report.atlas import Atlas

_SLOT = '<script id="plotly" type="application/octet-stream">'


def render(contents: Contents) -> str:
    """The whole page but for Plotly's script, which would add megabytes to every iteration."""
    from nextbatch.report import accuracy, checks, headline, style, tables
    from nextbatch.report.decks import record_decks
    from nextbatch.report.runs import Runs

    runs = Runs(contents.spec, contents.table, contents.issued)
    atlas = _atlas(contents)
    decks = record_decks(contents, runs) | (atlas.decks() if atlas else {})
    figures = {"template": style.TEMPLATE, "decks": {k: d.figures for k, d in decks.items() if d}}
    return _template().render(
        contents=contents,
        spec=contents.spec,
        runs=runs,
        atlas=atlas,
        decks=decks,
        stages=checks.stages(contents, runs),
        figures=_packed(json.dumps(figures, separators=(",", ":"), allow_nan=False).encode()),
        accuracy=accuracy,
        headline=headline,
        tables=tables,
        words=words,
    )


def standalone(page: str) -> str:
    """The page with Plotly's script in it, so that it opens anywhere, offline."""
    return page.replace(f"{_SLOT}</script>", f"{_SLOT}{_plotly()}</script>", 1)


def _atlas(contents: Contents) -> "Atlas | None":
    if contents.model is None:
        return None
    from nextbatch.report.atlas import Atlas
    from nextbatch.report.landscape import landscape_of

    return Atlas(landscape_of(contents))


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("nextbatch", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html")


@cache
def _plotly() -> str:
    return _packed((files("plotly") / "package_data" / "plotly.min.js").read_bytes())


def _packed(text: bytes) -> str:
    """Browsers inflate this themselves. Base64 also keeps any text from closing its element."""
    return b64encode(zlib.compress(text)).decode()
