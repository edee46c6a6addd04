"""Building tables, taking them apart, joining and showing them."""

from __future__ import annotations

import operator
import re
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ....runtime.flow.graphs import nearest
from ..calls import Call, ModuleError
from ..kinds import Library, Port
from ..showing import show_table
from ..tables import TableObject

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "=~": lambda cell, wanted: re.search(wanted, cell),
}
_AGGREGATES: dict[str, Callable[[list[Any]], Any]] = {
    "sum": sum,
    "count": len,
    "average": statistics.fmean,
    "min": min,
    "max": max,
}


def define_table(
    library: Library,
    name: str,
    inputs: dict[str, Any],
    make: Callable[[Call], TableObject],
) -> None:
    """A module whose product is a table."""

    def compute(call: Call) -> None:
        table = make(call)
        table.name = call.get("name", None) if "name" not in call.specs("input") else None
        call.set("value", table)
        call.set("column_count", table.columns)
        if table.names is not None:
            call.set("column_names", list(table.names))

    outputs = {"value": "Table", "column_count": "Integer", "column_names": "List"}
    named = {} if make is _build else {"name": "String"}
    library.define(name, {**named, **inputs}, outputs, doc=make.__doc__ or "")(compute)


def add_to(library: Library) -> None:
    table = {"table": "Table"}
    column = {"column_name": "String", "column_index": "Integer"}
    sides = {
        f"{side}_{port}": kind
        for side in ("left", "right")
        for port, kind in (("table", "Table"), ("column_name", "String"), ("column_idx", "Integer"))
    }
    options = dict.fromkeys(("case_sensitive", "always_prefix"), "Boolean")
    lists = dict.fromkeys(("column_names", "column_indexes", "new_column_names"), "List")
    tests = {"str_expr": "String,String,String", "float_expr": "String,String,Float"}
    grouping = {"op": "String", "group_by_name": "String", "group_by_index": "Integer"}
    define_table(library, "BuildTable", {}, _build)
    define_table(library, "JoinTables", {**sides, **options}, _join)
    define_table(library, "ProjectTable", {**table, **lists}, _project)
    define_table(library, "SelectFromTable", {**table, **tests}, _select)
    define_table(library, "AggregateColumn", {**table, **column, **grouping}, _aggregate)
    extract: dict[str, Port | str] = {**table, **column, "numeric": Port("Boolean", default=False)}
    library.define("ExtractColumn", extract, {"value": "List"})(_extract)
    library.define("SingleColumnTable", {"in_value": "List"}, {"out_value": "Table"})(_single)
    output = {"mode_type": "String", "configuration": "Dictionary"}
    library.define("TableOutput", {**output, "value": "Table"}, doc="Shows a table.")(
        lambda call: show_table(call, call.get("value"))
    )
    library.define("TableCell", {**table, "Location": "CellLocation"}, doc="Shows a table.")(
        lambda call: show_table(call, call.get("table"))
    )


def _place(call: Call, table: TableObject, name: str | None, index: int | None) -> int:
    """Of a column, by its name or its index. If both are given they must agree."""
    if name is not None:
        names = table.names or []
        if name not in names and name.strip() not in names:
            remedy = nearest(name, names, "named columns")
            raise ModuleError(call, f'the table has no column "{name}"', remedy=remedy)
        found = names.index(name if name in names else name.strip())
        if index not in (None, found):
            raise ModuleError(call, f'the column "{name}" is number {found}, not {index}')
        return found
    if index is None:
        raise ModuleError(call, "it is given no column's name or index", "missing-input")
    if not 0 <= index < table.columns:
        raise ModuleError(call, f"the table has {table.columns} columns, so no number {index}")
    return index


def _chosen(call: Call, table: TableObject, name: str, index: str) -> int:
    return _place(call, table, call.get(name, None), call.get(index, None))


def _rows_of(table: TableObject, rows: Sequence[int]) -> list[list[Any]]:
    return [[cells[row] for row in rows] for cells in table.as_columns().cells]


def _extract(call: Call) -> None:
    """One column, as a list."""
    table = call.get("table")
    place = _chosen(call, table, "column_name", "column_index")
    call.set("value", table.get_column(place, call.get("numeric")))


def _single(call: Call) -> None:
    """A table whose one column is a list."""
    cells = list(call.get("in_value"))
    call.set("out_value", TableObject([cells], len(cells), ["converted_list"]))


def _build(call: Call) -> TableObject:
    """A table from its own ports' lists and tables, side by side."""
    columns: list[Any] = []
    names: list[str] = []
    for port in call.specs("input"):
        item = call.get(port)
        if isinstance(item, TableObject):
            columns += item.as_columns().cells
            names += item.names or [f"{port} {title}" for title in item.titles()]
        else:
            columns.append(item)
            names.append(port)
    lengths = sorted({len(cells) for cells in columns})
    if len(lengths) != 1:
        raise ModuleError(call, f"its columns must have one length, and have these: {lengths}")
    return TableObject(columns, lengths[0], names)


def _join(call: Call) -> TableObject:
    """The left table's rows that have a match in the right, each with the last such match."""
    tables = {side: call.get(f"{side}_table") for side in ("left", "right")}
    fold = str if call.get("case_sensitive", False) else str.upper
    keys, names = {}, []
    for (side, table), other in zip(tables.items(), reversed(tables.values())):
        place = _chosen(call, table, f"{side}_column_name", f"{side}_column_idx")
        keys[side] = [fold(str(cell).strip()) for cell in table.get_column(place)]
        always = call.get("always_prefix", False) or table.names is None
        names += [
            f"{table.name or side}.{title}" if always or title in (other.names or ()) else title
            for title in table.titles()
        ]
    matches = {key: row for row, key in enumerate(keys["right"])}
    pairs = {row: matches[key] for row, key in enumerate(keys["left"]) if key in matches}
    left, right = _rows_of(tables["left"], [*pairs]), _rows_of(tables["right"], [*pairs.values()])
    return TableObject(left + right, len(pairs), names)


def _project(call: Call) -> TableObject:
    """Some of a table's columns, in any order and under any names."""
    table = call.get("table")
    indexes = call.get("column_indexes", None)
    if call.has("column_names") or indexes is None:
        places = [_place(call, table, name, None) for name in call.get("column_names")]
        if indexes is not None and list(indexes) != places:
            raise ModuleError(call, "its column names and indexes do not agree")
    else:
        places = [_place(call, table, None, index) for index in indexes]
    seen: Counter[str] = Counter()
    names = []
    for title in (table.titles()[place] for place in places):
        names.append(f"{title}_{seen[title]}" if seen[title] else title)
        seen[title] += 1
    names = call.get("new_column_names", names)
    if len(names) != len(places):
        raise ModuleError(call, f"it has {len(names)} new names for {len(places)} columns")
    return TableObject([table.get_column(place) for place in places], table.rows, names)


def _select(call: Call) -> TableObject:
    """The rows that pass a test: a column, a comparison and a value."""
    table, is_numeric = call.get("table"), not call.has("str_expr")
    column, sign, wanted = call.get("float_expr" if is_numeric else "str_expr")
    if sign not in _COMPARISONS:
        raise ModuleError(call, f'"{sign}" is none of {" ".join(_COMPARISONS)}')
    place = _place(call, table, *((None, int(column)) if column.isdecimal() else (column, None)))
    cells = table.get_column(place, is_numeric)
    rows = [row for row, cell in enumerate(cells) if _COMPARISONS[sign](cell, wanted)]
    return TableObject(_rows_of(table, rows), len(rows), table.names)


def _aggregate(call: Call) -> TableObject:
    """The sum, count, average, min or max of one column, for each value of another."""
    table, name = call.get("table"), call.get("op")
    if name not in _AGGREGATES:
        raise ModuleError(call, f'"{name}" is none of {", ".join(_AGGREGATES)}')
    place = _chosen(call, table, "column_name", "column_index")
    key = _chosen(call, table, "group_by_name", "group_by_index")
    groups: dict[Any, list[Any]] = {}
    for label, cell in zip(table.get_column(key), table.get_column(place, name != "count")):
        groups.setdefault(label, []).append(cell)
    totals = [_AGGREGATES[name](cells) for cells in groups.values()]
    names = table.names and [table.names[key], table.names[place]]
    return TableObject([list(groups), totals], len(groups), names)
