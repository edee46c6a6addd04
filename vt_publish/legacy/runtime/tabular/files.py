"""Reading and writing tables: CSV, JSON, Excel and numpy files."""

from __future__ import annotations

import csv
import importlib
import io
import json
import os
from typing import Any

from ..calls import Call, ModuleError, new_file
from ..kinds import Library, Port
from ..showing import read_text
from ..tables import TableObject
from .operations import define_table

_DELIMITERS = ",;\t|"
_NPY = "npy"


def add_to(library: Library) -> None:
    file = {"file": "File"}
    layout = {
        "delimiter": "String",
        "header_present": Port("Boolean", default=True),
        "sniff_header": "Boolean",
        "skip_lines": Port("Integer", default=0),
        "dialect": "String",
    }
    sheet = {"sheet_name": "String", "sheet_index": "Integer", "header_present": "Boolean"}
    define_table(library, "read|CSVFile", {**file, **layout}, _read_csv)
    define_table(library, "read|JSONObject", {**file, "key_name": "String"}, _read_object)
    define_table(library, "read|JSONList", file, _read_list)
    define_table(library, "read|ExcelSpreadsheet", {**file, **sheet}, _read_excel)
    library.rename("JSONFile", "read|JSONObject")
    array = {"datatype": "String", "shape": "List"}
    library.define("read|NumPyArray", {**file, **array}, {"value": "List"})(_read_array)
    options = {"table": "Table", "delimiter": "String", "write_header": "Boolean"}
    library.define("write|WriteCSV", options, file)(_write_csv)
    library.define("write|WriteExcelSpreadsheet", {"table": "Table"}, file)(_write_excel)
    library.define("write|WriteNumPy", {"array": "List", "datatype": "String"}, file)(_write_array)


def needed(call: Call, module: str, distribution: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        remedy = f"Install it: pip install {distribution}"
        raise ModuleError(call, f"it needs {distribution}", "missing-package", remedy) from None


def _with_header(rows: list[list[Any]], has_header: bool) -> TableObject:
    names = [str(cell).strip() for cell in rows[0]] if has_header and rows else None
    return TableObject.from_rows(rows[has_header:], names)


def _read_csv(call: Call) -> TableObject:
    """A table from a CSV file. Its cells are text."""
    text = read_text(call.get("file")).split("\n", call.get("skip_lines"))[-1]
    delimiter = call.get("delimiter", "").replace("\\t", "\t") or _guess_delimiter(text)
    dialect = call.get("dialect", "") or "excel"
    lines = csv.reader(io.StringIO(text), dialect, delimiter=delimiter, skipinitialspace=True)
    return _with_header([row for row in lines if row], bool(call.get("header_present")))


def _guess_delimiter(text: str) -> str:
    """The one that cuts the first rows into equal numbers of cells, and into most."""

    def merit(delimiter: str) -> tuple[bool, int]:
        rows = csv.reader(text.split("\n", 20)[:20], delimiter=delimiter)
        counts = [len(row) for row in rows if row] or [1]
        return len(set(counts)) == 1 and counts[0] > 1, counts[0]

    return max(_DELIMITERS, key=merit)


def _json(call: Call, kind: type, noun: str) -> Any:
    content = json.loads(read_text(call.get("file")))
    if not isinstance(content, kind):
        raise ModuleError(call, f"the file does not hold a JSON {noun}")
    return content


def _from_entries(call: Call, entries: list[Any]) -> TableObject:
    if all(isinstance(entry, list) for entry in entries):
        return TableObject.from_rows(entries, None)
    if all(isinstance(entry, dict) and entry.keys() == entries[0].keys() for entry in entries):
        return TableObject.from_dicts(entries)
    raise ModuleError(call, "the entries must all be lists, or all objects with the same keys")


def _read_list(call: Call) -> TableObject:
    """A table from a JSON list of rows."""
    return _from_entries(call, _json(call, list, "list"))


def _read_object(call: Call) -> TableObject:
    """A table from a JSON object of rows. Its keys are the first column."""
    content = _json(call, dict, "object")
    rest = _from_entries(call, list(content.values()))
    names = rest.names and [call.get("key_name", "key"), *rest.names]
    return TableObject([list(content), *rest.as_columns().cells], rest.rows, names)


def _read_excel(call: Call) -> TableObject:
    """A table from one sheet of an .xls or .xlsx file."""
    with open(call.get("file"), "rb") as file:
        content = file.read()
    if content.startswith(b"PK"):
        book = needed(call, "openpyxl", "openpyxl").load_workbook(
            io.BytesIO(content), data_only=True
        )
        sheets = {sheet.title: sheet.values for sheet in book.worksheets}
    else:
        book = needed(call, "xlrd", "xlrd").open_workbook(
            file_contents=content,
            logfile=io.StringIO(),  # Or its remarks would be printed.
        )
        sheets = {sheet.name: map(sheet.row_values, range(sheet.nrows)) for sheet in book.sheets()}
    name = call.get("sheet_name", None) or dict(enumerate(sheets)).get(call.get("sheet_index", 0))
    if name not in sheets:
        raise ModuleError(call, f"the file has no such sheet, only {', '.join(sheets)}")
    rows = [["" if cell is None else cell for cell in row] for row in sheets[name]]
    return _with_header(rows, bool(call.get("header_present", False)))


def _read_array(call: Call) -> None:
    """An array from a .npy file, or from plain binary data of some `datatype`."""
    numpy, path = needed(call, "numpy", "numpy"), os.fspath(call.get("file"))
    kind = call.get("datatype", _NPY) if path.lower().endswith(".npy") else call.get("datatype")
    array = numpy.load(path) if kind == _NPY else numpy.fromfile(path, kind)
    call.set("value", array.reshape(call.get("shape")) if call.has("shape") else array)


def _write_csv(call: Call) -> None:
    """A table as a CSV file, by default with semicolons."""
    table, path = call.get("table"), new_file(".csv")
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=call.get("delimiter", ";"), lineterminator="\n")
        if call.get("write_header", table.names is not None):
            writer.writerow(table.titles())
        writer.writerows(zip(*table.as_columns().cells))
    call.set("file", path)


def _write_excel(call: Call) -> None:
    """A table's cells as an .xlsx file."""
    book, path = needed(call, "openpyxl", "openpyxl").Workbook(), new_file(".xlsx")
    for row, cells in enumerate(zip(*call.get("table").as_columns().cells), 1):
        for column, value in enumerate(cells, 1):
            cell = book.active.cell(row, column, value)
            if isinstance(value, str):  # Never a formula.
                cell.data_type = "s"
    book.save(path.name)
    call.set("file", path)


def _write_array(call: Call) -> None:
    """An array as a .npy file, or as plain binary data of some `datatype`."""
    numpy, kind = needed(call, "numpy", "numpy"), call.get("datatype")
    path = new_file(".npy" if kind == _NPY else ".dat")
    if kind == _NPY:
        numpy.save(path.name, call.get("array"))
    else:
        numpy.asarray(call.get("array"), kind).tofile(path.name)
    call.set("file", path)
