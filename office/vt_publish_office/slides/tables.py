"""A live table on a slide. Its frame carries the token, and the frame's name the mark."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from copy import deepcopy
from typing import TYPE_CHECKING

from vt_publish.answers import Grid
from vt_publish_office import anchors, extensions, sizes
from vt_publish_office.anchors import Anchor
from vt_publish_office.items import Content, Story
from vt_publish_office.ooxml import (
    NS,
    Element,
    adopt,
    attribute,
    child,
    clean,
    every,
    find,
    make,
    number,
    qn,
    remove,
    require,
    serialize,
)
from vt_publish_office.plans import Plan, arrange
from vt_publish_office.runs import rewrite
from vt_publish_office.sizes import POINT
from vt_publish_office.slides import shapes, text
from vt_publish_office.slides.live import LiveShape
from vt_publish_office.slides.shapes import Box
from vt_publish_office.tables import LiveTable, outline

if TYPE_CHECKING:
    from vt_publish_office.slides.deck import Deck

TABLE = "a:graphic/a:graphicData/a:tbl"
_BORDERS = tuple(map(qn, ("a:lnL", "a:lnR", "a:lnT", "a:lnB")))
_MARGINS = sizes.Size(182_880, 91_440)
_USUAL_STYLE = "{5C22544A-7EE6-4342-B048-85BDC9FD1C3A}"
_STYLES_TYPE = "application/vnd.openxmlformats-officedocument.presentationml.tableStyles+xml"
_NARROWER = 0.9  # Than the letters that `sizes` reckons with.
_FONT_SIZES = (18, 16, 14, 12, 11, 10, 9, 8)


class SlideTable(LiveTable, LiveShape):
    def __init__(self, story: Story, frame: Element, anchor: Anchor) -> None:
        super().__init__(story, frame, anchor)
        self._table = require(frame, TABLE)
        require(self._table, "a:tr/a:tc")

    def rows(self) -> list[Element]:
        return self._table.findall("a:tr", NS)

    def cells(self, row: Element) -> list[Element | None]:
        cells = row.iterfind("a:tc", NS)
        return [None if cell.get("hMerge") in ("1", "true") else cell for cell in cells]

    def read(self, cell: Element) -> str:
        lines = ("".join(map(text.leaf_text, text.leaves_in(at))) for at in every(cell, "a:p"))
        return "\n".join(filter(None, lines))

    def write(self, cell: Element, new: str) -> None:
        first, *rest = list(every(cell, "a:p")) or [_add_paragraph(cell)]
        if not rest and rewrite(list(text.leaves_in(first)), new):
            return
        properties = text.styling(_font(cell), "a:endParaRPr")
        self.part.release(cell)
        remove(*rest, *(inner for inner in first if inner.tag != qn("a:pPr")))
        first.append(properties)  # It keeps the look of a cell that is empty for now.
        text.put_before(properties, properties, new)

    def fill_row(self, row: Element, texts: Sequence[str]) -> None:
        for font, new in zip(list(every(row, "a:endParaRPr")), texts, strict=True):
            text.put_before(font, font, new)

    def make_room(self, letters: Sequence[int]) -> None:
        """The table grows to the right, as far as the slide reaches."""
        columns = self._table.findall("a:tblGrid/a:gridCol", NS)
        box = shapes.box_of(self.part, self.node)
        if box is None or len(columns) != len(letters):
            return
        font = _font(require(self.rows()[-1], "a:tc"))
        size = number(attribute(font, ".", "sz"), 1800) / 100 * _NARROWER
        old = [number(column.get("w")) for column in columns]
        new = sizes.widened(
            old, [n and sizes.text_width(n, size) + _MARGINS.width for n in letters]
        )
        if new != old and box.left + sum(new) <= self.host.page(self.story).width:
            for column, width in zip(columns, new, strict=True):
                column.set("w", str(width))
            shapes.move(self.node, box._replace(width=sum(new)))

    def update(self, content: Content) -> list[str]:
        before = self._height()
        changes = super().update(content)
        box = shapes.box_of(self.part, self.node)
        if box and self._height() != before:
            shapes.move(self.node, box._replace(height=self._height()))
            if box.top + self._height() > self.host.page(self.story).height:
                changes.append("the table now runs off the slide")
        return changes

    def _height(self) -> int:
        return sum(number(row.get("h")) for row in self.rows())

    def set_columns(self, plan: Plan, grid: Grid) -> None:
        old = self._table.findall("a:tblGrid/a:gridCol", NS)
        total = sum(number(column.get("w")) for column in old)
        columns = arrange(old, plan, lambda column, _: make("a:gridCol", {"w": column.get("w")}))
        remove(*(column for column in old if column not in columns))
        widths = sizes.scaled([number(column.get("w")) for column in columns], total)
        for column, width in zip(columns, widths, strict=True):
            column.set("w", str(width))

        def copy(cell: Element, column: int) -> Element:
            return _aligned(_empty_copy(cell), "r" if grid.numeric[column] else "l")

        for row in self.rows():
            before = row.findall("a:tc", NS)
            for cell in before:
                for name in ("gridSpan", "hMerge"):
                    cell.attrib.pop(name, "")
            cells = arrange(before, plan, copy)
            remove(*(cell for cell in before if cell not in cells))

    def span(self, cells: Sequence[Element]) -> None:
        _aligned(cells[0], "ctr").set("gridSpan", str(len(cells)))
        for cell in cells[1:]:
            cell.set("hMerge", "1")

    def copy_row(self, row: Element, *, plain: bool) -> Element:
        copy = make("a:tr", {"h": row.get("h", "0")}, *map(_empty_copy, row.iterfind("a:tc", NS)))
        if plain:
            remove(*every(copy, "a:tcPr", "a:solidFill"))
            for font in every(copy, "a:endParaRPr"):
                font.attrib.pop("b", "")
        return copy

    def drop_row(self, row: Element) -> None:
        self.part.release(row)
        remove(row)

    def borders(self, cell: Element) -> list[Element]:
        return [deepcopy(line) for line in cell.iterfind("a:tcPr/*", NS) if line.tag in _BORDERS]

    def set_borders(self, cell: Element, borders: Sequence[Element]) -> None:
        properties = child(cell, "a:tcPr", ["a:txBody"])
        remove(*properties.iterchildren(*_BORDERS))
        properties[:0] = list(map(deepcopy, borders))

    def stamp(self) -> None:
        self._stamp(self.anchor)

    def detach(self) -> None:
        self._stamp(None)

    def _stamp(self, anchor: Anchor | None) -> None:
        properties = shapes.properties_of(self.node)
        properties.set("name", anchors.marked(properties.get("name", ""), anchor))
        extensions.write_anchor(properties, anchor)


def add_table(host: Deck, story: Story, after: Element, room: Box, content: Content) -> Element:
    """Put a live table at the top of `room`, in the deck's table style and a font that fits."""
    from pptx.oxml.shapes.graphfrm import CT_GraphicalObjectFrame

    grid = content.shown
    assert isinstance(grid, Grid)
    count, page = len(grid.header) + len(grid.rows), host.page(story)
    width = min(sizes.length("width", content.display.width, room.width) or room.width, page.width)
    for size in _FONT_SIZES:
        widths = sizes.column_widths(grid, size * _NARROWER, _MARGINS.width)
        height = round(size * 1.2 * POINT) + _MARGINS.height
        if sum(widths) <= width and height * count <= room.height:
            break
    box = Box(max(min(room.left, page.width - width), 0), room.top, width, height * count)
    new = CT_GraphicalObjectFrame.new_table_graphicFrame
    first_rows = len(grid.header) + len(outline(grid).rows)
    frame = adopt(new(host.new_id(story), "", first_rows, len(widths), *box))
    shapes.outermost(after).addnext(frame)  # PowerPoint does not group tables.
    properties = shapes.properties_of(frame)
    properties.set("name", content.title)
    properties.set("descr", clean(content.display.alt or f"Table: {content.title}"))
    for column, share in zip(every(frame, "a:gridCol"), sizes.scaled(widths, width), strict=True):
        column.set("w", str(share))
    require(frame, f"{TABLE}/a:tblPr").set("firstRow", "1" if grid.header else "0")
    for index, row in enumerate(every(frame, "a:tr")):
        row.set("h", str(height))
        for cell, right in zip(row, grid.numeric, strict=True):
            font = make("a:endParaRPr", {"sz": size * 100})
            if 0 < index < len(grid.header):  # A table style knows only one header row.
                font.set("b", "1")
            require(_aligned(cell, "r" if right else "l"), "a:txBody/a:p").append(font)
    _list_styles(host)
    SlideTable(story, frame, content.anchor).fill(content)
    if box.bottom > page.height:
        host.notes.append(f"{story.name}: {content.label}: the table runs off the slide")
    return frame


def _list_styles(host: Deck) -> None:
    """LibreOffice saves no list of table styles, yet without one it draws a table bare."""
    if not any(host.main.related("tableStyles")):
        styles = serialize(make("a:tblStyleLst", {"def": _USUAL_STYLE}), strict=host.package.strict)
        name = posixpath.join(posixpath.dirname(host.main.name), "tableStyles.xml")
        host.main.relate("tableStyles", host.package.add(name, _STYLES_TYPE, styles))


def _font(cell: Element) -> Element | None:
    run = find(cell, "a:txBody/a:p/a:r")
    return find(cell, "a:txBody/a:p/a:endParaRPr") if run is None else find(run, "a:rPr")


def _add_paragraph(cell: Element) -> Element:
    body = child(cell, "a:txBody")
    child(body, "a:bodyPr")
    return child(body, "a:p", ["a:bodyPr", "a:lstStyle"])


def _aligned(cell: Element, side: str) -> Element:
    child(_add_paragraph(cell), "a:pPr").set("algn", side)
    return cell


def _empty_copy(cell: Element) -> Element:
    settings, layout = find(cell, "a:tcPr"), find(cell, "a:txBody/a:p/a:pPr")
    copy = make("a:tc", None, deepcopy(settings))
    font = text.styling(_font(cell), "a:endParaRPr")
    remove(find(font, "a:hlinkClick"))
    _add_paragraph(copy).extend(found for found in (deepcopy(layout), font) if found is not None)
    return copy
