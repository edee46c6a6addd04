"""The XML of Office files: names, safe parsing, and making elements.

A Strict file is read into the usual (Transitional) namespaces and written back in its own, so no
other module has to know two sets of names.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias

from lxml import etree

from vt_publish.errors import VtError

Element: TypeAlias = etree._Element

_USUAL = "http://schemas.openxmlformats.org/"
_STRICT = "http://purl.oclc.org/ooxml/"
NS = {
    "a": _USUAL + "drawingml/2006/main",
    "ct": _USUAL + "package/2006/content-types",
    "m": _USUAL + "officeDocument/2006/math",
    "mc": _USUAL + "markup-compatibility/2006",
    "op": _USUAL + "officeDocument/2006/custom-properties",
    "p": _USUAL + "presentationml/2006/main",
    "pic": _USUAL + "drawingml/2006/picture",
    "r": _USUAL + "officeDocument/2006/relationships",
    "rel": _USUAL + "package/2006/relationships",
    "vt": _USUAL + "officeDocument/2006/docPropsVTypes",
    "w": _USUAL + "wordprocessingml/2006/main",
    "wp": _USUAL + "drawingml/2006/wordprocessingDrawing",
    "asvg": "http://schemas.microsoft.com/office/drawing/2016/SVG/main",
    "v": "urn:schemas-microsoft-com:vml",
    "vtp": "urn:vt-publish:anchors",
    "xml": "http://www.w3.org/XML/1998/namespace",
}
_TO_STRICT = {
    uri: uri.replace(_USUAL, _STRICT)
    .replace("/2006/", "/")
    .replace("custom-properties", "customProperties")
    for uri in (
        *(NS[prefix] for prefix in ("a", "m", "op", "p", "pic", "r", "vt", "w", "wp")),
        *(
            f"{NS['r']}/{kind}"
            for kind in ("image", "hyperlink", "custom-properties", "tableStyles")
        ),
        _USUAL + "drawingml/2006/table",
    )
}
_FROM_STRICT = {strict: usual for usual, strict in _TO_STRICT.items()}
_URI = re.compile(rb"""(\s(?:xmlns(?::[\w.-]+)?|uri|Type)=["'])(http://[^"']+)""")
_CONTROL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FORBIDDEN = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True)


@cache
def qn(name: str) -> str:
    """The name that lxml uses for one like "w:p"."""
    prefix, _, local = name.rpartition(":")
    return f"{{{NS[prefix]}}}{local}" if prefix else name


@cache
def _expanded(path: str) -> str:
    """A path with lxml's names, which it looks up much faster than one with prefixes."""
    return re.sub(r"\w+:\w+", lambda name: qn(name[0]), path)


@cache
def _tags(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(qn, names))


@cache
def _declarations(*names: str) -> dict[str, str]:
    prefixes = {name.partition(":")[0] for name in names if ":" in name} - {"xml"}
    return {prefix: NS[prefix] for prefix in sorted(prefixes)}


def is_strict(uri: str) -> bool:
    return uri.startswith(_STRICT)


def parse(data: bytes, name: str, *, strict: bool = False) -> Element:
    remedy = "Open the file in Office, let it repair the file, and save it again."
    try:
        root = etree.fromstring(_translate(data, _FROM_STRICT) if strict else data, _PARSER)
    except etree.XMLSyntaxError as error:
        message = f"the file is damaged: {name} is not readable XML ({error.msg})"
        raise VtError(message, "damaged-file", remedy) from None
    if root.getroottree().docinfo.doctype:
        message = f"{name} declares a document type or entities, which Office files never do"
        raise VtError(message, "damaged-file", remedy)
    return root


def serialize(root: Element, *, strict: bool = False) -> bytes:
    tree = root.getroottree()
    data = etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=True)
    return _translate(data, _TO_STRICT) if strict else data


def _translate(data: bytes, uris: Mapping[str, str]) -> bytes:
    table = {old.encode(): new.encode() for old, new in uris.items()}
    return _URI.sub(lambda found: found[1] + table.get(found[2], found[2]), data)


def clean(text: str) -> str:
    """Text as XML can hold it, with Unix line ends."""
    return _FORBIDDEN.sub("", re.sub("\r\n?", "\n", _CONTROL_CODES.sub("", text)))


def make(
    name: str,
    attributes: Mapping[str, object] | None = None,
    *children: Element | None,
    text: str | None = None,
) -> Element:
    attributes = attributes or {}
    element = etree.Element(
        qn(name),
        {qn(key): str(value) for key, value in attributes.items()},
        nsmap=_declarations(name, *attributes),
    )
    element.text = text
    element.extend(child for child in children if child is not None)
    return element


def adopt(element: Element) -> Element:
    """A plain copy of an element that python-docx or python-pptx made."""
    return etree.fromstring(etree.tostring(element), _PARSER)


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find(_expanded(path))


def require(element: Element, path: str) -> Element:
    """An element that the schema demands."""
    if (found := find(element, path)) is None:
        message = f"the file is damaged: a {etree.QName(element).localname} element lacks {path}"
        raise VtError(message, "damaged-file", "Open the file in Office and save it again.")
    return found


def attribute(element: Element | None, path: str, name: str) -> str | None:
    found = find(element, path)
    return None if found is None else found.get(qn(name))


def is_a(element: Element, *names: str) -> bool:
    return element.tag in _tags(names)


def every(element: Element, *names: str) -> Iterator[Element]:
    return element.iter(_tags(names))


def enclosing(element: Element, *names: str) -> Element | None:
    return next(element.iterancestors(_tags(names)), None)


def parent(element: Element) -> Element:
    found = element.getparent()
    assert found is not None
    return found


def remove(*elements: Element | None) -> None:
    for element in elements:
        if element is not None and (holder := element.getparent()) is not None:
            holder.remove(element)


def unwrap(element: Element) -> None:
    """Put an element's children in its place."""
    for inner in list(element):
        element.addprevious(inner)
    remove(element)


def child(element: Element, name: str, after: Sequence[str] = ()) -> Element:
    """The child of this name. A new one goes behind those that the schema puts first, `after`."""
    if (found := element.find(qn(name))) is None:
        earlier = [inner for inner in element if is_a(inner, *after)]
        element.insert(element.index(earlier[-1]) + 1 if earlier else 0, found := make(name))
    return found


def number(text: str | None, default: int = 0) -> int:
    """A whole number from an attribute that may be absent or nonsense."""
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,18}", text) else default


def in_fallback(element: Element) -> bool:
    """Whether this is part of the second copy that Office stores for older programs."""
    return enclosing(element, "mc:Fallback") is not None
