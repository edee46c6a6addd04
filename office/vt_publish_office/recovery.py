"""Finding values again that have no anchor left: typed anew, or stripped by another editor.

The catalogue keeps a spot for each value: its key, its story, its text, and short hashes of the
words before and after it. Text with the same neighbours is taken for the value; if it reads
otherwise, someone typed over it. Weak likenesses count for nothing, so the loss is reported.

The neighbours on a slide change when shapes are stacked in another order, so there a spot also has
a home: a hash of its shape's name and text, and of its place in that text.
"""

from __future__ import annotations

import re
import zlib
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby, pairwise, takewhile
from typing import Any, NamedTuple

from vt_publish_office.items import Story
from vt_publish_office.ooxml import Element
from vt_publish_office.runs import Line, stands_apart

_WORDS = 6  # On each side.
_REACH = 400  # Characters in which they are looked for.
_LONGEST_TYPED = 80
_WORD = re.compile(r"\w+|[^\w\s]|\n")
_EDGE = -1  # In place of a word, at the start or end of a story.


class Spot(NamedTuple):
    key: str
    story: str
    text: str
    before: list[int]  # Nearest first.
    after: list[int]
    home: int = 0


class Page:
    """All the text of one story, with a line for each paragraph."""

    def __init__(self, story: Story, lines: Iterable[Line]) -> None:
        self.story = story
        self._lines = [line for line in lines if line.text.strip()]
        self.text = "\n".join(line.text for line in self._lines)
        self._starts = [0, *accumulate(len(line.text) + 1 for line in self._lines)]
        self._neighbours: dict[tuple[int, int], tuple[list[int], list[int]]] = {}

    @cached_property
    def _spans(self) -> dict[Element, tuple[int, int]]:
        return {
            leaf: (at + start, at + end)
            for at, line in zip(self._starts, self._lines, strict=False)
            for leaf, (start, end) in zip(line.leaves, pairwise(line.starts), strict=True)
        }

    def spot(self, key: str, leaves: Sequence[Element]) -> Spot | None:
        if not (spans := [self._spans[leaf] for leaf in leaves if leaf in self._spans]):
            return None
        start, end = spans[0][0], spans[-1][1]
        before, after = self.neighbours(start, end)
        return Spot(key, self.story.name, self.text[start:end], before, after, self.home(start))

    @cached_property
    def _frames(self) -> list[tuple[int, int]]:
        """For each line: where its shape's text starts, and a hash of that shape, or 0."""
        found: list[tuple[int, int]] = []
        name_of = self.story.host.frame_name
        for name, group in groupby(self._lines, lambda line: name_of(line.leaves[0])):
            texts = [line.text for line in group]
            shape = zlib.crc32("\n".join([name, *texts]).encode()) if name else 0
            found += [(self._starts[len(found)], shape)] * len(texts)
        return found

    def home(self, start: int) -> int:
        first, shape = self._frames[bisect_right(self._starts, start) - 1]
        return shape and zlib.crc32(b"%d" % (start - first), shape) & 0xFFFFFF

    def neighbours(self, start: int, end: int) -> tuple[list[int], list[int]]:
        if (start, end) not in self._neighbours:
            before = _WORD.findall(self.text, max(start - _REACH, 0), start)[::-1]
            after = _WORD.findall(self.text, end, end + _REACH)
            self._neighbours[start, end] = _hashes(before), _hashes(after)
        return self._neighbours[start, end]

    def is_free(self, start: int, end: int, taken: Collection[Element]) -> bool:
        """Whether this lies in one paragraph, and is not another result."""
        index = bisect_right(self._starts, start) - 1
        at = self._starts[index]
        leaves = self._lines[index].covering(start - at, end - at)
        return end < self._starts[index + 1] and not any(leaf in taken for leaf in leaves)

    def cut(self, start: int, end: int) -> list[Element]:
        index = bisect_right(self._starts, start) - 1
        return self._lines[index].cut(start - self._starts[index], end - self._starts[index])

    def occurrences(self, wanted: str) -> Iterator[tuple[int, int]]:
        """Where this text stands, other than as part of a longer number."""
        start = -1
        while (start := self.text.find(wanted, start + 1)) >= 0:
            if stands_apart(self.text, start, start + len(wanted)):
                yield start, start + len(wanted)

    @cached_property
    def _words(self) -> list[tuple[int, int, int]]:
        found = [(_hash(word[0]), *word.span()) for word in _WORD.finditer(self.text)]
        return [*found, (_EDGE, len(self.text), len(self.text))]

    @cached_property
    def _following(self) -> dict[tuple[int, ...], list[int]]:
        """By two words, the nearer first: the index of each word that follows them."""
        found: dict[tuple[int, ...], list[int]] = {}
        before: tuple[int, ...] = (_EDGE,)
        for index, (word, _, _) in enumerate(self._words):
            found.setdefault(before, []).append(index)
            before = word, before[0]
        return found

    def gaps(self, spot: Spot) -> Iterator[tuple[int, int]]:
        """Short stretches between the words that stood next to the value. No placeholders."""
        for index in self._following.get(tuple(spot.before[:2]), ()):
            start = self._words[index][1]
            for (_, _, end), (word, _, _) in pairwise(self._words[index : index + _LONGEST_TYPED]):
                if end - start > _LONGEST_TYPED or "{{" in self.text[start : end + 1]:
                    break
                if word == spot.after[0]:
                    yield start, end


Place = tuple[Page, int, int]


def _hash(word: str) -> int:
    return zlib.crc32(word.casefold().encode()) & 0xFFF  # Too short to give the word away.


def _hashes(words: list[str]) -> list[int]:
    return [*map(_hash, words[:_WORDS]), _EDGE][:_WORDS]


def _likeness(spot: Spot, before: Sequence[int], after: Sequence[int]) -> int:
    sides = (zip(spot.before, before, strict=False), zip(spot.after, after, strict=False))
    return sum(sum(takewhile(bool, (a == b for a, b in side))) for side in sides)


def read_spots(stored: list[Any]) -> list[Spot]:
    forms = [str, str, str, list, list], [str, str, str, list, list, int]
    sound = (item for item in stored if isinstance(item, list) and list(map(type, item)) in forms)
    spots = (Spot(*item) for item in sound if item[2] and item[3] and item[4])
    return [spot for spot in spots if {*map(type, spot.before + spot.after)} == {int}]


def without(listed: Iterable[Spot], present: Iterable[Spot]) -> list[Spot]:
    """The listed spots that are left when each present value has taken the one most like it."""
    left: dict[str, list[Spot]] = {}
    for spot in listed:
        left.setdefault(spot.key, []).append(spot)
    for here in present:
        if alike := left.get(here.key):
            ranks = [
                (_likeness(spot, here.before, here.after), spot[1] == here[1]) for spot in alike
            ]
            del alike[ranks.index(max(ranks))]
    return [spot for spots in left.values() for spot in spots]


def relocate(
    spots: Sequence[Spot], pages: Sequence[Page], taken: Collection[Element], *, stripped: bool
) -> dict[Place, int]:
    """The places where the values stand now, each with the index of its spot.

    Where an editor has `stripped` anchors, unchanged text needs fewer of its old neighbours.
    """
    candidates = []
    for index, spot in enumerate(spots):
        whole = len(spot.before) + len(spot.after)
        for page in pages:
            here = page.story.name == spot.story
            for start, end in {*page.occurrences(spot.text), *page.gaps(spot)}:
                score = _likeness(spot, *page.neighbours(start, end))
                same = page.text[start:end] == spot.text
                at_home = same and spot.home != 0 and spot.home == page.home(start)
                if same and stripped:
                    needed = (0 if at_home else min(3, whole)) if here else 5
                else:
                    needed = min(9, whole) if here else 2 * _WORDS
                if score >= needed and page.is_free(start, end, taken):
                    twin = stripped and same and score == whole  # As on a duplicated slide.
                    rank = (at_home, score + 3 * same + here, here, -start)
                    candidates.append((rank, index, twin, (page, start, end)))
    candidates.sort(key=lambda candidate: candidate[0], reverse=True)
    found: dict[Place, int] = {}
    used: set[tuple[Page, int]] = set()
    placed: set[int] = set()
    for copies in (False, True):
        for _, index, twin, (page, start, end) in candidates:
            letters = [(page, position) for position in range(start, end)]
            if (twin if copies else index not in placed) and used.isdisjoint(letters):
                found[page, start, end] = index
                used.update(letters)
                placed.add(index)
    return found
