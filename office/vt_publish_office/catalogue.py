"""The file's list of its live results, and of how each was made.

It is one token, cut into custom document properties, which both Office and LibreOffice keep:

anchors  every anchor, for results that have lost their own token and kept a mark
records  by Anchor.record: "summary", which is Result.summary() without the result's id, and with
         `embedworkflow` "files" (a picture keeps those in its image instead)
spots    where each value stands; see `recovery`
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from vt_publish_office import anchors
from vt_publish_office.anchors import Anchor
from vt_publish_office.ooxml import NS, Element, every, make, number, qn, remove
from vt_publish_office.package import Package

_NAME = re.compile(r"vt-publish ([0-9]{1,7})")
_LENGTH = 250  # Office cuts a property at 255 characters.
_KIND = "custom-properties"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.custom-properties+xml"
_USER_DEFINED = "{D5CDD505-2E9C-101B-9397-08002B2CF9AE}"


class Catalogue:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._part = next(package.root.related(_KIND), None)
        data = anchors.unpack("".join(str(t) for item in self._pieces() for t in item.itertext()))
        found = map(Anchor.from_json, _field(data, "anchors", list))
        self.anchors = {anchor.key: anchor for anchor in found if anchor}
        self.records: dict[str, Any] = _field(data, "records", dict)
        self.spots: list[Any] = _field(data, "spots", list)
        self._as_read = _content(self.anchors.values(), self.records)

    def _pieces(self) -> list[Element]:
        properties = every(self._part.xml, "op:property") if self._part else ()
        named = ((_NAME.fullmatch(item.get("name", "")), item) for item in properties)
        pieces = {int(found[1]): item for found, item in named if found}
        return [pieces[index] for index in sorted(pieces)]

    def look_up(self, name: str | None) -> Anchor | None:
        """The anchor that the mark in `name` stands for; a blank one if it is not listed."""
        key = anchors.read_mark(name)
        return self.anchors.get(key, Anchor()) if key else None

    def store(self, live: Iterable[Anchor], spots: Callable[[], list[Any]], *, moved: bool) -> None:
        """List these anchors. Their spots are noted again if the list changes, or some `moved`."""
        merged: dict[str, Anchor] = {}
        for anchor in live:
            if anchor.text:
                first = merged.get(anchor.key, anchor)
                known = tuple(dict.fromkeys(first.known + anchor.known))
                merged[anchor.key] = replace(first, known=known, summary="")
        content = _content(merged.values(), self.records)
        if content != self._as_read or moved:
            now = spots()
            if (content, now) != (self._as_read, self.spots):
                self._write(anchors.pack({**content, "spots": now}) if merged else "")

    def _write(self, token: str) -> None:
        root = self._package.root
        remove(*self._pieces())
        if self._part is None:
            empty = f'<Properties xmlns="{NS["op"]}" xmlns:vt="{NS["vt"]}"/>'
            self._part = self._package.add("docProps/custom.xml", _CONTENT_TYPE, empty.encode())
        identifier = root.relate(_KIND, self._part)
        properties = self._part.xml
        last = max((number(item.get("pid")) for item in properties), default=1)
        for index, start in enumerate(range(0, len(token), _LENGTH), 1):
            names = {"fmtid": _USER_DEFINED, "pid": last + index, "name": f"vt-publish {index}"}
            value = make("vt:lpwstr", text=token[start : start + _LENGTH])
            properties.append(make("op:property", names, value))
        if properties.find(qn("op:property")) is None:
            root.unrelate(identifier)


def _content(live: Iterable[Anchor], records: dict[str, Any]) -> dict[str, Any]:
    listed = sorted(live, key=lambda anchor: anchor.key)
    return {
        "anchors": [anchor.to_json() for anchor in listed],
        "records": {item.record: records[item.record] for item in listed if item.record in records},
    }


def _field(data: dict[str, Any], name: str, kind: type) -> Any:
    return data[name] if isinstance(data.get(name), kind) else kind()
