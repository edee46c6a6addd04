"""A finished table as a docutils table."""

from __future__ import annotations

from collections.abc import Sequence

from docutils import nodes

from vt_publish.answers import Grid

_NARROWEST, _LONG_TEXT = 10, 30  # In characters.


def table_node(
    header: Sequence[Sequence[nodes.entry]],
    body: Sequence[Sequence[nodes.entry]],
    widths: Sequence[int],
    stubs: int = 0,
) -> nodes.table:
    group = nodes.tgroup(cols=len(widths))
    for number, width in enumerate(widths):
        group += nodes.colspec(colwidth=width, stub=int(number < stubs))
    if header:
        group += nodes.thead("", *(nodes.row("", *row) for row in header))
    # LaTeX and man pages cannot close a table that has no body.
    rows = body or [[nodes.entry("", nodes.paragraph()) for _ in widths]]
    group += nodes.tbody("", *(nodes.row("", *row) for row in rows))
    return nodes.table("", group, classes=["colwidths-auto"])


def grid_node(grid: Grid) -> nodes.table:
    def entry(text: str, column: int, span: int = 1) -> nodes.entry:
        cell = nodes.entry("", nodes.paragraph(text, text))
        if span > 1:
            cell["morecols"] = span - 1
            cell["classes"].append("vt-center")
        elif grid.numeric[column]:
            cell["classes"].append("vt-right")
        return cell

    header = []
    for headings in grid.header:
        row, column = [], 0
        for heading in headings:
            row.append(entry(heading.text, column, heading.span))
            column += heading.span
        header.append(row)
    body = [[entry(text, column) for column, text in enumerate(row)] for row in grid.rows]
    return table_node(header, body, _widths(grid), grid.stubs)


def latex_columns(grid: Grid) -> str:
    """A column specification with numbers on the right. Long text wraps, in its share of a line."""
    widths = _widths(grid)
    total = sum(max(width, _NARROWEST) for width in widths)
    return "".join(
        "r" if numeric else rf"\X{{{width}}}{{{total}}}" if width > _LONG_TEXT else "l"
        for width, numeric in zip(widths, grid.numeric, strict=True)
    )


def _widths(grid: Grid) -> list[int]:
    """The characters that each column needs, up to a width at which text should wrap."""
    columns = range(len(grid.numeric))
    longest = (max((len(row[column]) for row in grid.rows), default=1) for column in columns)
    return [min(max(length, 1), 2 * _LONG_TEXT) for length in longest]
