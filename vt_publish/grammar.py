"""The text of a reference: option lists and values. Every document type shares it.

This module only splits text. `references` gives the pieces their meaning.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from vt_publish.errors import VtError

MAX_LENGTH = 20_000
MAX_DEPTH = 32

_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_QUOTES = {'"': '"', "'": "'"} | dict.fromkeys("“”„«", '“”»"') | dict.fromkeys("‘’‚", "‘’'")
_STRAIGHT = str.maketrans(
    dict.fromkeys("“”„«»", '"') | dict.fromkeys("‘’‚", "'") | {"\u2212": "-", "\u00a0": " "}
)


def straighten(text: str) -> str:
    """Undo the typography that editors apply to quotes, minus signs and spaces."""
    return text.translate(_STRAIGHT)


def _outermost(text: str, *, prose: bool) -> Iterator[tuple[int, str]]:
    """Yield the characters outside quotes and brackets, and the outermost closing brackets.

    In `prose` a quote opens only where a value starts, so `alt=Student's t` needs no escape, and
    only braces must pair up.
    """
    if len(text) > MAX_LENGTH:
        raise VtError(
            f"a reference is longer than {MAX_LENGTH} characters", "syntax", "Shorten it."
        )
    expected: list[str] = []
    quote, previous, escaped = "", ",", False
    for index, char in enumerate(text):
        if quote:
            if char in quote and not escaped:
                quote = ""
            escaped = char == "\\" and not escaped
        elif char in _QUOTES and (not prose or previous in ",=:{[("):
            quote = _QUOTES[char]
        elif char in _CLOSERS:
            expected.append(_CLOSERS[char])
            if len(expected) > MAX_DEPTH:
                raise VtError(f"brackets nest more than {MAX_DEPTH} deep", "syntax", "Use fewer.")
        elif char in "}])":
            while prose and char == "}" and expected and expected[-1] != "}":
                expected.pop()
            if expected and expected[-1] == char:
                expected.pop()
            elif char == "}" and prose:
                raise VtError(f'"{text}" has a }} too many', "syntax", "Remove it.")
            if not expected:
                yield index, char
        elif not expected:
            yield index, char
        if not char.isspace():
            previous = char
    if quote or expected:
        missing = "quote" if quote else expected[-1]
        raise VtError(f'"{text}" lacks a closing {missing}', "syntax", "Add it.")


def split_list(text: str) -> list[str]:
    """The items of a comma-separated list, without empty ones."""
    commas = [index for index, char in _outermost(text, prose=True) if char == ","]
    spans = zip([-1, *commas], [*commas, len(text)], strict=True)
    return [item for start, end in spans if (item := text[start + 1 : end].strip())]


def split_pairs(text: str) -> list[tuple[str, str | None]]:
    """The pairs of `a=1, b={2, 3}, c`. Values keep their braces; a bare key has None."""
    pairs: list[tuple[str, str | None]] = []
    for item in split_list(text):
        at = next((i for i, char in _outermost(item, prose=True) if char == "="), None)
        pairs.append((item, None) if at is None else (item[:at].strip(), item[at + 1 :].strip()))
    return pairs


def split_words(text: str) -> list[str]:
    """A script's arguments. Quotes group them, and a backslash stays, as Windows paths need."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    return list(words)


def unbrace(text: str) -> str:
    """Remove one pair of braces from around the whole text."""
    text = text.strip()
    if text.startswith("{") and next(_outermost(text, prose=True))[0] == len(text) - 1:
        return text[1:-1].strip()
    return text


def unquote(text: str) -> str:
    """Remove braces, and then quotes, from around the whole text."""
    text = unbrace(text)
    if len(text) > 1 and text[-1] in (closers := _QUOTES.get(text[0], "")):
        return text if set(text[1:-1]) & set(closers) else text[1:-1]
    return text


def split_options(text: str) -> dict[str, str]:
    """An option list as a mapping from lower-case keys. A bare flag has the empty value."""
    options: dict[str, str] = {}
    for key, value in split_pairs(text):
        key = key.casefold()
        if options.setdefault(key, value or "") != (value or ""):
            raise VtError(f'the option "{key}" is given twice', "syntax", "Keep one of them.")
    return options


def split_source(text: str) -> tuple[dict[str, str], str]:
    """Split `[filename=stats.py] mean:.2f` into its options and the rest."""
    text = text.strip()
    if not re.match(r"\[\s*\w+\s*=(?!=)", text):  # Else the bracket opens a Python list.
        return {}, text
    end = next(_outermost(text, prose=True))[0]
    return split_options(text[1:end]), text[end + 1 :].strip()


def split_value(text: str) -> tuple[str, str]:
    """Split a value, written as inside an f-string, into its expression and its format."""
    expression, spec = text, ""
    for index, char in _outermost(text, prose=False):
        if char == ":" and "::" not in text[max(index - 1, 0) : index + 2]:  # R has a::b.
            expression, spec = text[:index], text[index + 1 :]
            break
    expression = expression.strip()
    if conversion := re.fullmatch(r"(.+)!([rsa])", expression, re.DOTALL):
        function = {"r": "repr", "s": "str", "a": "ascii"}[conversion[2]]
        expression = f"{function}({conversion[1].strip()})"
    if not expression:
        raise VtError("a value has no expression", "syntax", "Write it like mean:.2f")
    return expression, spec.strip()
