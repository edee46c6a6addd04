"""Parameters' values as Python literals, in one spelling however they were given."""

from __future__ import annotations

import ast
import os
import re
from typing import Any

from vt_publish import grammar
from vt_publish.errors import VtError


def literal(text: str) -> str:
    """A parameter's value as a Python literal. Text that is no literal is a string."""
    text = text.strip()
    if text.casefold() in ("true", "false", "none"):
        return text.capitalize()
    for candidate in (text, grammar.straighten(text)):
        try:
            tree = ast.parse(candidate, mode="eval")
            value = ast.literal_eval(tree)
            # The repr of a list may not read back, or have its sets in another order each time.
            is_compound = isinstance(value, list | tuple | dict | complex)
            written = ast.unparse(tree) if is_compound else repr(value)
        except (ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError):
            continue
        if value is not ... and not isinstance(value, set):  # {5} is a braced value.
            return _readable(written)
    inner = grammar.unbrace(text)
    return repr(text) if inner == text else literal(inner)


def python_literal(name: str, value: Any) -> str:
    """A parameter's value that was given in Python."""
    value = value.tolist() if hasattr(value, "tolist") else value
    text = _readable(repr(os.fspath(value) if isinstance(value, os.PathLike) else value))
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        remedy = "Pass numbers, strings, or lists and dicts of them."
        message = f"the parameter {name} is not a literal: {text[:80]}"
        raise VtError(message, "bad-option", remedy) from None
    return text


def _readable(text: str) -> str:
    """Infinity's repr is no literal."""
    return re.sub(r"^(-?)inf$", r"\g<1>1e999", text)
