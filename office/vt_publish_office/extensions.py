"""Tokens kept in a drawing's extension list, which Office copies along with the shape."""

from __future__ import annotations

from vt_publish_office import anchors
from vt_publish_office.anchors import Anchor
from vt_publish_office.ooxml import Element, child, find, make, parent, remove

_URI = "{6F1C0B52-7D3E-4A96-9B58-C2E4A1D07F35}"


def extension(holder: Element, uri: str, *, create: bool = False) -> Element | None:
    found = find(holder, f"a:extLst/a:ext[@uri='{uri}']")
    if found is None and create:
        if (extensions := find(holder, "a:extLst")) is None:
            holder.append(extensions := make("a:extLst"))
        extensions.append(found := make("a:ext", {"uri": uri}))
    return found


def drop_extension(holder: Element, uri: str) -> None:
    if (found := extension(holder, uri)) is not None:
        extensions = parent(found)
        remove(found if len(extensions) > 1 else extensions)


def read_anchors(properties: Element) -> dict[str, Anchor]:
    """By the name of the text that each belongs to; "" for the shape itself."""
    entries = extension(properties, _URI)
    found = (
        (entry.get("for", ""), anchors.read_token(entry.text))
        for entry in (() if entries is None else entries.iter("{*}anchor"))
    )
    return {name: anchor for name, anchor in found if anchor}


def write_anchor(properties: Element, anchor: Anchor | None, name: str = "") -> None:
    """Store an anchor under this name, or with None remove it."""
    holder = extension(properties, _URI, create=anchor is not None)
    if holder is None:
        return
    entries = child(holder, "vtp:anchors")
    old = [entry for entry in entries if entry.get("for", "") == name]
    if anchor and [anchors.read_token(entry.text) for entry in old] == [anchor]:
        return
    remove(*old)
    if anchor:
        token = anchors.pack(anchor.to_json())
        entries.append(make("vtp:anchor", {"for": name} if name else {}, text=token))
    elif not len(entries):
        drop_extension(properties, _URI)
