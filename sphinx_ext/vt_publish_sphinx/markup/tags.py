"""Find the `<vistrail .../>` tags of a page, leaving out those that are shown as code.

Parsers do not say where a thing stood. So each candidate is renamed to a numbered element, the
page is taken through its own parser, and the elements that come out live are the tags.
"""

from __future__ import annotations

import html
import re
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import count
from pathlib import Path

from vt_publish.errors import Location, VtError
from vt_publish.references import Reference, make_reference

_SYNTAXES = {".html": "html", ".htm": "html", ".wiki": "wiki", ".mediawiki": "wiki"}
_OPENING = re.compile(r"<vistrail(?![\w:.-])", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""\s*+([\w-]++)(?:\s*=\s*("[^"]*"|'[^']*'|[“„”][^“”]*[”“]|‘[^’]*’|(?:(?!/>)[^\s"'<>])++))?"""
)
_CLOSING = re.compile(r"\s*/>|[ \t]*>(?:\s*</vistrail\s*>)?", re.IGNORECASE)
_LITERAL = {"pre", "code", "samp", "kbd", "script", "style", "textarea", "title", "xmp"}
_WIKI_LITERAL = {"nowiki", "syntaxhighlight", "source", "math"}
_LENGTH = re.compile(r"\d{1,6}(\.\d{1,6})?(px|%|em|rem|cm|mm|in|pt)?")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=\w+:).*?\n(---|\.\.\.)[ \t]*\n", re.DOTALL)


@dataclass(frozen=True, slots=True, kw_only=True)
class Tag:
    start: int
    end: int
    reference: Reference | None = None
    error: VtError | None = None
    in_html: bool = False  # In Markdown: inside a block of HTML, where Markdown means nothing.
    alone: bool = False  # It is a paragraph of its own, at the left margin.


@dataclass(frozen=True, slots=True)
class Page:
    text: str  # Encodes back to the file's bytes, whatever those were.
    syntax: str
    newline: str
    tags: list[Tag]


def read_page(path: Path) -> Page:
    text = path.read_bytes().decode("utf-8", "surrogateescape")
    if "\0" in text:
        raise VtError("the file is not UTF-8", "encoding", "Save it as UTF-8.", Location(str(path)))
    syntax = _SYNTAXES.get(path.suffix.casefold(), "markdown")
    live = _live(text, syntax)
    tags: list[Tag] = []
    line, position = 1, 0
    for number, found in enumerate(_OPENING.finditer(text)):
        if number in live and not (tags and found.start() < tags[-1].end):
            line, position = line + text.count("\n", position, found.start()), found.start()
            tags.append(_tag(text, found, Location(str(path), line), syntax, in_html=live[number]))
    return Page(text, syntax, "\r\n" if "\r\n" in text else "\n", tags)


def _tag(text: str, opening: re.Match[str], origin: Location, syntax: str, *, in_html: bool) -> Tag:
    start, end, pairs = opening.start(), opening.end(), []
    while found := _ATTRIBUTE.match(text, end):
        value, end = found[2] or "", found.end()
        value = value[1:-1] if value[:1] in "\"'“„”‘" else value
        pairs.append((found[1].casefold(), html.unescape(re.sub(r"\s*\n\s*", " ", value))))
    try:
        if not (closing := _CLOSING.match(text, end)):
            remedy = 'Write it like <vistrail filename="plots.py"/>, with quotes around each value.'
            raise VtError("this tag cannot be read", "syntax", remedy)
        end = closing.end()
        reference = _reference(pairs, origin, trusted=syntax != "wiki")
    except VtError as error:
        return Tag(start=start, end=end, error=error.at(origin))
    before, after = text[max(start - 80, 0) : start], text[end : end + 80]
    alone = bool(
        re.search(r"(\A\ufeff?|\n[ \t\r]*\n)\Z", before)
        and re.match(r"\s*\Z|[ \t\r]*\n[ \t\r]*\n", after)
    )
    return Tag(start=start, end=end, reference=reference, in_html=in_html, alone=alone)


def _reference(pairs: list[tuple[str, str]], origin: Location, *, trusted: bool) -> Reference:
    options: dict[str, str] = {}
    for name, value in pairs:
        if options.setdefault(name, value) != value:
            raise VtError(f'the option "{name}" is given twice', "syntax", "Keep one of them.")
    for side in ("width", "height"):
        if side in options and not _LENGTH.fullmatch(options[side]):
            raise VtError(
                f'"{options[side]}" is no {side}', "bad-option", "Write it like 400 or 80%."
            )
    expression = options.pop("value", None)
    reference = make_reference(
        options,
        origin=origin,
        folder=Path(origin.file).absolute().parent,
        kind="source" if expression is None else "value",
        code=expression or "",
        trusted=trusted,
        extra=("value",),
    )
    if reference.source is None:
        raise VtError("the tag names no source", "no-source", 'Add filename="stats.py".')
    return reference


def _live(text: str, syntax: str) -> dict[int, bool]:
    """By number, the candidates that are tags, and whether each stands in a block of HTML."""
    numbers = count()
    text = _OPENING.sub(lambda _: f"<vistrail-{next(numbers)}/>", text)
    if not next(numbers):
        return {}
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if syntax == "html":
        return dict.fromkeys(_Scanner(_LITERAL).scan(text), True)
    if syntax == "wiki":  # A line that starts with a space is preformatted.
        text = re.sub(r"(?m)^ .*", lambda line: line[0].replace("<vistrail-", "vistrail-"), text)
        return dict.fromkeys(_Scanner(_LITERAL | _WIKI_LITERAL).scan(text), False)

    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    # Alone on its line, a bare element would start a block of HTML, which a tag's result does not.
    tokens = parser.parse(re.sub(r"(<vistrail-\d+/>)", r"\1.", _FRONT_MATTER.sub("", text)))
    blocks = "".join(token.content for token in tokens if token.type == "html_block")
    in_html = set(map(int, re.findall(r"<vistrail-(\d+)/>", blocks)))
    page = parser.renderer.render(tokens, parser.options, {})
    return {number: number in in_html for number in _Scanner(_LITERAL).scan(page)}


class _Scanner(HTMLParser):
    def __init__(self, literal: set[str]) -> None:
        super().__init__()
        self._literal = literal
        self._inside: str | None = None
        self._found: list[int] = []

    def scan(self, text: str) -> list[int]:
        self.feed(text)
        self.close()
        return self._found

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if self._inside is None and tag in self._literal:
            self._inside = tag

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = None

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        if self._inside is None and (found := re.fullmatch(r"vistrail-(\d+)", tag)):
            self._found.append(int(found[1]))
