"""Code and text as highlighted blocks."""

from __future__ import annotations

import re

from docutils import nodes


def listing(code: str, language: str, *classes: str) -> nodes.literal_block:
    """A block of code. `force` keeps the lexer quiet about what it cannot read."""
    lexer = _lexer(language)
    if lexer == "python" and re.search(r"^[ \t]*[%!]", code, re.MULTILINE):
        lexer = "ipython3"
    return nodes.literal_block(code, code, language=lexer, force=True, classes=list(classes))


def _lexer(language: str) -> str:
    """The lexer for a language, or for a kernel as they are commonly named: ir, julia-1.10."""
    if language in ("none", "python", "pycon", "json"):
        return language
    from pygments.lexers import get_all_lexers

    known = {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}
    name = re.split(r"[^a-z]", language := language.casefold())[0]
    candidates = (language, name, name.removeprefix("i"), name.removeprefix("x"))
    return next((candidate for candidate in candidates if candidate in known), "none")
