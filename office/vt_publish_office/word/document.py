"""A Word document: its stories, the ids that they share, and all that stands in them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from vt_publish.errors import VtError, suggest
from vt_publish.grammar import straighten
from vt_publish_office import anchors
from vt_publish_office.anchors import Anchor
from vt_publish_office.host import Host, Position
from vt_publish_office.items import Content, Item, LiveText, Story, Unusable, quoted
from vt_publish_office.ooxml import (
    Element,
    attribute,
    enclosing,
    every,
    find,
    in_fallback,
    make,
    number,
    qn,
    require,
)
from vt_publish_office.package import Package, Part
from vt_publish_office.placeholders import OBJECT, find_placeholders, has_brace, tidy
from vt_publish_office.runs import Line, isolate
from vt_publish_office.word import marks, slots, text
from vt_publish_office.word.layout import Layout
from vt_publish_office.word.pictures import WordPicture
from vt_publish_office.word.revisions import Editor
from vt_publish_office.word.tables import WordTable
from vt_publish_office.word.values import WordText

_STORIES = ("header", "footer", "footnotes", "endnotes")


class Document(Host):
    library = "docx"

    def __init__(self, package: Package, main: Part) -> None:
        super().__init__(package, main)
        for settings in main.related("settings"):
            if (switch := find(settings.xml, "w:trackRevisions")) is not None:
                self.track = switch.get(qn("w:val")) not in ("0", "false", "off")
        self._bookmark_names: set[str] = set()
        self._flattened = False
        self._places: dict[Element | None, str] = {}

    def _stories(self) -> Iterator[Story]:
        yield Story(self, self.main, "")
        for kind in _STORIES:
            parts = sorted(set(self.main.related(kind)), key=lambda part: part.name)
            for index, part in enumerate(parts, 1):
                yield Story(self, part, f"{kind} {index}" if len(parts) > 1 else kind)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.main)

    @cached_property
    def editor(self) -> Editor:
        return Editor(self.ids)

    @cached_property
    def ids(self) -> Iterator[int]:
        """Unused ids for bookmarks and revisions."""
        return self._unused(qn("w:id"), "{*}*")

    @cached_property
    def drawing_ids(self) -> Iterator[int]:
        return self._unused("id", qn("wp:docPr"), "{*}cNvPr")

    def _unused(self, name: str, *tags: str) -> Iterator[int]:
        """Ids must differ across all the parts. Other programs' ids can be near the largest."""
        parts = [*(story.part for story in self.stories), *self.main.related("comments")]
        used = {number(found.get(name)) for part in parts for found in part.xml.iter(*tags)}
        return (candidate for candidate in itertools.count(1) if candidate not in used)

    def claim(self, bookmark: marks.Bookmark, anchor: Anchor) -> bool:
        """Whether a bookmark is this anchor's, and the first of its name."""
        is_first = bookmark.name not in self._bookmark_names
        self._bookmark_names.add(bookmark.name)
        return is_first and anchor.mark in bookmark.name

    def place(
        self, story: Story, cursor: Element, contents: Sequence[Content], *, apart: bool = False
    ) -> None:
        slots.place(self, story, cursor, contents, apart)

    def _lines(self, story: Story) -> Iterable[Line]:
        for paragraph in every(story.part.xml, "w:p"):
            if not in_fallback(paragraph):
                leaves = text.visible(filter(text.is_text, text.leaves_in(paragraph)))
                yield Line((leaf, text.leaf_text(leaf)) for leaf in leaves)

    def _mark(self, story: Story, leaves: list[Element], anchor: Anchor) -> LiveText:
        bookmark = marks.new_bookmark("text", anchor, next(self.ids))
        isolate(leaves[0]).addprevious(bookmark.start)
        isolate(leaves[-1]).addnext(bookmark.end)
        return WordText(story, anchor, None, bookmark)

    def _suspects(self) -> tuple[list[Story], bool]:
        return self.stories, self._flattened or not any(self.texts.values())

    def _find(self, story: Story) -> Iterable[Item]:
        root = story.part.xml
        tables = list(self._tables(story))
        yield from tables
        # A result is only text, even when it reads like a placeholder.
        results = {leaf for item in self.texts[story] for leaf in item.leaves()}
        results.update(leaf for table in tables for leaf in text.leaves_in(table.node))
        braces = (enclosing(leaf, "w:p") for leaf in every(root, "w:t") if has_brace(leaf.text))
        for paragraph in dict.fromkeys(found for found in braces if found is not None):
            leaves = text.visible(text.leaves_in(paragraph))
            line = Line((at, OBJECT if at in results else text.leaf_text(at)) for at in leaves)
            for found in find_placeholders(line.text):
                yield slots.TypedSlot(story, line, found)
        for picture in every(root, "pic:pic"):
            if (drawing := enclosing(picture, "wp:inline", "wp:anchor")) is not None:
                yield from WordPicture(story, picture, drawing).items()
        yield from _misplaced(story)

    def _marked_texts(self, story: Story) -> Iterator[WordText]:
        fields = [field for field in marks.our_fields(story.part.xml) if field.form == "text"]
        bookmarks = list(marks.our_bookmarks(story.part.xml))
        owners = {
            leaf: field
            for field in fields
            for leaf in (field.begin, *text.leaves_between(field.begin, field.end), field.end)
        }
        paired: dict[marks.Field, marks.Bookmark] = {}
        for bookmark in (found for found in bookmarks if found.form == "text"):
            leaves = text.leaves_between(bookmark.start, bookmark.end)
            owner = next((owners[leaf] for leaf in leaves if leaf in owners), None)
            anchor = self.catalogue.look_up(bookmark.name) or Anchor()
            paragraph = enclosing(bookmark.end, "w:p")
            if owner and owner not in paired:
                paired[owner] = bookmark
            elif not owner and (text.text_of(leaves) or anchors.is_known("", anchor.known)):
                yield WordText(story, anchor, None, bookmark)
            else:  # Its text was deleted, or LibreOffice flattened the control around it.
                self._flattened |= not owner and find(paragraph, "w:sdt") is not None
                bookmark.dissolve()
        for field in fields:
            partner = paired.get(field)
            found = field.anchor or self.catalogue.look_up(partner.name if partner else None)
            yield WordText(story, found or Anchor(), field, partner)

    def _tables(self, story: Story) -> Iterator[WordTable]:
        fields, bookmarks = marks.our_fields(story.part.xml), marks.our_bookmarks(story.part.xml)
        look_up = self.catalogue.look_up
        clues = [
            *((item.begin, item.anchor or Anchor()) for item in fields if item.form == "table"),
            *((item.start, look_up(item.name)) for item in bookmarks if item.form == "table"),
            *((at, look_up(at.get(qn("w:val")))) for at in every(story.part.xml, "w:tblCaption")),
        ]
        found: dict[Element, Anchor] = {}
        for node, anchor in clues:
            table = enclosing(node, "w:tbl")
            if table is not None and anchor and not found.get(table, Anchor()).text:
                found[table] = anchor
        return (WordTable(story, table, anchor) for table, anchor in found.items())

    def describe(self, story: Story, node: Element) -> str:
        if story.part.xml not in self._places:
            self._places[story.part.xml] = ""
            self._places.update(self._paragraph_places(story))
        inner = next(every(node, "w:p"), None) if node.tag == qn("w:tbl") else None
        paragraph = enclosing(node, "w:p") if inner is None else inner
        return self._places.get(paragraph, story.name or "the text")

    def _paragraph_places(self, story: Story) -> Iterator[tuple[Element, str]]:
        heading, count = "", 0
        for paragraph in every(story.part.xml, "w:p"):
            holder = enclosing(paragraph, "w:tc", "w:txbxContent")
            count += holder is None
            where = f"paragraph {count}"
            if holder is not None:
                in_table = holder.tag == qn("w:tc")
                where = f"table after {where}" if in_table else f"text box at {where}"
                where = where.replace("after paragraph 0", "at the start")
            if story.name.endswith("notes"):
                note = enclosing(paragraph, "w:footnote", "w:endnote")
                where = f"note {attribute(note, '.', 'w:id')}"
            yield paragraph, ", ".join(filter(None, [story.name, where, heading]))
            if not story.name and holder is None and self.layout.heading_level(paragraph):
                heading = f"under {quoted(_title(paragraph))}"

    def insert(self, anchor: Anchor, position: Position) -> None:
        if position.slide or position.shape:
            remedy = "Use --after with a heading or bookmark."
            raise VtError("a Word document has no slides", "bad-place", remedy)
        body = require(self.main.xml, "w:body")
        paragraph = make("w:p", None, text.text_run(None, anchor.placeholder))
        if position.after is None:
            body.insert(len(body) - len(body.findall(qn("w:sectPr"))), paragraph)
            return
        target = self._named(position.after)
        if (section := find(target, "w:pPr/w:sectPr")) is not None:
            paragraph.insert(0, make("w:pPr", None, section))
        target.addnext(paragraph)

    def _named(self, name: str) -> Element:
        """The paragraph that has this bookmark, or that is this heading."""
        root = self.main.xml
        places: dict[str, list[Element]] = {}
        for paragraph in every(root, "w:p"):
            if self.layout.heading_level(paragraph) and not in_fallback(paragraph):
                places.setdefault(_title(paragraph), []).append(paragraph)
        for start in every(root, "w:bookmarkStart"):
            holder = enclosing(start, "w:p")
            holder = (
                next(start.itersiblings(qn("w:p"), qn("w:tbl")), None) if holder is None else holder
            )
            label = start.get(qn("w:name"), "")
            if holder is not None and not anchors.read_mark(label) and not in_fallback(start):
                places[label] = [holder]
        wanted = _comparable(name)
        found = places.get(name) or [
            place
            for label, some in places.items()
            if _comparable(label) == wanted
            for place in some
        ]
        if len(set(found)) > 1:
            remedy = "Add a bookmark in Word (Insert > Bookmark), and name that."
            raise VtError(f'{len(found)} headings read "{name}"', "bad-place", remedy)
        if not found:
            known = [label for label in places if label and not label.startswith("_")]
            remedy = suggest(name, known, "headings or bookmarks")
            raise VtError(f'there is no heading or bookmark "{name}"', "bad-place", remedy)
        return found[0]


def _title(paragraph: Element) -> str:
    return " ".join(text.text_of(text.visible(text.leaves_in(paragraph))).split())


def _comparable(name: str) -> list[str]:
    return straighten(tidy(name)).casefold().split()


def _misplaced(story: Story) -> Iterator[Item]:
    """Placeholders that would otherwise be passed over in silence."""
    root = story.part.xml
    texts = [
        (node, "".join(leaf.text or "" for leaf in every(node, "m:t")), "an equation")
        for node in every(root, "m:oMath")
    ]
    for node in every(root, "v:shape"):
        if not in_fallback(node):
            texts.append((node, node.get("alt", ""), "a picture in Word 2003's format"))
    for node in every(root, "wp:docPr"):
        if find(node.getparent(), "a:graphic/a:graphicData/pic:pic") is None:
            texts.append((node, node.get("descr", ""), "the alt text of a shape or chart"))
    for node in every(root, "w:tblDescription"):
        texts.append((node, node.get(qn("w:val"), ""), "the alt text of a table"))
    for node, content, where in texts:
        for found in find_placeholders(content):
            if text.deletion(node) is None:
                yield Unusable(story, node, found.anchor, where)
