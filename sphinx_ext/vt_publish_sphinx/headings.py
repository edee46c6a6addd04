"""A view of a table that both Sphinx and the tag adapter need. Needs no Sphinx."""

from __future__ import annotations

from vt_publish.answers import Grid


def repeated_headings(grid: Grid) -> list[list[str]]:
    """The header with one text for each column, for formats whose cells cannot span."""
    return [[heading.text for heading in row for _ in range(heading.span)] for row in grid.header]
