"""The text of a query. All its terms must hold; a minus sign turns one round."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from vt_publish.errors import VtError, suggest
from vt_publish.grammar import straighten

FIELDS = ("user", "tag", "notes", "module", "package", "code", "log", "before", "after")
MOST_CHARACTERS = 2000

_TEXT = r"""(?:"[^"]*"|'[^']*'(?!\S)|(?:[^\s"]|(?<=[(\[])"[^"]*")+)"""
_NAME = r"""(?:"[^"]*"|[^\W\d][\w.]*)"""
_TERM = re.compile(
    rf"""(?P<minus>-(?=[^\s\d]))?(?:
        (?P<field>[^\W\d]\w*):(?!//)\s*(?P<argument>{_TEXT})?
      | (?P<name>{_NAME})\s*(?P<sign>[<>!=]=|[<>=~])\s*(?P<value>(?![<>=~]){_TEXT})?
      | (?P<word>(?![<>=~]|!=){_TEXT})
    )(?=\s|$)""",
    re.VERBOSE,
)
_AGO = re.compile(r"(\d{1,4}) *(day|week|month|year)s? +ago")
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}


class Term(NamedTuple):
    """`field` is one of FIELDS, "" for a plain word, or "parameter" for `name sign text`."""

    field: str
    text: str  # In lower case. A date is as much of an ISO date as was given.
    negated: bool = False
    name: str = ""
    sign: str = ""


def parse_query(text: str) -> list[Term]:
    if len(text) > MOST_CHARACTERS:
        message = f"the query is longer than {MOST_CHARACTERS} characters"
        raise VtError(message, "bad-query", "Shorten it.")
    text, terms, at = straighten(text), [], 0
    while start := re.compile(r"\S").search(text, at):
        try:
            if (found := _TERM.match(text, start.start())) is None:
                is_open = text.count('"', start.start()) % 2
                raise ValueError(
                    *("a quote is not closed", "Close it.")
                    if is_open
                    else ("this is no term", "Write words, user:NAME or year>2020; quote the rest.")
                )
            terms += [] if found[0] == "AND" else [_term(found)]
        except ValueError as error:
            fact, remedy = error.args
            pointer = f"{' '.join(text.splitlines())}\n{' ' * start.start()}^"
            message = f"at column {start.start() + 1} of the query, {fact}"
            raise VtError(message, "bad-query", remedy, detail=pointer) from None
        at = found.end()
    return terms


def _term(found: re.Match[str]) -> Term:
    negated, field = bool(found["minus"]), (found["field"] or "").casefold()
    if found[0] in ("OR", "NOT"):
        remedy = "Every term must hold, and -term must not. Put a word to look for in quotes."
        raise ValueError(f"there is no {found[0]}", remedy)
    if found["word"]:
        return Term("", _bare(found["word"]), negated)
    if found["sign"]:
        sign, value = found["sign"].replace("==", "="), found["value"]
        if value is None:
            raise ValueError(f"{found['name']}{sign} has no value", "Write it like year>2020.")
        if sign[0] in "<>" and number(_bare(value)) is None:
            raise ValueError(f'"{value}" is not a number', f"Only numbers compare with {sign}.")
        return Term("parameter", _bare(value), negated, _bare(found["name"]), sign)
    field = {"note": "notes", "tags": "tag", "name": "tag"}.get(field, field)
    if field not in FIELDS:
        raise ValueError(f'there is no field "{field}"', suggest(field, FIELDS, "fields"))
    if found["argument"] is None:
        raise ValueError(f"{field}: has no value", "Give one, or * for any.")
    value = _bare(found["argument"])
    return Term(field, _date(value) if field in ("before", "after") else value, negated)


def _bare(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return (text[1:-1] if is_quoted else text).casefold()


def number(text: str) -> float | None:
    try:
        return None if math.isnan(value := float(text)) else value
    except ValueError:
        return None


def is_same(wanted: Sequence[str], given: Sequence[str]) -> bool:
    """Numbers compare by value, and (1, 2) is the same as the two parameters 1 and 2."""

    def values(texts: Sequence[str]) -> list[object]:
        parts = (part.strip("()[] '\"") for text in texts for part in text.split(","))
        return [part if number(part) is None else number(part) for part in parts]

    return values(wanted) == values(given)


def _date(text: str) -> str:
    ago = _AGO.fullmatch({"today": "0 days ago", "yesterday": "1 day ago"}.get(text, text))
    try:
        if ago:
            span = datetime.timedelta(int(ago[1]) * _DAYS[ago[2]])
            return (datetime.datetime.now(datetime.UTC) - span).date().isoformat()
        given = text.upper().replace("/", "-").replace(" ", "T").removesuffix("Z")
        if not re.fullmatch(r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d)?)?)?)?", given):
            raise ValueError
        datetime.datetime.fromisoformat(given + "0000-01-01"[len(given) :])
    except (ValueError, OverflowError):
        remedy = 'Write 2021, 2021-03, 2021-03-15, yesterday or "2 weeks ago".'
        raise ValueError(f'"{text}" is not a date', remedy) from None
    return given
