"""Live pictures. Word and PowerPoint draw them with the same elements.

A picture is anchored three times: by a token among its properties, by a mark in its name if we made
the shape, and by the label inside its image. Its alt text is the author's.

LibreOffice drops the token, and stores pictures that look alike as one image, so with one label.
The mark therefore counts for more than the label, and such pictures always get one.
"""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from math import isclose
from pathlib import Path
from typing import Any

from vt_publish.answers import Picture
from vt_publish.errors import VtError
from vt_publish.image_labels import format_of
from vt_publish.references import Display
from vt_publish_office import anchors, extensions, images, sizes
from vt_publish_office.anchors import Anchor
from vt_publish_office.items import Content, Item, Live, Slot, Story
from vt_publish_office.ooxml import Element, attribute, clean, find, make, qn, remove
from vt_publish_office.package import Part
from vt_publish_office.placeholders import Placeholder, find_placeholders
from vt_publish_office.sizes import Size

_SVG = "{96DAC541-7B7A-43D3-8B79-37D633B846F1}"
_EFFECTS_SOURCE = "{BEBA8EAE-BF5A-486C-A8C5-ECC9F3942E4B}"  # The image before artistic effects.


class LivePicture(Live):
    shows = Picture

    def __init__(self, story: Story, picture: Element, properties: Element) -> None:
        self.properties = properties  # Its name, alt text and link.
        self._blip = find(picture, ".//{*}blipFill/a:blip")
        self._embedded: Part | str | None = None
        if self._blip is not None:
            self._embedded = story.part.target(self._blip.get(qn("r:embed")))
        self.label = images.read_label(self._embedded)
        labelled = Anchor.from_json(self.label.get("anchor"))
        named = story.host.catalogue.look_up(properties.get("name"))
        if labelled and named and named.text and named.key != labelled.key:
            labelled = None
        found = extensions.read_anchors(properties).get("") or labelled or named
        super().__init__(story, picture, found or Anchor())
        self.anchored = found is not None

    @property
    @abstractmethod
    def size(self) -> Size: ...

    @abstractmethod
    def resize(self, size: Size) -> None: ...

    @abstractmethod
    def limit(self) -> Size:
        """The most room that its column, cell, box or slide has."""

    def first_room(self) -> Size:
        """The room that a figure of another shape gets, when the author set this frame."""
        return self.size

    def stretch(self) -> float:
        """How much wider than its stored size the picture is drawn, against its height."""
        return 1

    def items(self) -> list[Item]:
        """What a scan reports for this picture."""
        if self._blip is None:
            return []
        if typed := find_in_alt_text(self.properties):
            return [AltText(self, *typed)]
        return [self] if self.anchored else []

    def record(self) -> dict[str, Any]:
        own = self.label.get("record")
        is_ours = (
            Anchor.from_json(self.label.get("anchor")) or Anchor()
        ).record == self.anchor.record
        return own if is_ours and isinstance(own, dict) else super().record()

    def files(self) -> list[bytes]:
        """The images that a reader may be shown: its bitmap, and perhaps a drawing."""
        blips = () if self._blip is None else self._blip.iter()
        parts = (self.part.target(blip.get(qn("r:embed"))) for blip in blips)
        return [part.read() for part in parts if isinstance(part, Part)]

    def is_current(self) -> bool:
        return bool(self.label)

    def update(self, content: Content) -> list[str]:
        picture = content.shown
        assert isinstance(picture, Picture)
        old, shown = self.anchor, Anchor.from_json(self.label.get("anchor"))
        anchor = replace(content.anchor, known=(_file(picture).name,))
        anchor = replace(anchor, aspect=sizes.aspect_of(picture))
        label = {"anchor": anchor.to_json(), "record": content.record}
        if (shown, self.label.get("record")) != (anchor, content.record):
            self._show(picture, label)
        room = old.room
        # An editor that compresses a picture may also have cut away what was cropped.
        if (old.known and not shown) or not isclose(old.aspect, anchor.aspect, rel_tol=0.002):
            room = self._fit(content, anchor.aspect)
        self._link(content.link)
        self.anchor = replace(anchor, room=tuple(room))
        self._stamp(self.anchor)
        if old.known and not shown:
            return ["the picture had been replaced or compressed, and was put back"]
        return ["the picture changed"] if old.known and old.known != anchor.known else []

    def _show(self, picture: Picture, label: dict[str, Any]) -> None:
        blip, host = self._blip, self.host
        assert blip is not None
        self.part.release(blip)
        blip.attrib.pop(qn("r:link"), "")
        extensions.drop_extension(blip, _SVG)
        extensions.drop_extension(blip, _EFFECTS_SOURCE)
        raster, raster_format = _file(picture), picture.format
        if picture.format == "svg":
            vector = host.add_image(self.story, raster.read_bytes(), "svg")
            holder = extensions.extension(blip, _SVG, create=True)
            assert holder is not None
            holder.append(make("asvg:svgBlip", {"r:embed": vector}))
            raster, raster_format = picture.others["png"], "png"
        data = images.labelled(raster.read_bytes(), label)
        blip.set(qn("r:embed"), host.add_image(self.story, data, raster_format))
        self.label = label

    def _fit(self, content: Content, aspect: float) -> Size:
        """Give the frame the figure's shape, within the room that the author gave it."""
        size, room = self.size, self.first_room()
        if self.anchor.room:  # Unless they resized it since, or it would shrink at each change.
            earlier = Size(*self.anchor.room)
            if isclose(earlier.fitted(size.width / size.height).width, size.width, rel_tol=0.01):
                room = earlier
        if not self.anchor.aspect:
            room = sizes.requested(content.display, self.limit(), self.limit()) or room
        crop = find(self.node, ".//{*}blipFill/a:srcRect")
        aspect *= _uncropped(crop, "lr") / _uncropped(crop, "tb") / self.stretch()
        if not isclose((fitted := room.fitted(aspect)).width, size.width, rel_tol=0.002) or (
            not isclose(fitted.height, size.height, rel_tol=0.002)
        ):
            self.resize(fitted)
        return room

    def _link(self, address: str | None) -> None:
        link = find(self.properties, "a:hlinkClick")
        if link is not None:
            current = self.part.target(link.get(qn("r:id")))
            ours = isinstance(current, str) and self.anchor.result and self.anchor.result in current
            if current == address or not ours:
                return
            self.part.release(link)
            remove(link)
        if address:
            identifier = self.part.relate("hyperlink", address)
            self.properties.insert(0, make("a:hlinkClick", {"r:id": identifier}))

    def _stamp(self, anchor: Anchor | None) -> None:
        extensions.write_anchor(self.properties, anchor)
        for properties in (self.properties, *self.node.iterfind("*/{*}cNvPr")):
            if anchors.read_mark(name := properties.get("name", "")):
                properties.set("name", anchors.marked(name, anchor))

    def take(self, content: Content) -> None:
        if content.display.alt or not self.properties.get("descr"):
            self.describe(content.display.alt or f"Figure: {content.title}")
        super().take(content)

    def take_fitted(self, content: Content, room: Size) -> None:
        """Show a result in a new frame, which was fitted to `room`."""
        assert isinstance(content.shown, Picture)
        self.anchor = Anchor(aspect=sizes.aspect_of(content.shown), room=tuple(room))
        self.take(content)

    def take_over(self, content: Content) -> None:
        """Show a result in the author's frame, in place of their picture."""
        self.anchor = replace(self.anchor, aspect=0.0, room=())
        self.take(content)

    def follow(self, display: Display, changed: Collection[str]) -> None:
        """Let options that were just changed count for more than the author's frame and text."""
        if "width" in changed or "height" in changed:
            self.anchor = replace(self.anchor, aspect=0.0)
        if "alt" in changed and display.alt:
            self.describe(display.alt)

    def describe(self, alt: str) -> None:
        self.properties.set("descr", clean(alt))

    def detach(self) -> None:
        for blip in self._blip.iter() if self.label and self._blip is not None else ():
            if isinstance(image := self.part.target(blip.get(qn("r:embed"))), Part):
                data = images.bare(image.read())
                self.part.release(blip)
                blip.set(qn("r:embed"), self.host.add_image(self.story, data, format_of(data)))
        self._link(None)
        self._stamp(None)


class AltText(Slot):
    """A placeholder in a picture's alt text. The result takes over the picture's frame."""

    def __init__(self, picture: LivePicture, name: str, found: Placeholder) -> None:
        super().__init__(picture.story, picture.node, found.anchor)
        self.picture, self._name, self._found = picture, name, found
        self.error, self.deleted = found.error, picture.deleted

    def fill(self, contents: Sequence[Content]) -> None:
        first, *rest = contents
        if not isinstance(first.shown, Picture):
            raise VtError(
                f"{first.label} is not a figure, so it cannot take a picture's place",
                "bad-place",
                "Name a figure with output=, or type the placeholder in the text.",
            )
        clear_alt_text(self.picture.properties, self._name, self._found)
        for twin in self.node.iterfind("*/{*}cNvPr"):  # Word may repeat the alt text there.
            if typed := find_in_alt_text(twin):
                clear_alt_text(twin, *typed)
        self.picture.take_over(first)
        if rest:
            self.picture.extend(rest)


def tell_apart(pictures: Sequence[LivePicture]) -> None:
    """Put a mark in the name of each picture that looks just like another reference's."""
    if all(anchors.read_mark(picture.properties.get("name")) for picture in pictures):
        return
    alike: dict[tuple[bytes, ...], list[LivePicture]] = {}
    for picture in pictures:
        alike.setdefault(tuple(map(images.bare, picture.files()[:1])), []).append(picture)
    for group in alike.values():
        for picture in group if len({item.anchor.key for item in group}) > 1 else ():
            name = picture.properties.get("name", "")
            picture.properties.set("name", anchors.marked(name, picture.anchor))


def find_in_alt_text(properties: Element) -> tuple[str, Placeholder] | None:
    """The attribute that holds a placeholder, and the placeholder."""
    for name in ("descr", "title"):
        for found in find_placeholders(properties.get(name, "")):
            return name, found
    return None


def clear_alt_text(properties: Element, name: str, found: Placeholder) -> None:
    text = properties.get(name, "")
    properties.set(name, f"{text[: found.start].rstrip()} {text[found.end :].lstrip()}".strip())


def _file(picture: Picture) -> Path:
    assert picture.path is not None  # Only targets that take interactive charts get none.
    return picture.path


def _uncropped(crop: Element | None, sides: str) -> float:
    """The share of the image's width or height that shows."""
    share = 1.0
    for side in sides:
        if found := re.fullmatch(r"(-?[0-9]{1,9}\.?[0-9]*)(%?)", attribute(crop, ".", side) or ""):
            share -= float(found[1]) / (100 if found[2] else 100_000)
    return max(share, 0.001)
