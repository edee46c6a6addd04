"""A Word document or a PowerPoint deck, as far as the two are alike."""

from __future__ import annotations

import hashlib
import posixpath
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from vt_publish.errors import VtError
from vt_publish_office import recovery
from vt_publish_office.anchors import Anchor
from vt_publish_office.catalogue import Catalogue
from vt_publish_office.items import Item, Live, LiveText, Story, Unusable, quoted
from vt_publish_office.ooxml import Element, every, in_fallback, qn
from vt_publish_office.package import Package, Part
from vt_publish_office.placeholders import find_placeholders
from vt_publish_office.runs import Line

_IMAGE_TYPES = {"png": "image/png", "jpg": "image/jpeg", "svg": "image/svg+xml"}
_OUR_IMAGE = re.compile(r"/image-[0-9a-f]{16}\.\w+$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Position:
    """Where `insert` puts a result."""

    after: str | None = None  # Word: a heading or bookmark.
    slide: int | None = None  # PowerPoint: counted from 1.
    shape: str | None = None  # On that slide.


class Host(ABC):
    library: ClassVar[str]  # It makes new pictures and tables.
    overwrite = False  # Replace what people typed over results.
    track = False  # Write changed text as revisions.

    def __init__(self, package: Package, main: Part) -> None:
        self.package, self.main = package, main
        self.catalogue = Catalogue(package)
        self.stories = list({story.part: story for story in self._stories()}.values())
        self.texts: dict[Story, list[LiveText]] = {}
        self.copies_changed = False  # Values were copied or deleted since the last build.
        self.added: list[Live] = []  # Results that were put in since the scan.
        self.lost: dict[str, str] = {}  # By key: text that stands somewhere, without its anchor.
        self.notes: list[str] = []

    @abstractmethod
    def _stories(self) -> Iterator[Story]: ...

    @abstractmethod
    def _find(self, story: Story) -> Iterable[Item]:
        """Everything but the values, which are in `texts` by then."""

    @abstractmethod
    def describe(self, story: Story, node: Element) -> str:
        """A place in words that the author can follow."""

    @abstractmethod
    def insert(self, anchor: Anchor, position: Position) -> None:
        """Type a placeholder, before the scan."""

    @abstractmethod
    def _lines(self, story: Story) -> Iterable[Line]:
        """The text that a reader sees, paragraph by paragraph."""

    @abstractmethod
    def _marked_texts(self, story: Story) -> Iterable[LiveText]: ...

    @abstractmethod
    def _mark(self, story: Story, leaves: list[Element], anchor: Anchor) -> LiveText:
        """Make this text live again."""

    @abstractmethod
    def _suspects(self) -> tuple[list[Story], bool]:
        """The stories that may hold values without anchors, and whether an editor dropped any."""

    def frame_name(self, leaf: Element) -> str:
        """What tells the shape around this text from others, if shapes can change their order."""
        return ""

    def scan(self) -> list[Item]:
        """All placeholders and live results, in reading order."""
        for story in self.stories:
            self.texts[story] = []
            for text in list(self._marked_texts(story)):
                if not text.deleted and text.edits() and any(find_placeholders(text.text)):
                    text.detach()  # The author typed a new placeholder over it.
                else:
                    self.texts[story].append(text)
        self._recover()
        found: list[Item] = []
        for story in self.stories:
            items = [*self.texts[story], *self._find(story)]
            if tags := {str(item.node.tag) for item in items}:
                order = {node: index for index, node in enumerate(story.part.xml.iter(*tags))}
                items.sort(key=lambda item: order[item.node])
            for item in items:
                item.place = self.describe(story, item.node)
                item.shadow = in_fallback(item.node)
            found += [*items, *_in_charts(story)]
        return found

    def _recover(self) -> None:
        """Look for the listed values that have lost every anchor."""
        stories, stripped = self._suspects()
        stripped = stripped and self.went_through_another_editor()
        texts = [text for story in self.stories for text in self.texts[story]]
        shown = [text for text in texts if text.text.strip() and not in_fallback(text.node)]
        listed = recovery.read_spots(self.catalogue.spots)
        listed = [spot for spot in listed if spot.key in self.catalogue.anchors]
        counts = Counter(spot.key for spot in listed)
        counts.subtract(text.anchor.key for text in shown if text.anchor.text)
        self.copies_changed = any(counts.values())
        if not +counts:
            return
        spots = recovery.without(listed, self._spots(shown))
        pages = [
            recovery.Page(story, self._lines(story))
            for story in (self.stories if stripped else stories)
        ]
        taken = {leaf for text in texts for leaf in text.leaves()}
        found = recovery.relocate(spots, pages, taken, stripped=stripped)
        for (page, start, end), index in sorted(found.items(), key=lambda item: -item[0][1]):
            anchor = self.catalogue.anchors[spots[index].key]
            self.texts[page.story].append(self._mark(page.story, page.cut(start, end), anchor))
        for index in set(range(len(spots))).difference(found.values()) if stripped else ():
            key, where, text, *_ = spots[index]
            if any((page, *span) not in found for page in pages for span in page.occurrences(text)):
                self.lost[key] = f"{quoted(text)} in {where or 'the text'}"

    def went_through_another_editor(self) -> bool:
        about = self.package.root.related("extended-properties", "extendedProperties")
        programs = (part.xml.findtext("{*}Application", "") for part in about)
        return not any(program.startswith("Microsoft") for program in programs)

    def spots(self, texts: Iterable[LiveText]) -> list[Any]:
        """What the catalogue must remember of where these values stand."""
        return sorted(map(list, self._spots(texts)), key=str)

    def _spots(self, texts: Iterable[LiveText]) -> Iterator[recovery.Spot]:
        pages: dict[Story, recovery.Page] = {}
        for text in texts:
            if text.story not in pages:
                pages[text.story] = recovery.Page(text.story, self._lines(text.story))
            if spot := pages[text.story].spot(text.anchor.key, text.leaves()):
                yield spot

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
