"""Values and tables as text, once for every kind of document."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vt_publish.answers import Grid, Heading
from vt_publish.errors import VtError, suggest
from vt_publish.outputs import Scalar, Table, Value
from vt_publish.references import Display

_P_VALUE = re.compile(r"\.(\d{1,2})p")
_HUGE = re.compile(r"(?!0)\d{4}")  # A width or precision. Python takes the digits of any script.


def can_format(value: Value, spec: str) -> bool:
    """Whether this can be done without the object itself."""
    opaque = isinstance(value.scalar, list) and (value.scalar[0] == "object" or "%Z" in spec)
    return not spec or spec in value.formatted or not opaque


def needs_kernel(spec: str) -> bool:
    return bool(spec) and not _P_VALUE.fullmatch(spec) and not _HUGE.search(spec)


def format_value(value: Value, spec: str) -> str:
    if not spec:
        return value.text
    if spec in value.formatted:
        return value.formatted[spec]
    return _format(_revive(value.scalar), spec)


def _revive(scalar: Scalar) -> Any:
    if not isinstance(scalar, list):
        return scalar
    kind, text = scalar
    if kind in ("date", "time", "datetime"):
        import datetime

        return getattr(datetime, kind).fromisoformat(text)
    if kind == "decimal":
        from decimal import Decimal

        return Decimal(text)
    return {"float": float, "complex": complex}.get(kind, str)(text)


def _format(value: Any, spec: str) -> str:
    try:
        if _HUGE.search(spec) and not hasattr(value, "strftime"):
            raise ValueError("it is too wide")
        if digits := _P_VALUE.fullmatch(spec):
            least = 10 ** -int(digits[1])
            return f"<{least:.{digits[1]}f}" if value < least else f"{value:.{digits[1]}f}"
        return format(value, spec)
    except (TypeError, ValueError, OverflowError) as error:
        message = f'the format "{spec}" does not fit the value {str(value)[:60]!r}: {error}'
        raise VtError(
            message, "bad-format", "Formats are those of f-strings, such as .2f"
        ) from None


def _matches(column: dict[str, Any], name: str) -> bool:
    """A name means a column, or with several header levels any group that it heads."""
    return name in column["labels"] or name == " ".join(filter(None, column["labels"]))


def _named(columns: Sequence[dict[str, Any]], name: str) -> list[dict[str, Any]]:
    if found := [column for column in columns if _matches(column, name)]:
        return found
    known = [label for column in columns for label in column["labels"] if label]
    raise VtError(
        f'the table has no column "{name}"', "unknown-column", suggest(name, known, "columns")
    )


def _shows_index(table: Table, display: Display) -> bool:
    return not table.numbered if display.index is None else display.index


def has_all_of(table: Table, display: Display) -> bool:
    """Whether a stored copy still has everything that these options show."""
    if "index" in table.omitted and _shows_index(table, display):
        return False
    if "columns" not in table.omitted:
        return True
    named = display.columns or ()
    return bool(named) and all(
        any(_matches(column, name) for column in table.columns) for name in named
    )


def shown_part(table: Table, displays: Sequence[Display]) -> Table:
    """The table without what none of these references show, since that must not be published."""
    omitted = set(table.omitted)
    columns = table.columns
    if all(display.columns for display in displays):
        names = {name for display in displays for name in display.columns or ()}
        columns = tuple(item for item in columns if any(_matches(item, name) for name in names))
        omitted |= {"columns"} if len(columns) < len(table.columns) else set()
    index = table.index
    if index and not any(_shows_index(table, display) for display in displays):
        index, omitted = (), omitted | {"index"}
    return replace(table, columns=columns, index=index, omitted=tuple(sorted(omitted)))


def lay_out(table: Table, display: Display) -> Grid:
    stubs = list(table.index) if _shows_index(table, display) else []
    body = list(table.columns)
    if display.columns is not None:
        body = [column for name in display.columns for column in _named(table.columns, name)]
    specs: dict[int, str] = {}
    for name, spec in display.formats:
        if not table.omitted or any(_matches(column, name) for column in (*stubs, *body)):
            specs |= {id(column): spec for column in _named([*table.index, *table.columns], name)}
    columns = [*stubs, *body]
    texts = [_cells(column, specs.get(id(column)), display.na or "") for column in columns]
    rows = [list(row) for row in zip(*texts, strict=True)]
    for row, above in zip(rows[:0:-1], rows[-2::-1], strict=True):  # Name each group once.
        for level in range(len(stubs) - 1):
            if row[level] != above[level]:
                break
            row[level] = ""
    return Grid(
        header=_header([column["labels"] for column in columns], len(stubs)),
        rows=tuple(map(tuple, rows)),
        numeric=(False,) * len(stubs) + tuple(_is_numeric(column["cells"]) for column in body),
        stubs=len(stubs),
        caption=table.caption,
    )


def _header(labels: list[list[str]], stubs: int) -> tuple[tuple[Heading, ...], ...]:
    depth = max(map(len, labels), default=0)
    rows = []
    for level in range(depth):
        apart = [
            place if place < stubs or level == depth - 1 else -1 for place in range(len(labels))
        ]
        groups = itertools.groupby(
            zip(apart, (label[: level + 1] for label in labels), strict=True)
        )
        rows.append(tuple(Heading(key[1][level], len(list(group))) for key, group in groups))
    return tuple(row for row in rows if any(heading.text for heading in row))


def _is_missing(cell: Scalar) -> bool:
    return cell is None or cell == ["float", "nan"]


def _is_numeric(cells: list[Scalar]) -> bool:
    return all(
        type(cell) in (int, float) or (isinstance(cell, list) and cell[0] in ("float", "decimal"))
        for cell in cells
        if cell is not None
    )


def _cells(column: dict[str, Any], spec: str | None, na: str) -> list[str]:
    cells, shown = column["cells"], column["shown"]
    if spec is None and shown is not None:
        unnamed = ("nan", "None", "<NA>", "NaT")
        pairs = zip(cells, shown, strict=True)
        return [
            na if _is_missing(cell) and (na or text in unnamed) else text for cell, text in pairs
        ]
    values = [None if _is_missing(cell) else _revive(cell) for cell in cells]
    if spec is not None:
        return [na if value is None else _format(value, spec) for value in values]
    floats = _float_format([value for value in values if type(value) is float])
    texts = [na if v is None else format(v, floats if type(v) is float else "") for v in values]
    stamps = [text for text, cell in zip(texts, cells, strict=True) if _is_stamp(cell)]
    midnight = " 00:00:00"
    if stamps and all(text.endswith(midnight) for text in stamps):
        return [text.removesuffix(midnight) for text in texts]
    return texts


def _is_stamp(cell: Scalar) -> bool:
    return isinstance(cell, list) and cell[0] == "datetime"


def _float_format(values: list[float]) -> str:
    """The same decimals throughout a column: up to six, and no more than any cell needs."""
    sizes = [abs(value) for value in values if math.isfinite(value) and value]
    if sizes and (min(sizes) < 1e-4 or max(sizes) >= 1e15):
        return ".6g"
    needed = max((len(f"{size:.6f}".rstrip("0").partition(".")[2]) for size in sizes), default=0)
    return f".{needed}f"
