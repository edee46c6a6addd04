"""A PowerPoint deck: its slides, notes, layouts and masters, and all that stands on them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from vt_publish.errors import VtError, suggest
from vt_publish_office import anchors, extensions
from vt_publish_office.anchors import Anchor
from vt_publish_office.host import Host, Position
from vt_publish_office.items import Content, Item, Story, Unusable
from vt_publish_office.ooxml import Element, attribute, every, find, make, number, qn, require
from vt_publish_office.package import Package, Part
from vt_publish_office.pictures import find_in_alt_text
from vt_publish_office.placeholders import find_placeholders
from vt_publish_office.sizes import INCH
from vt_publish_office.slides import recovery, shapes, slots, text
from vt_publish_office.slides.pictures import SlidePicture
from vt_publish_office.slides.shapes import Box
from vt_publish_office.slides.tables import TABLE, SlideTable
from vt_publish_office.slides.values import SlideText, find_texts

_MARGIN = INCH // 2


class Deck(Host):
    def __init__(self, package: Package, main: Part) -> None:
        super().__init__(package, main)
        self._texts: dict[Story, list[SlideText]] = {}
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

    def scan(self) -> list[Item]:
        for story in self.stories:
            holders = every(story.part.xml, "p:sp", "p:graphicFrame")
            self._texts[story] = [item for shape in holders for item in find_texts(story, shape)]
        self._names = {item.name for items in self._texts.values() for item in items}
        self._recover()
        return super().scan()

    def _recover(self) -> None:
        """Look for the listed values that have no bookmark any more."""
        missing: dict[str, list[recovery.Spot]] = {}
        for spot in recovery.read_spots(self.catalogue.spots):
            missing.setdefault(spot.key, []).append(spot)
        for here in self._spots(item for items in self._texts.values() for item in items):
            if alike := missing.get(here.key):
                alike.remove(max(alike, key=lambda spot: recovery.likeness(spot, here)))
        spots = [spot for key in missing if key in self.catalogue.anchors for spot in missing[key]]
        orphaned, stripped = self._drop_unused_tokens()
        if not spots:
            return
        # If tokens survived, the editor keeps them, and a value without one went with its shape.
        pages = [recovery.Page(story) for story in self.stories if stripped or story in orphaned]
        found = recovery.relocate(spots, pages)
        for (page, start, end), index in sorted(found.items(), key=lambda item: -item[0][1]):
            leaves = page.cut(start, end)
            if (shape := shapes.shape_of(leaves[0])) is not None:
                item = SlideText(
                    page.story, shape, leaves, self.catalogue.anchors[spots[index].key]
                )
                item.stamp()
                self._texts[page.story].append(item)
        for index in sorted(set(range(len(spots))).difference(found.values())):
            spot = spots[index]
            if stripped and any(
                (page, *span) not in found for page in pages for span in page.occurrences(spot.text)
            ):
                self.lost[spot.key] = f"{spot.story}: {spot.text}"

    def _drop_unused_tokens(self) -> tuple[set[Story], bool]:
        """Returns the stories that had some, and whether the deck has lost all of its tokens."""
        orphaned, stripped = set(), True
        for story in self.stories:
            used = {(item.shape, item.name) for item in self._texts[story]}
            for shape in every(story.part.xml, *shapes.SHAPES):
                properties = shapes.properties_of(shape)
                for name, anchor in extensions.read_anchors(properties).items():
                    stripped &= anchor.key not in self.catalogue.anchors
                    if name and (shape, name) not in used:
                        extensions.write_anchor(properties, None, name)
                        orphaned.add(story)
        return orphaned, stripped

    def spots(self, live: Iterable[Item]) -> list[Any]:
        texts = (item for item in live if isinstance(item, SlideText))
        return sorted(map(list, self._spots(texts)), key=str)

    def _spots(self, texts: Iterable[SlideText]) -> Iterator[recovery.Spot]:
        pages: dict[Story, recovery.Page] = {}
        for item in texts:
            if item.story not in pages:
                pages[item.story] = recovery.Page(item.story)
            if spot := pages[item.story].spot(item.anchor.key, item.leaves):
                yield spot

    def _find(self, story: Story) -> Iterable[Item]:
        yield from self._texts[story]
        results = {leaf for item in self._texts[story] for leaf in item.leaves}
        for shape in every(story.part.xml, *shapes.SHAPES):
            if shape.tag == qn("p:pic"):
                yield from SlidePicture(story, shape).items()
                continue
            properties = shapes.properties_of(shape)
            if find(shape, TABLE) is not None and (
                anchor := extensions.read_anchors(properties).get("")
                or self.catalogue.look_up(properties.get("name"))
            ):
                yield SlideTable(story, shape, anchor)
                continue
            if typed := find_in_alt_text(properties):
                if shape.tag == qn("p:sp") and not any(leaf.text for leaf in every(shape, "a:t")):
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
        if contents:
            first = slots.place(self, story, shape, self.room_of(story, shape), contents)
            shapes.succeed(story.part, shape, first)
        else:
            shapes.delete(story.part, shape)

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
            empty = shape.tag == qn("p:sp") and not any(leaf.text for leaf in every(shape, "a:t"))
            if role is not None and role.get("type") in roles and empty:
                return shape
        room = self._free_room(story)
        if anchor.keyword == "vtvalue":
            room = room._replace(height=INCH // 2)
        tree = require(story.part.xml, "p:cSld/p:spTree")
        shape = slots.new_text_box(self, story, room, "Result")
        tree.insert(len(tree) - len(tree.findall(qn("p:extLst"))), shape)
        return shape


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
