"""The doctree nodes that stand for results, and how HTML writes them.

While a page is read, a placeholder carries its `entry`. The domain exchanges that for a `key`,
by which the answer is found when the page is written. Writers other than HTML take each node for
the standard one that it derives from.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from docutils import nodes

if TYPE_CHECKING:
    from sphinx.writers.html5 import HTML5Translator

STYLE_SHEET = "vt-publish.css"


class vt_result(nodes.container):
    """What a directive shows. Until it is filled, it holds the directive's layout options."""


class vt_value(nodes.inline):
    """What a role shows. Until it is filled, its text is the expression."""


class vt_html(nodes.Element):
    """The author's `html`, until it is known whether the builder can take it as it is."""


class vt_picture(nodes.image):
    """An image whose `size` in CSS pixels is known, perhaps with a `dense` second file."""


def ancestors(node: nodes.Element) -> Iterator[nodes.Element]:
    while node := node.parent:
        yield node


def visit_result(writer: HTML5Translator, node: vt_result) -> None:
    writer.body.append(writer.starttag(node, "div", CLASS="vt-result", **_identity(node)))


def depart_result(writer: HTML5Translator, node: vt_result) -> None:
    writer.body.append("</div>\n")


def visit_value(writer: HTML5Translator, node: vt_value) -> None:
    writer.body.append(writer.starttag(node, "span", "", CLASS="vt-value", **_identity(node)))


def depart_value(writer: HTML5Translator, node: vt_value) -> None:
    writer.body.append("</span>")


def visit_picture(writer: HTML5Translator, node: vt_picture) -> None:
    """Give the natural size even beside a relative one, so that the page does not jump."""

    def address(uri: str) -> str:
        return posixpath.join(writer.builder.imgpath, quote(writer.builder.images[uri]))

    scale = node.get("scale", 100) / 100
    attributes = {"src": address(node["uri"]), "alt": node["alt"]}
    if "size" in node:
        attributes["width"], attributes["height"] = (str(round(n * scale)) for n in node["size"])
    if "dense" in node:
        attributes["srcset"] = f"{address(node['dense'])} 2x"
    if "width" in node or "height" in node:
        sides = (f"{side}: {_css_length(node.get(side), scale)}" for side in ("width", "height"))
        attributes["style"] = "; ".join(sides)
    classes = f"vt-picture align-{node['align']}" if "align" in node else "vt-picture"
    writer.body.append(writer.emptytag(node, "img", "", CLASS=classes, **attributes))
    raise nodes.SkipNode


def _css_length(length: str | None, scale: float) -> str:
    found = re.fullmatch(r"([\d.]+)\s*(.*)", length or "")
    return f"{float(found[1]) * scale:g}{found[2] or 'px'}" if found else "auto"


def _identity(node: nodes.Element) -> dict[str, Any]:
    if "label" not in node:
        return {}
    from vt_publish.labels import as_text

    label = {k: v for k, v in node["label"].items() if k not in node.get("without", ())}
    return {"data-vt-result": label["result"], "data-vt-label": as_text(label)}
