"""The .vt container: a zip of the vistrail, its thumbnails and its subworkflows.

Members are only ever read into memory, and only those with names of these three kinds.
"""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping

from vt_publish.legacy.parsing import (
    MOST_MEMBERS,
    MOST_UNPACKED,
    check_size,
    damaged,
    parse,
    too_large,
)
from vt_publish.legacy.reading import Subworkflows, read_document
from vt_publish.legacy.writing import Writer
from vt_publish.workflows.versions import History

_DOCUMENT = "vistrail"
_MEMBER = re.compile(r"vistrail|thumbs/\w[\w .-]*|abstraction_[^/\\:\0]+\.xml")
_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
    OverflowError,
)


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK")


def read_bundle(data: bytes, workflow: str) -> History:
    members = _Members(data, workflow)
    return read_document(parse(members.take_document(), workflow), workflow, Subworkflows(members))


def write_bundle(history: History, *, anonymous: bool = False) -> bytes:
    """The same history always gives the same bytes. `anonymous` leaves out users and dates."""
    subworkflows = Subworkflows(history.attachments)

    def document(own: History) -> bytes:
        return Writer(own, subworkflows, anonymous=anonymous).vistrail()

    members = {_DOCUMENT: document(history)}
    for name in sorted(filter(_MEMBER.fullmatch, history.attachments)):
        if name.startswith("thumbs/"):
            members[name] = history.attachments[name]
        elif name != _DOCUMENT:
            members[name] = document(subworkflows.history(name))
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in members.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o644 << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


class _Members(Mapping[str, bytes]):
    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except _FAULTS:
            raise damaged(f"{name} is a truncated or damaged zip") from None
        listed = self._archive.infolist()
        if len(listed) > MOST_MEMBERS:
            raise too_large(f"{name} has more than {MOST_MEMBERS} members")
        named = {info.filename.replace("\\", "/").removeprefix("./"): info for info in listed}
        self._infos = {key: info for key, info in named.items() if _MEMBER.fullmatch(key)}
        check_size(sum(info.file_size for info in self._infos.values()), f"{name}, unpacked,")
        check_size(sum(info.file_size for info in listed), f"{name}, with its logs,", MOST_UNPACKED)

    def take_document(self) -> bytes:
        if _DOCUMENT not in self._infos:
            remedy = "If you packed it yourself, zip the folder's content and not the folder."
            raise damaged(f'{self._name} is a zip with no member "{_DOCUMENT}"', remedy)
        document = self[_DOCUMENT]
        del self._infos[_DOCUMENT]
        return document

    def __getitem__(self, name: str) -> bytes:
        info = self._infos[name]
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged(f"{self._name} is not packed as VisTrails does", "Zip it with deflate.")
        try:
            with self._archive.open(info) as file:
                return file.read(info.file_size + 1)  # Bounded, even if the size is a lie.
        except _FAULTS as error:
            raise damaged(f"{name} in {self._name} cannot be unpacked: {error!s:.80}") from None

    def __contains__(self, name: object) -> bool:
        return name in self._infos

    def __iter__(self) -> Iterator[str]:
        return iter(self._infos)

    def __len__(self) -> int:
        return len(self._infos)
