"""The spreadsheet package. A cell is a result, and its location is kept with it."""

from __future__ import annotations

import os

from . import showing
from .calls import Call, ModuleError
from .kinds import Library

library = Library("spreadsheet")

_LOCATION = {"Location": "CellLocation"}
_PLACE = {"Row": "row", "Column": "column", "RowSpan": "rows", "ColumnSpan": "columns"}


@library.define(
    "SheetReference",
    {"SheetName": "String", "MinRowCount": "Integer", "MinColumnCount": "Integer"},
    {"value": "SheetReference"},
)
def _sheet(call: Call) -> None:
    """Names a sheet."""
    call.set("value", call.get("SheetName", ""))


library.rename("SingleCellSheetReference", "SheetReference")


@library.define(
    "CellLocation",
    {
        **dict.fromkeys(_PLACE, "Integer"),
        "ColumnRowAddress": "String",
        "SheetReference": "SheetReference",
    },
    {"value": "CellLocation"},
)
def _location(call: Call) -> None:
    """A place in a sheet, counted from 1 or given as an address such as B2."""
    cell = {key: call.get(port) for port, key in _PLACE.items() if call.get(port, 0) > 0}
    if address := call.get("ColumnRowAddress", "").replace(" ", "").upper():
        letter, digits = address.strip("0123456789"), "".join(filter(str.isdecimal, address))
        if len(letter) != 1 or not digits:
            raise ModuleError(call, f'"{address}" is not an address such as B2')
        cell |= {"row": int(digits), "column": ord(letter) - ord("A") + 1}
    sheet = call.get("SheetReference", "")
    call.set("value", {**cell, "sheet": sheet} if sheet else cell)


@library.define("ImageViewerCell", {"File": "File", **_LOCATION})
def _image_cell(call: Call) -> None:
    """Shows an image file."""
    showing.show_picture(call, call.get("File"))


@library.define("SVGCell", {"File": "File", **_LOCATION})
def _svg_cell(call: Call) -> None:
    """Shows an SVG file."""
    call.publish({"image/svg+xml": showing.read_text(call.get("File"))})


@library.define("RichTextCell", {"File": "File", "Format": "String", **_LOCATION})
def _rich_text_cell(call: Call) -> None:
    """Shows an HTML file."""
    if (kind := call.get("Format", "html").lower()) != "html":
        raise ModuleError(call, f"only HTML can be shown, and not {kind}")
    showing.show_html(call, showing.read_text(call.get("File")))


library.rename("WebViewCell", "RichTextCell", inputs={"file": "File"})


@library.define("XSLCell", {"XML": "File", "XSL": "File", **_LOCATION})
def _xsl_cell(call: Call) -> None:
    """Shows an XML file as a stylesheet turns it into HTML."""
    from lxml import etree

    style, document = (etree.parse(os.fspath(call.get(port))) for port in ("XSL", "XML"))
    transform = etree.XSLT(style, access_control=etree.XSLTAccessControl.DENY_WRITE)
    showing.show_html(call, str(transform(document)))
