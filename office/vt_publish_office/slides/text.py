"""Reading and making the text of slides. A leaf is a run's text, a line break or a field."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy

from vt_publish_office.ooxml import Element, child, find, make, parent, qn
from vt_publish_office.placeholders import OBJECT
from vt_publish_office.runs import Line

EMPTY = "\u200b"  # Stands for empty text, because PowerPoint drops a run without any.


def leaves_in(paragraph: Element) -> Iterator[Element]:
    for inner in paragraph:
        if inner.tag == qn("a:r"):
            yield from inner.iterchildren(qn("a:t"))
        elif inner.tag in (qn("a:br"), qn("a:fld")):
            yield inner


def leaf_text(leaf: Element) -> str:
    if leaf.tag == qn("a:t"):
        return leaf.text or ""
    return "\n" if leaf.tag == qn("a:br") else OBJECT


def line_of(leaves: Iterable[Element], hidden: Collection[Element] = ()) -> Line:
    return Line((leaf, OBJECT if leaf in hidden else leaf_text(leaf)) for leaf in leaves)


def run_of(leaf: Element) -> Element:
    """The element that holds a leaf's formatting."""
    return parent(leaf) if leaf.tag == qn("a:t") else leaf


def mark_of(leaf: Element) -> str:
    properties = find(run_of(leaf), "a:rPr")
    return "" if properties is None else properties.get("bmk", "")


def set_mark(leaves: Iterable[Element], name: str | None) -> None:
    for leaf in leaves:
        properties = child(run_of(leaf), "a:rPr")
        if name:
            properties.set("bmk", name)
        else:
            properties.attrib.pop("bmk", "")


def styling(properties: Element | None, name: str = "a:rPr") -> Element:
    """A copy of run properties, without a bookmark or a spelling mark."""
    if properties is None:
        return make(name)
    kept = {key: value for key, value in properties.items() if key not in ("bmk", "err")}
    copy = make(name, None, *map(deepcopy, properties))
    copy.attrib.update(kept)
    return copy


def put_before(element: Element, properties: Element | None, text: str) -> list[Element]:
    """Write runs and breaks before an element of a paragraph, and return their leaves."""
    leaves = []
    for index, line in enumerate(text.split("\n")):
        if index:
            leaves.append(make("a:br", None, styling(properties)))
            element.addprevious(leaves[-1])
        if line:
            leaves.append(make("a:t", text=line))
            element.addprevious(make("a:r", None, styling(properties), leaves[-1]))
    return leaves
