"""Tables in booktabs style, in the form that suits the place where each stands."""

from __future__ import annotations

from collections.abc import Sequence

from vt_publish.answers import Grid, Heading
from vt_publish_latex import escape

LONG = 25  # A table with more rows than this may break across pages.


def tabular(grid: Grid, rows: Sequence[Sequence[str]] | None = None) -> str:
    body = _rows(grid.rows if rows is None else rows)
    return f"\\begin{{tabular}}{_head(grid)}{body}\\bottomrule\n\\end{{tabular}}"


def longtable(grid: Grid) -> str:
    """For one column of text. It has no caption, so it gives back the number that it takes."""
    frame = f"{_head(grid)}\\endhead\n\\bottomrule\n\\endfoot\n"
    return (
        f"\\begin{{longtable}}{frame}{_rows(grid.rows)}\\end{{longtable}}"
        "\\addtocounter{table}{-1}"
    )


def pieces(grid: Grid) -> str:
    """For two columns, where longtable does not work: short tables, each with the heading."""
    size = LONG - 5
    tables = (tabular(grid, grid.rows[at : at + size]) for at in range(0, len(grid.rows), size))
    return "\\begin{center}\n" + "\\par\\medskip\n".join(tables) + "\n\\end{center}"


def _head(grid: Grid) -> str:
    columns = "".join("r" if numeric else "l" for numeric in grid.numeric) or "l"
    lines = [f"{{{columns}}}"]
    if grid.caption:
        caption = f"\\makebox[0pt]{{{escape.text(grid.caption)}}}"
        lines.append(f"\\multicolumn{{{len(columns)}}}{{c}}{{{caption}}} \\\\")
    lines.append("\\toprule")
    lines += (_headings(row) for row in grid.header)
    if grid.header:
        lines.append("\\midrule")
    return "\n".join(lines) + "\n"


def _headings(row: Sequence[Heading]) -> str:
    cells, rules, column = [], "", 1
    for heading in row:
        cell = escape.text(heading.text)
        if heading.span > 1:
            if cell:
                rules += f"\\cmidrule(lr){{{column}-{column + heading.span - 1}}}"
            cell = f"\\multicolumn{{{heading.span}}}{{c}}{{{cell}}}"
        cells.append(cell)
        column += heading.span
    return f"{_row(cells)}{rules}"


def _rows(rows: Sequence[Sequence[str]]) -> str:
    return "".join(_row([escape.value(cell) for cell in row]) + "\n" for row in rows)


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + " \\\\"
