"""Placeholders on slides, and the room that each gives to a picture or table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import deepcopy
from typing import TYPE_CHECKING

from vt_publish.answers import Grid, Picture
from vt_publish.outputs import Text
from vt_publish_office import pictures
from vt_publish_office.items import Content, Slot, Story
from vt_publish_office.ooxml import (
    NS,
    Element,
    adopt,
    attribute,
    enclosing,
    every,
    find,
    make,
    number,
    parent,
    qn,
    remove,
    require,
)
from vt_publish_office.package import Part
from vt_publish_office.placeholders import Placeholder, find_placeholders
from vt_publish_office.runs import Line
from vt_publish_office.sizes import INCH, POINT
from vt_publish_office.slides import shapes, text
from vt_publish_office.slides.pictures import add_picture
from vt_publish_office.slides.shapes import Box
from vt_publish_office.slides.tables import add_table
from vt_publish_office.slides.values import add_text

if TYPE_CHECKING:
    from vt_publish_office.slides.deck import Deck

_HOLDS = {qn("p:pic"): [None, "obj", "pic"], qn("p:graphicFrame"): [None, "obj", "tbl"]}
_FILLS = ("a:solidFill", "a:gradFill", "a:blipFill", "a:pattFill", "a:ln/a:solidFill")


class TypedSlot(Slot):
    host: Deck

    def __init__(self, story: Story, shape: Element, line: Line, found: Placeholder) -> None:
        super().__init__(story, line.leaf_at(found.start), found.anchor)
        self.shape, self._line, self._found, self.error = shape, line, found, found.error
        self.cell = enclosing(self.node, "a:tc")
        self.share = (0, 1)  # Which of its shape's or cell's figures and tables this is.

    def fill(self, contents: Sequence[Content]) -> None:
        in_text = len(contents) == 1 and isinstance(contents[0].shown, Text)
        room = None if in_text else self._room().tile(*self.share)
        runs = list(map(text.run_of, self._line.cut(self._found.start, self._found.end)))
        if room is None:
            add_text(self.story, self.shape, runs[0], contents[0])
            remove(*runs)
            return
        paragraph = parent(runs[0])
        remove(*runs)
        if not _text_of(paragraph) and len(parent(paragraph).findall("a:p", NS)) > 1:
            remove(paragraph)
        first = place(self.host, self.story, self.shape, room, contents)
        if self.cell is None and not _text_of(self.shape) and not _is_drawn(self.shape):
            _take_place(self.story, self.shape, first)

    def _room(self) -> Box:
        """The cell or shape, below any other text in it, reaching further down if that is small."""
        box = self.host.room_of(self.story, self.shape)
        if self.cell is not None:
            return _cell_room(self.shape, self.cell, box)
        used = _text_height(self.part, self.shape, box.width)
        body = find(self.shape, "p:txBody/a:bodyPr")
        hugs_text = find(body, "a:spAutoFit") is not None and attribute(body, ".", "wrap") != "none"
        room = Box(box.left, box.top + used, box.width, box.height - used)
        if room.height >= (1.7 if hugs_text else 0.9) * INCH or (
            _is_drawn(self.shape) and not used
        ):
            return room
        bottom = self.host.usual_room(self.story).bottom
        return room._replace(height=max(bottom - room.top, room.height, INCH))


class EmptyShape(Slot):
    """A placeholder in the alt text of a shape, such as an empty picture placeholder."""

    host: Deck

    def __init__(self, story: Story, shape: Element, name: str, found: Placeholder) -> None:
        super().__init__(story, shape, found.anchor)
        self._name, self._found, self.error = name, found, found.error

    def fill(self, contents: Sequence[Content]) -> None:
        pictures.clear_alt_text(shapes.properties_of(self.node), self._name, self._found)
        room = self.host.room_of(self.story, self.node)
        _take_place(self.story, self.node, place(self.host, self.story, self.node, room, contents))


def place(
    host: Deck, story: Story, after: Element, room: Box, contents: Sequence[Content]
) -> Element:
    """Share out a room among parts, just above the shape `after`. Returns the first new shape."""
    made = []
    for index, content in enumerate(contents):
        add = {Picture: add_picture, Grid: add_table}.get(type(content.shown), add_text_box)
        tile = room.tile(index, len(contents))
        if contents[0].caption and len(contents) == 2:
            line = min(INCH // 2, room.height // 2)
            tile = Box(room.left, room.top + line, room.width, room.height - line)
            tile = tile if index else room._replace(height=line)
        made.append(add(host, story, after, tile, content))
        after = made[-1] if made[-1].getparent() is after.getparent() else after
    return made[0]


def add_text_box(host: Deck, story: Story, after: Element, room: Box, content: Content) -> Element:
    shape = new_text_box(host, story, shapes.scale_at(after).inwards(room), content.title)
    after.addnext(shape)
    model = make("a:r", None, make("a:rPr", {"sz": 1200 if content.printed else 1800}))
    require(shape, "p:txBody/a:p").append(model)
    add_text(story, shape, model, content)
    remove(model)
    return shape


def new_text_box(host: Deck, story: Story, box: Box, name: str) -> Element:
    from pptx.oxml.shapes.autoshape import CT_Shape

    shape = adopt(CT_Shape.new_textbox_sp(host.new_id(story), "", *box))
    shapes.properties_of(shape).set("name", name)
    body = require(shape, "p:txBody/a:bodyPr")
    body.set("wrap", "square")
    remove(*body)
    return shape


def _take_place(story: Story, old: Element, new: Element) -> None:
    """The result gets the placeholder's role on the layout, its alt text and its animation."""
    role = find(old, shapes.PLACEHOLDER)
    if role is not None and role.get("type") in _HOLDS.get(str(new.tag), []):
        require(new, "*/p:nvPr").insert(0, deepcopy(role))
    if alt := shapes.properties_of(old).get("descr"):
        shapes.properties_of(new).set("descr", alt)
    shapes.succeed(story.part, old, new)


def _text_of(element: Element) -> str:
    lines = (text.line_of(text.leaves_in(paragraph)) for paragraph in every(element, "a:p"))
    return "".join(line.text for line in lines).strip()


def _is_drawn(shape: Element) -> bool:
    """Whether there is more to see of it than its text: a panel, a frame, a callout."""
    plain = attribute(shape, "*/p:cNvSpPr", "txBox") or find(shape, shapes.PLACEHOLDER) is not None
    styled = not plain and find(shape, "p:style") is not None
    return styled or any(find(shape, f"p:spPr/{fill}") is not None for fill in _FILLS)


def _text_height(part: Part, shape: Element, width: int) -> int:
    """Roughly how high a shape's text is, without its figure and table placeholders."""
    models = shapes.inherited(part, shape)
    sizes = (attribute(model, "p:txBody/a:lstStyle/a:lvl1pPr/a:defRPr", "sz") for model in models)
    usual = number(next(filter(None, sizes), None), 3200 if len(models) > 1 else 1800)
    height = 0.0
    for paragraph in every(shape, "a:p"):
        content = _text_of(paragraph)
        for found in reversed(list(find_placeholders(content))):
            stand_in = "0.000" if found.anchor.keyword == "vtvalue" else ""
            content = content[: found.start] + stand_in + content[found.end :]
        size = number(attribute(paragraph, "a:r/a:rPr", "sz"), usual) * POINT / 100
        lengths = (len(line) * size / 2 for line in content.strip().splitlines())
        height += sum(max(math.ceil(length / max(width, 1)), 1) for length in lengths) * size * 1.4
    return round(height + INCH / 10) if height else 0


def _cell_room(frame: Element, cell: Element, box: Box) -> Box:
    """A cell cannot hold a shape, so the result lies on top of it."""
    row = parent(cell)
    rows = parent(row).findall("a:tr", NS)
    widths = [number(column.get("w")) for column in every(frame, "a:gridCol")]
    heights = [number(other.get("h")) for other in rows]
    x, y = row.findall("a:tc", NS).index(cell), rows.index(row)
    return Box(
        box.left + sum(widths[:x]),
        box.top + sum(heights[:y]),
        sum(widths[x : x + number(cell.get("gridSpan"), 1)]),
        max(sum(heights[y : y + number(cell.get("rowSpan"), 1)]), INCH // 3),
    )
