"""The two anchors of text and tables in Word: a field with the token, a bookmark with the mark.

    { ADDIN vt-publish text vt1.… }    its result is the value
    { ADDIN vt-publish table vt1.… }   empty, in the table's first cell
    _vt1_<key>_text7, _vt1_<key>_table8   hidden bookmarks

Word leaves ADDIN fields alone and copies them with their text. A bookmark outlasts editors that
turn fields into plain text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from vt_publish_office import anchors
from vt_publish_office.anchors import Anchor
from vt_publish_office.ooxml import Element, enclosing, every, find, make, qn, remove
from vt_publish_office.word import text

ONLY_TEXT = ("w:text", "w:comboBox", "w:dropDownList", "w:date")  # Kinds of content control.
_INSTRUCTION = re.compile(r"\s*ADDIN\s+vt-publish\s+(text|table)\b")
_BOOKMARK = re.compile(r"_vt[0-9]+_[0-9a-f]{12}_(text|table)")


@dataclass(slots=True, eq=False)
class Field:
    begin: Element
    end: Element
    instruction: list[Element] = field(default_factory=list)
    separator: Element | None = None

    @property
    def code(self) -> str:
        return "".join(leaf.text or "" for leaf in self.instruction)

    @property
    def form(self) -> str | None:
        """Either "text" or "table", if the field is ours."""
        found = _INSTRUCTION.match(self.code)
        return found[1] if found else None

    @property
    def anchor(self) -> Anchor | None:
        return anchors.read_token(self.code)

    def store(self, form: str, anchor: Anchor) -> None:
        if self.anchor != anchor:
            first, *rest = self.instruction
            first.text = f" ADDIN vt-publish {form} {anchors.pack(anchor.to_json())} "
            first.set(qn("xml:space"), "preserve")
            self.instruction = [first]
            for leaf in rest:
                text.remove_leaf(leaf)

    def dissolve(self) -> None:
        """Leave only the field's result."""
        for leaf in (self.begin, *self.instruction, self.separator, self.end):
            if leaf is not None:
                text.remove_leaf(leaf)


@dataclass(frozen=True, slots=True)
class Bookmark:
    start: Element
    end: Element

    @property
    def name(self) -> str:
        return self.start.get(qn("w:name"), "")

    @property
    def form(self) -> str | None:
        found = _BOOKMARK.match(self.name)
        return found[1] if found else None

    def dissolve(self) -> None:
        remove(self.start, self.end)


def takes_field(element: Element) -> bool:
    """Whether a field can stand here. In some content controls LibreOffice would print its code."""
    paragraph = enclosing(element, "w:p")
    return not any(
        next(every(control, "w:p"), control) is paragraph
        or any(find(control, f"w:sdtPr/{kind}") is not None for kind in ONLY_TEXT)
        for control in element.iterancestors(qn("w:sdt"))
    )


def new_field(properties: Element | None) -> tuple[Field, list[Element], Element]:
    """A field with no anchor yet, the runs that go before its result, and the run that ends it."""
    begin, separator, end = (
        make("w:fldChar", {"w:fldCharType": kind}) for kind in ("begin", "separate", "end")
    )
    made = Field(begin, end, [make("w:instrText")], separator)
    opening = [text.run_of(properties, leaf) for leaf in (begin, *made.instruction, separator)]
    return made, opening, text.run_of(properties, end)


def new_bookmark(form: str, anchor: Anchor, identifier: int) -> Bookmark:
    names = {"w:id": identifier, "w:name": f"_{anchor.mark}_{form}{identifier}"}
    return Bookmark(make("w:bookmarkStart", names), make("w:bookmarkEnd", {"w:id": identifier}))


def our_fields(root: Element) -> Iterator[Field]:
    unfinished: list[Field] = []
    for leaf in every(root, "w:fldChar", "w:instrText", "w:delInstrText"):
        kind = leaf.get(qn("w:fldCharType"))
        if kind == "begin":
            unfinished.append(Field(leaf, leaf))
        elif not unfinished:
            continue
        elif kind == "separate":
            unfinished[-1].separator = leaf
        elif kind == "end":
            (done := unfinished.pop()).end = leaf
            if done.form:
                yield done
        elif unfinished[-1].separator is None:
            unfinished[-1].instruction.append(leaf)


def our_bookmarks(root: Element) -> Iterator[Bookmark]:
    starts: dict[str | None, Element] = {}
    for marker in every(root, "w:bookmarkStart", "w:bookmarkEnd"):
        if marker.tag == qn("w:bookmarkStart"):
            starts[marker.get(qn("w:id"))] = marker
        elif (start := starts.pop(marker.get(qn("w:id")), None)) is not None and (
            bookmark := Bookmark(start, marker)
        ).form:
            yield bookmark
