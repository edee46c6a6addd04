"""A sweep's dimensions: reading lists and ranges, and the points that they span.

The dimensions with several values are, in order, the rows, columns, sheets and time. Points are
counted before any value is made, so that a slip such as `1..1000000000` is refused at once.
"""

from __future__ import annotations

import ast
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from vt_publish import grammar
from vt_publish.errors import VtError
from vt_publish.literals import literal
from vt_publish.references import Dimension as Dimension

MOST_POINTS = 2000
MOST_DIMENSIONS = 4

_NUMBER = re.compile(r"[-+]?(\d{1,18}(\.\d{1,18})?|\.\d{1,18})([eE][-+]?\d{1,2})?")
_RANGE = re.compile(  # Spaces are taken only from where they start, so the time is linear.
    r"(?s)(?P<start>.*?)(?<!\s)\s*+(?P<dots>\.{2,}|…)\s*+(?P<end>.*?)"
    r"((?:(?<!\s)\s++)?:\s*+(?P<count>.*))?"
)
_NOT_A_RANGE = re.compile(r"""^["'“”„«‘’‚\[({]|[/\\]""")  # Quoted, bracketed, or a path.
_FORMS = "Write 2019..2022 for whole numbers, or 0..1:5 for five even steps. Put text in quotes."

_Run = tuple[int, Iterable[str]]  # How many values, and those, made only when asked for.


def parse(pairs: Iterable[tuple[str, str]]) -> tuple[Dimension, ...]:
    """From names and their values as typed: `a, b`, `[a, b]`, `2019..2022` or `0..1:5`."""
    runs = [(name, _runs(name, text)) for name, text in pairs]
    check_size([(name, sum(count for count, _ in parts)) for name, parts in runs])
    return tuple(
        (name, tuple(dict.fromkeys(value for _, values in parts for value in values)))
        for name, parts in runs
    )


def check_size(sizes: Sequence[tuple[str, int]]) -> None:
    """Refuse dimensions, given as names and lengths, that make no sweep or too large a one."""
    seen = set()
    for name, size in sizes:
        if name in seen:
            remedy = f"Give all its values at once: {name}=1,2"
            raise VtError(f'the parameter "{name}" is given twice', "bad-option", remedy)
        if not size:
            raise VtError(f'"{name}" has no values', "bad-range", f"Write {name}=[1, 2].")
        seen.add(name)
    long = [(name, size) for name, size in sizes if size > 1]
    if len(long) > MOST_DIMENSIONS:
        raise VtError(
            f"the sweep has {len(long)} dimensions, and the limit is {MOST_DIMENSIONS}",
            "too-many-dimensions",
            f"Give a single value to some of {', '.join(name for name, _ in long)}.",
        )
    if (count := math.prod(size for _, size in long)) > MOST_POINTS:
        factors = " x ".join(f"{size} of {name}" for name, size in long)
        raise VtError(
            f"the sweep has {count} points ({factors}), and the limit is {MOST_POINTS}",
            "too-many-points",
            "Take fewer values, or split it into several sweeps.",
        )


def varying(dimensions: Iterable[Dimension]) -> list[Dimension]:
    return [(name, values) for name, values in dimensions if len(values) > 1]


def points(dimensions: Sequence[Dimension]) -> list[dict[str, str]]:
    """The literals of each point, by name. The last dimension varies fastest."""
    names = [name for name, _ in dimensions]
    combinations = itertools.product(*(values for _, values in dimensions))
    return [dict(zip(names, values, strict=True)) for values in combinations]


def as_text(dimensions: Iterable[Dimension]) -> str:
    """As it would stand inside `sweep={...}`."""
    return ", ".join(f"{name}=[{', '.join(values)}]" for name, values in dimensions)


def shown(value: str) -> str:
    """A literal as a label has it."""
    plain = ast.literal_eval(value)
    if isinstance(plain, float) and len(value) > 12:
        return f"{plain:.6g}"
    return plain if isinstance(plain, str) else value


def label(name: str, value: str) -> str:
    return f"{name} = {shown(value)}"


def _runs(name: str, text: str) -> list[_Run]:
    try:
        items = grammar.split_list(text)
        if len(items) == 1 and items[0][0] + items[0][-1] in ("[]", "{}") and _is_list(items[0]):
            items = grammar.split_list(items[0][1:-1])
    except VtError as error:
        raise VtError(
            f"in the values of {name}, {error.message}", "bad-range", error.remedy
        ) from None
    runs, end = [], 0
    for item in items:
        start = text.index(item, end)
        end = start + len(item)
        found = None if _NOT_A_RANGE.search(item) else _RANGE.fullmatch(grammar.straighten(item))
        runs.append(_range(found, f"{name}={text}", len(name) + 1 + start) if found else _one(item))
    return runs


def _is_list(text: str) -> bool:
    return text[0] == "[" or not literal(text).startswith("{")


def _one(item: str) -> _Run:
    return 1, [literal(item)]


def _range(found: re.Match[str], whole: str, offset: int) -> _Run:
    def malformed(fact: str, place: int) -> VtError:
        column = offset + place
        message = f'the range "{found[0]}" {fact}, at column {column + 1} of {whole}'
        return VtError(message, "bad-range", f"{whole}\n{' ' * column}^\n{_FORMS}")

    if found["dots"] != "..":
        raise malformed("needs two dots", found.start("dots"))
    for part in ("start", "end"):
        if not _NUMBER.fullmatch(found[part]):
            raise malformed(f"needs a number at its {part}", found.start(part))
    start, end = Fraction(found["start"]), Fraction(found["end"])
    whole_ends = all(found[part].lstrip("+-").isdecimal() for part in ("start", "end"))
    if found["count"] is None:
        if not whole_ends:
            raise malformed("needs a count", found.end())
        count = int(abs(end - start)) + 1
    elif not re.fullmatch("[0-9]{1,18}", found["count"]) or int(found["count"]) < 2:
        raise malformed("needs a count of 2 or more", found.start("count"))
    else:
        count = int(found["count"])
    return count, _evenly(start, (end - start) / max(count - 1, 1), count, whole_ends)


def _evenly(start: Fraction, step: Fraction, count: int, whole_ends: bool) -> Iterator[str]:
    """Fractions keep 0.3 from becoming 0.30000000000000004."""
    kind = int if whole_ends and step.denominator == 1 else float
    return (repr(kind(start + step * place)) for place in range(count))
