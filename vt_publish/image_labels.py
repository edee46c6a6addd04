"""A line of our own inside an image file, which changes nothing that is drawn.

It is a text chunk in PNG, comments in JPEG, and a closing comment in SVG and PDF. Taking it out
gives back the very bytes that the code made, and it is those that a record's hash covers.
"""

from __future__ import annotations

import hashlib
import re
import struct
import zlib

from vt_publish.labels import as_text, label_of
from vt_publish.references import Display
from vt_publish.results import Result

KEYWORD = b"vt-publish"
_PNG, _JPEG, _PDF = b"\x89PNG\r\n\x1a\n", b"\xff\xd8", b"%PDF-"
_COMMENT_LENGTH = 60_000
_PDF_END = re.compile(rb"startxref\s+\d+\s+%%EOF")
_CLOSING = re.compile(rb"([ -~]*?)(-->\n|\n" + _PDF_END.pattern + rb"\n)")


def format_of(image: bytes) -> str:
    """Whatever is none of the others is taken for SVG."""
    starts = {_PNG: "png", _JPEG: "jpg", _PDF: "pdf"}
    return next((name for start, name in starts.items() if image.startswith(start)), "svg")


def add(image: bytes, text: str, keyword: bytes = KEYWORD) -> bytes:
    """The image with this line of ASCII."""
    kind, line = format_of(image), text.encode()
    if kind == "svg":
        return b"%b<!--%b %b-->\n" % (image, keyword, line)
    if kind == "pdf":  # Readers look for the last lines near the end, so those are repeated.
        ends = _PDF_END.findall(image[-1024:])
        return b"%b\n%%%b %b\n%b\n" % (image, keyword, line, ends[-1]) if ends else image
    if kind == "png":
        at, body = 33, b"tEXt%b\0%b" % (keyword, line)  # After the header chunk.
        added = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    else:
        at = 4 + int.from_bytes(image[4:6]) if image[3:4] in (b"\xe0", b"\xe1") else 2
        starts = range(0, len(line) + 1, _COMMENT_LENGTH)  # The last one is never full.
        bodies = (b"%b\0%b" % (keyword, line[start : start + _COMMENT_LENGTH]) for start in starts)
        added = b"".join(b"\xff\xfe" + struct.pack(">H", len(body) + 2) + body for body in bodies)
    return image[:at] + added + image[at:]


def take(image: bytes, keyword: bytes = KEYWORD) -> tuple[bytes, str | None]:
    """The image without the line that was added last, and that line."""
    kind = format_of(image)
    if kind in ("png", "jpg"):
        return _take_chunks(image, keyword + b"\0", png=kind == "png")
    opening = (b"\n%" if kind == "pdf" else b"<!--") + keyword + b" "
    start = image.rfind(opening)
    found = _CLOSING.match(image, start + len(opening)) if start >= 0 else None
    return (image[:start] + image[found.end() :], found[1].decode()) if found else (image, None)


def _take_chunks(image: bytes, opening: bytes, *, png: bool) -> tuple[bytes, str | None]:
    at, ours, pieces = len(_PNG if png else _JPEG), 0, []
    while at < len(image):
        if png:
            kind, body = image[at + 4 : at + 8], at + 8
            stop = body + int.from_bytes(image[at : at + 4])
            end = stop + 4
        else:
            kind, body = image[at : at + 2], at + 4
            stop = end = at + 2 + int.from_bytes(image[at + 2 : body])
        if kind in (b"IEND", b"\xff\xda"):
            break
        if kind in (b"tEXt", b"\xff\xfe") and image.startswith(opening, body):
            ours = ours or at
            pieces.append(image[body + len(opening) : stop])
            if png or len(pieces[-1]) < _COMMENT_LENGTH:
                return image[:ours] + image[end:], b"".join(pieces).decode("latin-1")
        at = end
    return image, None


def original(image: bytes, sha256: str) -> bytes | None:
    """The bytes with this hash, if the image is those with or without a label."""
    candidates = (take(image)[0], image)
    return next((item for item in candidates if hashlib.sha256(item).hexdigest() == sha256), None)


def labelled(image: bytes, result: Result, picture: int, rendition: str) -> bytes:
    """One of a result's pictures, counted from 0, as a file that can be traced alone."""
    kind, _, dpi = rendition.partition("@")
    display = Display(format=kind, dpi=int(dpi) if dpi else None)
    return add(image, as_text(label_of(result, display, picture=picture)))
