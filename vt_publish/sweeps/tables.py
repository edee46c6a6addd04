"""A sweep's values as one table for a document, or as CSV."""

from __future__ import annotations

import ast
import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vt_publish.outputs import Scalar, Table, Value, plain_value
from vt_publish.sweeps.dimensions import Dimension, label, points, shown, varying

_FORMULA = re.compile(r"\s*[-=+@\t\r\n]")


def of_values(dimensions: Sequence[Dimension], values: Sequence[Value | None], name: str) -> Table:
    """The second dimension gives the columns, and the others the rows. None has no value."""
    axes = varying(dimensions)
    across = axes.pop(1) if len(axes) > 1 else None
    down = [*axes[1:], *axes[:1]]  # Sheets and time group the rows.
    rows = points(down)
    found = {
        frozenset(point.items()): value
        for point, value in zip(points(varying(dimensions)), values, strict=True)
    }

    def cells(fixed: Mapping[str, str]) -> list[Scalar]:
        column = (found[frozenset({**row, **fixed}.items())] for row in rows)
        return [value and value.scalar for value in column]

    columns = (
        [_column([name], cells({}))]
        if across is None
        else [
            _column([name, label(across[0], value)], cells({across[0]: value}))
            for value in across[1]
        ]
    )
    return Table(columns=tuple(columns), index=_index(down, rows, len(columns[0]["labels"])))


def of_tables(dimensions: Sequence[Dimension], tables: Sequence[Table | None]) -> Table:
    """Each point's rows in turn, after its parameters. Columns are matched by their labels."""
    axes = varying(dimensions)
    filled = [(p, t) for p, t in zip(points(axes), tables, strict=True) if t and t.columns]
    lengths = [len(table.columns[0]["cells"]) for _, table in filled]
    rows = [point for (point, _), n in zip(filled, lengths, strict=True) for _ in range(n)]
    columns = _stacked([table.columns for _, table in filled], lengths)
    depth = max((len(column["labels"]) for column in columns), default=1)
    index = _stacked([table.index for _, table in filled], lengths)
    return Table(columns=columns, index=(*_index(axes, rows, depth), *index))


def records(table: Table) -> list[dict[str, Any]]:
    """Its rows by column name, with the index unless that merely numbers them."""
    columns = (*(() if table.numbered else table.index), *table.columns)
    names = [
        (" ".join(filter(None, labels)) or "index") + f" ({again + 1})" * bool(again)
        for labels, again in _by_name(columns)
    ]
    return [
        dict(zip(names, row, strict=True)) for row in plain_value(Table(columns=columns))["data"]
    ]


def csv_text(rows: Iterable[Mapping[str, Any]], last: str) -> str:
    """With a heading for each key of any row."""
    rows = list(rows)
    names = sorted(dict.fromkeys(name for row in rows for name in row), key=last.__eq__)
    return csv_rows([names, *([row.get(name) for name in names] for row in rows)])


def csv_rows(rows: Iterable[Iterable[Any]]) -> str:
    """Text that a spreadsheet would run gets a quote."""
    file = io.StringIO()
    csv.writer(file).writerows(map(_field, row) for row in rows)
    return file.getvalue()


def _field(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and _FORMULA.match(value)
    return f"'{value}" if is_formula else value


def _column(
    labels: list[str], cells: list[Scalar], texts: list[str] | None = None
) -> dict[str, Any]:
    return {"labels": labels, "cells": cells, "shown": texts}


def _index(
    axes: Sequence[Dimension], rows: Sequence[Mapping[str, str]], depth: int
) -> tuple[dict[str, Any], ...]:
    def scalar(value: str) -> Scalar:
        plain = ast.literal_eval(value)
        return plain if isinstance(plain, int | float) and "e999" not in value else shown(value)

    return tuple(
        _column(
            [*[""] * (depth - 1), name],
            [scalar(row[name]) for row in rows],
            [shown(row[name]) for row in rows],
        )
        for name, _ in axes
    )


def _stacked(
    groups: Sequence[Sequence[dict[str, Any]]], lengths: Sequence[int]
) -> tuple[dict[str, Any], ...]:
    named = [_by_name(group) for group in groups]
    depth = max((len(labels) for group in named for labels, _ in group), default=1)
    columns = []
    for key in dict.fromkeys(key for group in named for key in group):
        parts = [
            group.get(key) or _column([], [None] * length, [""] * length)
            for group, length in zip(named, lengths, strict=True)
        ]
        is_styled = all(part["shown"] is not None for part in parts)
        columns.append(
            _column(
                [*[""] * (depth - len(key[0])), *key[0]],
                [cell for part in parts for cell in part["cells"]],
                [text for part in parts for text in part["shown"]] if is_styled else None,
            )
        )
    return tuple(columns)


def _by_name(
    columns: Sequence[dict[str, Any]],
) -> dict[tuple[tuple[str, ...], int], dict[str, Any]]:
    """By labels and, as those may repeat, by which of that name it is."""
    found: dict[tuple[tuple[str, ...], int], dict[str, Any]] = {}
    for column in columns:
        labels = tuple(column["labels"])
        found[labels, sum(labels == known for known, _ in found)] = column
    return found
