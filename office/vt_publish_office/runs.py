"""A paragraph's text, and the runs that hold it.

Editors cut text into runs wherever they like, so text is searched as one string, and runs are split
afterwards. A split leaves the earlier text in the original elements. So positions that were found
by one reading stay true while the paragraph is edited from its end to its start.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import accumulate

from vt_publish_office.ooxml import Element, is_a, parent, qn

_PROPERTIES = (qn("w:rPr"), qn("a:rPr"))
_WORDS = re.compile(r"\S+( \S+)*")
_IN_NUMBER = re.compile(r"(?<=[0-9])[.,]?[0-9]|(?<=[0-9][.,])[0-9]")


class Line:
    """Text with the element that each stretch of it comes from."""

    def __init__(self, pieces: Iterable[tuple[Element, str]]) -> None:
        kept = [piece for piece in pieces if piece[1]]
        self.leaves = [leaf for leaf, _ in kept]
        self.text = "".join(text for _, text in kept)
        self.starts = [0, *accumulate(len(text) for _, text in kept)]

    def leaf_at(self, position: int) -> Element:
        return self.leaves[bisect_right(self.starts, position) - 1]

    def covering(self, start: int, end: int) -> list[Element]:
        return self.leaves[bisect_right(self.starts, start) - 1 : bisect_left(self.starts, end)]

    def cut(self, start: int, end: int) -> list[Element]:
        """Split text elements at both positions, and return the leaves between them."""
        first = bisect_right(self.starts, start) - 1
        leaves = self.covering(start, end)
        _split(leaves[-1], end - self.starts[first + len(leaves) - 1])
        if (rest := _split(leaves[0], start - self.starts[first])) is not None:
            leaves[0] = rest
        return leaves


def stands_apart(text: str, start: int, end: int) -> bool:
    """Whether a stretch of text is not just a part of a longer number."""
    return not any(_IN_NUMBER.match(text, position) for position in (start, end))


def rewrite(leaves: Sequence[Element], new: str) -> bool:
    """Put plain words in a lone text element, which is quick. False if it is not so simple."""
    if len(leaves) != 1 or not is_a(leaves[0], "w:t", "a:t") or not _WORDS.fullmatch(new):
        return False
    leaves[0].text = new
    return True


def _split(leaf: Element, offset: int) -> Element | None:
    """Move the text from `offset` on into a new run, and return its text element."""
    text = leaf.text or ""
    if not offset or offset >= len(text):
        return None
    if leaf.tag == qn("w:t"):
        leaf.set(qn("xml:space"), "preserve")
    rest = deepcopy(leaf)
    leaf.text, rest.text = text[:offset], text[offset:]
    leaf.addnext(rest)
    split_before(rest)
    return rest


def split_before(inner: Element) -> Element:
    """Make `inner` the first content of its holder, by moving it and the rest into a twin."""
    holder = parent(inner)
    if all(item.tag in _PROPERTIES for item in inner.itersiblings(preceding=True)):
        return holder
    twin = holder.makeelement(holder.tag, dict(holder.items()))
    twin.extend(deepcopy(item) for item in holder if item.tag in _PROPERTIES)
    moved = [inner, *inner.itersiblings()]
    holder.addnext(twin)
    twin.extend(moved)
    return twin


def isolate(inner: Element) -> Element:
    """Give `inner` a holder, usually a run, to itself, and return that."""
    if (following := inner.getnext()) is not None:
        split_before(following)
    return split_before(inner)
