"""What a reader would see changed between two editions of a document, and why. Pure."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

from vt_publish.provenance.differences import Difference, differences
from vt_publish.provenance.lineage import noun
from vt_publish.store.drafts import Use

State = Literal["changed", "new", "gone", "stale", "same"]

_KEYS: tuple[Callable[[Use], object], ...] = (  # From the surest match to the loosest.
    lambda use: (use.subject, use.variant, use.look),
    lambda use: (use.subject, use.variant),
    lambda use: (use.result and use.result.id) or id(use),
    lambda use: (use.subject, use.look),
    lambda use: use.subject,
)


@dataclass(frozen=True, slots=True)
class Change:
    """A "same" one has reasons too, if it was made otherwise and still looks as it did."""

    state: State
    old: Use | None
    new: Use | None
    reasons: Sequence[Difference] = ()

    @property
    def use(self) -> Use:
        use = self.new or self.old
        assert use is not None
        return use

    @property
    def kind(self) -> str:
        results = [use.result for use in (self.new, self.old) if use and use.result]
        return noun(results[0].outputs if results else ())


def compare(
    old: Sequence[Use], new: Sequence[Use], stale: Mapping[int, Sequence[str]]
) -> list[Change]:
    """In the order of `new`, then what has gone. `stale` gives reasons by position in `new`."""
    partners = _match(old, new)
    changes = []
    for at, use in enumerate(new):
        before = old[partners[at]] if at in partners else None
        reasons = _reasons(before, use)
        if at in stale:
            reasons += [Difference("other", text) for text in stale[at]]
            changes.append(Change("stale", before, use, reasons))
        elif before is None or not before.shown:
            changes += [Change("new", None, use)] * bool(use.shown)
        elif not use.shown:
            changes.append(Change("gone", before, None, reasons))
        elif _look_alike(before, use):
            made_otherwise = [reason for reason in reasons if reason.kind != "other"]
            changes.append(Change("same", before, use, made_otherwise))
        else:
            if before.look != use.look:
                reasons.append(Difference("other", "its display options changed"))
            again = Difference("other", "it ran again, and came out differently")
            changes.append(Change("changed", before, use, reasons or [again]))
    taken = set(partners.values())
    gone = (use for at, use in enumerate(old) if at not in taken and use.shown)
    return [*changes, *(Change("gone", use, None) for use in gone)]


def changed_cells(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """For two tables with the same columns and as many rows: each cell's name, before and after."""
    if old["header"] != new["header"] or len(old["rows"]) != len(new["rows"]):
        return
    names = [" ".join(filter(None, column)) for column in zip(*new["header"], strict=True)]
    for number, (before, after) in enumerate(zip(old["rows"], new["rows"], strict=True), 1):
        row = after[0] if before[:1] == after[:1] and after[0] else f"row {number}"
        for name, was, now in zip(names, before, after, strict=False):
            if was != now:
                yield f"{row}, {name}", was, now


def _reasons(old: Use | None, new: Use) -> list[Difference]:
    return differences(old.result, new.result) if old and old.result and new.result else []


def _look_alike(old: Use, new: Use) -> bool:
    """A figure's files can be compared only in a format that both have."""

    def alike(before: dict[str, Any], after: dict[str, Any]) -> bool:
        if "files" not in before or "files" not in after:
            return before == after
        for name in after["files"]:
            if name in before["files"]:
                return bool(before["files"][name] == after["files"][name])
        return not _reasons(old, new)

    return len(old.shown) == len(new.shown) and all(map(alike, old.shown, new.shown))


def _match(old: Sequence[Use], new: Sequence[Use]) -> dict[int, int]:
    """For each position in `new` that has one, its partner's in `old`."""
    partners: dict[int, int] = {}
    for key in _KEYS:
        taken = set(partners.values())
        waiting: dict[object, deque[int]] = defaultdict(deque)
        for at, use in enumerate(old):
            if at not in taken:
                waiting[key(use)].append(at)
        for at, use in enumerate(new):
            if at not in partners and (queue := waiting.get(key(use))):
                partners[at] = queue.popleft()
    return partners | dict(_edited_blocks(old, new, partners))


def _edited_blocks(
    old: Sequence[Use], new: Sequence[Use], partners: Mapping[int, int]
) -> Iterator[tuple[int, int]]:
    """A block whose code was edited is known only by where it stands among the others."""
    taken = set(partners.values())
    marks = [partners.get(at, -1 - at) for at in range(len(new))]
    for _, *span in SequenceMatcher(None, range(len(old)), marks, autojunk=False).get_opcodes():
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for at in range(*span[:2]):
            if at not in taken and old[at].session:
                waiting[old[at].session].append(at)
        for at in range(*span[2:]):
            if at not in partners and (queue := waiting.get(new[at].session)):
                yield at, queue.popleft()
