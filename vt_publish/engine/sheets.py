"""The order of pictures that have places in a spreadsheet."""

from __future__ import annotations

import itertools
from typing import Any

_DEFAULT_COLUMNS = 3


def in_sheet_order(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Sheet by sheet and row by row. A picture without a place takes the first that is free."""
    slots = [slot for slot, item in enumerate(items) if item["output"]["kind"] == "image"]
    cells = [items[slot]["output"].get("cell", {}) for slot in slots]
    if not any(cells):
        return items
    places: dict[int, tuple[int, ...]] = {}
    sheets = dict.fromkeys(["", *(cell.get("sheet", "") for cell in cells)])
    for number, sheet in enumerate(sheets):
        own = {
            s: cell for s, cell in zip(slots, cells, strict=True) if cell.get("sheet", "") == sheet
        }
        fixed = {
            s: (c["row"], c["column"]) for s, c in own.items() if {"row", "column"} <= c.keys()
        }
        width = max([_DEFAULT_COLUMNS, *(column for _, column in fixed.values())])
        grid = (
            (row + 1, column + 1)
            for row, column in map(divmod, itertools.count(), itertools.repeat(width))
        )
        free = itertools.filterfalse(set(fixed.values()).__contains__, grid)
        places |= {slot: (number, *(fixed.get(slot) or next(free))) for slot in own}
    moved = dict(zip(slots, sorted(slots, key=places.__getitem__), strict=True))
    return [items[moved.get(slot, slot)] for slot in range(len(items))]
