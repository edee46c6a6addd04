"""A package in a zip file.

Only the parts that are asked for are unpacked. On writing, each part that was not edited is copied
as it is stored, still compressed, so large media cost neither time nor memory.
"""

from __future__ import annotations

import contextlib
import copy
import itertools
import posixpath
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO
from urllib.parse import unquote

from lxml import etree

from vt_publish.errors import VtError
from vt_publish_office import ooxml
from vt_publish_office.ooxml import Element, every, qn
from vt_publish_office.package import Package, Part, Relationship, kind_of, type_of

MAX_PARTS = 50_000
MAX_UNPACKED = 8 << 30
MAX_PART = 256 << 20  # For a part that we unpack, and for all XML together.
MAX_TAGS = 8_000_000

_TYPES = "[Content_Types].xml"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_BLOCK = 1 << 20


class Member(Part):
    def __init__(self, archive: Archive, name: str, source: zipfile.ZipInfo | bytes) -> None:
        super().__init__()
        self.archive, self.name, self.source = archive, name, source
        self.content_type = archive.content_type(name)
        self._as_read: bytes | None = None

    def read(self, size: int = -1) -> bytes:
        if isinstance(self.source, bytes):
            return self.source if size < 0 else self.source[:size]
        if size < 0 and self.source.file_size > MAX_PART:
            raise _too_large(f"{self.name} unpacks to more than {MAX_PART >> 20} MB")
        with _unpacking(), self.archive.zip.open(self.source) as file:
            return file.read(self.source.file_size if size < 0 else size)

    def _parse(self) -> Element:
        root = self.archive.parse(self)
        self._as_read = etree.tostring(root)
        return root

    def edited(self) -> bool:
        return self._as_read is not None and etree.tostring(self.xml) != self._as_read

    @property
    def _list_name(self) -> str:
        folder, base = posixpath.split(self.name)
        return posixpath.join(folder, "_rels", f"{base}.rels")

    def _list(self) -> Element:
        empty = f'<Relationships xmlns="{ooxml.NS["rel"]}"/>'.encode()
        kind = "application/vnd.openxmlformats-package.relationships+xml"
        return self.archive.add(self._list_name, kind, empty).xml

    @cached_property
    def _relationships(self) -> dict[str, Relationship]:
        if self.archive.get(self._list_name) is None:
            return {}
        found = {}
        for entry in every(self._list(), "rel:Relationship"):
            address, part = entry.get("Target", ""), None
            if entry.get("TargetMode") != "External":
                path = posixpath.join("/", posixpath.dirname(self.name), address)
                part = self.archive.get(posixpath.normpath(path))
            found[entry.get("Id", "")] = Relationship(
                kind_of(entry.get("Type", "")), part or address
            )
        return found

    def relationships(self) -> dict[str, Relationship]:
        return self._relationships

    def relate(self, kind: str, target: Part | str) -> str:
        wanted, known = Relationship(kind, target), self._relationships
        if identifier := next((key for key, item in known.items() if item == wanted), None):
            return identifier
        names = (f"rId{number}" for number in itertools.count(len(known) + 1))
        identifier = next(name for name in names if name not in known)
        entry = etree.SubElement(self._list(), qn("rel:Relationship"), Id=identifier)
        entry.set("Type", type_of(kind))
        if isinstance(target, Part):
            here = "/" + posixpath.dirname(self.name)
            entry.set("Target", posixpath.relpath("/" + target.name, here))
        else:
            entry.attrib.update({"Target": target, "TargetMode": "External"})
        known[identifier] = wanted
        return identifier

    def unrelate(self, identifier: str) -> None:
        ooxml.remove(*(entry for entry in self._list() if entry.get("Id") == identifier))
        if isinstance(target := self._relationships.pop(identifier).target, Member):
            self.archive.abandoned.add(target)


class Archive(Package):
    """The file must stay open for as long as this is used."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.zip = _open_zip(file)
        self.abandoned: set[Member] = set()
        self._bytes_parsed = self._tags_parsed = 0
        self._declared: dict[str, str] = {}  # By "/part name" and by extension.
        self._members: dict[str, Member] = {}
        stored = {_key(info.filename): info for info in self.zip.infolist()}
        if len(stored) < len(self.zip.infolist()):
            raise _damaged("two of its parts have the same name")
        if _key(_TYPES) not in stored or "_rels/.rels" not in stored:
            remedy = "Save it from Word or PowerPoint as .docx or .pptx."
            raise VtError("the file is a zip, but not an Office file", "not-office", remedy)
        self._types = Member(self, _TYPES, stored[_key(_TYPES)])
        for entry in every(self._types.xml, "ct:Default", "ct:Override"):
            name = entry.get("PartName") or entry.get("Extension", "")
            self._declared[unquote(name).lower()] = entry.get("ContentType", "")
        self._members = {key: Member(self, info.filename, info) for key, info in stored.items()}
        self._members[_key(_TYPES)] = self._types
        self.root = Member(self, "", b"")
        entries = every(self.parse(self._members["_rels/.rels"]), "rel:Relationship")
        self.strict = any(ooxml.is_strict(entry.get("Type", "")) for entry in entries)

    def content_type(self, name: str) -> str:
        key = _key(name)
        return self._declared.get(f"/{key}") or self._declared.get(key.rpartition(".")[2], "")

    def get(self, name: str) -> Member | None:
        return self._members.get(_key(name))

    def parse(self, member: Member) -> Element:
        data = member.read()
        self._bytes_parsed += len(data)
        self._tags_parsed += data.count(b"<")
        if self._bytes_parsed > MAX_PART or self._tags_parsed > MAX_TAGS:
            raise _too_large(f"its XML is over {MAX_PART >> 20} MB or {MAX_TAGS:,} tags")
        return ooxml.parse(data, member.name, strict=self.strict)

    def add(self, name: str, content_type: str, data: bytes) -> Member:
        if member := self.get(name):
            return member
        if self.content_type(name) != content_type:
            extension = name.rpartition(".")[2]
            if extension in self._declared or extension == "xml":
                key, entry = f"/{_key(name)}", etree.Element(qn("ct:Override"), PartName=f"/{name}")
                self._types.xml.append(entry)
            else:
                key, entry = extension, etree.Element(qn("ct:Default"), Extension=extension)
                self._types.xml.insert(0, entry)
            entry.set("ContentType", content_type)
            self._declared[key] = content_type
        member = self._members[_key(name)] = Member(self, name, data)
        return member

    def edited(self) -> bool:
        return any(member.edited() for member in self._members.values())

    def write(self, file: BinaryIO) -> None:
        self._drop_abandoned()
        with zipfile.ZipFile(file, "w") as output:
            output.comment = self.zip.comment
            for member in self._members.values():
                if member.edited():
                    data = ooxml.serialize(member.xml, strict=self.strict)
                elif isinstance(member.source, bytes):
                    data = member.source
                else:
                    self._copy(member.source, output, file)
                    continue
                packed = member.content_type in ("image/png", "image/jpeg")
                method = zipfile.ZIP_STORED if packed else zipfile.ZIP_DEFLATED
                output.writestr(zipfile.ZipInfo(member.name), data, method)

    def _drop_abandoned(self) -> None:
        if not self.abandoned:
            return
        for owner in (self.root, *self._members.values()):
            self.abandoned -= {item.target for item in owner.relationships().values()}
        gone = {_key(member.name) for member in self.abandoned}
        self._members = {key: item for key, item in self._members.items() if key not in gone}
        overrides = every(self._types.xml, "ct:Override")
        ooxml.remove(*(entry for entry in overrides if _key(entry.get("PartName", "")) in gone))

    def _copy(self, info: zipfile.ZipInfo, output: zipfile.ZipFile, file: BinaryIO) -> None:
        """Copy a member without unpacking it, for which zipfile has no call."""
        with _unpacking():
            self.zip.open(info).close()  # Checks the member's own header.
        self._file.seek(info.header_offset + 26)
        self._file.seek(sum(struct.unpack("<HH", self._file.read(4))), 1)
        entry = copy.copy(info)
        entry.header_offset, entry.extra = file.tell(), b""
        entry.flag_bits &= ~0x08  # The sizes go in the header, not after the data.
        file.write(entry.FileHeader())
        for start in range(0, info.compress_size, _BLOCK):
            size = min(_BLOCK, info.compress_size - start)
            if file.write(self._file.read(size)) < size:
                raise _damaged(f"{info.filename} is cut short")
        output.filelist.append(entry)
        output.start_dir = file.tell()


def _open_zip(file: BinaryIO) -> zipfile.ZipFile:
    start = file.read(4)
    if start == _COMPOUND_FILE:
        raise _compound_file(file)
    if not start.startswith(b"PK"):
        raise VtError(
            "the file is not a Word or PowerPoint file" if start else "the file is empty",
            "not-office",
            "Save it from Word or PowerPoint as .docx or .pptx.",
        )
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged("its zip directory is missing or broken, as in a truncated copy") from None
    members = archive.infolist()
    if len(members) > MAX_PARTS:
        raise _too_large(f"it has more than {MAX_PARTS:,} parts")
    if sum(info.file_size for info in members) > MAX_UNPACKED:
        raise _too_large(f"it unpacks to more than {MAX_UNPACKED >> 30} GB")
    if any(info.flag_bits & 1 for info in members):
        raise _encrypted()
    if any(i.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for i in members):
        raise _damaged("it is compressed in a way that Office does not use")
    if any(info.header_offset < 0 for info in members):
        raise _damaged("some of its bytes are missing")
    return archive


def _compound_file(file: BinaryIO) -> VtError:
    """Office uses one container both for its old formats and for files with a password."""
    file.seek(0)  # The container's entries are aligned, so no name lies across two blocks.
    blocks = iter(lambda: file.read(_BLOCK), b"")
    if any("EncryptedPackage".encode("utf-16-le") in block for block in blocks):
        return _encrypted()
    return VtError(
        "the file is in the old binary format of Office 97-2003",
        "old-format",
        "Open it in Office and save it as .docx or .pptx.",
    )


@contextlib.contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise _damaged(f"a part cannot be unpacked ({error})") from None


def _key(name: str) -> str:
    """Part names ignore letter case and percent-encoding."""
    return unquote(name).lstrip("/").lower()


def _encrypted() -> VtError:
    remedy = "Remove the password in Office (File > Info > Protect), and save it."
    return VtError("the file is encrypted", "encrypted", remedy)


def _damaged(cause: str) -> VtError:
    remedy = "Get a complete copy, or let Office repair this one and save it."
    return VtError(f"the file is damaged: {cause}", "damaged-file", remedy)


def _too_large(cause: str) -> VtError:
    return VtError(f"the file is too large: {cause}", "too-large", "Split it into smaller files.")
