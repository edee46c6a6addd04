"""The results in a web page, a built Markdown file, or a folder of pages.

An element with `data-vt-label` holds a result, or with `data-vt-after` follows its elements. With
`data-vt-as` it has the inputs and packages of that earlier result. The only other files that are
opened are our own images beside the page, and those only to compare.
"""

from __future__ import annotations

import base64
import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import lxml.etree
import lxml.html
from lxml.html import HtmlElement

from vt_publish.answers import Target
from vt_publish.labels import LISTS
from vt_publish.project import relative
from vt_publish.tracing.found import Figure, Found, parse, read_file

_LABEL = "data-vt-label"
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CLASSES = {"img": "vt-picture", "table": "vt-table", "div": "vt-literal"}
_DENSE = 200
_OUR_IMAGE = re.compile(
    r"(\./|\.\./)*(_images|vistrails-images/[^/\\]+|[^/\\:]+_files)/[0-9a-f]{16,18}\.(png|jpg|svg)"
)


def read(path: Path, contents: bool) -> list[Found]:
    if not path.is_dir():
        return list(_Page(path, "").results(contents))
    pages = (_Page(page, relative(page, path)) for page in _pages(path))
    return [found for page in pages for found in page.results(contents)]


def _pages(site: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(site):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(folder, name) for name in sorted(names))
        for path in paths:
            is_page = path.suffix.casefold() in (".html", ".htm", ".xhtml")
            if is_page and path.is_file() and not path.is_symlink():
                yield path


class _Page:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name

    def results(self, contents: bool) -> Iterator[Found]:
        data = read_file(self.path)
        if _LABEL.encode() not in data:
            return
        if self.path.suffix.casefold() in (".md", ".markdown", ".mdx"):
            from markdown_it import MarkdownIt

            html = MarkdownIt("commonmark").enable("table").render(data.decode(errors="replace"))
            data = html.encode("ascii", "xmlcharrefreplace")
        root = lxml.etree.fromstring(data, lxml.html.HTMLParser(huge_tree=True))
        lists, heading = _shared_lists(root), ""
        earlier: list[HtmlElement] = []
        for element in () if root is None else root.iter(lxml.etree.Element):
            if element.tag in _HEADINGS:
                heading = " ".join(_text(element).split()).rstrip("¶# ")
            elif element.tag in ("img", "table", "pre"):
                earlier.append(element)
            if (label := element.get(_LABEL)) is None:
                continue
            place = ", ".join(filter(None, [self.name, heading and f'under "{heading}"']))
            target = Target(formats=("png", "jpg", "svg"), interactive=True, pages=False)
            found = Found(
                place=place or "the page",
                file=self.name,
                heading=heading,
                host="web",
                target=target,
            )
            sharer = element.get("data-vt-as") or element.get("data-vt-result", "")
            if found.labelled(label, lists.get(sharer)).label and found.id not in lists:
                lists[str(found.id)] = {k: v for k, v in parse(label).items() if k in LISTS}
            if contents:
                self._fill(found, element, earlier)
            yield found

    def _fill(self, found: Found, element: HtmlElement, earlier: list[HtmlElement]) -> None:
        if kinds := element.get("data-vt-after", "").split():
            own = earlier[-len(kinds) :]
            parts = [item for item, kind in zip(own, kinds, strict=False) if kind != "source"]
            found.around = " ".join(map(_text, own))
        elif element.tag == "span":
            found.around = _text(element)
            found.texts, parts = [found.around] if found.around.strip() else [], []
        else:
            found.around, parts = " ".join(element.itertext()), list(_parts(element))
        for part in parts:
            if part.tag == "img":
                self._add_picture(found, part)
            elif part.tag == "table":
                found.texts += map(_text, part.iter("th", "td"))
            elif (text := _text(part)).strip():
                found.texts.append(text)

    def _add_picture(self, found: Found, image: HtmlElement) -> None:
        addresses = {"": image.get("src", "")}
        if image.get("srcset"):
            addresses[f"png@{_DENSE}"] = image.get("srcset", "").removesuffix(" 2x")
            found.target = Target(formats=found.target.formats, dense=_DENSE, interactive=True)
        files = []
        for rendition, address in addresses.items():
            name = unquote(address)
            if inline := re.fullmatch(r"data:image/[\w+]+;base64,([\w+/]*)=*", address, re.ASCII):
                with contextlib.suppress(ValueError):
                    files.append(Figure(base64.b64decode(f"{inline[1]}=="), rendition))
                    continue
            if not _OUR_IMAGE.fullmatch(name):
                found.faults.append(f"the page shows another file in its place, {address[:100]}")
            elif os.path.isfile(path := self.path.parent / name) and not path.is_symlink():
                files.append(Figure(read_file(path), rendition))
            else:
                files.append(Figure(None, rendition, f"{name} did not come with the page"))
        found.pictures.append(files)


def _parts(result: HtmlElement) -> Iterator[HtmlElement]:
    """Leaves out the author's caption, and the pictures and tables inside typeset output."""
    for element in result.iter(*_CLASSES):
        if _CLASSES[str(element.tag)] in element.get("class", "").split():
            yield element


def _shared_lists(root: HtmlElement | None) -> dict[str, dict[str, Any]]:
    lists: dict[str, dict[str, Any]] = {}
    for script in () if root is None else root.find_class("vt-results"):
        with contextlib.suppress(ValueError, TypeError, KeyError):
            for item in parse(script.text or "")["results"]:
                own = lists[item["as"]] if "as" in item else item
                lists[item["result"]] = {**own, "result": item["result"]}
    return lists


def _text(element: HtmlElement) -> str:
    return str(element.text_content())
