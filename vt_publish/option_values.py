"""Reading one option's value: as text, a list, a choice, a yes or no, a number or pairs.

`given` holds a reference's options as they were written. What each means is in `references`.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from vt_publish import grammar
from vt_publish.errors import VtError, suggest

_TRUTH = {
    **dict.fromkeys(("", "true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def text_of(given: Mapping[str, str], key: str) -> str | None:
    return grammar.unquote(given.get(key, "")) or None


def list_of(given: Mapping[str, str], key: str) -> list[str]:
    return [
        grammar.unquote(item) for item in grammar.split_list(grammar.unbrace(given.get(key, "")))
    ]


def choice_of(given: Mapping[str, str], key: str, choices: Collection[str]) -> str | None:
    value = text_of(given, key)
    if value is not None and value.casefold() not in choices:
        raise VtError(f"{key}={value} is not possible", "bad-option", suggest(value, choices))
    return value and value.casefold()


def flag_of(given: Mapping[str, str], key: str) -> bool:
    value = grammar.unquote(given.get(key, "false"))
    if value.casefold() not in _TRUTH:
        raise VtError(f"{key}={value} is not a yes or no", "bad-option", "Write true or false.")
    return _TRUTH[value.casefold()]


def number_of(given: Mapping[str, str], key: str) -> float | None:
    if (value := text_of(given, key)) is None:
        return None
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", value) or not float(value):
        raise VtError(f"{key}={value} is not a positive number", "bad-option", f"Write {key}=300.")
    return float(value)


def pairs_of(option: str, text: str) -> list[tuple[str, str]]:
    pairs = []
    for name, value in grammar.split_pairs(grammar.unbrace(text)):
        if value is None:
            remedy = f"Write {option}={{name=value}}, with quotes around a value that has a comma."
            raise VtError(f'"{name}" in {option}= has no value', "bad-option", remedy)
        pairs.append((name, value))
    return pairs


def arguments_of(text: str) -> tuple[str, ...]:
    try:  # Word processors turn a leading "--" into a long dash.
        words = grammar.split_words(grammar.straighten(grammar.unbrace(text)))
        return tuple(re.sub("^[\u2013\u2014]", "--", word) for word in words)
    except ValueError:
        raise VtError(f"args={text} lacks a closing quote", "bad-option", "Add it.") from None
