"""What a file remembers about each live result. This is a stored format, now at version 1.

An anchor is written in two forms:

token  `vt1.` and then JSON, zlib-compressed, in URL-safe base 64. It says everything that a refresh
       needs, so a result that is copied into another file stays live. Tokens go where there is
       room: field codes, extension elements, image files.
mark   `vt1_` and then the anchor's key. Marks go where only a short name fits (bookmarks, shape
       names) and are looked up in the file's catalogue.

Readers ignore JSON fields that they do not know, and refuse a higher version.
"""

from __future__ import annotations

import base64
import json
import re
import zlib
from dataclasses import dataclass, fields
from typing import Any

from vt_publish.errors import VtError
from vt_publish.results import digest

VERSION = 1
TOKEN = re.compile(r"\bvt([0-9]{1,4})\.([A-Za-z0-9_-]{8,})")
_MARK = re.compile(r"vt([0-9]{1,4})_([0-9a-f]{12})")
_NAME_SUFFIX = re.compile(rf" ?\[{_MARK.pattern}\]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Anchor:
    """One embedded part of a result: a picture, a table or a piece of text."""

    keyword: str = ""  # "vistrail" or "vtvalue".
    text: str = ""  # What followed the keyword in the placeholder. Empty if it is not known.
    base: str = "."  # The folder that its paths started from, relative to the project.
    part: int = 0
    parts: int = 1  # How many the result had.
    result: str = ""  # The result's id.
    content: str = ""  # Result.content.
    record: str = ""  # Names the catalogue's entry on how the result was made.
    summary: str = ""  # That entry's summary as JSON, if it is short, so that copies have it too.
    asked: str = ""  # As JSON: what the result's label has besides that summary.
    # Fingerprints of what we wrote, and then of what rejecting our revisions would leave.
    known: tuple[str, ...] = ()
    head: int = 0  # A table's header rows.
    aspect: float = 0.0  # A picture's width over its height; 0 until its frame has been fitted.
    room: tuple[int, ...] = ()  # The width and height, in EMU, that the frame was fitted into.

    @property
    def key(self) -> str:
        """The same for each copy of a result, and through every refresh."""
        return digest(self.keyword, self.text, self.part, length=12)

    @property
    def mark(self) -> str:
        return f"vt{VERSION}_{self.key}"

    @property
    def placeholder(self) -> str:
        return f"{{{{{self.keyword}: {self.text}}}}}"

    def to_json(self) -> dict[str, Any]:
        values = ((item, getattr(self, item.name)) for item in fields(self))
        return {item.name: value for item, value in values if value != item.default}

    @classmethod
    def from_json(cls, data: Any) -> Anchor | None:
        """None for anything that we would not have written."""
        if not isinstance(data, dict):
            return None
        values: dict[str, Any] = {}
        for item in fields(cls):
            value = data.get(item.name, item.default)
            values[item.name] = tuple(value) if isinstance(value, list) else value
            if type(values[item.name]) is not type(item.default):
                return None
        anchor = cls(**values)
        sound = (
            anchor.keyword in ("vistrail", "vtvalue")
            and anchor.text.isprintable()
            and anchor.base.isprintable()
            and 0 <= anchor.part < anchor.parts
            and anchor.head >= 0
            and all(isinstance(item, str) for item in anchor.known)
            and len(anchor.room) in (0, 2)
            and all(isinstance(item, int) and 0 < item < 1 << 40 for item in anchor.room)
        )
        return anchor if sound and anchor.text else None


def pack(data: Any) -> str:
    packed = zlib.compress(json.dumps(data, sort_keys=True, separators=(",", ":")).encode(), 9)
    return f"vt{VERSION}.{base64.urlsafe_b64encode(packed).decode().rstrip('=')}"


def unpack(text: str | None) -> dict[str, Any]:
    """The data of the token in `text`. Empty if there is none, or it is damaged."""
    if not (found := TOKEN.search(text or "")):
        return {}
    _check_version(found[1])
    try:
        packed = base64.urlsafe_b64decode(found[2] + "===")
        limit = min((1 << 20) + 50 * len(packed), 64 << 20)
        data = json.loads(zlib.decompressobj().decompress(packed, limit))
    except (ValueError, zlib.error, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


def read_token(text: str | None) -> Anchor | None:
    return Anchor.from_json(unpack(text))


def read_mark(name: str | None) -> str | None:
    """The key that a name holds, if it holds one."""
    if not (found := _MARK.search(name or "")):
        return None
    _check_version(found[1])
    return found[2]


def marked(name: str, anchor: Anchor | None) -> str:
    """A shape's name with this anchor's mark at its end, or with none."""
    name = _NAME_SUFFIX.sub("", name)
    return f"{name[:200]} [{anchor.mark}]".lstrip() if anchor else name


def renamed(name: str, new: str) -> str:
    """Another name for a shape, with the mark that its present one has."""
    suffix = _NAME_SUFFIX.search(name)
    return (marked(new, None)[:200] + (suffix[0] if suffix else "")).strip() if new else name


def fingerprint(text: str) -> str:
    """Recognises text without keeping it. Editors may change the kind and amount of space."""
    return f"{len(text)}:{digest(text.split(), length=8)}"


def is_known(text: str, known: tuple[str, ...]) -> bool:
    return fingerprint(text).partition(":")[2] in (item.partition(":")[2] for item in known)


def _check_version(version: str) -> None:
    if int(version) > VERSION:
        message = "the file's live results were written by a newer vt-publish"
        raise VtError(message, "newer-format", "Upgrade vt-publish.")
