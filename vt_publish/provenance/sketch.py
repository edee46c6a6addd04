"""A lineage as inline SVG, in rows from top to bottom.

Every build draws one for each new result, so this starts no program and loads no font. The page's
style sheet gives it its colours.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise
from statistics import fmean
from unicodedata import east_asian_width

from vt_publish.provenance.lineage import Box

# In pixels. Text is in a fixed-width font, so that its width is known.
_LABEL_LETTER, _DETAIL_LETTER = 7.9, 6.7
_PADDING, _GAP, _ROW_GAP, _MARGIN = 12, 14, 28, 2
_ONE_LINE, _TWO_LINES = 30, 44
_MOST_LETTERS = 30


@dataclass(eq=False, slots=True)
class _Spot:
    """The place of a box, or of a line that passes through a row."""

    box: Box | None = None
    width: float = 0
    height: float = 0
    x: float = 0  # Of its middle.
    y: float = 0  # Of its top.
    below: list[_Spot] = field(default_factory=list)


def sketch(boxes: Sequence[Box]) -> str:
    rows, lines = _rows(boxes)
    _spread(rows)
    spots = [spot for row in rows for spot in row]
    left = min(spot.x - spot.width / 2 for spot in spots) - _MARGIN
    width = max(spot.x + spot.width / 2 for spot in spots) + _MARGIN - left
    height = rows[0][0].y + rows[0][0].height + _MARGIN
    told = escape(", then ".join(box.label for box in boxes))
    return "\n".join(
        [
            f'<svg class="vt-sketch" role="img" aria-label="{told}" width="{width:.0f}"'
            f' height="{height:.0f}" viewBox="{left:.0f} 0 {width:.0f} {height:.0f}">',
            *map(_line, lines),
            *(_box(spot, spot.box) for spot in spots if spot.box),
            "</svg>",
        ]
    )


def _rows(boxes: Sequence[Box]) -> tuple[list[list[_Spot]], list[list[_Spot]]]:
    """The rows from the result upwards, each box as low as it can be; and the lines' routes."""
    levels = dict.fromkeys(boxes, 0)
    for box in reversed(boxes):
        for source in box.above:
            levels[source] = max(levels[source], levels[box] + 1)
    spots = {box: _Spot(box, _width(box)) for box in boxes}
    rows: dict[int, list[_Spot]] = defaultdict(list)
    lines = []
    for box in boxes:
        rows[levels[box]].append(spots[box])
        for source in box.above:
            route = [spots[source]]
            for level in range(levels[source] - 1, levels[box], -1):
                route.append(_Spot())
                rows[level].append(route[-1])
            lines.append([*route, spots[box]])
            for upper, lower in pairwise(lines[-1]):
                upper.below.append(lower)
    return [rows[level] for level in sorted(rows)], lines


def _spread(rows: list[list[_Spot]]) -> None:
    """Put each spot over those that it leads to, as nearly as its neighbours allow."""
    for row in rows[1:]:
        wishes = {spot: fmean(lower.x for lower in spot.below) for spot in row}
        row.sort(key=wishes.__getitem__)
        row[0].x = wishes[row[0]]
        for before, spot in pairwise(row):
            spot.x = max(wishes[spot], before.x + (before.width + spot.width) / 2 + _GAP)
        pushed = fmean(spot.x - wishes[spot] for spot in row)
        for spot in row:
            spot.x -= pushed
    top = _MARGIN
    for row in reversed(rows):
        height = _TWO_LINES if any(spot.box and spot.box.detail for spot in row) else _ONE_LINE
        for spot in row:
            spot.y, spot.height = top, height
        top += height + _ROW_GAP


def _line(route: list[_Spot]) -> str:
    """It ends in an arrowhead, a little towards the side that it comes from."""
    end = route[-1]
    reach = end.width / 2 - _PADDING
    end_x = end.x + max(-reach, min(reach, (route[-2].x - end.x) / 4))
    x, y = route[0].x, route[0].y + route[0].height
    path = f"M{x:.0f} {y:.0f}"
    for spot in route[1:]:
        x_next, middle = end_x if spot is end else spot.x, spot.y - _ROW_GAP / 2 - 3
        path += f"C{x:.0f} {middle:.0f} {x_next:.0f} {middle:.0f} {x_next:.0f} {spot.y - 5:.0f}"
        x = x_next
        path += f"V{spot.y - 1 if spot is end else spot.y + spot.height:.0f}"
    return f'<path d="{path}m-3 -5l3 5l3 -5"/>'


def _box(spot: _Spot, box: Box) -> str:
    x, middle = f"{spot.x:.0f}", spot.y + spot.height / 2
    label_y = middle - 3 if box.detail else middle + 4
    detail = (
        f'<text class="vt-small" x="{x}" y="{middle + 13:.0f}">{escape(_cut(box.detail))}</text>'
    )
    return (
        f'<g class="vt-from-{box.kind}"><title>{escape(box.label)}</title>'
        f'<rect x="{spot.x - spot.width / 2:.0f}" y="{spot.y:.0f}" width="{spot.width:.0f}"'
        f' height="{spot.height:.0f}" rx="{2 if box.kind == "input" else 8}"/>'
        f'<text x="{x}" y="{label_y:.0f}">{escape(_cut(box.label))}</text>'
        f"{detail if box.detail else ''}</g>"
    )


def _cut(text: str) -> str:
    half = _MOST_LETTERS // 2
    return text if len(text) <= _MOST_LETTERS else f"{text[:half]}…{text[1 - half :]}"


def _width(box: Box) -> float:
    def letters(text: str) -> int:
        return sum(1 + (east_asian_width(letter) in "WF") for letter in _cut(text))

    widths = letters(box.label) * _LABEL_LETTER, letters(box.detail) * _DETAIL_LETTER
    return max(*widths, 24) + 2 * _PADDING
