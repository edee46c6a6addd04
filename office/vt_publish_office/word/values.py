"""A value, or printed text, in Word: the result of a field, inside a bookmark."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vt_publish_office.anchors import Anchor
from vt_publish_office.items import Content, LiveText, Story
from vt_publish_office.ooxml import Element, find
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
        self.deleted = not text.visible(shown)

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
        field = self._field()
        if field.separator is None:  # Editors drop it from a field whose result is empty.
            self.field, opening, closing = marks.new_field(find(isolate(field.end), "w:rPr"))
            text.put_after(isolate(field.end), *opening, closing)
            field.dissolve()
            field = self.field
        assert field.separator is not None
        home = isolate(field.separator)
        self.host.editor.replace(self.leaves(), new, home, track=self.host.track)

    def _field(self) -> Field:
        """The field, which is put back if only the bookmark was left."""
        if self.field is None:
            leaves = self.leaves()
            first, last = isolate(leaves[0]), isolate(leaves[-1])
            self.field, opening, closing = marks.new_field(find(first, "w:rPr"))
            first, last = revisions.wrapper(first), revisions.wrapper(last)
            for run in opening:
                first.addprevious(run)
            last.addnext(closing)
        return self.field

    def stamp(self) -> None:
        field = self._field()
        field.store("text", self.anchor)
        if not self.host.keeps(self.bookmark, self.anchor):
            self.bookmark = marks.new_bookmark("text", self.anchor, next(self.host.ids))
            isolate(field.begin).addprevious(self.bookmark.start)
            isolate(field.end).addnext(self.bookmark.end)

    def extend(self, contents: Sequence[Content]) -> None:
        self.host.place(self.story, isolate(self._field().end), contents, apart=True)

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
