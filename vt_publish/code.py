"""When two pieces of code are the same: comments, blank lines and line ends do not count.

The answer must not depend on the version of Python that gives it, so this works on the text and
uses the tokenizer only to find comments and strings. Code that does not parse is compared whole.
"""

from __future__ import annotations

import ast
import io
import os
import re
import tokenize
import warnings

from vt_publish.results import digest

_MAGIC = re.compile(r"^([ \t]*+)(?:[\w., ]+=[ \t]*)?[%!](?!=).*$", re.MULTILINE)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_module(path: str | os.PathLike[str]) -> str:
    """Its text as Python would decode it, or nothing if Python could not."""
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, ValueError):
        return ""


def source_bytes(text: str) -> bytes:
    """What `read_module` reads as this text: UTF-8, unless it declares another encoding."""
    plain = text.encode()
    try:
        return text.encode(tokenize.detect_encoding(io.BytesIO(plain).readline)[0])
    except (SyntaxError, UnicodeError):  # No Python file was read as this.
        return plain


def parse(code: str) -> tuple[ast.Module, str] | None:
    """The tree of some Python, and the text that it is of: IPython's magics become `pass`."""
    if code.lstrip().startswith("%%"):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for text in (code, _MAGIC.sub(r"\1pass", code)):
            try:
                return ast.parse(text), text
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
    return None


def normalise(code: str) -> str:
    """Python without what cannot change its meaning."""
    code = unix_lines(code)
    lines = code.split("\n")
    in_strings: set[int] = set()
    if re.search(r"#|'''|\"\"\"|\\\n|%%", code):
        if (parsed := parse(code)) is None:
            return code.strip("\n")
        for token in tokenize.generate_tokens(io.StringIO(parsed[1]).readline):
            row, column = token.start
            if token.type == tokenize.COMMENT:
                lines[row - 1] = lines[row - 1][:column]
            in_strings.update(range(row, token.end[0]))
    kept = (
        line if row in in_strings else line.rstrip() or None for row, line in enumerate(lines, 1)
    )
    return "\n".join(line for line in kept if line is not None)


def code_digest(code: str) -> str:
    return digest(normalise(code))
