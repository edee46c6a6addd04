"""A laid-out table as HTML, for every page that we write ourselves."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterator, Sequence

from vt_publish.answers import Grid, Heading


def placed(headings: Sequence[Heading]) -> Iterator[tuple[int, Heading]]:
    """Each heading of a row, with the column in which it starts."""
    column = 0
    for heading in headings:
        yield column, heading
        column += heading.span


def html_table(
    grid: Grid, *, css_class: str = "vt-table", escape: Callable[[str], str] = html.escape
) -> str:
    """On one line, so that it may stand in a Markdown list or quote."""

    def cell(name: str, text: str, column: int, span: int = 1) -> str:
        wide, right = f' colspan="{span}"', ' align="right"' * grid.numeric[column]
        return f"<{name}{wide if span > 1 else right}>{escape(text)}</{name}>"

    rows = [[cell("th", h.text, at, h.span) for at, h in placed(row)] for row in grid.header]
    rows += [
        [cell("th" if at < grid.stubs else "td", text, at) for at, text in enumerate(row)]
        for row in grid.rows
    ]
    caption = f"<caption>{escape(grid.caption)}</caption>" if grid.caption else ""
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<table class="{css_class}">{caption}{body}</table>'
