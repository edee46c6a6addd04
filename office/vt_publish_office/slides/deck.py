"""A PowerPoint deck: its slides, notes, layouts and masters, and all that stands on them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from vt_publish.errors import VtError, suggest
from vt_publish_office import anchors, extensions
from vt_publish_office.anchors import Anchor
from vt_publish_office.host import Host, Position
from vt_publish_office.items import Content, Item, LiveText, Story, Unusable
from vt_publish_office.ooxml import (
    Element,
    attribute,
    every,
    find,
    in_fallback,
    make,
    number,
    qn,
    require,
)
from vt_publish_office.package import Package, Part
from vt_publish_office.pictures import find_in_alt_text
from vt_publish_office.placeholders import find_placeholders
from vt_publish_office.runs import Line
from vt_publish_office.sizes import INCH
from vt_publish_office.slides import shapes, slots, text
from vt_publish_office.slides.pictures import SlidePicture
from vt_publish_office.slides.shapes import Box
from vt_publish_office.slides.tables import TABLE, SlideTable
from vt_publish_office.slides.values import SlideText, find_texts

_MARGIN = INCH // 2


class Deck(Host):
    library = "pptx"

    def __init__(self, package: Package, main: Part) -> None:
        super().__init__(package, main)
        self._kept_tokens = False
        self._orphaned: dict[Story, None] = {}  # Those with a token whose text is gone.
        self._names: set[str] = set()  # Of the bookmarks of values.

    def _stories(self) -> Iterator[Story]:
        for index, entry in enumerate(self.main.xml.iterfind("{*}sldIdLst/{*}sldId"), 1):
            if isinstance(slide := self.main.target(entry.get(qn("r:id"))), Part):
                yield Story(self, slide, f"slide {index}")
                for notes in slide.related("notesSlide"):
                    yield Story(self, notes, f"notes of slide {index}")
        for index, master in enumerate(self.main.related("slideMaster"), 1):
            yield Story(self, master, f"master {index}")
            for layout in master.related("slideLayout"):
                yield Story(self, layout, f'layout "{attribute(layout.xml, "p:cSld", "name")}"')

    def describe(self, story: Story, node: Element) -> str:
        if (shape := shapes.shape_of(node)) is None:
            return story.name
        name = anchors.marked(shapes.properties_of(shape).get("name", ""), None)
        return f'{story.name}, shape "{name}"' if name else story.name

    def frame_name(self, leaf: Element) -> str:
        if (shape := shapes.shape_of(leaf)) is None:
            return ""
        corner = (number(attribute(shape, ".//a:off", axis)) // (INCH // 10) for axis in "xy")
        return shapes.properties_of(shape).get("name") or str(list(corner))

    def _lines(self, story: Story) -> Iterable[Line]:
        paragraphs = (found for found in every(story.part.xml, "a:p") if not in_fallback(found))
        return (text.line_of(text.leaves_in(paragraph)) for paragraph in paragraphs)

    def _marked_texts(self, story: Story) -> Iterable[LiveText]:
        """Also drops the tokens of values that are not in their shape any more."""
        for shape in every(story.part.xml, *shapes.SHAPES):
            found = list(find_texts(story, shape))
            names = {item.name for item in found}
            self._names |= names
            properties = shapes.properties_of(shape)
            for name, anchor in extensions.read_anchors(properties).items():
                self._kept_tokens |= anchor.key in self.catalogue.anchors
                if name and name not in names:
                    extensions.write_anchor(properties, None, name)
                    self._orphaned[story] = None
            yield from found

    def _mark(self, story: Story, leaves: list[Element], anchor: Anchor) -> LiveText:
        shape = shapes.shape_of(leaves[0])
        item = SlideText(story, story.part.xml if shape is None else shape, leaves, anchor)
        item.stamp()
        return item

    def _suspects(self) -> tuple[list[Story], bool]:
        """Where tokens are kept, a value that left none behind went with its shape."""
        return list(self._orphaned), not self._kept_tokens

    def went_through_another_editor(self) -> bool:
        """Their names for shapes stay when PowerPoint saves the deck again."""
        found = (at for story in self.stories for at in every(story.part.xml, "p:cNvPr"))
        return super().went_through_another_editor() or any(
            at.get("name", "").startswith(("PlaceHolder ", "Google Shape;")) for at in found
        )

    def _find(self, story: Story) -> Iterable[Item]:
        results = {leaf for item in self.texts[story] for leaf in item.leaves()}
        for shape in every(story.part.xml, *shapes.SHAPES):
            # LibreOffice saves a picture that was cut to a shape as that shape, filled.
            if shape.tag == qn("p:pic") or find(shape, "p:spPr/a:blipFill") is not None:
                yield from SlidePicture(story, shape).items()
                yield from _typed_slots(story, shape, results)
                continue
            properties = shapes.properties_of(shape)
            if find(shape, TABLE) is not None and (
                anchor := extensions.read_anchors(properties).get("")
                or self.catalogue.look_up(properties.get("name"))
            ):
                yield SlideTable(story, shape, anchor)
                continue
            if typed := find_in_alt_text(properties):
                if _is_empty(shape):
                    yield slots.EmptyShape(story, shape, *typed)
                else:
                    where = "the alt text of a table, a chart or a shape with text"
                    yield Unusable(story, shape, typed[1].anchor, where)
            yield from _typed_slots(story, shape, results)

    def page(self, story: Story) -> Box:
        size = "p:notesSz" if story.name.startswith("notes") else "p:sldSz"
        width, height = (number(attribute(self.main.xml, size, name)) for name in ("cx", "cy"))
        return Box(0, 0, width or 10 * INCH, height or 15 * INCH // 2)

    def usual_room(self, story: Story) -> Box:
        _, _, width, height = self.page(story)
        margin = min(_MARGIN, width // 10, height // 10)
        return Box(margin, margin, width - 2 * margin, height - 2 * margin)

    def room_of(self, story: Story, shape: Element) -> Box:
        box = shapes.box_of(story.part, shape)
        if box is None or min(box.width, box.height) <= 0:
            return self.usual_room(story)
        return shapes.scale_at(shape).outwards(box)

    def new_id(self, story: Story) -> int:
        used = {number(found.get("id")) for found in every(story.part.xml, "p:cNvPr")}
        return next(candidate for candidate in itertools.count(2) if candidate not in used)

    def new_name(self, anchor: Anchor) -> str:
        names = (f"{anchor.mark}_{index}" for index in itertools.count(len(self._names)))
        self._names.add(name := next(name for name in names if name not in self._names))
        return name

    def _free_room(self, story: Story) -> Box:
        """The largest strip of the slide that no shape stands in, or else the slide's middle."""
        room = self.usual_room(story)
        spans = sorted(
            (box.top, box.bottom)
            for shape in every(story.part.xml, *shapes.SHAPES)
            if (box := self.room_of(story, shape)).height < room.height
        )
        top, strips = room.top, []
        for start, end in [*spans, (room.bottom, room.bottom)]:
            strips.append(Box(room.left, top, room.width, min(start, room.bottom) - top))
            top = max(top, end + INCH // 10)
        best = max(strips, key=lambda strip: strip.height)
        if best.height >= INCH:
            return best
        self.notes.append(f"{story.name}: it is full, so the new result lies over other shapes")
        return Box(room.width // 4, room.height // 4, room.width // 2, room.height // 2)

    def place_beside(self, story: Story, shape: Element, contents: Sequence[Content]) -> None:
        slots.place(self, story, shapes.outermost(shape), self._free_room(story), contents)

    def replace(self, story: Story, shape: Element, contents: Sequence[Content]) -> None:
        first = slots.place(self, story, shape, self.room_of(story, shape), contents)
        shapes.succeed(story.part, shape, first)

    def insert(self, anchor: Anchor, position: Position) -> None:
        slides = [story for story in self.stories if story.name.startswith("slide")]
        if position.after or position.slide is None:
            raise VtError("a deck needs the number of a slide", "bad-place", "Add --slide 3.")
        if not 1 <= position.slide <= len(slides):
            remedy = f"The deck has {len(slides)} slide{'s' * (len(slides) != 1)}."
            raise VtError(f"there is no slide {position.slide}", "bad-place", remedy)
        story = slides[position.slide - 1]
        shape = self._receiver(story, anchor, position.shape)
        if shape.tag == qn("p:pic") or (body := find(shape, "p:txBody")) is None:
            properties = shapes.properties_of(shape)
            properties.set("descr", f"{properties.get('descr', '')} {anchor.placeholder}")
            return
        paragraph = list(every(body, "a:p"))[-1]
        if list(text.leaves_in(paragraph)):
            paragraph.addnext(paragraph := make("a:p"))
        run = make("a:r", None, make("a:t", text=anchor.placeholder))
        paragraph.insert(len(paragraph.findall(qn("a:pPr"))), run)

    def _receiver(self, story: Story, anchor: Anchor, name: str | None) -> Element:
        """The shape of this name, else the first empty content placeholder, else a new text box."""
        found = list(every(story.part.xml, "p:sp", "p:pic"))
        if name is not None:
            named = {
                anchors.marked(shapes.properties_of(shape).get("name", ""), None): shape
                for shape in found
            }
            for label, shape in named.items():
                if label.casefold() == name.casefold():
                    return shape
            message = f'{story.name} has no text box, picture or placeholder "{name}"'
            raise VtError(message, "bad-place", suggest(name, named, "shapes"))
        roles = (
            (None, "obj", "body") if anchor.keyword == "vtvalue" else (None, "obj", "pic", "tbl")
        )
        for shape in found:
            role = find(shape, shapes.PLACEHOLDER)
            empty = _is_empty(shape)
            if role is not None and role.get("type") in roles and empty:
                return shape
        room = self._free_room(story)
        if anchor.keyword == "vtvalue":
            room = room._replace(height=INCH // 2)
        tree = require(story.part.xml, "p:cSld/p:spTree")
        shape = slots.new_text_box(self, story, room, "Result")
        tree.insert(len(tree) - len(tree.findall(qn("p:extLst"))), shape)
        return shape


def _is_empty(shape: Element) -> bool:
    return shape.tag == qn("p:sp") and not any(leaf.text for leaf in every(shape, "a:t"))


def _typed_slots(story: Story, shape: Element, results: set[Element]) -> list[Item]:
    found: list[Item] = []
    sharing: dict[Element | None, list[slots.TypedSlot]] = {}
    for paragraph in every(shape, "a:p"):
        line = text.line_of(text.leaves_in(paragraph), results)
        for placeholder in find_placeholders(line.text):
            found.append(slot := slots.TypedSlot(story, shape, line, placeholder))
            if placeholder.anchor.keyword == "vistrail":
                sharing.setdefault(slot.cell, []).append(slot)
    for group in sharing.values():
        for index, slot in enumerate(group):
            slot.share = index, len(group)
    for equation in every(shape, "m:oMath"):
        content = "".join(leaf.text or "" for leaf in every(equation, "m:t"))
        for placeholder in find_placeholders(content):
            found.append(Unusable(story, equation, placeholder.anchor, "an equation"))
    return found
