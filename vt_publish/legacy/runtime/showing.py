"""How files and the packages' own types appear in a document."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import Any

from IPython.display import SVG, Image

from ...runtime import mime, tables
from .calls import Call, ModuleError, Surroundings
from .constants import Color, PathObject, Stream, as_text
from .tables import TableObject

_PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".pdf": "application/pdf",
}
_MOST_CONVERTED = 200
_OTHER_PICTURES = (".bmp", ".gif", ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".webp", ".xpm")


def presented(value: Any, surroundings: Surroundings) -> Any:
    """A temporary file stands for its content, since its path means nothing to a reader."""
    if isinstance(value, PathObject) and surroundings.is_temporary(value) and os.path.isfile(value):
        suffix = _suffix(value)
        if suffix in (".svg", ".png", ".jpg", ".jpeg"):
            return (SVG if suffix == ".svg" else Image)(filename=value.name)
        return read_text(value)
    if isinstance(value, TableObject):
        return value.as_columns()
    return _plain(value)


def _plain(value: Any, depth: int = 3) -> Any:
    if isinstance(value, PathObject):
        return as_text(value)
    if type(value) in (list, Stream) and depth and len(value) <= _MOST_CONVERTED:
        return [_plain(item, depth - 1) for item in value]
    return value.tuple if isinstance(value, Color) else value


def read_text(path: PathObject | str) -> str:
    return Path(path).read_text(encoding="utf-8-sig", errors="replace")


def is_picture(path: PathObject | str) -> bool:
    return _suffix(path) in (*_PICTURES, *_OTHER_PICTURES, ".svg")


def show_picture(call: Call, path: PathObject | str, **notes: bool) -> None:
    suffix = _suffix(path)
    if suffix == ".svg":
        call.publish({"image/svg+xml": read_text(path)}, **notes)
    elif suffix in _PICTURES:
        call.publish({_PICTURES[suffix]: Path(path).read_bytes()}, **notes)
    else:  # Another format, or a temporary file without a suffix.
        from PIL import Image as Pillow

        content = io.BytesIO()
        with Pillow.open(os.fspath(path)) as picture:
            picture.convert("RGBA").save(content, "png")
        call.publish({"image/png": content.getvalue()}, **notes)


def show_html(call: Call, html: str) -> None:
    call.publish({"text/html": html})
    call.set("value", html)


def show_table(call: Call, table: TableObject) -> None:
    columns = table.as_columns()
    if (cells := tables.size(columns) or 0) > tables.MOST_CELLS:
        raise ModuleError(call, f"the table has {cells} cells; the limit is {tables.MOST_CELLS}")
    call.publish({mime.TABLE: tables.table(columns)})
    call.set("value", table)


def _suffix(path: PathObject | str) -> str:
    return Path(path).suffix.lower()
