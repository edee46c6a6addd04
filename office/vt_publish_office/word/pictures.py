"""A live picture in Word, in the line of text or floating."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vt_publish.answers import Picture
from vt_publish_office import anchors, sizes
from vt_publish_office.items import Content, Story
from vt_publish_office.ooxml import (
    Element,
    adopt,
    attribute,
    enclosing,
    find,
    make,
    number,
    parent,
    qn,
    remove,
    require,
)
from vt_publish_office.pictures import LivePicture
from vt_publish_office.runs import isolate
from vt_publish_office.sizes import Size
from vt_publish_office.word import text

if TYPE_CHECKING:
    from vt_publish_office.word.document import Document

_EXTENT = "pic:spPr/a:xfrm/a:ext"


class WordPicture(LivePicture):
    host: Document

    def __init__(self, story: Story, picture: Element, drawing: Element) -> None:
        self._drawing = drawing  # The wp:inline or wp:anchor, which may hold a whole group.
        self._alone = parent(picture).tag == qn("a:graphicData")
        properties = (
            require(drawing, "wp:docPr") if self._alone else require(picture, "*/pic:cNvPr")
        )
        super().__init__(story, picture, properties)
        self.deleted = text.deletion(picture) is not None

    def _extents(self) -> list[Element]:
        found = (
            find(self._drawing, "wp:extent") if self._alone else None,
            find(self.node, _EXTENT),
        )
        return [extent for extent in found if extent is not None]

    @property
    def size(self) -> Size:
        extent = next(iter(self._extents()), None)
        return Size(*(max(number(attribute(extent, ".", name)), 1) for name in ("cx", "cy")))

    def resize(self, size: Size) -> None:
        for extent in self._extents():
            extent.attrib.update({"cx": str(size.width), "cy": str(size.height)})

    def limit(self) -> Size:
        return self.host.layout.room(self._drawing)

    def first_room(self) -> Size:
        """In the line of text a picture keeps its width, because the text below makes way."""
        width, height = self.size
        in_line = self._alone and self._drawing.tag == qn("wp:inline")
        return Size(width, max(height, self.limit().height) if in_line else height)

    def _leaf(self) -> Element:
        run = enclosing(self._drawing, "w:r")
        return next(holder for holder in self._drawing.iterancestors() if holder.getparent() is run)

    def extend(self, contents: Sequence[Content]) -> None:
        self.host.place(self.story, isolate(self._leaf()), contents)

    def remove(self) -> None:
        self.part.release(self._drawing)
        if self._alone:
            text.remove_leaf(self._leaf())
        else:
            remove(self.node)


def add_picture(
    host: Document, story: Story, after: Element, properties: Element | None, content: Content
) -> Element:
    """Put a live picture after a run, at its own size if that fits, and return its run."""
    from docx.oxml.shape import CT_Inline
    from docx.shared import Emu

    assert isinstance(content.shown, Picture)
    limit = host.layout.room(after)
    room = sizes.requested(content.display, limit, limit)
    room = room or Size(sizes.natural(content.shown).width, limit.height).within(limit)
    width, height = room.fitted(sizes.aspect_of(content.shown))
    name = anchors.marked(content.title, content.anchor)
    inline = adopt(
        CT_Inline.new_pic_inline(next(host.drawing_ids), "", name, Emu(width), Emu(height))
    )
    require(inline, "wp:docPr").set("name", name)
    inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
    after.addnext(run := text.run_of(properties, make("w:drawing", None, inline)))
    WordPicture(story, require(inline, ".//pic:pic"), inline).take_fitted(content, room)
    return run
