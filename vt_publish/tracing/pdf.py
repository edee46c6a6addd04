"""The labels in a PDF. vistrails.sty puts marked points into each page's content:

/VTFrom<</Span 9/Result 5 ...>>DP   opens a span of what a result shows. The first has its /Label
/VTTo MP                            closes it
/VTUnplaced<</Result 5 ...>>DP      the label of a result that has no spans, perhaps a /Macro
/VTEnd MP                           the end of what TeX drew on the page
/VTList<</Name/Piece/Text>>DP       a piece of the long lists that some labels share
"""

from __future__ import annotations

import base64
import contextlib
import io
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pypdf

from vt_publish.answers import Target
from vt_publish.errors import VtError
from vt_publish.tracing.found import Found, Macro, damaged, parse, read_file, too_large

POINT = re.compile(rb"/VT(?:(From|Unplaced|List)\s*<<([^<>]*)>>\s*DP|To\s+MP)")
_ENTRY = re.compile(rb"/(\w+)\s*(?:\(([^()]*)\)|(\w+))")
_OCTAL = re.compile(rb"\\([0-3]?[0-7]{1,2})")
_LINK = re.compile(r"/([0-9a-f]{16})\.html$")
_REMOVED = "the result that is linked here was removed, replaced or unmarked after it was typeset"
_DROPPED = "only its link is left, since the program that wrote this PDF dropped the labels"
_TARGET = Target(formats=("pdf", "png", "jpg"), pages=False)
_MOST_CONTENT = 1 << 30


def read(path: Path, contents: bool) -> list[Found]:
    data = read_file(path)
    with _reading():
        document = pypdf.PdfReader(io.BytesIO(data))
        streams = list(_streams(document))
    found = _results(streams)
    if contents and found:
        from vt_publish.tracing.pdf_pages import fill

        with _reading():
            fill(found, document, streams)
            sources = _attached(document)
        for item in found.values():
            item.sources = sources.get(str(item.label and item.label.version), {})
    with _reading():
        unlabelled = _only_linked(document, found.values()) if contents or not found else []
    return [*found.values(), *unlabelled]


def _only_linked(document: pypdf.PdfReader, found: Collection[Found]) -> list[Found]:
    """Links outlast printing and most editors. Beside labels, those of hyperref do not count."""
    if not all(item.label for item in found):
        return []
    known = {item.id for item in found}
    lost: dict[str, Found] = {}
    for number, page in enumerate(document.pages, 1):
        for note in (item.get_object() for item in page.annotations or ()):
            link = _LINK.search(str(note["/A"].get("/URI"))) if "/A" in note else None
            if link and link[1] not in known and not (found and "/H" in note):
                item = Found(place=f"page {number}", page=number, host="pdf", target=_TARGET)
                item.linked, item.problem = link[1], _REMOVED if found else _DROPPED
                lost.setdefault(link[1], item)
    return list(lost.values())


def entries(point: re.Match[bytes]) -> dict[str, str]:
    """A program that saves the file again may escape more of a string's characters."""
    text = _OCTAL.sub(lambda code: bytes([int(code[1], 8)]), point[2] or b"")
    return {
        key.decode(): (string or word).decode("latin-1")
        for key, string, word in _ENTRY.findall(text)
    }


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        yield
    except VtError:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise VtError("the PDF has a password", "encrypted", "Save a copy without.") from None
    except Exception as error:  # The libraries raise any kind for a malformed file.
        fact = f"the PDF is damaged: {str(error)[:200]!a}"
        raise VtError(fact, "damaged", "Download or build it again.") from None


def _streams(document: pypdf.PdfReader) -> Iterator[bytes]:
    """Each page's content, if it has any of our points."""
    size = 0
    for page in document.pages:
        contents = page.get_contents()
        stream = b"" if contents is None else contents.get_data()
        if (size := size + len(stream)) > _MOST_CONTENT:
            raise too_large(f"has more than {_MOST_CONTENT >> 30} GB of page content")
        yield stream if b"/VT" in stream else b""


def _attached(document: pypdf.PdfReader) -> dict[str, dict[str, str]]:
    """The files that `embedworkflow` attached, by version and path."""
    sources: dict[str, dict[str, str]] = defaultdict(dict)
    for note in (item.get_object() for page in document.pages for item in page.annotations or ()):
        if "/VTVersion" in note:
            text = note["/FS"]["/EF"]["/F"].get_data().decode(errors="replace")
            sources[str(note["/VTVersion"])][str(note["/FS"]["/UF"])] = text
    return sources


def _results(streams: list[bytes]) -> dict[tuple[str, str], Found]:
    """By number and label. A box that is used twice repeats both; a PDF joined on, the numbers."""
    labelled: dict[tuple[str, str], tuple[int, dict[str, str]]] = {}
    pieces: dict[str, dict[str, str]] = defaultdict(dict)
    for number, stream in enumerate(streams, 1):
        for point in POINT.finditer(stream):
            given = entries(point)
            if point[1] == b"List":
                piece = given.get("Piece", "").zfill(9)
                pieces[given.get("Name", "")][piece] = given.get("Text", "")
            elif b"/Label" in (point[2] or b""):
                key = given.get("Result", ""), given.get("Label", "")
                labelled.setdefault(key, (number, given))
    lists: dict[str, dict[str, Any]] = {}
    for name, texts in pieces.items():
        with contextlib.suppress(ValueError):
            lists[name] = parse(_decode("".join(texts[key] for key in sorted(texts))))
    return {key: _found(page, given, lists) for key, (page, given) in labelled.items()}


def _found(page: int, given: dict[str, str], lists: dict[str, dict[str, Any]]) -> Found:
    raw = "Raw" in given or "Macro" in given
    found = Found(place=f"page {page}", page=page, host="pdf", target=_TARGET, raw=raw)
    if "Macro" in given:
        found.macro = Macro(_characters(given.get("Name", "")), _characters(given["Macro"]))
    try:
        label = parse(_decode(given.get("Label", "")))
        if (name := label.pop("lists", None)) and str(name) not in lists:
            raise damaged("its list of inputs is on a page that is missing")
    except ValueError as error:
        found.problem = str(error)
        return found
    return found.labelled("{}", label | lists.get(str(name), {}))


def _characters(codes: str) -> str:
    return "".join(chr(int(code)) for code in re.findall(r"[0-9]{1,5}", codes))


def _decode(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        return b""
