"""A package that python-docx or python-pptx holds open.

Edits go into the library's own elements, so the paragraphs, slides and shapes that the caller
holds stay valid, and the caller's `save` writes our changes too.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

from vt_publish_office import ooxml
from vt_publish_office.ooxml import Element
from vt_publish_office.package import Package, Part, Relationship, kind_of, type_of


class OpenPart(Part):
    def __init__(self, package: OpenPackage, theirs: Any) -> None:
        super().__init__()
        self.package, self.theirs = package, theirs
        self.name = getattr(theirs, "partname", "").lstrip("/")
        self.content_type = getattr(theirs, "content_type", "")
        # A python-pptx package has its relationships only under the private name.
        self._theirs = theirs.rels if hasattr(theirs, "rels") else theirs._rels
        self._relationships: dict[str, Relationship] | None = None
        self._as_read: bytes | None = None

    def read(self, size: int = -1) -> bytes:
        data: bytes = self.theirs.blob
        return data if size < 0 else data[:size]

    def _parse(self) -> Element:
        root: Element | None = getattr(self.theirs, "_element", None)
        if root is None:  # The library holds only the bytes of parts that it does not model.
            root = ooxml.parse(self.read(), self.name)
            self._as_read = ooxml.serialize(root)
        return root

    def flush(self) -> None:
        if self._as_read is not None and (data := ooxml.serialize(self.xml)) != self._as_read:
            self.theirs._blob = data

    def relationships(self) -> dict[str, Relationship]:
        if self._relationships is None:
            self._relationships = {
                identifier: Relationship(
                    kind_of(item.reltype),
                    item.target_ref if item.is_external else self.package.wrap(item.target_part),
                )
                for identifier, item in self._theirs.items()
            }
        return self._relationships

    def relate(self, kind: str, target: Part | str) -> str:
        if isinstance(target, OpenPart):
            identifier = str(self.theirs.relate_to(target.theirs, type_of(kind)))
        else:
            identifier = str(self.theirs.relate_to(target, type_of(kind), is_external=True))
        self.relationships()[identifier] = Relationship(kind, target)
        return identifier

    def unrelate(self, identifier: str) -> None:
        del self.relationships()[identifier]
        self._theirs.pop(identifier)


class OpenPackage(Package):
    def __init__(self, document: Any) -> None:
        self._theirs = document.part.package
        self._word = "wordprocessingml" in document.element.tag
        self._parts: dict[int, OpenPart] = {}
        self.root = self.wrap(self._theirs)
        self._named = {part.name: part for part in map(self.wrap, self._theirs.iter_parts())}

    def wrap(self, theirs: Any) -> OpenPart:
        if id(theirs) not in self._parts:
            self._parts[id(theirs)] = OpenPart(self, theirs)
        return self._parts[id(theirs)]

    def add(self, name: str, content_type: str, data: bytes) -> Part:
        if name not in self._named:
            library = "docx" if self._word else "pptx"
            factory = import_module("docx.opc.part" if self._word else "pptx.opc.package")
            uri = import_module(f"{library}.opc.packuri").PackURI(f"/{name}")
            if self._word:
                theirs = factory.Part(uri, content_type, data, self._theirs)
            else:
                theirs = factory.PartFactory(uri, content_type, self._theirs, data)
            self._named[name] = self.wrap(theirs)
        return self._named[name]

    def flush(self) -> None:
        for part in self._parts.values():
            part.flush()
