"""Our label inside an image file: a PNG text chunk or JPEG comments, near the start.

It holds a token with the picture's anchor and the record of how it was made. Editors copy image
files as they are, so this is the anchor that lasts longest.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import Any

from vt_publish_office import anchors
from vt_publish_office.package import Part

_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG = b"\xff\xd8"
_KEYWORD = b"vt-publish-anchor\0"
_COMMENT_LENGTH = 60_000
_FIRST_BYTES = 4096


def labelled(image: bytes, label: dict[str, Any] | None) -> bytes:
    """The image with this label in place of any earlier one."""
    for start, end, _ in reversed(list(_pieces(image))):
        image = image[:start] + image[end:]
    if label is None:
        return image
    token = anchors.pack(label).encode()
    if image.startswith(_PNG):
        at, body = 33, b"tEXt" + _KEYWORD + token  # After the header chunk.
        added = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    else:
        at = 4 + int.from_bytes(image[4:6]) if image[3:4] in (b"\xe0", b"\xe1") else 2
        starts = range(0, len(token), _COMMENT_LENGTH)
        bodies = (_KEYWORD + token[start : start + _COMMENT_LENGTH] for start in starts)
        added = b"".join(b"\xff\xfe" + struct.pack(">H", len(body) + 2) + body for body in bodies)
    return image[:at] + added + image[at:]


def read_label(image: Part | str | None) -> dict[str, Any]:
    """An image's label, if it has one. Other people's images are not unpacked beyond the start."""
    if not isinstance(image, Part) or _KEYWORD not in image.read(_FIRST_BYTES):
        return {}
    return anchors.unpack(b"".join(text for _, _, text in _pieces(image.read())).decode("latin-1"))


def _pieces(image: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The start, end and text of each of our chunks or comments."""
    png = image.startswith(_PNG)
    at = len(_PNG if png else _JPEG)
    while at < len(image) and (png or image.startswith(_JPEG)):
        if png:
            kind, body = image[at + 4 : at + 8], at + 8
            stop = body + int.from_bytes(image[at : at + 4])
            end = stop + 4
        else:
            kind, body = image[at : at + 2], at + 4
            stop = end = at + 2 + int.from_bytes(image[at + 2 : body])
        if kind in (b"IDAT", b"\xff\xda"):
            return
        if kind in (b"tEXt", b"\xff\xfe") and image.startswith(_KEYWORD, body):
            yield at, end, image[body + len(_KEYWORD) : stop]
        at = end
