"""An Office file as parts joined by relationships, whether it is a zip or an open object."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from vt_publish_office import ooxml
from vt_publish_office.ooxml import Element


class Relationship(NamedTuple):
    kind: str  # The last word of its type, such as "image".
    target: Part | str  # An address, if it leads out of the package or to nothing.


def kind_of(relationship_type: str) -> str:
    return relationship_type.rpartition("/")[2].replace("customProperties", "custom-properties")


def type_of(kind: str) -> str:
    return f"{ooxml.NS['r']}/{kind}"


class Part(ABC):
    name: str  # As in the zip, without a leading slash.
    content_type: str

    def __init__(self) -> None:
        self._released: set[str] = set()

    @abstractmethod
    def read(self, size: int = -1) -> bytes:
        """The stored bytes, or only the first `size` of them."""

    @cached_property
    def xml(self) -> Element:
        """The root element. Edits to it are saved."""
        return self._parse()

    @abstractmethod
    def _parse(self) -> Element: ...

    @abstractmethod
    def relationships(self) -> dict[str, Relationship]: ...

    @abstractmethod
    def relate(self, kind: str, target: Part | str) -> str:
        """The id of such a relationship, which is added if there is none."""

    @abstractmethod
    def unrelate(self, identifier: str) -> None:
        """Drop a relationship, and its target if nothing else leads there."""

    def target(self, identifier: str | None) -> Part | str | None:
        found = self.relationships().get(identifier or "")
        return found and found.target

    def related(self, *kinds: str) -> Iterator[Part]:
        for kind, target in list(self.relationships().values()):
            if kind in kinds and isinstance(target, Part):
                yield target

    def release(self, element: Element) -> None:
        """Note that `element`, which is about to go or change, may be its targets' last user."""
        self._released |= _used(element)

    def sweep(self, *suspects: str) -> None:
        """Drop the released relationships, and the `suspects`, that nothing uses any more."""
        if candidates := {*self._released, *suspects} & self.relationships().keys():
            for identifier in candidates - _used(self.xml):
                self.unrelate(identifier)
        self._released.clear()


def _used(element: Element) -> set[str]:
    prefix = f"{{{ooxml.NS['r']}}}"
    return {
        value
        for inner in element.iter("{*}*")
        for name, value in inner.items()
        if name.startswith(prefix) or name.endswith("}relid")
    }


class Package(ABC):
    root: Part  # Stands for the package itself: it has only relationships.
    strict = False

    @abstractmethod
    def add(self, name: str, content_type: str, data: bytes) -> Part:
        """The part of this name, made from `data` unless it is there already."""

    def edited(self) -> bool:
        """Whether it must be saved. The caller decides that for an open object."""
        return True
