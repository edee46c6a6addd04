"""The .vtl link, which embeds a vistrail or names one. Following it never leaves this machine."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from vt_publish.errors import VtError
from vt_publish.legacy.bundles import is_zip, read_bundle, write_bundle
from vt_publish.legacy.parsing import Element, check_size, damaged, parse, too_large
from vt_publish.legacy.reading import IMPORTED, Subworkflows, read_document
from vt_publish.legacy.writing import element, numbers, pipeline_of, write_xml
from vt_publish.workflows.versions import History, Tag, pipeline_version

_MOST_EMBEDDED = 7 << 20  # As base64, this still fits in an attribute that libxml2 will read.


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    content: bytes | None
    vtid: str | None
    filename: str | None
    version: str | None
    tag: str | None
    prefers_database: bool

    def places(self, path: Path, registered: Mapping[str, Path]) -> Iterator[Path]:
        """Where the vistrail may be, best first. `path` is the link, and stands for its content.

        A database is never asked: its id counts if it is one of the project's `registered` names.
        """
        known = [registered[self.vtid]] if self.vtid in registered else []  # type: ignore[index]
        own = [path] * (self.content is not None)
        yield from [*known, *own] if self.prefers_database else [*own, *known]
        if self.filename:
            name = re.sub(r"^@examples/", "", self.filename.replace("\\", "/"))
            if not name.startswith("//") and "://" not in name:  # A share would be a fetch.
                yield path.parent / name
            yield path.parent / name.rpartition("/")[2]

    def lost(self, name: str) -> VtError:
        if self.filename:
            message = f"{name} links to {self.filename}, which is not here"
            return VtError(message, "missing-file", "Put that file beside the link.")
        if self.vtid:
            message = f"{name} links to vistrail {self.vtid} in a database, which is never asked"
            remedy = f"Get the .vt file, then: vt-publish add FILE --name {self.vtid}"
            return VtError(message, "unknown-workflow", remedy)
        return damaged(f"{name} is a link to nothing")


def read_link(data: bytes, name: str) -> Link | None:
    """None if the file is a vistrail itself."""
    root = None if is_zip(data) else parse(data, name)
    return _link(root, name) if root is not None and root.tag == "vtlink" else None


def read(data: bytes, workflow: str) -> History:
    """A .vt, its bare XML, or a link that embeds either: the content says which, not the name."""
    check_size(len(data), workflow)
    if is_zip(data):
        return read_bundle(data, workflow)
    root = parse(data, workflow)
    if root.tag == "vtlink":
        link = _link(root, workflow)
        if link.content is None:
            raise link.lost(workflow)
        if is_zip(link.content):
            return read_bundle(link.content, workflow)
        root = parse(link.content, f"the vistrail in {workflow}")
    return read_document(root, workflow, Subworkflows({}))


def _link(root: Element, name: str) -> Link:
    given = {
        str(key).casefold(): text
        for key, value in root.items()
        if (text := str(value).strip()) and text != "None"
    }
    try:
        content = base64.b64decode(given["vtcontent"]) if "vtcontent" in given else None
    except ValueError:
        raise damaged(f"the vistrail in {name} is not whole base64") from None
    return Link(
        content=content,
        vtid=given.get("vtid"),
        filename=given.get("filename"),
        version=given.get("version"),
        tag=given.get("tag"),
        prefers_database=given.get("forcedb", "").casefold() == "true",
    )


def single(history: History, version: str) -> History:
    """One version alone, with no user, date or note."""
    alone = History(workflow=history.workflow)
    alone.facts["signatures"] = history.facts.get("signatures", {})
    alone.head = alone.add(pipeline_version(alone.workflow, pipeline_of(history, version)), None).id
    alone.tags[IMPORTED] = Tag(alone.head)
    return alone


def write_link(attributes: Mapping[str, object], content: bytes | None = None) -> bytes:
    if content is not None:
        if len(content) > _MOST_EMBEDDED:
            raise too_large(f"a link can embed at most {_MOST_EMBEDDED >> 20} MB")
        attributes = {**attributes, "vtcontent": base64.b64encode(content).decode()}
    given = {key: value for key, value in attributes.items() if value is not None}
    return etree.tostring(element(None, "vtlink", **given)) + b"\n"


def link_to(
    history: History,
    version: str,
    *,
    filename: str | None = None,
    embed: bool = False,
    whole: bool = False,
    anonymous: bool = True,
    **attributes: object,
) -> bytes:
    """A link to a version. It can `embed` that version, or with `whole` all of the history.

    A version that is not in the file named is always embedded.
    """
    attributes = {"filename": filename, **attributes}
    is_in_file = filename is None or history.nodes[version].is_original
    if (embed and not whole) or not (embed or is_in_file):
        return write_link(attributes, write_xml(single(history, version)))
    content = write_bundle(history, anonymous=anonymous) if embed else None
    return write_link({**attributes, "version": numbers(history)[version]}, content)
