"""A Word document or a PowerPoint deck, as far as the two are alike."""

from __future__ import annotations

import hashlib
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from vt_publish.errors import VtError
from vt_publish_office.anchors import Anchor
from vt_publish_office.catalogue import Catalogue
from vt_publish_office.items import Item, Live, Story, Unusable
from vt_publish_office.ooxml import Element, every, in_fallback, qn
from vt_publish_office.package import Package, Part
from vt_publish_office.placeholders import find_placeholders

_IMAGE_TYPES = {"png": "image/png", "jpg": "image/jpeg", "svg": "image/svg+xml"}
_OUR_IMAGE = re.compile(r"/image-[0-9a-f]{16}\.\w+$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Position:
    """Where `insert` puts a result."""

    after: str | None = None  # Word: a heading or bookmark.
    slide: int | None = None  # PowerPoint: counted from 1.
    shape: str | None = None  # On that slide.


class Host(ABC):
    overwrite = False  # Replace what people typed over results.
    track = False  # Write changed text as revisions.

    def __init__(self, package: Package, main: Part) -> None:
        self.package, self.main = package, main
        self.catalogue = Catalogue(package)
        self.stories = list(self._stories())
        self.added: list[Live] = []  # Results that were put in since the scan.
        self.lost: dict[str, str] = {}  # By key: text that stands somewhere, without its anchor.
        self.notes: list[str] = []

    @abstractmethod
    def _stories(self) -> Iterator[Story]: ...

    @abstractmethod
    def _find(self, story: Story) -> Iterable[Item]: ...

    @abstractmethod
    def describe(self, story: Story, node: Element) -> str:
        """A place in words that the author can follow."""

    @abstractmethod
    def insert(self, anchor: Anchor, position: Position) -> None:
        """Type a placeholder, before the scan."""

    def spots(self, live: Iterable[Item]) -> list[Any]:
        """What the catalogue must remember of where results stand."""
        return []

    def scan(self) -> list[Item]:
        """All placeholders and live results, in reading order."""
        found: list[Item] = []
        for story in self.stories:
            items = list(self._find(story))
            if tags := {str(item.node.tag) for item in items}:
                order = {node: index for index, node in enumerate(story.part.xml.iter(*tags))}
                items.sort(key=lambda item: order[item.node])
            for item in items:
                item.place = self.describe(story, item.node)
                item.shadow = in_fallback(item.node)
            found += [*items, *_in_charts(story)]
        return found

    def add_image(self, story: Story, data: bytes, image_format: str) -> str:
        """Store an image once, and return the story's relationship to it."""
        name = f"image-{hashlib.sha256(data).hexdigest()[:16]}.{image_format}"
        name = posixpath.join(posixpath.dirname(self.main.name), "media", name)
        return story.part.relate("image", self.package.add(name, _IMAGE_TYPES[image_format], data))

    def sweep(self) -> None:
        """Drop the images and links of ours that nothing shows any more."""
        for story in self.stories:
            story.part.sweep(
                *(
                    identifier
                    for identifier, (_, target) in story.part.relationships().items()
                    if isinstance(target, Part) and _OUR_IMAGE.search(target.name)
                )
            )


def _in_charts(story: Story) -> Iterator[Item]:
    for part in story.part.related("chart", "diagramData"):
        for paragraph in every(part.xml, "a:p"):
            text = "".join(node.text or "" for node in every(paragraph, "a:t"))
            for found in find_placeholders(text):
                item = Unusable(story, paragraph, found.anchor, "a chart or SmartArt")
                item.place = story.name
                yield item


def open_host(package: Package) -> Host:
    main = next(package.root.related("officeDocument"), None)
    if main and main.xml.tag == qn("w:document"):
        from vt_publish_office.word.document import Document

        return Document(package, main)
    if main and main.xml.tag == qn("p:presentation"):
        from vt_publish_office.slides.deck import Deck

        return Deck(package, main)
    raise VtError(
        "the file holds neither a Word document nor a PowerPoint deck",
        "not-office",
        "Save it from Word or PowerPoint as .docx or .pptx.",
    )
