"""Reading and making Word's text. A leaf is one thing inside a run: text, a tab, a drawing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy

from vt_publish_office.ooxml import Element, enclosing, every, find, make, parent, qn, remove
from vt_publish_office.placeholders import OBJECT
from vt_publish_office.runs import isolate

_RUN = qn("w:r")
_PROPERTIES = {qn("w:rPr"), qn("w:pPr"), qn("w:tcPr")}
_TEXTS = (qn("w:t"), qn("w:delText"))
_CHARACTERS = {
    qn("w:tab"): "\t",
    qn("w:br"): "\n",
    qn("w:cr"): "\n",
    qn("w:noBreakHyphen"): "\u2011",
    qn("w:softHyphen"): "\u00ad",
    qn("w:sym"): "\ufffd",
}
_OBJECTS = {
    *map(qn, ("w:drawing", "w:pict", "w:object", "mc:AlternateContent", "w:fldChar")),
    *map(qn, ("w:footnoteReference", "w:endnoteReference")),
}
REVISION_MARKS = ("w:ins", "w:del", "w:moveFrom", "w:moveTo")
_HISTORY = (*REVISION_MARKS, "w:cellIns", "w:cellDel", "w:sectPr")
_CHANGES = ("w:rPrChange", "w:pPrChange", "w:trPrChange", "w:tcPrChange", "w:tblPrExChange")


def leaves_in(element: Element) -> Iterator[Element]:
    """The leaves of a paragraph or cell, without those of text boxes that are anchored there."""
    if element.tag == _RUN:
        yield from (leaf for leaf in element if leaf.tag not in _PROPERTIES)
    else:
        for inner in element:
            if inner.tag not in _PROPERTIES:
                yield from leaves_in(inner)


def leaves_between(start: Element, end: Element) -> list[Element]:
    """The leaves after one leaf or marker and before another. None if that does not follow."""
    found: list[Element] = []
    holders = {end, *end.iterancestors()}

    def collect(elements: Iterable[Element]) -> bool:
        for element in elements:
            if element in holders:
                return element is end or collect(element)
            if parent(element).tag != _RUN:
                found.extend(leaves_in(element))
            elif element.tag != qn("w:rPr"):
                found.append(element)
        return False

    for level in (start, *start.iterancestors()):
        if level in holders:
            break
        if collect(level.itersiblings()):
            return found
    return []


def is_text(leaf: Element) -> bool:
    return leaf.tag in _TEXTS or leaf.tag in _CHARACTERS


def leaf_text(leaf: Element) -> str:
    if leaf.tag in _TEXTS:
        return leaf.text or ""
    return OBJECT if leaf.tag in _OBJECTS else _CHARACTERS.get(str(leaf.tag), "")


def text_of(leaves: Iterable[Element]) -> str:
    """The text of these leaves, with a line break where they go on in another paragraph."""
    paragraphs: dict[Element | None, list[str]] = {}
    for leaf in filter(is_text, leaves):
        paragraphs.setdefault(enclosing(leaf, "w:p"), []).append(leaf_text(leaf))
    return "\n".join(filter(None, map("".join, paragraphs.values())))


def deletion(element: Element) -> Element | None:
    """The tracked change that deletes this, if there is one."""
    for holder in element.iterancestors(qn("w:del"), qn("w:moveFrom"), qn("w:tr")):
        if (
            mark := find(holder, "w:trPr/w:del") if holder.tag == qn("w:tr") else holder
        ) is not None:
            return mark
    return None


def visible(leaves: Iterable[Element]) -> list[Element]:
    return [leaf for leaf in leaves if deletion(leaf) is None]


def styling(properties: Element | None) -> Element | None:
    """A copy of some properties, without the tracked changes that were made to them."""
    if properties is None:
        return None
    copied = deepcopy(properties)
    remove(*every(copied, *_HISTORY, *_CHANGES))
    return copied


def run_of(properties: Element | None, *leaves: Element) -> Element:
    return make("w:r", None, styling(properties), *leaves)


def text_run(properties: Element | None, text: str) -> Element:
    breaks = {"\n": "w:br", "\t": "w:tab"}
    pieces = [piece for piece in re.split("([\n\t])", text) if piece] or [""]
    leaves = (
        make(breaks[piece])
        if piece in breaks
        else make("w:t", {"xml:space": "preserve"}, text=piece)
        for piece in pieces
    )
    return run_of(properties, *leaves)


def remove_leaf(leaf: Element) -> None:
    """Remove a leaf, with the run and the revision or link that held nothing else."""
    element = isolate(leaf)
    wrappers = tuple(map(qn, (*REVISION_MARKS, "w:hyperlink")))
    while len(holder := parent(element)) == 1 and holder.tag in wrappers:
        element = holder
    remove(element)


def put_after(element: Element, *others: Element) -> Element:
    """Returns the last that was put."""
    for other in others:
        element.addnext(other)
        element = other
    return element
