"""A value, or printed text, in Word: the result of a field, inside a bookmark."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vt_publish_office.anchors import Anchor
from vt_publish_office.items import Content, LiveText, Story
from vt_publish_office.ooxml import Element, find, remove
from vt_publish_office.runs import isolate
from vt_publish_office.word import marks, revisions, text
from vt_publish_office.word.marks import Bookmark, Field

if TYPE_CHECKING:
    from vt_publish_office.word.document import Document


class WordText(LiveText):
    host: Document

    def __init__(
        self, story: Story, anchor: Anchor, field: Field | None, bookmark: Bookmark | None
    ) -> None:
        self.field, self.bookmark = field, bookmark
        super().__init__(story, self._ends()[0], anchor)
        shown = [field.begin] if field else self.leaves()
        self.deleted = not text.visible(shown or [self.node])

    def _ends(self) -> tuple[Element, Element]:
        if self.field:
            return self.field.begin, self.field.end
        assert self.bookmark
        return self.bookmark.start, self.bookmark.end

    def leaves(self) -> list[Element]:
        return list(filter(text.is_text, text.leaves_between(*self._ends())))

    @property
    def text(self) -> str:
        return text.text_of(text.visible(self.leaves()))

    def if_rejected(self) -> str:
        return text.text_of(revisions.if_rejected(self.leaves()))

    def write(self, new: str) -> None:
        if self.field and self.field.separator is None:  # Editors drop it if the result is empty.
            old, end = self.field, isolate(self.field.end)
            self.field, opening, closing = marks.new_field(find(end, "w:rPr"))
            text.put_after(end, *opening, closing)
            old.dissolve()
        start = self.field.separator if self.field else None
        start = self._outer()[0] if start is None else isolate(start)
        start.addnext(home := text.run_of(find(start, "w:rPr")))
        self.host.editor.replace(self.leaves(), new, home, track=self.host.track)
        remove(home)

    def _outer(self) -> tuple[Element, Element]:
        """The first and the last of its runs or markers."""
        first, last = self._ends()
        return (isolate(first), isolate(last)) if self.field else (first, last)

    def stamp(self) -> None:
        takes_field = marks.takes_field(self._ends()[0])
        if takes_field and self.field is None and (leaves := self.leaves()):
            first, last = isolate(leaves[0]), isolate(leaves[-1])
            self.field, opening, closing = marks.new_field(find(first, "w:rPr"))
            for run in opening:
                revisions.wrapper(first).addprevious(run)
            revisions.wrapper(last).addnext(closing)
        old = self.bookmark
        if old is None or not self.host.claim(old, self.anchor):
            first, last = self._outer()
            self.bookmark = marks.new_bookmark("text", self.anchor, next(self.host.ids))
            first.addprevious(self.bookmark.start)
            last.addnext(self.bookmark.end)
            if old:
                old.dissolve()
        if self.field and takes_field:
            self.field.store("text", self.anchor)
        elif self.field:
            assert self.bookmark
            first, last = self._outer()
            first.addprevious(self.bookmark.start)
            last.addnext(self.bookmark.end)
            self.field.dissolve()
            self.field = None

    def extend(self, contents: Sequence[Content]) -> None:
        last = self.bookmark.end if self.bookmark else self._outer()[1]
        self.host.place(self.story, last, contents, apart=True)

    def remove(self) -> None:
        for leaf in self.leaves():
            text.remove_leaf(leaf)
        self._dissolve()

    def detach(self) -> None:
        revisions.accept_ours(self.leaves())
        self._dissolve()

    def _dissolve(self) -> None:
        for anchor in (self.field, self.bookmark):
            if anchor:
                anchor.dissolve()


def add_text(story: Story, after: Element, properties: Element | None, content: Content) -> Element:
    """Put live text after a run, and return the last element of it."""
    field, opening, closing = marks.new_field(properties)
    text.put_after(after, *opening, text.text_run(properties, content.text), closing)
    live = WordText(story, content.anchor, field, None)
    live.take(content)
    assert live.bookmark
    return live.bookmark.end
