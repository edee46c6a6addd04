"""A value, or printed text, on a slide.

Its runs carry a bookmark name with the mark, and its shape carries the token under that name. Text
that is typed next to a value, or on a new line after it, inherits the bookmark and is not ours.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from vt_publish_office import anchors, extensions
from vt_publish_office.anchors import Anchor
from vt_publish_office.items import FIXED_WIDTH_FONT, Content, LiveText, Story
from vt_publish_office.ooxml import Element, child, every, find, number, qn, remove
from vt_publish_office.slides import shapes, text

if TYPE_CHECKING:
    from vt_publish_office.slides.deck import Deck

_BEFORE_FONT = (
    *("a:ln", "a:noFill", "a:solidFill", "a:gradFill", "a:blipFill", "a:pattFill", "a:grpFill"),
    *("a:effectLst", "a:effectDag", "a:highlight", "a:uLnTx", "a:uLn", "a:uFillTx", "a:uFill"),
)
_APART_AFTER = re.compile(r"\s|[^\w\s](?!\w)")
_APART_BEFORE = re.compile(r"[\s(\[=:]")


class SlideText(LiveText):
    host: Deck

    def __init__(self, story: Story, shape: Element, leaves: list[Element], anchor: Anchor) -> None:
        super().__init__(story, leaves[0], anchor)
        self.shape, self._leaves = shape, leaves
        self.name = text.mark_of(leaves[0])

    @property
    def text(self) -> str:
        return _text(self._leaves)

    def leaves(self) -> list[Element]:
        return self._leaves

    def write(self, new: str) -> None:
        old = list(map(text.run_of, self._leaves))
        self._leaves = text.put_before(old[0], find(old[0], "a:rPr"), new or text.EMPTY)
        remove(*old)

    def stamp(self) -> None:
        properties = shapes.properties_of(self.shape)
        if not self.name.startswith(self.anchor.mark):
            extensions.write_anchor(properties, None, self.name or "?")
            self.name = self.host.new_name(self.anchor)
        text.set_mark(self._leaves, self.name)
        extensions.write_anchor(properties, self.anchor, self.name)

    def extend(self, contents: Sequence[Content]) -> None:
        self.host.place_beside(self.story, self.shape, contents)

    def remove(self) -> None:
        self.detach()
        remove(*map(text.run_of, self._leaves))

    def detach(self) -> None:
        text.set_mark(self._leaves, None)
        extensions.write_anchor(shapes.properties_of(self.shape), None, self.name or "?")


def add_text(story: Story, shape: Element, before: Element, content: Content) -> None:
    """Put live text before a run, whose formatting it takes."""
    properties = text.styling(find(before, "a:rPr"))
    if content.printed:
        remove(find(properties, "a:latin"))
        child(properties, "a:latin", _BEFORE_FONT).set("typeface", FIXED_WIDTH_FONT)
    leaves = text.put_before(before, properties, content.text or text.EMPTY)
    SlideText(story, shape, leaves, content.anchor).take(content)


def find_texts(story: Story, shape: Element) -> Iterator[SlideText]:
    """The marked text in a shape. Marks that spread to other text are taken off it."""
    stored = extensions.read_anchors(shapes.properties_of(shape))
    stretches: dict[str, list[list[Element]]] = {}
    for paragraph in every(shape, "a:p"):
        for name, group in itertools.groupby(text.leaves_in(paragraph), text.mark_of):
            if anchors.read_mark(name):
                stretches.setdefault(name, []).append(list(group))
    for unused in every(shape, "a:endParaRPr"):
        if anchors.read_mark(unused.get("bmk")):
            del unused.attrib["bmk"]
    for name, found in stretches.items():
        anchor = stored.get(name) or story.host.catalogue.look_up(name) or Anchor()
        intact = [leaves for stretch in found if (leaves := _our_part(stretch, anchor))]
        if not intact:
            intact = [_first_paragraph(found)]
            for stretch in found:
                text.set_mark(stretch, None)
            text.set_mark(intact[0], name)
        elif len(intact) < len(found):
            ours = {leaf for leaves in intact for leaf in leaves}
            text.set_mark((leaf for stretch in found for leaf in stretch if leaf not in ours), None)
        for index, leaves in enumerate(intact):
            item = SlideText(story, shape, leaves, anchor)
            if index:
                item.name = ""  # A copy gets a name of its own.
            yield item


def _text(leaves: Sequence[Element]) -> str:
    return "".join(map(text.leaf_text, leaves)).replace(text.EMPTY, "")


def _our_part(stretch: list[Element], anchor: Anchor) -> list[Element]:
    """The leaves that hold what we wrote, if that stands whole at the start or end."""
    if anchors.is_known(_text(stretch), anchor.known):
        return stretch
    line = text.line_of(stretch)
    whole = len(line.text)
    for known in anchor.known:
        length = number(known.partition(":")[0]) or len(text.EMPTY)
        if not 0 < length < whole:
            continue
        for start, end, apart in (
            (0, length, _APART_AFTER.match(line.text, length)),
            (whole - length, whole, _APART_BEFORE.match(line.text, whole - length - 1)),
        ):
            if apart and anchors.is_known(line.text[start:end].replace(text.EMPTY, ""), (known,)):
                name = text.mark_of(stretch[0])
                text.set_mark(stretch, None)
                text.set_mark(leaves := line.cut(start, end), name)
                return leaves
    return []


def _first_paragraph(stretches: list[list[Element]]) -> list[Element]:
    """Everything from the first marked leaf to the last one in its paragraph."""
    paragraph = next(stretches[0][0].iterancestors(qn("a:p")))
    leaves = list(text.leaves_in(paragraph))
    marked = {leaf for stretch in stretches for leaf in stretch}
    at = [index for index, leaf in enumerate(leaves) if leaf in marked]
    return leaves[at[0] : at[-1] + 1]
