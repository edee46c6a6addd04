"""What makes Office ask for a repair: content types, relationships, ids, and the schema."""

import io
import posixpath
import re
import tempfile
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from lxml import etree
from openxml_audit import OpenXmlValidator

_RELATIONSHIP = re.compile(r"\{http://[^}]*/officeDocument/(2006/)?relationships\}")
_STRICT = re.compile(rb"http://purl.oclc.org/ooxml/(\w+)/")
_USUAL = rb"http://schemas.openxmlformats.org/\1/2006/"
_POINTS = re.compile(rb'="[0-9.]+pt"')
_ANNOTATIONS = ("{*}bookmarkStart", "{*}ins", "{*}del")


def problems(data, suffix):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        parts = {name: archive.read(name) for name in names}
    found = {f"{name} is stored twice" for name in _twice(name.lower() for name in names)}
    roots = {
        name: etree.fromstring(content)
        for name, content in parts.items()
        if name.endswith((".xml", ".rels"))
    }
    found.update(_content_types(parts, roots), _relationships(parts, roots), _ids(roots))
    return found | _against_the_schema(parts, suffix)


def _twice(items):
    return [item for item, count in Counter(items).items() if count > 1]


def _content_types(parts, roots):
    entries = roots["[Content_Types].xml"]
    declared = [(entry.get("PartName") or entry.get("Extension")).lower() for entry in entries]
    yield from (f"{name} has two content types" for name in _twice(declared))
    for name in parts:
        if f"/{name}".lower() not in declared and name.rpartition(".")[2].lower() not in declared:
            yield f"{name} has no content type"
    for entry in entries:
        if (name := entry.get("PartName")) and name[1:] not in parts:
            yield f"{name} has a content type and is absent"


def _relationships(parts, roots):
    reached = set()
    for name in ["", *(name for name in roots if not name.endswith(".rels"))]:
        folder, base = posixpath.split(name)
        entries = roots.get(posixpath.join(folder, "_rels", f"{base}.rels"), [])
        ids = [entry.get("Id") for entry in entries]
        yield from (f"{name} has {identifier} twice" for identifier in _twice(ids))
        for entry in entries:
            address = entry.get("Target")
            if entry.get("TargetMode") != "External":
                reached.add(path := posixpath.normpath(posixpath.join("/", folder, address))[1:])
                if unquote(path) not in parts:
                    yield f"{name} leads to the absent {path}"
            elif " " in address:
                yield f"{address} is not a URI"
        for element in roots[name].iter("{*}*") if name else ():
            for key, value in element.items():
                if _RELATIONSHIP.match(key) and value and value not in ids:
                    yield f"{name} uses the unknown {value}"
    yield from (f"{name} is unused" for name in parts if "/media/" in name and name not in reached)


def _id(element, name="id"):
    return next(value for key, value in element.items() if key.rpartition("}")[2] == name)


def _ids(roots):
    word = [root for name, root in roots.items() if re.fullmatch(r"word/\w+\.xml", name)]
    for what, tags, name in (
        ("drawing", ["{*}docPr"], "id"),
        ("annotation", _ANNOTATIONS, "id"),
        ("bookmark", ["{*}bookmarkStart"], "name"),
    ):
        ids = (_id(element, name) for root in word for element in root.iter(*tags))
        yield from (f"two of {what} {identifier}" for identifier in _twice(ids))
    for root in word:
        starts, ends = ({_id(e) for e in root.iter(f"{{*}}bookmark{x}")} for x in ("Start", "End"))
        yield from (f"bookmark {identifier} lacks an end" for identifier in starts ^ ends)
        kinds = Counter(_id(element, "fldCharType") for element in root.iter("{*}fldChar"))
        if kinds["begin"] != kinds["end"]:
            yield "a field is not closed"
        for holder in root.iter("{*}tc", "{*}txbxContent", "{*}hdr", "{*}ftr", "{*}footnote"):
            if holder.findall("{*}tbl") and not holder.findall("{*}tbl")[-1].xpath(
                "following-sibling::*"
            ):
                yield "a table is not followed by a paragraph"
    for name, root in roots.items():
        if name.startswith(("ppt/slides/", "ppt/notesSlides/")):
            ids = [_id(element) for element in root.iter("{*}cNvPr")]
            yield from (f"{name} has two of shape {identifier}" for identifier in _twice(ids))
            for element in root.iter("{*}spTgt", "{*}bldP"):
                if element.get("spid") not in ids:
                    yield f"{name} animates a shape that is absent"


@cache
def _validator():
    return OpenXmlValidator(max_errors=0)


def _against_the_schema(parts, suffix):
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(path := Path(folder, f"file{suffix}"), "w") as archive:
            for (
                name,
                content,
            ) in parts.items():  # The validator knows neither Strict names nor units.
                usual = _STRICT.sub(_USUAL, content)
                archive.writestr(name, content if usual == content else _POINTS.sub(b'="1"', usual))
        return {
            f"{error.part_uri}: {error.description}" for error in _validator().validate(path).errors
        }
