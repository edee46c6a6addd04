"""Finding values again after an editor dropped their bookmarks, as LibreOffice does.

The catalogue keeps a spot for each value: its key, its slide, its text, and short hashes of the
words before and after it. Text with the same neighbours is taken for the value; if it reads
otherwise, someone typed over it. Weak likenesses count for nothing, so the loss is reported.
"""

from __future__ import annotations

import re
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, takewhile
from typing import Any, NamedTuple

from vt_publish_office.items import Story
from vt_publish_office.ooxml import Element, every, in_fallback
from vt_publish_office.slides import text

_WORDS = 6  # On each side.
_REACH = 400  # Characters in which they are looked for.
_LONGEST_TYPED = 80
_WORD = re.compile(r"\w+|[^\w\s]|\n")
_EDGE = -1


class Spot(NamedTuple):
    key: str
    story: str
    text: str
    before: list[int]  # Nearest first.
    after: list[int]


class Page:
    """All the text of one slide, or of its notes, with a line for each paragraph."""

    def __init__(self, story: Story) -> None:
        self.story = story
        paragraphs = (found for found in every(story.part.xml, "a:p") if not in_fallback(found))
        lines = (text.line_of(text.leaves_in(paragraph)) for paragraph in paragraphs)
        self._lines = [line for line in lines if line.text.strip()]
        self.text = "\n".join(line.text for line in self._lines)
        self._starts = [0, *accumulate(len(line.text) + 1 for line in self._lines)]
        self._neighbours: dict[tuple[int, int], tuple[list[int], list[int]]] = {}

    @cached_property
    def _spans(self) -> dict[Element, tuple[int, int]]:
        spans = {}
        for at, line in zip(self._starts, self._lines, strict=False):
            for leaf in line.leaves:
                spans[leaf] = at, (at := at + len(text.leaf_text(leaf)))
        return spans

    def spot(self, key: str, leaves: Sequence[Element]) -> Spot | None:
        if not (spans := [self._spans[leaf] for leaf in leaves if leaf in self._spans]):
            return None
        start, end = spans[0][0], spans[-1][1]
        return Spot(key, self.story.name, self.text[start:end], *self.neighbours(start, end))

    def neighbours(self, start: int, end: int) -> tuple[list[int], list[int]]:
        if (start, end) not in self._neighbours:
            before = _WORD.findall(self.text, max(start - _REACH, 0), start)[::-1]
            after = _WORD.findall(self.text, end, end + _REACH)
            self._neighbours[start, end] = _hashes(before), _hashes(after)
        return self._neighbours[start, end]

    def is_free(self, start: int, end: int) -> bool:
        """Whether this lies in one paragraph, and is not another value."""
        index = bisect_right(self._starts, start) - 1
        at = self._starts[index]
        leaves = self._lines[index].covering(start - at, end - at)
        return end < self._starts[index + 1] and not any(map(text.mark_of, leaves))

    def cut(self, start: int, end: int) -> list[Element]:
        index = bisect_right(self._starts, start) - 1
        return self._lines[index].cut(start - self._starts[index], end - self._starts[index])

    def occurrences(self, wanted: str) -> Iterator[tuple[int, int]]:
        """Where this text stands, other than as part of a longer number."""
        opening = r"(?<![0-9])(?<![0-9][.,])" if wanted[0].isdigit() else ""
        closing = r"(?![.,]?[0-9])" if wanted[-1].isdigit() else ""
        if wanted in self.text:
            pattern = f"{opening}{re.escape(wanted)}{closing}"
            yield from (found.span() for found in re.finditer(pattern, self.text))

    @cached_property
    def _words(self) -> list[tuple[int, int, int]]:
        found = [(_hash(word[0]), *word.span()) for word in _WORD.finditer(self.text)]
        return [(_EDGE, 0, 0), *found, (_EDGE, len(self.text), len(self.text))]

    def gaps(self, spot: Spot) -> Iterator[tuple[int, int]]:
        """Short stretches between the two words that stood next to the value."""
        words = self._words
        for index, ((word, _, _), (_, start, _)) in enumerate(pairwise(words)):
            if word == spot.before[0]:
                for (_, _, end), (following, _, _) in pairwise(words[index + 1 : index + 40]):
                    if following == spot.after[0] and end - start <= _LONGEST_TYPED:
                        yield start, end


def _hash(word: str) -> int:
    return zlib.crc32(word.casefold().encode()) & 0xFFF  # Too short to give the word away.


def _hashes(words: list[str]) -> list[int]:
    return [*map(_hash, words[:_WORDS]), _EDGE][:_WORDS]


def _agree(ours: Sequence[int], theirs: Sequence[int]) -> int:
    return sum(takewhile(bool, (a == b for a, b in zip(ours, theirs, strict=False))))


def likeness(spot: Spot, other: Spot) -> tuple[int, bool]:
    return _agree(spot.before, other.before) + _agree(spot.after, other.after), spot[1] == other[1]


def read_spots(stored: list[Any]) -> list[Spot]:
    kinds = [str, str, str, list, list]
    sound = (item for item in stored if isinstance(item, list) and list(map(type, item)) == kinds)
    return [Spot(*item) for item in sound if all(item)]


def relocate(spots: Sequence[Spot], pages: Sequence[Page]) -> dict[tuple[Page, int, int], int]:
    """The places where the values stand now, each with the index of its spot."""
    candidates = []
    for index, spot in enumerate(spots):
        whole = len(spot.before) + len(spot.after)
        for page in pages:
            here = page.story.name == spot.story
            for start, end in {*page.occurrences(spot.text), *page.gaps(spot)}:
                before, after = page.neighbours(start, end)
                score = _agree(spot.before, before) + _agree(spot.after, after)
                same = page.text[start:end] == spot.text
                needed = min(3 if same else 9, whole) if here else 5 if same else 2 * _WORDS
                if score >= needed and page.is_free(start, end):
                    twin = same and score == whole  # As on a slide that was duplicated.
                    rank = (score + 3 * same + here, here, -start)
                    candidates.append((rank, index, twin, (page, start, end)))
    candidates.sort(key=lambda candidate: candidate[0], reverse=True)
    found: dict[tuple[Page, int, int], int] = {}
    taken: dict[Page, list[tuple[int, int]]] = {}
    placed: set[int] = set()
    for copies in (False, True):
        for _, index, twin, (page, start, end) in candidates:
            others = taken.setdefault(page, [])
            if (twin if copies else index not in placed) and all(
                end <= other_start or other_end <= start for other_start, other_end in others
            ):
                found[page, start, end] = index
                others.append((start, end))
                placed.add(index)
    return found
