"""Tables in booktabs style, in the form that suits the place where each stands."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from vt_publish.answers import Grid, Heading
from vt_publish_latex import escape

LONG = 25  # A table with more rows than this may break across pages.
WIDE = 90  # Characters. A wider one may have to shrink, which longtable cannot.
MOST_WIDTH = 2_000  # Characters. TeX cannot measure a box of more than 5.7 metres.

Mark = Callable[[str], str]  # Encloses each heading and row of a table that is not one box.


def width(grid: Grid) -> int:
    """In characters, with three for each gap between columns."""
    cells = sum(max(map(len, column)) for column in zip(*grid.rows, strict=False))
    headings = (sum(len(heading.text) for heading in row) for row in grid.header)
    return max([cells, *headings]) + 3 * len(grid.numeric)


def tabular(grid: Grid) -> str:
    return _tabular(_head(grid, str), _rows(grid.rows, str))


def _tabular(head: str, body: str) -> str:
    return f"\\begin{{tabular}}{head}{body}\\bottomrule\n\\end{{tabular}}"


def longtable(grid: Grid, mark: Mark) -> str:
    """For one column of text. It has no caption, so it gives back the number that it takes."""
    frame = f"{_head(grid, mark)}\\endhead\n\\bottomrule\n\\endfoot\n"
    return (
        f"\\begin{{longtable}}{frame}{_rows(grid.rows, mark)}\\end{{longtable}}"
        "\\addtocounter{table}{-1}"
    )


def pieces(grid: Grid, mark: Mark) -> list[str]:
    """Where longtable does not work, as in two columns: short tables, each with the heading."""
    size = LONG - 5
    return [
        _tabular(_head(grid, str if at else mark), _rows(grid.rows[at : at + size], mark))
        for at in range(0, len(grid.rows), size)
    ]


def _head(grid: Grid, mark: Mark) -> str:
    columns = "".join("r" if numeric else "l" for numeric in grid.numeric) or "l"
    lines = [f"{{{columns}}}"]
    if grid.caption:
        caption = f"\\makebox[0pt]{{{mark(escape.text(grid.caption))}}}"
        lines.append(f"\\multicolumn{{{len(columns)}}}{{c}}{{{caption}}} \\\\")
    lines.append("\\toprule")
    lines += (_headings(row, mark) for row in grid.header)
    if grid.header:
        lines.append("\\midrule")
    return "\n".join(lines) + "\n"


def _headings(row: Sequence[Heading], mark: Mark) -> str:
    cells, rules, column = [], "", 1
    for heading in row:
        cell = heading.text and mark(escape.text(heading.text))
        if heading.span > 1:
            if cell:
                rules += f"\\cmidrule(lr){{{column}-{column + heading.span - 1}}}"
            cell = f"\\multicolumn{{{heading.span}}}{{c}}{{{cell}}}"
        cells.append(cell)
        column += heading.span
    return f"{_row(cells)}{rules}"


def _rows(rows: Sequence[Sequence[str]], mark: Mark) -> str:
    return "".join(_row([escape.value(cell) for cell in row], mark) + "\n" for row in rows)


def _row(cells: Sequence[str], mark: Mark = str) -> str:
    return mark(" & ".join(cells)) + " \\\\"
