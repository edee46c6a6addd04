"""Replacing text in Word, directly or as tracked changes. Other people's revisions survive."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence

from vt_publish_office.ooxml import Element, enclosing, every, find, is_a, make, parent, qn, unwrap
from vt_publish_office.runs import isolate
from vt_publish_office.word import text
from vt_publish_office.word.text import REVISION_MARKS

AUTHOR = "vt-publish"


def is_ours(revision: Element | None) -> bool:
    return revision is not None and revision.get(qn("w:author")) == AUTHOR


def wrapper(run: Element) -> Element:
    """The run, or the outermost revision around it."""
    while is_a(parent(run), *REVISION_MARKS):
        run = parent(run)
    return run


def if_rejected(leaves: Iterable[Element]) -> list[Element]:
    """The leaves that would show if our revisions were rejected."""
    return [
        leaf
        for leaf in leaves
        if not is_ours(enclosing(leaf, "w:ins"))
        and ((deletion := text.deletion(leaf)) is None or is_ours(deletion))
    ]


def accept_ours(leaves: Iterable[Element]) -> None:
    for leaf in list(leaves):
        if is_ours(enclosing(leaf, "w:del")):
            text.remove_leaf(leaf)
        elif (insertion := enclosing(leaf, "w:ins")) is not None and is_ours(insertion):
            unwrap(insertion)


class Editor:
    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids  # Unused among the document's revisions and bookmarks.

    def revision(self, name: str, *content: Element) -> Element:
        now = time.strftime("%Y-%m-%dT%H:%M:00Z")  # Word writes local time here, despite the Z.
        return make(name, {"w:id": next(self._ids), "w:author": AUTHOR, "w:date": now}, *content)

    def replace(self, leaves: Sequence[Element], new: str, home: Element, *, track: bool) -> None:
        """Replace the text among `leaves`. If they have none, write after the run `home`."""
        leaves = [leaf for leaf in leaves if text.is_text(leaf)]
        shown = text.visible(leaves)
        if track and text.text_of(earlier := if_rejected(leaves)) == new:
            self._reject(shown, earlier)
            return
        model = isolate((shown or leaves)[0]) if leaves else home
        run = text.text_run(find(model, "w:rPr"), new)
        if shown and not track:
            model.addprevious(run)
        else:
            last = self._outermost(isolate(leaves[-1]) if leaves else home)
            if new or not track:
                last.addnext(self.revision("w:ins", run) if track else run)
        for leaf in shown:
            if track:
                self.delete(leaf)
            else:
                text.remove_leaf(leaf)

    def delete(self, leaf: Element) -> None:
        """Delete a leaf as a tracked change."""
        if is_ours(enclosing(leaf, "w:ins")) or not text.leaf_text(leaf):
            text.remove_leaf(leaf)
            return
        run = isolate(leaf)
        run.addprevious(deletion := self.revision("w:del"))
        deletion.append(run)
        if leaf.tag == qn("w:t"):
            run.replace(leaf, make("w:delText", {"xml:space": "preserve"}, text=leaf.text))

    def _reject(self, shown: Sequence[Element], earlier: Sequence[Element]) -> None:
        for leaf in set(shown).difference(earlier):
            text.remove_leaf(leaf)
        for leaf in earlier:
            if (deletion := enclosing(leaf, "w:del")) is not None:
                for inner in list(every(deletion, "w:delText")):
                    restored = make("w:t", {"xml:space": "preserve"}, text=inner.text)
                    parent(inner).replace(inner, restored)
                unwrap(deletion)

    def _outermost(self, run: Element) -> Element:
        """The run, or the revisions around it, split so that they end with it."""
        while is_a(holder := parent(run), *REVISION_MARKS):
            if rest := list(run.itersiblings()):
                twin = holder.makeelement(holder.tag, dict(holder.items()))
                twin.set(qn("w:id"), str(next(self._ids)))
                holder.addnext(twin)
                twin.extend(rest)
            run = holder
        return run
