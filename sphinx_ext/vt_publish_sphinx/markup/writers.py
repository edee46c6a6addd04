"""What takes a tag's place, in HTML, Markdown and MediaWiki text.

All of it is ASCII, so it fits a page in any encoding, and a result's text stays text.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote, urlsplit

from vt_publish.answers import Answer, Grid, Part, Picture, Target
from vt_publish.html_tables import html_table
from vt_publish.labels import LISTS, TYPESET, as_text, label_of
from vt_publish.outputs import Text
from vt_publish_sphinx.headings import repeated_headings
from vt_publish_sphinx.markup.tags import Tag

_WIKI_WIDTH = "350"  # The original extension's.


class HtmlWriter:
    """Writes each result on one line, so that it may stand in a list, a quote or a table."""

    target: ClassVar[Target] = Target(formats=("png", "jpg", "svg"))
    table_class: ClassVar[str] = "vt-table"
    special: ClassVar[str] = r"""[&<>"']"""
    # Also what a table, a formula or a site generator's templates would take, even inside a tag.
    special_in_label: ClassVar[str] = r"""[&<>'|`$\\]|\{(?!["}])|(?<=\])[(\[]"""

    def __init__(
        self, address: Callable[[Path | str], str], newline: str, *, traceable: bool = True
    ) -> None:
        self.address, self.newline, self.traceable = address, newline, traceable
        self._first_with: dict[str, str] = {}  # The result whose label has these long lists.

    def write(self, tag: Tag, answer: Answer) -> str:
        if answer.reference.kind == "value":
            return self.value(tag, answer)
        pieces = [self.text(tag, answer.code)] if answer.code else []
        for part in answer.parts:
            if isinstance(part, Picture):
                pieces.append(self.picture(tag, answer, part))
            elif isinstance(part, Grid):
                pieces.append(self.table(tag, part))
            else:
                pieces.append(self.text(tag, _readable(part)))
        if not all(isinstance(part, Picture) for part in answer.parts):
            pieces += [self.link(tag, link)] if (link := self.link_of(answer)) else []
        written = (self.newline * 2 if tag.alone else " ").join(pieces)
        if not (label := self.label(answer)):
            return written
        # Markdown's own forms take no attributes, so the label says which elements it follows.
        return (
            f'{written}<span{label} data-vt-after="{" ".join(map(_element, answer.parts))}"></span>'
        )

    def label(self, answer: Answer) -> str:
        if not (self.traceable and answer.result and answer.parts):
            return ""
        label, shared = label_of(answer.result, answer.reference.display), ""
        if (lists := as_text({key: label[key] for key in LISTS})) in self._first_with:
            label = {key: value for key, value in label.items() if key not in LISTS}
            shared = f' data-vt-as="{self._first_with[lists]}"'
        self._first_with.setdefault(lists, answer.result.id)
        return f" data-vt-label='{_entities(self.special_in_label, as_text(label))}'{shared}"

    def link_of(self, answer: Answer) -> str | None:
        return answer.link and self.address(answer.link)

    def escape(self, text: str) -> str:
        return _entities(self.special, text)

    def value(self, tag: Tag, answer: Answer) -> str:
        return f"<span{_identity(answer)}{self.label(answer)}>{self.escape(answer.text)}</span>"

    def picture(self, tag: Tag, answer: Answer, picture: Picture) -> str:
        assert picture.path  # The target takes no interactive charts.
        display = answer.reference.display
        sides = {"width": display.width, "height": display.height}
        size = "".join(
            f' {side}="{length.removesuffix("px")}"'
            for side, length in sides.items()
            if length and _is_plain(length)
        )
        styles = [f"{side}: {n}" for side, n in sides.items() if n and not _is_plain(n)]
        size += f' style="{"; ".join(styles)}"' if styles else ""
        alt = self.escape(display.alt or answer.reference.label)
        image = f'<img src="{self.address(picture.path)}" alt="{alt}"{size}{_identity(answer)}/>'
        link = self.link_of(answer)
        return f'<a href="{_attribute(link)}">{image}</a>' if link else image

    def table(self, tag: Tag, grid: Grid) -> str:
        return html_table(grid, css_class=self.table_class, escape=self.escape)

    def text(self, tag: Tag, text: str) -> str:
        return f"<pre>{self.escape(text)}</pre>"

    def link(self, tag: Tag, link: str) -> str:
        return f'<a href="{_attribute(link)}">provenance</a>'


class MarkdownWriter(HtmlWriter):
    """Markdown's own forms where they can stand and say enough, and else HTML."""

    special = r"""[&<>"'\\`*_\[\]|~$!#{}]"""

    def picture(self, tag: Tag, answer: Answer, picture: Picture) -> str:
        display = answer.reference.display
        if tag.in_html or display.width or display.height or not picture.path:
            return super().picture(tag, answer, picture)
        alt = self.escape(display.alt or answer.reference.label)
        image = f"![{alt}]({self.address(picture.path)})"
        return f"[{image}]({_destination(link)})" if (link := self.link_of(answer)) else image

    def table(self, tag: Tag, grid: Grid) -> str:
        if tag.in_html or not tag.alone or grid.caption or len(grid.header) != 1:
            return super().table(tag, grid)
        header, *rows = (
            list(map(self.escape, row)) for row in (*repeated_headings(grid), *grid.rows)
        )
        rule = ["--:" if numeric else ":--" for numeric in grid.numeric]
        return self.newline.join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    def link(self, tag: Tag, link: str) -> str:
        plain = tag.alone and not tag.in_html
        return f"[provenance]({_destination(link)})" if plain else super().link(tag, link)


class WikiWriter(HtmlWriter):
    """A wiki shows uploaded images by name, and can link only to the web."""

    target = Target(pages=False)
    special = r"""[&<>"'\[\]{}|=~_:]"""
    special_in_label = r"""[&<>'\[\]{}|=~_]"""
    table_class = "wikitable"

    def link_of(self, answer: Answer) -> str | None:
        return answer.link if urlsplit(answer.link or "").scheme else None

    def picture(self, tag: Tag, answer: Answer, picture: Picture) -> str:
        assert picture.path
        self.address(picture.path)  # Copies it to where the author finds it, to upload it.
        display = answer.reference.display
        width = re.fullmatch(r"(\d+)(px)?", display.width or _WIKI_WIDTH)
        fields = [f"File:{picture.path.name}", f"{width[1] if width else _WIKI_WIDTH}px"]
        fields += [f"link={_destination(link)}"] if (link := self.link_of(answer)) else []
        return f"[[{'|'.join(fields)}|alt={self.escape(display.alt or answer.reference.label)}]]"

    def link(self, tag: Tag, link: str) -> str:
        return f"[{_destination(link)} provenance]"


WRITERS: dict[str, type[HtmlWriter]] = {
    "html": HtmlWriter,
    "markdown": MarkdownWriter,
    "wiki": WikiWriter,
}


def _entities(special: str, text: str) -> str:
    return re.sub(rf"{special}|[^ -~]", lambda found: f"&#{ord(found[0])};", text)


def _element(part: Part) -> str:
    if isinstance(part, Text):
        return "source" if part.type in TYPESET else "pre"
    return "img" if isinstance(part, Picture) else "table"


def _readable(part: Text) -> str:
    return (part.plain if part.type == "html" and part.plain else part.text).rstrip("\n")


def _is_plain(length: str) -> bool:
    """Whether an attribute can hold this length. Code hosts drop styles, and keep attributes."""
    return bool(re.fullmatch(r"\d+(px|%)?", length))


def _identity(answer: Answer) -> str:
    return f' data-vt-result="{answer.result.id}"' if answer.result else ""


def _destination(url: str) -> str:
    return quote(url, safe="%/:?#&=@+,;")


def _attribute(url: str) -> str:
    return _destination(url).replace("&", "&amp;")
