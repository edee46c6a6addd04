"""Data frames as plain data: the JSON form of `vt_publish.outputs.Table`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .scalars import kind_of, scalar

MOST_CELLS = 100_000
MOST_DISPLAYED_ROWS = 1000


@dataclass(frozen=True)
class Columns:
    """A table for code that has no data frame library."""

    names: Sequence[str]
    cells: Sequence[Sequence[Any]]


def size(value: Any) -> int | None:
    """The number of cells, or None if this is no data frame."""
    if isinstance(value, Columns):
        return sum(map(len, value.cells))
    kind = kind_of(value, "pandas.Styler", "pandas.DataFrame", "pandas.Series", "polars.DataFrame")
    if kind is None:
        return None
    rows, columns = (*(value.data if kind == "pandas.Styler" else value).shape, 1)[:2]
    return int(rows * max(columns, 1))


def is_shown_whole(value: Any) -> bool:
    """For what a cell displays. A long frame is data being glanced at: its library abridges it."""
    cells = size(value)
    if cells is None or cells > MOST_CELLS:
        return False
    is_prepared = isinstance(value, Columns) or kind_of(value, "pandas.Styler")
    return bool(is_prepared) or len(value) <= MOST_DISPLAYED_ROWS


def table(value: Any) -> dict[str, Any]:
    if isinstance(value, Columns):
        named = zip(value.names, value.cells)
        return {"kind": "table", "columns": [_column([name], cells) for name, cells in named]}
    if kind_of(value, "polars.DataFrame"):
        columns = [_column([part.name], part.to_list()) for part in value.get_columns()]
        return {"kind": "table", "columns": columns}
    if kind_of(value, "pandas.Styler"):
        return _styled(value)
    if kind_of(value, "pandas.Series"):
        value = value.to_frame("" if value.name is None else value.name)
    depth, index = value.columns.nlevels, value.index
    return {
        "kind": "table",
        "columns": [
            _column(label if depth > 1 else [label], part) for label, part in value.items()
        ],
        "index": [
            _column([*[""] * (depth - 1), name], index.get_level_values(level))
            for level, name in enumerate(index.names)
        ],
        "numbered": index.names == [None] and index.dtype.kind in "iu",
    }


def _column(labels: Any, cells: Any) -> dict[str, Any]:
    if getattr(getattr(cells, "dtype", None), "name", "") in ("float32", "float16"):
        cells = [float(str(cell)) for cell in cells.to_numpy()]  # 0.1, not 0.10000000149.
    names = ["" if label is None else str(label) for label in labels]
    return {"labels": names, "cells": [scalar(cell) for cell in cells], "shown": None}


def _styled(styler: Any) -> dict[str, Any]:
    """Pandas offers no public way to ask a Styler for its text."""
    frame = styler.data
    rows = [row for row in range(len(frame)) if row not in styler.hidden_rows]
    data = table(frame.iloc[rows])
    formats = styler._display_funcs
    headings = getattr(styler, "_display_funcs_columns", {})  # These came with pandas 1.4.
    for place, column in enumerate(data["columns"]):
        if any((row, place) in formats for row in rows):
            column["shown"] = [str(formats[row, place](frame.iat[row, place])) for row in rows]
        for level in range(frame.columns.nlevels):
            if relabel := headings.get((level, place)):
                column["labels"][level] = str(relabel(frame.columns.get_level_values(level)[place]))
    formats = getattr(styler, "_display_funcs_index", {})
    for level, column in enumerate(data["index"]):
        if any((row, level) in formats for row in rows):
            labels = frame.index.get_level_values(level)
            column["shown"] = [str(formats[row, level](labels[row])) for row in rows]
            data["numbered"] = False
    hidden = set(styler.hidden_columns)
    data["columns"] = [item for place, item in enumerate(data["columns"]) if place not in hidden]
    levels = styler.hide_index_
    levels = [levels] * len(data["index"]) if isinstance(levels, bool) else levels
    data["index"] = [item for item, is_hidden in zip(data["index"], levels) if not is_hidden]
    data["caption"] = styler.caption if isinstance(styler.caption, str) else ""
    return data
