"""Placeholders in Word, and putting a result's parts in their place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vt_publish.answers import Grid, Picture
from vt_publish.errors import VtError
from vt_publish_office.items import FIXED_WIDTH_FONT, Content, Slot, Story
from vt_publish_office.ooxml import (
    Element,
    attribute,
    child,
    enclosing,
    find,
    make,
    number,
    qn,
    remove,
)
from vt_publish_office.placeholders import Placeholder
from vt_publish_office.runs import Line, isolate
from vt_publish_office.word import marks, order, text
from vt_publish_office.word.pictures import add_picture
from vt_publish_office.word.tables import add_table
from vt_publish_office.word.values import add_text

if TYPE_CHECKING:
    from vt_publish_office.word.document import Document

_UNSEEN = tuple(map(qn, ("w:pPr", "w:proofErr", "w:bookmarkStart", "w:bookmarkEnd")))


class TypedSlot(Slot):
    host: Document

    def __init__(self, story: Story, line: Line, found: Placeholder) -> None:
        super().__init__(story, line.leaf_at(found.start), found.anchor)
        self._line, self._found, self.error = line, found, found.error
        self._control = find(enclosing(self.node, "w:sdt"), "w:sdtPr")
        if find(self._control, "w:dataBinding") is not None:
            self.error = VtError(
                "a result cannot stand in a content control that Word fills from a property",
                "bad-place",
                "Type the placeholder next to the control, or in a rich text control.",
            )

    def fill(self, contents: Sequence[Content]) -> None:
        leaves = self._line.cut(self._found.start, self._found.end)
        run = isolate(leaves[0])
        paragraph = enclosing(run, "w:p")
        assert paragraph is not None
        if any(not content.text or "\n" in content.text for content in contents):
            remove(*(find(self._control, name) for name in marks.ONLY_TEXT))  # It must hold more.
        place(self.host, self.story, run, contents)
        for leaf in leaves:
            text.remove_leaf(leaf)
        if isinstance(contents[0].shown, Grid):
            _close_up(paragraph)


def place(
    host: Document, story: Story, cursor: Element, contents: Sequence[Content], apart: bool = False
) -> None:
    """Put parts after a run or a table. Text that comes first is set `apart` on a new line."""
    properties = find(cursor, "w:rPr")
    for content in contents:
        start = make("w:r")  # Holds the place in a new paragraph.
        if after_table := cursor.tag == qn("w:tbl"):
            cursor.addnext(make("w:p", None, start))
            cursor = start
        paragraph = enclosing(cursor, "w:p")
        assert paragraph is not None
        if isinstance(content.shown, Grid):
            size = number(attribute(properties, "w:sz", "w:val")) / 2
            size = size or host.layout.font_size(make("w:p"))  # Cells have the usual style.
            cursor = add_table(story, paragraph, properties, size, content)
            _keep_in_section(paragraph, cursor)
        else:
            is_picture = isinstance(content.shown, Picture)
            if not after_table and (apart or (not is_picture and content.anchor.part)):
                cursor = text.put_after(cursor, text.text_run(properties, "\n"))
            if is_picture:
                cursor = add_picture(host, story, cursor, properties, content)
                if host.layout.setting(paragraph, "w:pPr/w:spacing", "w:lineRule") == "exact":
                    settings = child(paragraph, "w:pPr")  # Else Word shows one line of it.
                    order.setting(settings, "w:spacing", {"w:lineRule": "atLeast"})
            else:
                font = _fixed_width(properties) if content.printed else properties
                cursor = add_text(story, cursor, font, content)
                if content.caption:
                    order.setting(child(paragraph, "w:pPr"), "w:keepNext")
            apart = not is_picture
        remove(start)
    if cursor.tag == qn("w:tbl") and not order.followed_by_paragraph(cursor):
        cursor.addnext(make("w:p"))


def _fixed_width(properties: Element | None) -> Element:
    font = make("w:rPr") if (copied := text.styling(properties)) is None else copied
    remove(find(font, "w:rFonts"))
    order.setting(font, "w:rFonts", dict.fromkeys(("w:ascii", "w:hAnsi", "w:cs"), FIXED_WIDTH_FONT))
    return font


def _keep_in_section(paragraph: Element, table: Element) -> None:
    """A section ends with the paragraph that holds its settings."""
    if (section := find(paragraph, "w:pPr/w:sectPr")) is not None:
        table.addnext(make("w:p", None, make("w:pPr", None, section)))


def _close_up(paragraph: Element) -> None:
    """Remove a paragraph that held only a table's placeholder."""
    unused = all(inner.tag in _UNSEEN for inner in paragraph)
    tracked = any(
        find(paragraph, f"w:pPr/w:rPr/{mark}") is not None for mark in text.REVISION_MARKS
    )
    if unused and not tracked and order.can_go(paragraph):
        for marker in list(paragraph.iterchildren(qn("w:bookmarkStart"), qn("w:bookmarkEnd"))):
            paragraph.addprevious(marker)
        remove(paragraph)
