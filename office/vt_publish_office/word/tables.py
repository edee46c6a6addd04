"""A live table in Word.

It is anchored by a field in its first cell, a bookmark in the last cell of that row, and a mark in
its title, so typing over any one cell does not lose it.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from typing import TYPE_CHECKING

from vt_publish.answers import Grid
from vt_publish_office import anchors, sizes
from vt_publish_office.anchors import Anchor
from vt_publish_office.items import Content, Story
from vt_publish_office.ooxml import (
    NS,
    Element,
    adopt,
    attribute,
    child,
    clean,
    enclosing,
    every,
    find,
    is_a,
    make,
    number,
    qn,
    remove,
    require,
)
from vt_publish_office.plans import Plan, arrange
from vt_publish_office.runs import isolate, rewrite
from vt_publish_office.sizes import TWIP
from vt_publish_office.tables import Cells, LiveTable, outline
from vt_publish_office.word import layout, marks, order, revisions, text

if TYPE_CHECKING:
    from vt_publish_office.word.document import Document

# What belongs to other people, and moves to a neighbouring cell when its own cell goes.
_MARKERS = ("w:commentRangeStart", "w:commentRangeEnd", "w:bookmarkStart", "w:bookmarkEnd")
_REFERENCES = ("w:commentReference", "w:footnoteReference", "w:endnoteReference")


class WordTable(LiveTable):
    host: Document

    def __init__(self, story: Story, table: Element, anchor: Anchor) -> None:
        super().__init__(story, table, anchor)
        self.deleted = not self.rows() or text.deletion(table) is not None
        self._track = False
        for row in self._all_rows():
            for cell in layout.cells_in(row) or [require(row, "w:tc")]:
                require(cell, ".//w:p")

    def _all_rows(self) -> list[Element]:
        return [row for row in every(self.node, "w:tr") if enclosing(row, "w:tbl") is self.node]

    def rows(self) -> list[Element]:
        return [row for row in self._all_rows() if find(row, "w:trPr/w:del") is None]

    def cells(self, row: Element) -> list[Element | None]:
        cells = layout.cells_in(row)
        return [None if n else cell for cell in cells for n in range(layout.span_of(cell))]

    def read(self, cell: Element) -> str:
        return text.text_of(text.visible(text.leaves_in(cell)))

    def if_rejected(self) -> Cells | None:
        if not any(map(revisions.is_ours, every(self.node, "w:ins", "w:del"))):
            return None
        rows = [
            row
            for row in self._all_rows()
            if not revisions.is_ours(find(row, "w:trPr/w:ins"))
            and ((deletion := find(row, "w:trPr/w:del")) is None or revisions.is_ours(deletion))
        ]
        return self._read(rows, lambda c: text.text_of(revisions.if_rejected(text.leaves_in(c))))

    def update(self, content: Content) -> list[str]:
        self._track = self.host.track and bool(self.anchor.known)
        return super().update(content)

    def make_room(self, letters: Sequence[int]) -> None:
        """Unless the author set its width. LibreOffice sets one for every table that it saves."""
        columns = self.node.findall("w:tblGrid/w:gridCol", NS)
        kind = attribute(self.node, "w:tblPr/w:tblW", "w:type")
        free = kind == "auto" and attribute(self.node, "w:tblPr/w:tblLayout", "w:type") != "fixed"
        free = free or (kind == "dxa" and self.host.went_through_another_editor())
        if not free or len(columns) != len(letters):
            return
        paragraph = require(self.rows()[-1], ".//w:p")
        size = number(attribute(paragraph, "w:r/w:rPr/w:sz", "w:val")) / 2
        size = size or self.host.layout.font_size(paragraph)
        old = [layout.measure(column.get(qn("w:w"))) for column in columns]
        needed = [n and sizes.text_width(n, size) + layout.CELL_MARGINS for n in letters]
        new = sizes.widened(old, needed)
        if new == old or sum(new) > self.host.layout.room(self.node).width:
            return
        if kind == "dxa":
            require(self.node, "w:tblPr/w:tblW").set(qn("w:w"), self._length(sum(new)))
        for column, width in zip(columns, new, strict=True):
            column.set(qn("w:w"), self._length(width))
        for row in self._all_rows():
            for at, cell in enumerate(self.cells(row)):
                if cell is not None:
                    self._set_width(cell, sum(new[at : at + layout.span_of(cell)]))

    def write(self, cell: Element, new: str) -> None:
        leaves = list(text.leaves_in(cell))
        if not self._track and rewrite(text.visible(leaves), new):
            return
        paragraph = require(cell, ".//w:p")
        paragraph.append(home := text.run_of(find(paragraph, "w:pPr/w:rPr")))
        self.host.editor.replace(leaves, new, home, track=self._track)
        remove(home)

    def fill_row(self, row: Element, texts: Sequence[str]) -> None:
        for paragraph, new in zip(list(every(row, "w:p")), texts, strict=True):
            if new:
                paragraph.append(text.text_run(find(paragraph, "w:pPr/w:rPr"), new))

    def set_columns(self, plan: Plan, grid: Grid) -> None:
        table_grid = child(self.node, "w:tblGrid", ["w:tblPr"])
        old = table_grid.findall("w:gridCol", NS)
        widths = [layout.measure(column.get(qn("w:w"))) for column in old]
        usual = sum(widths) // len(widths) if widths else sizes.INCH
        kept = [usual if n is None or n >= len(widths) else widths[n] for n in plan]
        total = sum(widths) or sum(kept)
        if attribute(self.node, "w:tblPr/w:tblW", "w:type") in (None, "auto"):
            total = min(sum(kept), max(total, self.host.layout.room(self.node).width))
        kept = sizes.scaled(kept, total)
        remove(*old)
        table_grid[:0] = [make("w:gridCol", {"w:w": self._length(width)}) for width in kept]

        def copy(cell: Element, column: int) -> Element:
            return self._aligned(_empty_copy(cell), right=grid.numeric[column])

        for row in self._all_rows():
            for cell in layout.cells_in(row):
                span = layout.span_of(cell)
                remove(find(cell, "w:tcPr/w:gridSpan"))
                text.put_after(cell, *(_empty_copy(cell) for _ in range(span - 1)))
            before = layout.cells_in(row)
            cells = arrange(before, plan, copy)
            for cell in before:
                if cell not in cells:
                    self._drop(cell, cells[-1])
            for cell, width in zip(cells, kept, strict=True):
                self._set_width(cell, width)

    def span(self, cells: Sequence[Element]) -> None:
        first, *rest = cells
        width = sum(layout.measure(attribute(cell, "w:tcPr/w:tcW", "w:w")) for cell in cells)
        self._set_width(first, width)
        order.setting(child(first, "w:tcPr"), "w:gridSpan", {"w:val": len(cells)})
        _paragraph_setting(first, "w:jc", {"w:val": "center"})
        for cell in rest:
            self._drop(cell, first)

    def copy_row(self, row: Element, *, plain: bool) -> Element:
        settings = (text.styling(find(row, name)) for name in ("w:tblPrEx", "w:trPr"))
        copy = make("w:tr", None, *settings, *map(_empty_copy, layout.cells_in(row)))
        if plain:
            remove(*every(copy, "w:tblHeader", "w:cnfStyle", "w:b", "w:shd", "w:tcBorders"))
            remove(*every(copy, "w:keepNext"))
        if self._track:
            child(copy, "w:trPr", ["w:tblPrEx"]).append(self.host.editor.revision("w:ins"))
        return copy

    def drop_row(self, row: Element) -> None:
        if self._track and not revisions.is_ours(find(row, "w:trPr/w:ins")):
            for leaf in text.visible(filter(text.is_text, text.leaves_in(row))):
                self.host.editor.delete(leaf)
            settings = child(row, "w:trPr", ["w:tblPrEx"])
            at = len(settings) - len(settings.findall("w:trPrChange", NS))
            settings.insert(at, self.host.editor.revision("w:del"))
        else:
            above = row.itersiblings(qn("w:tr"), preceding=True)
            neighbour = next(above, None)
            if neighbour is None:
                neighbour = next(other for other in self._all_rows() if other is not row)
            self._drop(row, layout.cells_in(neighbour)[-1])

    def _drop(self, element: Element, heir: Element) -> None:
        for field in list(marks.our_fields(element)):
            field.dissolve()
        paragraph = list(every(heir, "w:p"))[-1]
        for found in list(every(element, *_MARKERS, *_REFERENCES)):
            paragraph.append(found if is_a(found, *_MARKERS) else isolate(found))
        self.part.release(element)
        remove(element)

    def borders(self, cell: Element) -> list[Element]:
        return [deepcopy(found) for found in cell.iterfind("w:tcPr/w:tcBorders", NS)]

    def set_borders(self, cell: Element, borders: Sequence[Element]) -> None:
        remove(find(cell, "w:tcPr/w:tcBorders"))
        for found in borders:
            order.setting(child(cell, "w:tcPr"), "w:tcBorders").extend(deepcopy(found))

    def _own(self) -> tuple[list[marks.Field], list[marks.Bookmark]]:
        return (
            [
                field
                for field in marks.our_fields(self.node)
                if field.form == "table" and enclosing(field.begin, "w:tbl") is self.node
            ],
            [
                bookmark
                for bookmark in marks.our_bookmarks(self.node)
                if bookmark.form == "table" and enclosing(bookmark.start, "w:tbl") is self.node
            ],
        )

    def stamp(self) -> None:
        fields, bookmarks = self._own()
        cells = layout.cells_in(self.rows()[0])
        paragraph = require(cells[0], ".//w:p")
        if enclosing(self.node, "w:sdt") is not None:  # See `marks.takes_field`.
            while fields:
                fields.pop().dissolve()
        elif not any(text.deletion(field.begin) is None for field in fields):
            field, opening, closing = marks.new_field(find(paragraph, "w:pPr/w:rPr"))
            at = len(paragraph.findall("w:pPr", NS))
            paragraph[at:at] = [*opening, closing]
            fields.append(field)
        for field in fields:
            field.store("table", self.anchor)
        unfit = [found for found in bookmarks if not self.host.claim(found, self.anchor)]
        for bookmark in unfit:
            bookmark.dissolve()
        if unfit == bookmarks:
            bookmark = marks.new_bookmark("table", self.anchor, next(self.host.ids))
            require(cells[-1], ".//w:p").extend([bookmark.start, bookmark.end])
        self._mark_title(self.anchor)

    def _mark_title(self, anchor: Anchor | None) -> None:
        title = find(self.node, "w:tblPr/w:tblCaption")
        if title is not None and anchors.read_mark(name := title.get(qn("w:val"), "")):
            title.set(qn("w:val"), anchors.marked(name, anchor))

    def extend(self, contents: Sequence[Content]) -> None:
        self.host.place(self.story, self.node, contents)

    def remove(self) -> None:
        self._dissolve()
        self.node.addnext(paragraph := make("w:p"))
        self._drop(self.node, paragraph)
        if not len(paragraph) and order.can_go(paragraph):
            remove(paragraph)

    def detach(self) -> None:
        self._dissolve()
        for row in self._all_rows():
            if revisions.is_ours(find(row, "w:trPr/w:del")):
                self.drop_row(row)
            elif revisions.is_ours(insertion := find(row, "w:trPr/w:ins")):
                remove(insertion)
        revisions.accept_ours(text.leaves_in(self.node))

    def _dissolve(self) -> None:
        fields, bookmarks = self._own()
        for field in fields:
            field.dissolve()
        for bookmark in bookmarks:
            bookmark.dissolve()
        self._mark_title(None)

    def _length(self, emu: int) -> str:
        return f"{emu // TWIP / 20:g}pt" if self.host.package.strict else str(emu // TWIP)

    def _set_width(self, cell: Element, width: int) -> None:
        order.setting(child(cell, "w:tcPr"), "w:tcW", {"w:w": self._length(width), "w:type": "dxa"})

    def _aligned(self, cell: Element, *, right: bool) -> Element:
        sides = ("start", "end") if self.host.package.strict else ("left", "right")
        _paragraph_setting(cell, "w:jc", {"w:val": sides[right]})
        return cell

    def style(self, content: Content, properties: Element | None, font_size: float) -> None:
        """Give a new, empty table its first look: three rules and a bold header, as in journals."""
        grid = content.shown
        assert isinstance(grid, Grid)
        room = self.host.layout.room(self.node)
        widths = sizes.column_widths(grid, font_size, layout.CELL_MARGINS)
        asked = sizes.length("width", content.display.width, room.width)
        widths = sizes.scaled(widths, min(asked or sum(widths), room.width))
        settings = require(self.node, "w:tblPr")
        remove(*settings)
        whole = {
            "w:w": self._length(sum(widths) if asked else 0),
            "w:type": "dxa" if asked else "auto",
        }
        margin = {"w:w": self._length(layout.CELL_MARGINS // 2), "w:type": "dxa"}
        sides = ("w:start", "w:end") if self.host.package.strict else ("w:left", "w:right")
        look = {"w:firstRow": int(bool(grid.header)), "w:firstColumn": int(bool(grid.stubs))}
        settings.extend(
            [
                make("w:tblW", whole),
                make("w:tblBorders", None, _rule("w:top", 8), _rule("w:bottom", 8)),
                make("w:tblCellMar", None, *(make(side, margin) for side in sides)),
                make("w:tblLook", look | {"w:noVBand": 1}),
                make("w:tblCaption", {"w:val": anchors.marked(content.title, content.anchor)}),
            ]
        )
        if content.display.alt:
            settings.append(make("w:tblDescription", {"w:val": clean(content.display.alt)}))
        for column, width in zip(every(self.node, "w:gridCol"), widths, strict=True):
            column.set(qn("w:w"), self._length(width))
        gap, none = self._length(2 * sizes.POINT), self._length(0)
        for index, row in enumerate(self.rows()):
            heads = index < len(grid.header)
            row.insert(0, make("w:trPr", None, make("w:cantSplit")))
            if heads:
                row[0].append(make("w:tblHeader"))
            for cell, width, right in zip(layout.cells_in(row), widths, grid.numeric, strict=True):
                self._set_width(self._aligned(cell, right=right), width)
                _paragraph_setting(cell, "w:spacing", {"w:before": gap, "w:after": gap})
                _paragraph_setting(cell, "w:ind", dict.fromkeys((*sides, "w:firstLine"), none))
                font = _paragraph_setting(cell, "w:rPr")
                font.extend(() if (copied := text.styling(properties)) is None else copied)
                if heads:
                    order.setting(font, "w:b")
                    _paragraph_setting(cell, "w:keepNext")
                if index == len(grid.header) - 1:
                    self.set_borders(cell, [make("w:tcBorders", None, _rule("w:bottom", 4))])


def add_table(
    story: Story, after: Element, properties: Element | None, font_size: float, content: Content
) -> Element:
    """Put a live table after a paragraph, and return it."""
    from docx.oxml.table import CT_Tbl
    from docx.shared import Emu

    grid = content.shown
    assert isinstance(grid, Grid)
    rows = len(grid.header) + len(outline(grid).rows)
    after.addnext(table := adopt(CT_Tbl.new_tbl(rows, len(grid.numeric), Emu(0))))
    live = WordTable(story, table, content.anchor)
    live.style(content, properties, font_size)
    live.fill(content)
    return table


def _rule(side: str, eighths: int) -> Element:
    return make(side, {"w:val": "single", "w:sz": eighths, "w:space": 0, "w:color": "auto"})


def _paragraph_setting(cell: Element, name: str, values: dict[str, str] | None = None) -> Element:
    return order.setting(child(require(cell, ".//w:p"), "w:pPr"), name, values)


def _empty_copy(cell: Element) -> Element:
    """A cell with the same look, and an empty run that keeps the look of its text."""
    settings = text.styling(find(cell, "w:tcPr"))
    remove(find(settings, "w:vMerge"))
    paragraph = make("w:p", None, text.styling(find(cell, ".//w:p/w:pPr")))
    for leaf in filter(text.is_text, text.leaves_in(cell)):
        paragraph.append(text.text_run(find(leaf.getparent(), "w:rPr"), ""))
        break
    return make("w:tc", None, settings, paragraph)
