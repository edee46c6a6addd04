"""Views of a table that both Sphinx and the tag adapter need. Needs no Sphinx."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from vt_publish.answers import Grid, Heading


def placed(headings: Sequence[Heading]) -> Iterator[tuple[int, Heading]]:
    """Each heading of a row, with the column in which it starts."""
    column = 0
    for heading in headings:
        yield column, heading
        column += heading.span


def repeated_headings(grid: Grid) -> list[list[str]]:
    """The header with one text for each column, for formats whose cells cannot span."""
    return [[heading.text for heading in row for _ in range(heading.span)] for row in grid.header]
