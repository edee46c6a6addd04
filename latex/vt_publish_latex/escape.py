"""Text as LaTeX that prints it as written, in every engine, font encoding and babel language."""

from __future__ import annotations

import re
import unicodedata

from vt_publish.glyphs import SUBSTITUTES

_SPECIAL = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # After \\ these would open an argument.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",  # LaTeX's default text fonts have no straight quote.
    "\u00a0": "~",
}
# Typewriter fonts have all of ASCII in its own place, and \char escapes babel's shorthands.
_TYPEWRITER = {
    **{char: f"{{\\char{ord(char)}}}" for char in '#$%&_{}\\^~<>|":;!?'},
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    " ": "\\ ",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


_NUMBER = re.compile(r"[<>]?[-+\u2212]?(\d[\d,]*\.?\d*|\.\d+)%?", re.ASCII)
_IN_NUMBER = {
    **{char: rf"\ensuremath{{{char}}}" for char in "<>-"},
    "\u2212": r"\ensuremath{-}",
    ",": "{,}",
    "%": r"\%",
}
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')")
_FULL_LINE = re.compile(r"(?>\\[a-zA-Z]+|\\.|.){0,3000} *")  # Of whole commands.
_GLYPH = re.compile(r"\\VTGlyph\{(.)\}\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")


def text(source: str) -> str:
    """One line of prose, or a table's cell."""
    return _translate(" ".join(filter(None, re.split(r"[ \t\r\n]", source))), _SPECIAL)


def typewriter(source: str) -> str:
    """One line for a typewriter font, with its spaces. Long words may break."""
    pieces = re.split(r"(?<=\S)(?=\S)", source) if re.search(r"\S{30}", source) else [source]
    return r"\hskip0pt{}".join(_translate(piece, _TYPEWRITER) for piece in pieces)


def folded(line: str) -> str:
    """TeX cannot read very long lines."""
    return "%\n".join(filter(None, _FULL_LINE.findall(line)))


def is_number(source: str) -> bool:
    return _NUMBER.fullmatch(source) is not None


def value(source: str) -> str:
    """As `text`, but a number gets a real minus sign, and is right in maths as well."""
    if is_number(source := source.strip()):
        return "".join(_IN_NUMBER.get(char, char) for char in source)
    return text(source)


def bare(source: str) -> str:
    """As `text`, but a number is left fit for siunitx, which reads a comma as a decimal point."""
    if is_number(source := source.strip()):
        return source.replace("%", r"\%").replace(",", "").replace("\u2212", "-")
    return text(source)


def string(source: str) -> str:
    """A name or message that vistrails.sty turns back into exactly these characters."""
    return re.sub(
        r"[\x00-\x1f\x7f\\{}%#~^$&]|(?<= ) ", lambda char: rf"\VTChar{{{ord(char[0])}}}", source
    )


def without_glyphs(latex: str, *, unicode_engine: bool) -> str:
    """Settle, without our package, what is printed for characters that a font may lack."""
    return _GLYPH.sub(
        lambda glyph: glyph[1] if unicode_engine and glyph[2].startswith("U+") else glyph[2], latex
    )


def _translate(source: str, special: dict[str, str]) -> str:
    source = unicodedata.normalize("NFC", source)
    return _LIGATURE.sub("{}", "".join(special.get(char) or _character(char) for char in source))


def _character(char: str) -> str:
    if unicodedata.category(char).startswith("C") or char in "\u2028\u2029":
        return ""
    if char.isspace():
        return " "
    if char.isascii():
        return char
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return rf"\VTGlyph{{{char}}}{{{SUBSTITUTES.get(char, f'U+{ord(char):04X}')}}}"
