"""Sheets as one PDF: a page for each, with every cell labelled and linked to how it was made."""

from __future__ import annotations

import io
import statistics
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pypdf import PdfWriter
from pypdf.annotations import Link

from vt_publish import display
from vt_publish.answers import Grid
from vt_publish.errors import VtError
from vt_publish.outputs import Table
from vt_publish.references import Display
from vt_publish.sweeps import layout, lettering
from vt_publish.sweeps.exports import cell_of
from vt_publish.sweeps.layout import Box, Cell, Label, Page, Picture, Sheet
from vt_publish.sweeps.pdf import pdf
from vt_publish_server.access import Visitor
from vt_publish_server.models import Made
from vt_publish_server.service.rates import Load, turn

if TYPE_CHECKING:
    from vt_publish_server.service import Service

_WIDTH, _GAP, _MARGIN, _TITLE, _CAPTION = 4.0, 0.2, 0.45, 0.5, 0.58  # In inches.
_QUIET, _LINK = (87, 98, 116), (29, 91, 191)
_LETTER, _LINE = 0.12, 0.19  # In a table.
_MOST_COLUMNS, _RULED = 12, (235, 238, 243)
MOST_PUBLIC_CELLS = 200

composing = threading.Semaphore(2)  # It takes time and memory, and anyone may ask for it.


def print_sheets(
    service: Service, visitor: Visitor, sheets: Sequence[Mapping[str, Any]], base: str
) -> bytes:
    """A cell has a place, a `title` and a `caption`, and names its `result` or has an `error`."""
    visitor.limit(sum(len(sheet["cells"]) or 1 for sheet in sheets), MOST_PUBLIC_CELLS, "cells")
    with turn(visitor, composing):
        stored = Stored(service, visitor)
        laid_out = [_page(stored, sheet) for sheet in sheets]
        writer = PdfWriter(clone_from=io.BytesIO(pdf([page for page, _ in laid_out])))
        for number, (sheet, (page, links)) in enumerate(zip(sheets, laid_out, strict=True)):
            writer.add_outline_item(title=sheet["name"], page_number=number)
            unit = writer.pages[number].mediabox.width / page.width
            for (x, y, width, height), path in links:
                top, left = (page.height - y) * unit, x * unit
                area = (left, top - height * unit, left + width * unit, top)
                writer.add_annotation(number, Link(rect=area, url=base + path))
        writer.write(file := io.BytesIO())
    return file.getvalue()


class Stored:
    """The stored results that go into one file."""

    def __init__(self, service: Service, visitor: Visitor) -> None:
        self._results, self._visitor, self._load = service.results, visitor, Load(visitor)
        self._files: dict[str, tuple[int, str]] = {}

    def result(self, wfid: int, name: str) -> Made:
        made = self._results.viewable(self._visitor, self._results.get(self._visitor, wfid, name))
        self._load.add_tables(made.result)
        self._files |= {file[:64]: (made.workflow, file) for file in made.files}
        return made

    def read(self, sha256: str) -> bytes:
        """A picture of one of the results."""
        path = self._results.file(self._visitor, *self._files[sha256])
        self._load.add_picture(path.stat().st_size)
        return path.read_bytes()


def _page(stored: Stored, sheet: Mapping[str, Any]) -> tuple[Page, list[tuple[Box, str]]]:
    contents = [_content(stored, item) for item in sheet["cells"]]
    pictured = [cell for cell, _ in contents if isinstance(cell, Cell) and cell.pictures]
    shapes = [layout.cell_size([cell]) for cell in pictured]
    height = _WIDTH * statistics.median([down / across for across, down in shapes] or [0.4])
    across, down = _WIDTH + _GAP, min(max(height, 1.2), 6) + _CAPTION + _GAP
    page, links = Page(width=_WIDTH + 2 * _MARGIN, height=_TITLE + 2 * _MARGIN), []
    for item, (cell, made) in zip(sheet["cells"], contents, strict=True):
        box = Box(
            _MARGIN + (item["column"] - 1) * across,
            _MARGIN + _TITLE + (item["row"] - 1) * down,
            item["columns"] * across - _GAP,
            item["rows"] * down - _GAP,
        )
        room = box._replace(height=box.height - _CAPTION)
        if isinstance(cell, Grid):
            _tabulate(page, cell, room)
        else:
            _fill(page, cell, room)
        lines = [(item["title"], 0.135, layout.INK), (item["caption"], 0.115, _QUIET)]
        lines += [(f"How it was made: {made.id}", 0.1, _LINK)] if made else []
        for place, (text, size, colour) in enumerate(line for line in lines if line[0]):
            x, y = box.x + box.width / 2, box.y + box.height - _CAPTION + 0.15 + 0.175 * place
            page.labels.append(
                Label(lettering.fitted(text, size, box.width), x, y, size, True, colour)
            )
        links += [(box, made.page)] if made else []
        page.width = max(page.width, box.x + box.width + _MARGIN)
        page.height = max(page.height, box.y + box.height + _MARGIN)
    title = lettering.fitted(sheet["name"], 0.22, page.width - 2 * _MARGIN)
    page.labels.append(Label(title, page.width / 2, _MARGIN + 0.1, 0.22))
    return page, links


def _content(stored: Stored, item: Mapping[str, Any]) -> tuple[Cell | Grid, Made | None]:
    if "result" not in item:
        return cell_of(VtError(item.get("error", ""), "failed"), stored.read), None
    made = stored.result(item["wfid"], item["result"])
    outputs = made.result.outputs
    shown = outputs[item["part"] : item["part"] + 1] if "part" in item else outputs
    if len(shown) == 1 and isinstance(shown[0], Table) and shown[0].columns:
        return display.lay_out(shown[0], Display()), made
    return cell_of(shown, stored.read, "pdf"), made


def _fill(page: Page, cell: Cell, box: Box) -> None:
    """Lay the cell out on a page of its own, as large as fits, and move that into the box."""
    if cell.pictures:
        width, height = layout.cell_size([cell])
        scale = min(box.width / width, box.height / height)
        fitted = (Picture(p.content, p.width * scale, p.height * scale) for p in cell.pictures)
        cell = replace(cell, pictures=tuple(fitted))
    own = layout.arrange([Sheet(cells=[cell], columns=1)], size=(box.width, box.height))

    def moved(part: Box) -> Box:
        return part._replace(x=part.x + box.x, y=part.y + box.y)

    page.pictures += [(moved(part), picture) for part, picture in own.pictures]
    page.panels += [(moved(part), colour) for part, colour in own.panels]
    page.labels += [label._replace(x=label.x + box.x, y=label.y + box.y) for label in own.labels]


def _tabulate(page: Page, table: Grid, box: Box) -> None:
    """As many of its first rows and columns as fit. Dots stand for the rest."""

    def clipped(parts: Sequence[Any], most: int, dots: Any) -> list[Any]:
        return [*parts] if len(parts) <= most else [*parts[: most - 1], dots]

    header = [[t for h in row for t in (h.text, *[""] * (h.span - 1))] for row in table.header]
    rows = clipped([*header, *table.rows], int(box.height / _LINE), ["..."] * len(table.numeric))
    rows = [clipped(row, _MOST_COLUMNS, "...") for row in rows]
    needs = [
        min(max(lettering.width(text, _LETTER) for text in column), 2) + _LETTER
        for column in zip(*rows, strict=True)
    ]
    scale = min(box.width / sum(needs), 1)
    x, top = (
        box.x + (box.width - sum(needs) * scale) / 2,
        box.y + (box.height - len(rows) * _LINE) / 2,
    )
    page.panels.append((Box(x, top, sum(needs) * scale, len(header) * _LINE), _RULED))
    size = _LETTER * scale
    for column, need, is_numeric in zip(
        zip(*rows, strict=True), needs, table.numeric, strict=False
    ):
        room = need * scale - size
        for place, whole in enumerate(column):
            text = lettering.fitted(whole, size, room)
            spare = (room - lettering.width(text, size) / 1.1) / 2  # That width errs by a tenth.
            middle = x + need * scale / 2 + (spare if is_numeric else -spare)
            page.labels.append(Label(text, middle, top + (place + 0.5) * _LINE, size))
        x += need * scale
