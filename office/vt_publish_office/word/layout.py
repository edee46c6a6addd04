"""How much room a paragraph has, and what its style says."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lxml import etree

from vt_publish_office.ooxml import (
    NS,
    Element,
    attribute,
    enclosing,
    every,
    find,
    number,
    parent,
    qn,
)
from vt_publish_office.package import Part
from vt_publish_office.sizes import INCH, POINT, TWIP, UNITS, Size

CELL_MARGINS = 216 * TWIP
_BOX_INSETS = Size(182_880, 91_440)
_MEASURE = re.compile(r"(-?[0-9]{1,9}\.?[0-9]*)(mm|cm|in|pt|pc)?")
_NEXT_SECTION = etree.XPath("(w:pPr/w:sectPr | following::w:sectPr[1])[1]", namespaces=NS)


def measure(text: str | None, default: int = 0) -> int:
    """A length in EMU. Strict files give a unit; without one it is in twips."""
    found = _MEASURE.fullmatch(text or "")
    return round(float(found[1]) * UNITS.get(found[2], TWIP)) if found else default


def cells_in(row: Element) -> list[Element]:
    return [cell for cell in every(row, "w:tc") if enclosing(cell, "w:tr") is row]


def span_of(cell: Element) -> int:
    return min(max(number(attribute(cell, "w:tcPr/w:gridSpan", "w:val"), 1), 1), 1000)


class Layout:
    def __init__(self, main: Part) -> None:
        self._main = main
        parts = [part.xml for part in main.related("styles")]
        styles = [style for root in parts for style in every(root, "w:style")]
        self._styles = {style.get(qn("w:styleId")): style for style in styles}
        usual = (s for s in styles if s.get(qn("w:default")) and s.get(qn("w:type")) == "paragraph")
        self._usual = next(usual, None)
        sizes = (attribute(root, "w:docDefaults/w:rPrDefault/*/w:sz", "w:val") for root in parts)
        self._usual_size = next(sizes, None)

    def _lineage(self, paragraph: Element) -> Iterator[Element]:
        """The paragraph, then its style and those that it is based on."""
        yield paragraph
        style = self._styles.get(attribute(paragraph, "w:pPr/w:pStyle", "w:val"), self._usual)
        for _ in range(20):
            if style is None:
                return
            yield style
            style = self._styles.get(attribute(style, "w:basedOn", "w:val"))

    def setting(self, paragraph: Element, path: str, *names: str) -> str | None:
        values = (attribute(at, path, name) for at in self._lineage(paragraph) for name in names)
        return next(filter(None, values), None)

    def heading_level(self, paragraph: Element) -> int | None:
        for source in self._lineage(paragraph):
            if level := attribute(source, "w:pPr/w:outlineLvl", "w:val"):
                return number(level) + 1 if number(level) < 9 else None
            name = attribute(source, "w:name", "w:val") or ""
            if found := re.fullmatch(r"heading ([1-9])|title", name.lower()):
                return int(found[1] or 1)
        return None

    def font_size(self, paragraph: Element) -> float:
        return number(self.setting(paragraph, "w:rPr/w:sz", "w:val") or self._usual_size, 22) / 2

    def room(self, element: Element) -> Size:
        """The width and height that something in this place can have."""
        holder = enclosing(element, "w:p", "w:tc", "w:txbxContent")
        if holder is None:
            return self._page(element)
        width, height = self.room(holder)
        if holder.tag == qn("w:p"):
            for names in (("w:left", "w:start"), ("w:right", "w:end")):
                width -= max(measure(self.setting(holder, "w:pPr/w:ind", *names)), 0)
            width -= max(measure(self.setting(holder, "w:pPr/w:ind", "w:firstLine")), 0)
        elif holder.tag == qn("w:tc"):
            width = (_cell_width(holder) or width) - CELL_MARGINS
        else:
            width, height = _text_box(holder, Size(width, height))
        return Size(max(width, INCH // 8), max(height, INCH // 8))

    def _page(self, block: Element) -> Size:
        """A header or note can be on any page, so it gets the narrowest column."""
        if enclosing(block, "w:body") is not None:
            return _column(next(iter(_NEXT_SECTION(block)), None))
        return min(map(_column, every(self._main.xml, "w:sectPr")), default=_column(None))


def _column(section: Element | None) -> Size:
    def read(path: str, name: str, default: int = 0) -> int:
        return abs(measure(attribute(section, path, name), default))

    width = read("w:pgSz", "w:w", 17 * INCH // 2) - read("w:pgMar", "w:gutter")
    width -= read("w:pgMar", "w:left", INCH) + read("w:pgMar", "w:right", INCH)
    height = read("w:pgSz", "w:h", 11 * INCH)
    height -= read("w:pgMar", "w:top", INCH) + read("w:pgMar", "w:bottom", INCH)
    count = max(number(attribute(section, "w:cols", "w:num"), 1), 1)
    width = (width - (count - 1) * read("w:cols", "w:space", INCH // 2)) // count
    unequal = () if section is None else every(section, "w:col")
    width = min((measure(column.get(qn("w:w")), width) for column in unequal), default=width)
    return Size(max(width, INCH // 2), max(height - 24 * POINT, INCH // 2))


def _cell_width(cell: Element) -> int:
    row, table = enclosing(cell, "w:tr"), enclosing(cell, "w:tbl")
    if row is None or table is None:
        return 0
    cells = cells_in(row)
    first = sum(map(span_of, cells[: cells.index(cell)]))
    first += number(attribute(row, "w:trPr/w:gridBefore", "w:val"))
    columns = table.findall("w:tblGrid/w:gridCol", NS)[first : first + span_of(cell)]
    return sum(measure(column.get(qn("w:w"))) for column in columns)


def _text_box(content: Element, outside: Size) -> Size:
    """Both copies of a text box are measured by the current one, so that they agree."""
    shape = parent(parent(content))
    if enclosing(content, "mc:Fallback") is not None and (
        (both := enclosing(content, "mc:AlternateContent")) is not None
        and (current := both.find(".//{*}wsp")) is not None
    ):
        shape = current
    style = dict(re.findall(r"(?:^|;)\s*(width|height):([^;]*)", shape.get("style", "")))
    extent = "{*}spPr/a:xfrm/a:ext"
    width = number(attribute(shape, extent, "cx"), measure(style.get("width"), outside.width))
    height = number(attribute(shape, extent, "cy"), measure(style.get("height"), outside.height))
    grows = find(shape, "{*}bodyPr/a:spAutoFit") is not None
    grows = grows or "fit-shape-to-text:t" in parent(content).get("style", "")
    return Size(width - _BOX_INSETS.width, outside.height if grows else height - _BOX_INSETS.height)
