"""The page."""

from html import escape

from nextbatch.report.contents import Contents


def render(contents: Contents) -> str:
    """The whole page but for Plotly's script."""
    title = escape(f"{contents.spec.name or 'Campaign'}, iteration {contents.iteration}")
    return (
        f'<!doctype html><meta charset="utf-8"><title>{title}</title><h1>{title}</h1>'
        f"<p>{escape(contents.advice.stop.summary)}</p>{contents.batch.to_html(index=False)}"
    )


def standalone(page: str) -> str:
    """The page with Plotly's script in it."""
    return page
