"""Carrying a change of text over to another text: by lines, and inside a line by words."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence

_WORD = re.compile(r"""\d+\.?\d*(?:[eE][-+]?\d+)?|\w+|"[^"]*"|'[^']*'|\s+|.""")
_ALIKE = 0.6
_MOST_COMPARISONS = 2500  # Between the lines of one pair of blocks.

Edit = tuple[int, int, Sequence[str]]  # In the place of this span, these items.


def merge(old: list[str], new: list[str], other: list[str]) -> tuple[list[str], list[str]]:
    """`other` with the change from `old` to `new`, and the lines whose change found no place."""
    places = _places(old, other)
    edits: list[Edit] = []
    lost = []
    found: list[Edit] | None
    changed = _edits(old, new)
    gone = (row for start, end, lines in changed if not lines for row in range(start, end))
    own = {old[row]: other[places[row]] for row in gone if row in places}
    for start, end, lines in changed:
        spots = [places.get(row) for row in range(start, end)]
        if start == end:
            lines = [own.get(line, line) for line in lines]  # A moved line keeps its own changes.
            at = _gap(start, places, len(old), len(other))
            found = None if at is None else [(at, at, lines)]
            if at is not None and other[at:][: len(lines)] == lines != old[start:][: len(lines)]:
                found = []  # It is there already.
        elif len(lines) == len(spots):
            changes = zip(old[start:end], lines, spots, strict=True)
            found = _all_or_none([_line(*change, other) for change in changes])
        else:
            found = _block(old[start:end], lines, spots, other)
        edits += found or []
        lost += [next(filter(str.strip, [*lines, *old[start:end]]), "").strip()] * (found is None)
    return _applied(other, edits), lost


def _edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    steps = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes()
    return [(i, j, new[first:last]) for verb, i, j, first, last in steps if verb != "equal"]


def _applied(items: Sequence[str], edits: list[Edit]) -> list[str]:
    result = list(items)
    for start, end, new in sorted(edits, key=lambda edit: edit[:2], reverse=True):
        result[start:end] = new
    return result


def _places(old: list[str], other: list[str]) -> dict[int, int]:
    """Where each line stands in the other text, unchanged or a little changed."""
    places: dict[int, int] = {}
    matcher = difflib.SequenceMatcher(None, old, other, autojunk=len(other) > 2000)
    for verb, start, end, first, last in matcher.get_opcodes():
        if verb == "equal":
            places.update(zip(range(start, end), range(first, last), strict=True))
        elif (end - start) * (last - first) <= _MOST_COMPARISONS:
            places.update(_alike(old, range(start, end), other, range(first, last)))
    return places


def _alike(
    old: list[str], rows: range, other: list[str], spots: range
) -> Iterator[tuple[int, int]]:
    def likeness(pair: tuple[int, int]) -> float:
        one, two = (_solid(line) for line in (old[pair[0]], other[pair[1]]))
        is_same_start = one[:2] == two[:2]  # As two values for one name are.
        return difflib.SequenceMatcher(None, one, two).ratio() + 0.2 * is_same_start

    best = max(((row, spot) for row in rows for spot in spots), key=likeness, default=None)
    if best is not None and likeness(best) > _ALIKE + 0.1:
        row, spot = best
        yield best
        yield from _alike(old, range(rows.start, row), other, range(spots.start, spot))
        yield from _alike(old, range(row + 1, rows.stop), other, range(spot + 1, spots.stop))


def _solid(line: str) -> list[str]:
    return [word for word in _WORD.findall(line) if not word.isspace()]


def _gap(row: int, places: dict[int, int], length: int, other_length: int) -> int | None:
    """Where something that stands before this item belongs."""
    if row - 1 in places:
        return places[row - 1] + 1
    return places.get(row, {0: 0, length: other_length}.get(row))


def _block(
    old: list[str], new: Sequence[str], spots: list[int | None], other: list[str]
) -> list[Edit] | None:
    """Lines that give way to more or fewer. Only one of them may be changed in `other` too."""
    if (first := spots[0]) is None or spots != list(range(first, first + len(old))):
        return None
    differing = [row for row, line in enumerate(old) if other[first + row] != line]
    lines = list(new)
    for row in differing if new else ():
        heir = dict(_alike(old, range(row, row + 1), lines, range(len(lines)))).get(row)
        merged = heir is not None and _line(old[row], lines[heir], first + row, other)
        if heir is None or not merged:
            return None
        lines[heir] = merged[0][2][0]
    return [(first, first + len(old), lines)]


def _line(old: str, new: str, spot: int | None, other: list[str]) -> list[Edit] | None:
    """Where both changed the same word, the change that is being carried wins."""
    if spot is None:
        return None
    if other[spot] in (old, new):
        return [(spot, spot + 1, [new])]
    before, after, words = (_WORD.findall(line) for line in (old, new, other[spot]))
    places: dict[int, int] = {}
    for _, start, end, first, last in difflib.SequenceMatcher(None, before, words).get_opcodes():
        if end - start == last - first:
            places.update(zip(range(start, end), range(first, last), strict=True))
    edits: list[Edit] = []
    for start, end, items in _edits(before, after):
        while start == end > 0 and before[start - 1] == items[-1] in ")]}":  # Close it soonest.
            start, end, items = start - 1, end - 1, [items[-1], *items[:-1]]
        at = places.get(start) if start < end else _gap(start, places, len(before), len(words))
        if at is None or any(places.get(i) != at + i - start for i in range(start, end)):
            return None
        edits.append((at, at + end - start, items))
    return [(spot, spot + 1, ["".join(_applied(words, edits))])]


def _all_or_none(parts: list[list[Edit] | None]) -> list[Edit] | None:
    return None if None in parts else [edit for part in parts for edit in part or ()]
