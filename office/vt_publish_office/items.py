"""What a scan of a document finds: placeholders to fill, and live results to refresh.

`word` and `slides` give these their XML. `embedding` decides what happens to each.
"""

from __future__ import annotations

import contextlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from vt_publish.answers import Part as Shown
from vt_publish.errors import VtError
from vt_publish.outputs import Text
from vt_publish.references import Display
from vt_publish_office import anchors
from vt_publish_office.anchors import Anchor
from vt_publish_office.ooxml import Element
from vt_publish_office.package import Part

if TYPE_CHECKING:
    from vt_publish_office.host import Host

FIXED_WIDTH_FONT = "Courier New"
_CHANGES_SHOWN = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class Content:
    """One part of a result, with all that is stored beside it."""

    shown: Shown
    anchor: Anchor
    record: dict[str, Any]
    label: str  # For messages.
    title: str  # For the names and alt text that stay in the file.
    display: Display
    link: str | None

    @property
    def text(self) -> str:
        return self.shown.text if isinstance(self.shown, Text) else ""

    @property
    def printed(self) -> bool:
        """Printed text lines up only in a font of fixed width."""
        return isinstance(self.shown, Text) and self.shown.type == "printed"

    @property
    def caption(self) -> bool:
        """Whether it is the caption of the table that follows."""
        return isinstance(self.shown, Text) and self.shown.type == "caption"


@dataclass(frozen=True, slots=True)
class Story:
    """A part that holds text: the body, a header, a slide, its notes."""

    host: Host
    part: Part
    name: str


class Item:
    deleted = False  # As a tracked change, so it may come back.
    error: VtError | None = None  # Why it cannot be built, if the scan could tell.

    def __init__(self, story: Story, node: Element, anchor: Anchor) -> None:
        self.story, self.host, self.part = story, story.host, story.part
        self.node = node  # Where it starts.
        self.anchor = anchor
        self.place = ""
        self.shadow = False  # It repeats another item, in the copy kept for older programs.


class Slot(Item, ABC):
    """A placeholder."""

    @abstractmethod
    def fill(self, contents: Sequence[Content]) -> None:
        """Put a result in its place. Slots are filled from last to first."""


class Unusable(Slot):
    """A placeholder where no result can stand."""

    def __init__(self, story: Story, node: Element, anchor: Anchor, where: str) -> None:
        super().__init__(story, node, anchor)
        remedy = "Move the placeholder into ordinary text, a table or a text box."
        self.error = VtError(f"a result cannot stand in {where}", "bad-place", remedy)

    def fill(self, contents: Sequence[Content]) -> None:
        assert self.error
        raise self.error


class Live(Item, ABC):
    """One embedded part of a result."""

    shows: type[Shown]

    def record(self) -> dict[str, Any]:
        """What the file says about how it was made: see `catalogue`. Anyone may have written it."""
        record = self.host.catalogue.records.get(self.anchor.record)
        if not isinstance(record, dict):
            record = {}
            with contextlib.suppress(ValueError, RecursionError):
                record["summary"] = json.loads(self.anchor.summary)
        return record

    def edits(self) -> list[str]:
        """What people have changed in it by hand, each as the end of a sentence."""
        return []

    def is_current(self) -> bool:
        """Whether it shows what we last wrote, and not what a rejected revision brought back."""
        return not self.edits()

    @abstractmethod
    def update(self, content: Content) -> list[str]:
        """Show `content` and store its anchor. Returns what changed, for the author to read.

        Raises `typed_over` after keeping edits made by hand, unless the host overwrites those.
        """

    def take(self, content: Content) -> None:
        """Show a result for the first time."""
        self.anchor = replace(self.anchor, known=())
        self.update(content)
        self.host.added.append(self)

    @abstractmethod
    def extend(self, contents: Sequence[Content]) -> None:
        """Put further parts after this one."""

    @abstractmethod
    def remove(self) -> None: ...

    def give_way(self, contents: Sequence[Content]) -> None:
        """Let other parts, or none, take its place."""
        if contents:
            self.extend(contents)
        self.remove()

    @abstractmethod
    def detach(self) -> None:
        """Leave ordinary content, with no trace of us."""


def typed_over(label: str, edits: Sequence[str]) -> VtError:
    more = f", and {len(edits) - 3} more" if len(edits) > 3 else ""
    return VtError(
        f"someone typed over {label}, and their text was kept: {'; '.join(edits[:3])}{more}",
        "typed-over",
        "Build with --overwrite to put the result back, or detach it to keep their text.",
    )


def note(item: Item, label: str, changes: Sequence[str]) -> str:
    """What changed in one result, with a line for each change if there are several."""
    lines = list(changes[:_CHANGES_SHOWN])
    if more := len(changes) - len(lines):
        lines.append(f"... and {more} more")
    return ("\n    " if len(lines) > 1 else " ").join([f"{item.place}: {label}:", *lines])


def quoted(text: str) -> str:
    text = " ".join(text.split())
    return f'"{text[:57]}..."' if len(text) > 60 else f'"{text}"'


class LiveText(Live):
    """A value, or printed text."""

    shows = Text

    @property
    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def leaves(self) -> list[Element]:
        """The elements that hold its text."""

    @abstractmethod
    def write(self, new: str) -> None: ...

    @abstractmethod
    def stamp(self) -> None:
        """Store `self.anchor` in every way that this kind of file has, where it is not yet."""

    def if_rejected(self) -> str:
        """The text that rejecting our revisions would leave."""
        return self.text

    def edits(self) -> list[str]:
        known = anchors.is_known(self.text, self.anchor.known)
        return [] if known else [f"it reads {quoted(self.text)}"]

    def is_current(self) -> bool:
        return anchors.is_known(self.text, self.anchor.known[:1])

    def update(self, content: Content) -> list[str]:
        old, new = self.text, content.text
        if old != new:
            if (edits := self.edits()) and not self.host.overwrite:
                raise typed_over(content.label, [f"{edits[0]}, and the result is {quoted(new)}"])
            self.write(new)
        known = tuple(dict.fromkeys(map(anchors.fingerprint, (new, self.if_rejected()))))
        if old == new and self.is_current():
            known = self.anchor.known  # Accepting a revision is no reason to write the file.
        self.anchor = replace(content.anchor, known=known)
        self.stamp()
        return [] if old == new or self.anchor.keyword == "vtvalue" else ["the text changed"]
