"""Each part of an answer as doctree nodes, in a form that the builder can show."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.environment import BuildEnvironment
from sphinx.util.images import get_image_size

from vt_publish.answers import Answer, Grid, Part, Picture
from vt_publish.labels import TYPESET
from vt_publish.outputs import Text
from vt_publish.project import relative
from vt_publish.results import digest
from vt_publish_sphinx.batch import Key
from vt_publish_sphinx.hosts import PIXELS_PER_INCH, Host
from vt_publish_sphinx.listings import listing
from vt_publish_sphinx.nodes import vt_html, vt_picture
from vt_publish_sphinx.tables import for_latex, grid_node, grid_text

_TREE_DEPTH = 20


def value_text(answer: Answer) -> str:
    if not answer.parts:
        return "??"
    return f"{answer.text} [out of date]" if answer.error else answer.text


def raw_html(html: str) -> nodes.raw:
    return nodes.raw("", html, format="html")


def register_image(env: BuildEnvironment, docname: str, path: Path) -> str:
    """Have Sphinx copy a file as it does a page's own images, and return its URI."""
    uri = relative(path, env.srcdir)
    env.images.add_file(docname, uri)
    return uri


@dataclass(frozen=True, slots=True, kw_only=True)
class PartWriter:
    """Makes the nodes of one answer."""

    env: BuildEnvironment
    host: Host
    key: Key
    layout: dict[str, Any]
    alt: str
    link: str | None
    captioned: bool
    in_table: bool

    def write(self, part: Part, number: int) -> list[nodes.Node]:
        if isinstance(part, Picture):
            return self._picture(part, number)
        return self._table(part) if isinstance(part, Grid) else self._text(part)

    def _table(self, grid: Grid) -> list[nodes.Node]:
        written: list[nodes.Node] = []
        if grid.caption and not self.captioned:  # A Styler's own caption takes no number.
            written.append(nodes.paragraph("", "", nodes.emphasis(grid.caption, grid.caption)))
        if self.in_table and not self.host.html:
            return [*written, listing(grid_text(grid), "none")]
        table = grid_node(grid, spans=self.host.spans)
        table["classes"] += self.layout.get("class", [])
        table.attributes |= {k: v for k, v in self.layout.items() if k in ("align", "width")}
        return [*written, *(for_latex(table, grid) if self.host.latex else [table])]

    def _picture(self, picture: Picture, number: int) -> list[nodes.Node]:
        still: list[nodes.Node] = [self._image(picture, picture.path)] if picture.path else []
        if not picture.html:
            return still
        html = picture.html  # The same chart may stand twice on a page.
        for name in set(re.findall(r'<div id="([\w-]+)"', html)):
            html = html.replace(name, f"{name}-{digest(self.key, number, length=6)}")
        live = raw_html(f'<div class="vt-live">{html}</div>')
        return [nodes.container("", *still, live, classes=["vt-interactive"])]

    def _image(self, picture: Picture, path: Path) -> nodes.Element:
        uri = register_image(self.env, self.key[0], path)
        options = {
            k: v for k, v in self.layout.items() if k in ("width", "height", "scale", "align")
        }
        image = vt_picture(uri=uri, candidates={"*": uri}, alt=self.alt, **options)
        image["classes"] += [*self.layout.get("class", []), "no-scaled-link"]
        if self.host.html and (size := _css_size(picture, path)):
            image["size"] = size
        if dense := picture.others.get(f"png@{self.host.target.dense}"):
            image["dense"] = register_image(self.env, self.key[0], dense)
        if self.link is None or not self.host.images:
            return image
        return nodes.reference("", "", image, refuri=self.link, internal="://" not in self.link)

    def _text(self, part: Text) -> list[nodes.Node]:
        if part.type == "json":
            data = json.loads(part.text)
            if self.host.target.interactive:
                return [raw_html(f'<div class="vt-json">{_tree(data)}</div>')]
            return [listing(json.dumps(data, indent=2, ensure_ascii=False), "json", "vt-output")]
        if part.type == "html":
            return [vt_html(html=part.text, plain=part.plain, inline=False)]
        if part.type == "markdown" or (
            part.type == "latex" and (self.host.maths or not part.plain)
        ):
            return self._typeset(part)
        text = part.plain if part.type == "latex" else part.text
        classes = ["vt-error" if part.type == "error" else "vt-output"]
        classes += ["vt-literal"] * (part.type not in TYPESET)
        return [listing(text.rstrip("\n"), "none", *classes)] if text.strip() else []

    def _typeset(self, part: Text) -> list[nodes.Node]:
        from vt_publish_sphinx.markdown import formula, from_markdown

        if part.type == "latex":
            single = re.fullmatch(
                r"\$+([^$]*)\$+|\\\[(.*)\\\]|([^$]*)", part.text.strip(), re.DOTALL
            )
            if single:
                return [formula(single[1] or single[2] or single[3] or "")]
        return from_markdown(part.text)


def _css_size(picture: Picture, path: Path) -> tuple[float, float] | None:
    """More pixels than usual make a picture sharper, not larger."""
    pixels = get_image_size(path)
    if not (picture.width and picture.height):
        return pixels
    size = (picture.width * PIXELS_PER_INCH, picture.height * PIXELS_PER_INCH)
    return min(size, pixels) if pixels and picture.format != "svg" else size


def _tree(data: object, label: str = "", depth: int = 0) -> str:
    """JSON as a tree that folds without a script."""
    if not isinstance(data, dict | list) or not data or depth == _TREE_DEPTH:
        return f"<div>{label}<code>{escape(json.dumps(data, ensure_ascii=False))}</code></div>"
    items = data.items() if isinstance(data, dict) else enumerate(data)
    rows = "".join(_tree(item, f"<b>{escape(str(key))}</b>: ", depth + 1) for key, item in items)
    shape = f"{{{len(data)}}}" if isinstance(data, dict) else f"[{len(data)}]"
    return f"<details{' open' * (depth == 0)}><summary>{label}{shape}</summary>{rows}</details>"
