"""Printed output and highlighted code, as lines of typewriter text that may wrap."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from vt_publish_latex import escape

COLOUR = "\\VTColor"
_SHORT_LINE = 40


def verbatim(text: str, mark: Callable[[str], str] = str) -> str:
    """`mark` encloses each line, or each word of one that may wrap onto the next page."""

    def marked(line: str) -> str:
        latex = escape.typewriter(line)
        pieces = latex.split("\\ ") if len(line) > _SHORT_LINE else [latex]
        return "\\ ".join(piece and mark(piece) for piece in pieces)

    return _block(map(marked, text.expandtabs().strip("\n").split("\n")))


def highlighted(code: str, language: str) -> str:
    from pygments.lexers import get_lexer_by_name
    from pygments.styles import get_style_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        return verbatim(code)
    style = get_style_by_name("default")
    lines = [""]
    for token, text in lexer.get_tokens(code.expandtabs(4)):
        while not style.styles_token(token) and token.parent is not None:
            token = token.parent
        colour = style.style_for_token(token)["color"]
        first, *rest = (_coloured(piece, colour) for piece in text.split("\n"))
        lines[-1] += first
        lines += rest
    return _block(lines[:-1])  # The lexer ends the code with a line end.


def _coloured(text: str, colour: str | None) -> str:
    if not colour or not text.strip():
        return escape.typewriter(text)
    rgb = ",".join(f"{channel / 255:.2f}" for channel in bytes.fromhex(colour))
    return f"{COLOUR}{{{rgb}}}{{{escape.typewriter(text)}}}"


def _block(lines: Iterable[str]) -> str:
    body = "".join(f"\\mbox{{}}{escape.folded(line)}\\par\n" for line in lines)
    return f"\\begin{{flushleft}}\\small\\ttfamily\\parskip=0pt\n{body}\\end{{flushleft}}"
