"""A finished table as a docutils table."""

from __future__ import annotations

from collections.abc import Sequence

from docutils import nodes
from docutils.utils import column_width
from sphinx import addnodes

from vt_publish.answers import Grid
from vt_publish.html_tables import placed
from vt_publish_sphinx.headings import repeated_headings

_PADDING, _LONG_TEXT, _LINE = 4, 30, 90  # In characters.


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


def grid_node(grid: Grid, *, spans: bool) -> nodes.table:
    """Without `spans`, a heading over several columns is repeated above each."""

    def entry(text: str, column: int, span: int = 1) -> nodes.entry:
        cell = nodes.entry("", nodes.paragraph(text, text))
        if span > 1:
            cell["morecols"] = span - 1
            cell["classes"].append("vt-center")
        elif grid.numeric[column]:
            cell["classes"].append("vt-right")
        return cell

    def plain(rows: Sequence[Sequence[str]]) -> list[list[nodes.entry]]:
        return [[entry(text, column) for column, text in enumerate(row)] for row in rows]

    header = [[entry(h.text, at, h.span) for at, h in placed(row)] for row in grid.header]
    widths = _widths([*repeated_headings(grid), *grid.rows])
    table = table_node(
        header if spans else plain(repeated_headings(grid)), plain(grid.rows), widths, grid.stubs
    )
    table["classes"] += ["vt-table", *["vt-broad"] * (sum(_shares(grid)) > _LINE)]
    return table


def grid_text(grid: Grid) -> str:
    """For the inside of another table, where only HTML can be relied on to put one."""
    rows = [*repeated_headings(grid), *grid.rows]
    widths = _widths(rows)
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def for_latex(table: nodes.table, grid: Grid) -> list[nodes.Node]:
    """The table with its numbers on the right, and in type small enough for the line.

    Long text wraps, in the room that the other columns leave. Sphinx can span only columns of a
    known width, so a table with spans gives all of them one.
    """
    shares = _shares(grid)
    spanned = any(heading.span > 1 for row in grid.header for heading in row)
    line = max(sum(min(share, _LONG_TEXT) for share in shares), _LINE)
    long = sum(share for share in shares if share > _LONG_TEXT)
    room = min(line - (sum(shares) - long), long)
    scale = _LINE / line
    # Only in a cell that sets its own spacing does Sphinx 9 allow more than an even share.
    font = rf"\fontsize{{{scale:.3f}em}}{{{1.2 * scale:.3f}em}}\selectfont"

    def column(share: int, numeric: bool) -> str:
        if share > _LONG_TEXT:
            share = share * room // long
        elif not spanned:
            return f">{{{font}}}{'r' if numeric else 'l'}"
        side = "raggedleft" if numeric else "raggedright"
        return rf">{{{font}\{side}\arraybackslash}}\X{{{share}}}{{{line}}}"

    columns = addnodes.tabular_col_spec(spec="".join(map(column, shares, grid.numeric)))
    if scale == 1:
        return [columns, table]
    opening = nodes.raw("", rf"\begingroup\tabcolsep={scale:.3f}\tabcolsep\relax", format="latex")
    return [opening, columns, table, nodes.raw("", r"\endgroup", format="latex")]


def _shares(grid: Grid) -> list[int]:
    return [width + _PADDING for width in _widths([*repeated_headings(grid), *grid.rows])]


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """The characters that each column needs, up to a width at which text should wrap."""
    longest = (max(map(column_width, column)) for column in zip(*rows, strict=True))
    return [min(max(length, 1), 2 * _LONG_TEXT) for length in longest]
