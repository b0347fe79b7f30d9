"""The HTML page, and each of its plots as a function for notebooks."""

from nextbatch.report.contents import Contents
from nextbatch.report.page import render, standalone

__all__ = ["Contents", "render", "standalone"]
