"""A live picture on a slide."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vt_publish.answers import Picture
from vt_publish_office import anchors, sizes
from vt_publish_office.items import Content, Story
from vt_publish_office.ooxml import Element, adopt, attribute, find, number, qn, remove
from vt_publish_office.pictures import LivePicture
from vt_publish_office.sizes import Size
from vt_publish_office.slides import shapes
from vt_publish_office.slides.live import LiveShape
from vt_publish_office.slides.shapes import Box

if TYPE_CHECKING:
    from vt_publish_office.slides.deck import Deck


class SlidePicture(LivePicture, LiveShape):
    def __init__(self, story: Story, picture: Element) -> None:
        super().__init__(story, picture, shapes.properties_of(picture))
        if not self.anchored and picture.tag == qn("p:sp"):
            self._recognise_by_link()

    def _recognise_by_link(self) -> None:
        """LibreOffice redraws a cropped picture that was cut to a shape. Only its link is left."""
        link = self.part.target(attribute(self.properties, "a:hlinkClick", "r:id"))
        listed = self.host.catalogue.anchors.values() if isinstance(link, str) else ()
        found = [item for item in listed if item.aspect and f"/{item.result}.html" in str(link)]
        if len({item.part for item in found}) == 1:
            self.anchor, self.anchored = found[0], True

    def _box(self) -> Box:
        return shapes.box_of(self.part, self.node) or self.host.usual_room(self.story)

    @property
    def size(self) -> Size:
        return self._box().size

    def resize(self, size: Size) -> None:
        shapes.move(self.node, Box(*self._box()[:2], *size))

    def limit(self) -> Size:
        return shapes.scale_at(self.node).inwards(self.host.page(self.story)).size

    def stretch(self) -> float:
        scale = shapes.scale_at(self.node)
        return scale.x / scale.y

    def take_over(self, content: Content) -> None:
        crop = find(self.node, "p:blipFill/a:srcRect")
        left, right, top, bottom = (number(attribute(crop, ".", side)) for side in "lrtb")
        centred = abs(left - right) + abs(top - bottom) <= 2 and not (left and top)
        if centred and find(self.node, shapes.PLACEHOLDER) is not None:
            remove(crop)  # It is PowerPoint's, made to fill the placeholder with the old picture.
        super().take_over(content)


def add_picture(host: Deck, story: Story, after: Element, room: Box, content: Content) -> Element:
    """Put a live picture above a shape, in the middle of `room`, which is in slide coordinates."""
    from pptx.oxml.shapes.picture import CT_Picture

    assert isinstance(content.shown, Picture)
    page = host.page(story)
    asked = sizes.requested(content.display, room.size, page.size)
    width, height = (asked or room.size).fitted(sizes.aspect_of(content.shown))
    left = max(min(room.left + max(room.width - width, 0) // 2, page.width - width), 0)
    top = max(min(room.top + max(room.height - height, 0) // 2, page.height - height), 0)
    scale = shapes.scale_at(after)
    box = scale.inwards(Box(left, top, width, height))
    picture = adopt(CT_Picture.new_pic(host.new_id(story), "", "", "", *box))
    shapes.properties_of(picture).set("name", anchors.marked(content.title, content.anchor))
    after.addnext(picture)
    # A figure of another shape keeps this corner, so it has only the room from there on.
    rest = asked or Size(room.left + room.width - left, room.bottom - top)
    rest = Size(max(rest.width, width), max(rest.height, height))
    rest = rest.within(Size(page.width - left, page.height - top))
    SlidePicture(story, picture).take_fitted(content, scale.inwards(Box(0, 0, *rest)).size)
    return picture
