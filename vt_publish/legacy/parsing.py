"""XML from a file that anyone may have made, and the limits on such files."""

from __future__ import annotations

from pathlib import Path
from typing import TypeAlias

from lxml import etree

from vt_publish.errors import VtError, as_vt_error

Element: TypeAlias = etree._Element

MOST_BYTES = 64 << 20  # Of a file, and of all that we unpack from it.
MOST_UNPACKED = 256 << 20  # With the members that we pass over.
MOST_MARKUP = 3_000_000  # Tags and attributes, which take far more memory than disk.
MOST_MEMBERS = 20_000
MOST_NESTING = 32  # Of groups and subworkflows.
MOST_IN_ONE = 5_000  # Modules in one group or subworkflow, at all depths.
MOST_MODULES = 100_000  # In all the groups and subworkflows that a file's actions add.


def damaged(fact: str, remedy: str = "Get an intact copy, or save it again.") -> VtError:
    return VtError(fact, "bad-vistrail", remedy)


def too_large(fact: str) -> VtError:
    return VtError(fact, "too-large", "That is the limit for VisTrails files.")


def check_size(size: int, what: str, limit: int = MOST_BYTES) -> None:
    if size > limit:
        raise too_large(f"{what} is larger than {limit >> 20} MB")


def load(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise as_vt_error(error) from None


def parse(data: bytes, name: str) -> Element:
    """Entities are never fetched or expanded, and libxml2's limits on depth and length hold."""
    if len(data) > MOST_MARKUP and data.count(b"<") + data.count(b"=") > MOST_MARKUP:
        raise too_large(f"{name} has more than {MOST_MARKUP} tags and attributes")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    has_entities = damaged(f"{name} declares XML entities", "Remove its <!DOCTYPE>.")
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        if b"<" not in data[:100]:
            raise damaged(
                f"{name} is {'neither a zip nor XML' if data.strip() else 'empty'}"
            ) from None
        if b"<!ENTITY" in data:
            raise has_entities from None
        if "XML_PARSE_HUGE" in error.msg:
            fact = f"{name} nests more than 256 elements, or has a text of more than 10 MB"
            raise too_large(fact) from None
        raise damaged(f"{name} is not well-formed XML: {error.msg}") from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise has_entities
    return root


def integer(element: Element, attribute: str, default: int | None = None) -> int:
    """Old files leave numbers empty, which is an error only where there is no `default`."""
    text = element.get(attribute, "")
    try:
        if len(text) < 12:
            return int(text)
    except ValueError:
        pass
    if default is None:
        place = f"<{element.tag!s}> on line {element.sourceline}"
        raise damaged(f'{place} has {attribute}="{text:.20}", which is not a number')
    return default
