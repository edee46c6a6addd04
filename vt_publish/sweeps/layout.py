"""Where a grid's pictures and labels go. Lengths are in inches, from the top left corner."""

from __future__ import annotations

import itertools
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vt_publish.sweeps import lettering
from vt_publish.sweeps.dimensions import Dimension, label, points, varying

INK, ALARM = (34, 34, 34), (176, 0, 32)
_PLAIN_BACKGROUND, _FAILED_BACKGROUND = (245, 245, 245), (253, 236, 234)
_TEXT_CELL = (2.0, 0.6)
_LETTERS_ACROSS = 52  # Labels are this small against the grid: 8 points, once it fits a page.
_LEADING = 1.35

Colour = tuple[int, int, int]


class Picture(NamedTuple):
    content: bytes  # A PNG, JPEG or PDF file.
    width: float
    height: float


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Label(NamedTuple):
    text: str
    x: float  # Of its middle.
    y: float
    size: float
    upright: bool = True  # Else it reads upwards.
    colour: Colour = INK


@dataclass(frozen=True, slots=True, kw_only=True)
class Cell:
    """Its pictures side by side, or else its text."""

    pictures: tuple[Picture, ...] = ()
    text: str = ""
    failed: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Sheet:
    cells: Sequence[Cell | None]  # Row by row.
    columns: int
    title: str = ""
    row_labels: Sequence[str] = ()
    column_labels: Sequence[str] = ()
    captions: Sequence[str] = ()  # One over each cell.


@dataclass(slots=True)
class Page:
    width: float = 0
    height: float = 0
    pictures: list[tuple[Box, Picture]] = field(default_factory=list)
    panels: list[tuple[Box, Colour]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)


def sheets(dimensions: Sequence[Dimension], cells: Sequence[Cell]) -> list[Sheet]:
    """One for each value of the third and fourth dimension. A single dimension is wrapped."""
    axes = varying(dimensions)
    labels = [[label(name, value) for value in values] for name, values in axes]
    if len(axes) < 2:
        columns = len(cells) if len(cells) <= 3 else math.ceil(math.sqrt(len(cells)))
        return [Sheet(cells=cells, columns=columns, captions=labels[0] if labels else ())]
    titles = [", ".join(itertools.starmap(label, point.items())) for point in points(axes[2:])]
    return [
        Sheet(
            cells=cells[place :: len(titles)],
            columns=len(labels[1]),
            title=title,
            row_labels=labels[0],
            column_labels=labels[1],
        )
        for place, title in enumerate(titles)
    ]


def frames(dimensions: Sequence[Dimension], cells: Sequence[Cell]) -> list[Page]:
    """An animation's pages, all of one size. Time is the last dimension."""
    axes = varying(dimensions)
    if not axes:
        return [arrange(sheets(axes, cells))]
    (name, values), size = axes[-1], cell_size(cells)
    return [
        arrange(sheets(axes[:-1], cells[place :: len(values)]), label(name, value), size)
        for place, value in enumerate(values)
    ]


def cell_size(cells: Sequence[Cell | None]) -> tuple[float, float]:
    """What holds the largest of them."""
    found = [cell for cell in cells if cell is not None]
    sizes = [_natural_size(cell) for cell in found if cell.pictures]
    if sizes:
        return max(width for width, _ in sizes), max(height for _, height in sizes)
    lines = max((len(_lines(cell.text, 24)) for cell in found), default=1)
    return _TEXT_CELL[0], _TEXT_CELL[1] * min(max(lines / 2, 1), 5)


def arrange(
    stack: Sequence[Sheet], title: str = "", size: tuple[float, float] | None = None
) -> Page:
    """These sheets, one under another. `size` is that of a cell."""
    width, height = size or cell_size([cell for sheet in stack for cell in sheet.cells])
    across = width * max(sheet.columns for sheet in stack)
    letter = min(max(across / _LETTERS_ACROSS, 0.15), width / 9, height / 4)
    row_labels = [text for sheet in stack for text in sheet.row_labels]
    longest = max((lettering.width(text, letter) for text in row_labels), default=0)
    upright = longest > height
    margin = min(longest, 20 * letter) + letter if upright else 2 * letter * bool(row_labels)
    pen = _Pen(Page(), width, height, letter, margin, upright)
    pen.page.width = pen.left(max(sheet.columns for sheet in stack))
    pen.heading(title, 1.3)
    for sheet in stack:
        pen.sheet(sheet)
    return pen.page


@dataclass(slots=True)
class _Pen:
    """Adds to the foot of a page."""

    page: Page
    width: float  # Of a cell.
    height: float
    letter: float
    margin: float  # For the rows' labels.
    upright: bool

    def left(self, column: int) -> float:
        return self.margin + column * (self.width + self.letter / 4)

    def heading(self, text: str, scale: float) -> None:
        if text:
            size, room = self.letter * scale, self.page.width - self.margin
            self._label(text, self.margin + room / 2, self.page.height + 1.1 * size, size, room)
            self.page.height += 2 * size

    def sheet(self, sheet: Sheet) -> None:
        self.heading(sheet.title, 1.15)
        self._over_cells(sheet.column_labels)
        for row, first in enumerate(range(0, len(sheet.cells), sheet.columns)):
            self._over_cells(sheet.captions[first : first + sheet.columns])
            for text in sheet.row_labels[row : row + 1]:
                room = self.margin - self.letter if self.upright else self.height
                middle = self.page.height + self.height / 2
                self._label(text, self.margin / 2, middle, self.letter, room, self.upright)
            for column, cell in enumerate(sheet.cells[first : first + sheet.columns]):
                box = Box(self.left(column), self.page.height, self.width, self.height)
                if cell is not None:
                    (self._pictures if cell.pictures else self._text)(cell, box)
            self.page.height += self.height + self.letter / 4

    def _over_cells(self, texts: Sequence[str]) -> None:
        for column, text in enumerate(texts):
            middle = self.left(column) + self.width / 2
            self._label(text, middle, self.page.height + self.letter, self.letter, self.width)
        self.page.height += 1.8 * self.letter * bool(texts)

    def _label(
        self, text: str, x: float, y: float, size: float, room: float, upright: bool = True
    ) -> None:
        size *= max(min(1, room / (lettering.width(text, size) or 1)), 0.6)
        self.page.labels.append(Label(lettering.fitted(text, size, room), x, y, size, upright))

    def _pictures(self, cell: Cell, box: Box) -> None:
        x = box.x + (box.width - _natural_size(cell)[0]) / 2
        for picture in cell.pictures:
            y = box.y + (box.height - picture.height) / 2
            self.page.pictures.append((Box(x, y, picture.width, picture.height), picture))
            x += picture.width

    def _text(self, cell: Cell, box: Box) -> None:
        size, room = self.letter * 0.9, box.width * 0.94
        self.page.panels.append((box, _FAILED_BACKGROUND if cell.failed else _PLAIN_BACKGROUND))
        lines, most = _lines(cell.text, int(room / size * 1.75)), int(box.height / size / _LEADING)
        lines = lines if len(lines) <= most else [*lines[: most - 1], "..."]
        for place, line in enumerate(lines):
            y = box.y + box.height / 2 + (place - (len(lines) - 1) / 2) * size * _LEADING
            text, colour = lettering.fitted(line, size, room), ALARM if cell.failed else INK
            self.page.labels.append(Label(text, box.x + box.width / 2, y, size, True, colour))


def _natural_size(cell: Cell) -> tuple[float, float]:
    return sum(item.width for item in cell.pictures), max(item.height for item in cell.pictures)


def _lines(text: str, letters: int) -> list[str]:
    return [part for line in text[:2000].splitlines() for part in textwrap.wrap(line, letters)]
