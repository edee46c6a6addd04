"""Lengths in EMU, Office's unit, and fitting a picture into the room that it has."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from vt_publish.answers import Grid, Picture
from vt_publish.errors import VtError
from vt_publish.references import Display

INCH = 914_400
POINT = 12_700
TWIP = 635
UNITS = {"cm": 360_000, "mm": 36_000, "in": INCH, "pt": POINT, "pc": 12 * POINT, "px": 9_525}
_LENGTH = re.compile(r"([0-9]{0,6}[.,]?[0-9]{1,9})\s*(%|\\(?:line|text|column)width|[a-z]{2})")


class Size(NamedTuple):
    width: int
    height: int

    def fitted(self, aspect: float) -> Size:
        """The largest size of this shape that fits inside."""
        width = min(self.width, self.height * aspect)
        return Size(max(round(width), 1), max(round(width / aspect), 1))

    def within(self, other: Size) -> Size:
        return Size(min(self.width, other.width), min(self.height, other.height))


def length(option: str, text: str | None, whole: int) -> int | None:
    """The length that `width=` or `height=` asks for. A percentage is of `whole`."""
    if text is None:
        return None
    if found := _LENGTH.fullmatch(text.casefold()):
        amount, unit = float(found[1].replace(",", ".")), found[2]
        scale = whole if unit.startswith("\\") else whole / 100 if unit == "%" else UNITS.get(unit)
        if scale and amount:
            return max(round(amount * scale), 1)
    remedy = f"Write it like {option}=12cm or {option}=80%. The units are {', '.join(UNITS)} and %."
    raise VtError(f"{option}={text} is not a length", "bad-option", remedy)


def requested(display: Display, room: Size, limit: Size) -> Size | None:
    """The box that the options ask for, if they ask. Percentages are of `room`."""
    width = length("width", display.width, room.width)
    height = length("height", display.height, room.height)
    if not width and not height:
        return None
    return Size(width or limit.width, height or limit.height).within(limit)


def natural(picture: Picture) -> Size:
    return Size(
        round((picture.width or 6.4) * INCH) or 1, round((picture.height or 4.8) * INCH) or 1
    )


def aspect_of(picture: Picture) -> float:
    width, height = natural(picture)
    return round(width / height, 5)


def column_widths(grid: Grid, font_size: float, padding: int) -> list[int]:
    """Widths in which each column's text stands on one line, estimated generously."""
    letters = [max((len(row[n]) for row in grid.rows), default=1) for n in range(len(grid.numeric))]
    for row in grid.header:
        spread = [-(-len(item.text) // item.span) for item in row for _ in range(item.span)]
        letters = list(map(max, letters, spread))
    return [text_width(count, font_size) + padding for count in letters]


def text_width(letters: int, font_size: float) -> int:
    return round((min(letters, 40) + 1) * 0.62 * font_size * POINT)


def widened(widths: Sequence[int], needed: Sequence[int]) -> list[int]:
    """Widths that are as great as is needed, where that differs by more than rounding."""
    return [b if b > a + POINT else a for a, b in zip(widths, needed, strict=True)]


def scaled(widths: Sequence[int], total: int) -> list[int]:
    whole = sum(widths)
    return [total * width // whole if whole else total // len(widths) for width in widths]
