"""Live tables: which cells people typed over, and which rows and columns come and go.

Rows are recognised by their first cell and columns by their headings, so the author's styling
follows them. A new row or column is styled like its neighbour.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import TypeAlias

from vt_publish.answers import Grid
from vt_publish.errors import VtError
from vt_publish.results import digest
from vt_publish_office.items import Content, Live, note, quoted, typed_over
from vt_publish_office.ooxml import Element, clean
from vt_publish_office.plans import Plan, align

MAX_COLUMNS = 63  # Word's own limit.
MAX_CELLS = 50_000

Cells: TypeAlias = list[list[str | None]]  # None where a cell to the left spans this one.
Prints: TypeAlias = list[list[str]]  # A fingerprint of each cell.

_PRINT = 5
_SPANNED = "-" * _PRINT


def cells_of(grid: Grid) -> Cells:
    header = [
        [None if n else clean(heading.text) for heading in row for n in range(heading.span)]
        for row in grid.header
    ]
    return header + [[clean(text) for text in row] for row in grid.rows]


def outline(grid: Grid) -> Grid:
    """The header and the first row, of which the other rows of a new table are copies."""
    return replace(grid, rows=grid.rows[:1])


def check_size(grid: Grid, label: str) -> None:
    rows, columns = len(grid.header) + len(grid.rows), len(grid.numeric)
    if not rows or not columns:
        raise VtError(f"{label} is an empty table", "empty-table", "Give it at least one column.")
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise VtError(
            f"{label} has {rows} rows and {columns} columns, and a table can have "
            f"{MAX_COLUMNS} columns and {MAX_CELLS:,} cells at most",
            "too-large",
            "Choose some with columns=, or make a summary in the script.",
        )


class LiveTable(Live):
    shows = Grid

    @abstractmethod
    def rows(self) -> list[Element]: ...

    @abstractmethod
    def cells(self, row: Element) -> list[Element | None]:
        """One for each column; None where a cell to the left spans it."""

    @abstractmethod
    def read(self, cell: Element) -> str: ...

    @abstractmethod
    def write(self, cell: Element, new: str) -> None: ...

    @abstractmethod
    def fill_row(self, row: Element, texts: Sequence[str]) -> None:
        """Write in a row that we have just made."""

    @abstractmethod
    def set_columns(self, plan: Plan, grid: Grid) -> None:
        """Undo all spans, then keep, copy and drop columns. Copies are empty."""

    @abstractmethod
    def span(self, cells: Sequence[Element]) -> None: ...

    @abstractmethod
    def copy_row(self, row: Element, *, plain: bool) -> Element:
        """An empty row styled like this one, but `plain` without what makes it a header."""

    @abstractmethod
    def drop_row(self, row: Element) -> None: ...

    @abstractmethod
    def borders(self, cell: Element) -> list[Element]:
        """Copies of the elements that draw a cell's borders."""

    @abstractmethod
    def set_borders(self, cell: Element, borders: Sequence[Element]) -> None: ...

    @abstractmethod
    def stamp(self) -> None:
        """Store `self.anchor` in every way that this kind of file has, where it is not yet."""

    @abstractmethod
    def make_room(self, letters: Sequence[int]) -> None:
        """Widen the columns in which a word of so many letters would be broken across lines."""

    def if_rejected(self) -> Cells | None:
        """The cells that rejecting our revisions would leave, if there are any revisions."""
        return None

    def fill(self, content: Content) -> None:
        """Show a result in a new table, which has its header and at most one row, all empty."""
        grid = content.shown
        assert isinstance(grid, Grid)
        model = deepcopy(last := self.rows()[-1])
        self._change(self.current(), cells_of(start := outline(grid)), start, content.label)
        for texts in grid.rows[1:]:
            self.fill_row(row := deepcopy(model), list(map(clean, texts)))
            last.addnext(row)
            last = row
        known = (_encode(_prints(cells_of(grid))),)
        self.anchor = replace(content.anchor, known=known, head=len(grid.header))
        self.stamp()
        self.host.added.append(self)

    def current(self) -> Cells:
        return self._read(self.rows(), self.read)

    def _read(self, rows: Sequence[Element], read: Callable[[Element], str]) -> Cells:
        return [[None if cell is None else read(cell) for cell in self.cells(row)] for row in rows]

    def _typed(self, prints: Prints) -> dict[tuple[int, int], str] | None:
        """What we had written in each cell that reads otherwise now. None if the shape changed."""
        versions = [_decode(text) for text in self.anchor.known]
        if not versions:
            return {}  # The author asked us to take over their table.
        aligned = [version for version in versions if len(version) == len(prints)]
        named: dict[str, Prints] = {}
        if len(versions) > 1:  # Revisions can be accepted or rejected one row at a time.
            for row in (row for version in versions for row in version if row):
                named.setdefault(row[0], []).append(row)
        typed = {}
        for r, row in enumerate(prints):
            options = [*(version[r] for version in aligned), *named.get("".join(row[:1]), ())]
            options = [option for option in options if _spans(option) == _spans(row)]
            if not options:
                return None
            for c, cell in enumerate(row):
                if all(option[c] != cell for option in options):
                    typed[r, c] = options[0][c]
        return typed

    def edits(self) -> list[str]:
        cells = self.current()
        return _describe(self._typed(_prints(cells)), cells)

    def is_current(self) -> bool:
        return _encode(_prints(self.current())) in self.anchor.known[:1]

    def update(self, content: Content) -> list[str]:
        grid = content.shown
        assert isinstance(grid, Grid)
        old, new = self.current(), cells_of(grid)
        changes: list[str] = []
        kept: dict[tuple[int, int], str] = {}
        known = self.anchor.known
        if old != new:
            changes, kept = self._change(old, new, grid, content.label)
            if any(letters := _grown(old[self.anchor.head :], new[len(grid.header) :])):
                self.make_room(letters)
        written = _encode(_prints(new))
        if changes or not known or known[0] != written:
            known = (written,)
            if (rejected := self.if_rejected()) is not None and rejected != self.current():
                # Text that people typed must not pass for ours at the next build.
                theirs = dict.fromkeys(map(_print, kept.values()), "?" * _PRINT)
                rows = [[theirs.get(cell, cell) for cell in row] for row in _prints(rejected)]
                known += (_encode(rows),)
        self.anchor = replace(content.anchor, known=known, head=len(grid.header))
        self.stamp()
        if kept:
            self.host.notes += [note(self, content.label, changes)] if changes else []
            raise typed_over(content.label, _describe(kept, self.current(), new))
        return changes

    def _change(
        self, old: Cells, new: Cells, grid: Grid, label: str
    ) -> tuple[list[str], dict[tuple[int, int], str]]:
        """Returns what changed, and the typed text that was kept, by its new row and column."""
        prints, wanted = _prints(old), _prints(new)
        typed = self._typed(prints)
        if typed is None and not self.host.overwrite:
            raise typed_over(label, _describe(typed, old))
        for (r, c), ours in (typed or {}).items():
            prints[r][c] = ours
        head = min(self.anchor.head if self.anchor.known else len(grid.header), len(old))
        width = max(map(len, old))
        old_columns = _column_keys(prints[:head], width)
        new_columns = _column_keys(wanted[: len(grid.header)], len(grid.numeric))
        columns = align(old_columns, new_columns)
        body = align(
            [row[:1] for row in prints[head:]], [row[:1] for row in wanted[len(grid.header) :]]
        )
        rows: Plan = [
            *(n if n >= 0 else None for n in range(head - len(grid.header), head)),
            *(None if n is None else head + n for n in body),
        ]
        kept = {}
        row_now = {was: now for now, was in enumerate(rows)}
        column_now = {was: now for now, was in enumerate(columns)}
        for r, c in typed if typed and not self.host.overwrite else ():
            y, x = row_now.get(r), column_now.get(c)
            if (
                y is None
                or x is None
                or new[y][x] is None
                or old_columns[c] != new_columns[x]
                or (prints[r][0] != wanted[y][0] and not grid.numeric[0])
            ):  # Their cell would go, or end up in another row, so nothing can be refreshed.
                raise typed_over(label, _describe(typed, old))
            if old[r][c] != new[y][x]:
                kept[y, x] = old[r][c] or ""

        respan = columns != list(range(width)) or any(
            _spans(wanted[y]) != _spans(prints[r])
            if r is not None
            else y <= len(grid.header) and _SPANNED in prints[0] + wanted[y]
            for y, r in enumerate(rows)
        )
        if respan:
            self.set_columns(columns, grid)
        elements = self._set_rows(rows, head, len(grid.header))
        changes = _counts(rows, len(old), "row") + _counts(columns, width, "column")
        for y, (element, texts) in enumerate(zip(elements, new, strict=True)):
            cells = self.cells(element)
            for x, (cell, text) in enumerate(zip(cells, texts, strict=True)):
                if cell is None or (y, x) in kept or (was := self.read(cell)) == (text or ""):
                    continue
                self.write(cell, text or "")
                if rows[y] is not None and columns[x] is not None and text is not None:
                    changes.append(f"{_cell_name(new, len(grid.header), y, x)} {was} -> {text}")
            starts = [x for x, text in enumerate(texts) if text is not None]
            for start, end in pairwise([*starts, len(texts)] if respan else ()):
                if end - start > 1:
                    self.span([cell for cell in cells[start:end] if cell is not None])
        return changes, kept

    def _set_rows(self, plan: Plan, old_head: int, head: int) -> list[Element]:
        old = self.rows()
        if plan == list(range(len(old))):
            return old
        # A rule under the last row, or over the first, belongs to that position.
        closing, inner = (
            [[] if cell is None else self.borders(cell) for cell in self.cells(old[n])]
            for n in (-1, max(len(old) - 2, min(old_head, len(old) - 1)))
        )
        placed: list[Element] = []
        for y, source in enumerate(plan):
            if source is not None:
                placed.append(old[source])
                continue
            if y > head:
                row = self.copy_row(placed[-1], plain=False)
            elif y == head:
                row = self.copy_row(old[min(old_head, len(old) - 1)], plain=old_head == len(old))
            else:
                row = self.copy_row(old[0], plain=False)
            if placed:
                placed[-1].addnext(row)
            else:
                old[0].addprevious(row)
            placed.append(row)
        for index in set(range(len(old))).difference(plan):
            self.drop_row(old[index])
        if len(old) > old_head + 1 and len(placed) > head and placed[-1] is not old[-1]:
            start = placed.index(old[-1]) if old[-1] in placed else len(placed) - 1
            for row in placed[start:]:
                for cell, borders in zip(
                    self.cells(row), closing if row is placed[-1] else inner, strict=False
                ):
                    if cell is not None:
                        self.set_borders(cell, borders)
        return placed


def _grown(old: Cells, new: Cells) -> list[int]:
    """For each column, the length of its longest word if that has grown, and else 0."""
    before, after = (
        [
            max(map(len, " ".join(filter(None, column)).split()), default=0)
            for column in zip_longest(*cells)
        ]
        for cells in (old, new)
    )
    if len(before) != len(after):
        return after
    return [now if now > was else 0 for was, now in zip(before, after, strict=True)]


@lru_cache(maxsize=2 * MAX_CELLS)
def _print(text: str | None) -> str:
    return _SPANNED if text is None else digest(text.split(), length=_PRINT)


def _prints(cells: Cells) -> Prints:
    return [list(map(_print, row)) for row in cells]


def _encode(prints: Prints) -> str:
    return " ".join(map("".join, prints))


def _decode(text: str) -> Prints:
    return [[row[n : n + _PRINT] for n in range(0, len(row), _PRINT)] for row in text.split(" ")]


def _spans(row: Sequence[str]) -> list[bool]:
    return [cell == _SPANNED for cell in row]


def _column_keys(header: Prints, width: int) -> list[list[str]]:
    keys: list[list[str]] = [[] for _ in range(width)]
    for row in header:
        heading = ""
        for key, cell in zip(keys, row, strict=False):
            heading = heading if cell == _SPANNED else cell
            key.append(heading)
    return keys


def _counts(plan: Plan, old: int, noun: str) -> list[str]:
    added = plan.count(None)
    counts = {"added": added, "removed": old - len(plan) + added}
    return [f"{n} {noun}{'s' * (n > 1)} {verb}" for verb, n in counts.items() if n]


def _cell_name(cells: Cells, head: int, row: int, column: int) -> str:
    name = cells[row][0] if column and row >= head else None
    heading = cells[head - 1][column] if 0 < head <= row else None
    return f"[{name or f'row {row + 1}'}, {heading or f'column {column + 1}'}]"


def _describe(
    typed: dict[tuple[int, int], str] | None, cells: Cells, wanted: Cells | None = None
) -> list[str]:
    if typed is None:
        return ["rows or columns were added, removed or merged"]
    return [
        f"row {r + 1}, column {c + 1} reads {quoted(cells[r][c] or '')}"
        + (f", and the result is {quoted(wanted[r][c] or '')}" if wanted else "")
        for r, c in typed
    ]
