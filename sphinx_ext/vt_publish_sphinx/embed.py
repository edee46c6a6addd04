"""Put answers in the place of placeholders, just before a page is written.

The stored doctrees hold no results. So one doctree serves every builder, and a page whose data
changed is written again without being read again.
"""

from __future__ import annotations

import re
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

from vt_publish.answers import Answer, Grid, Part, Picture
from vt_publish.labels import FORMAT, LISTS, as_text, label_of
from vt_publish.outputs import Text
from vt_publish_sphinx import glyphs
from vt_publish_sphinx.domain import ResultsDomain
from vt_publish_sphinx.hosts import Host
from vt_publish_sphinx.listings import listing
from vt_publish_sphinx.marks import Marks, mark_block
from vt_publish_sphinx.nodes import ancestors, vt_html, vt_picture, vt_result, vt_value
from vt_publish_sphinx.outline import is_table
from vt_publish_sphinx.parts import PartWriter, raw_html, register_image, value_text

_PLACEHOLDERS = (vt_result, vt_value, vt_html)
_WIDGET = re.compile(r"<(script|details|input)\b", re.IGNORECASE)  # It hides much of its text.
_NAMELESS = re.compile(r"<[\w.]+( object)?( at 0x\w+)?>")


class EmbedResults(SphinxPostTransform):
    default_priority = 5  # Sphinx's own transforms must see the images, tables and code.

    def run(self, **kwargs: Any) -> None:
        self.site = ResultsDomain.of(self.env).site
        self.site.embedded.add(self.env.docname)
        found = list(self.document.findall(lambda node: isinstance(node, _PLACEHOLDERS)))
        if (host := self.site.host) is None or not (found or host.latex):
            return
        self.shown: list[nodes.Node] = []
        self.host: Host = host
        for node in found:  # Values come first, since a caption is also its picture's alt text.
            if isinstance(node, vt_value) and "key" in node:
                self._value(node)
        for node in found:
            if isinstance(node, vt_result) and "key" in node:
                self._result(node)
        for node in list(self.document.findall(vt_html)):
            written = self._html(node)
            node.parent.replace(node, written)
            self.shown += written
        if host.latex:
            self.shown += self.document.findall(_is_quoted)
            glyphs.declare(self.site.app, "".join(node.astext() for node in self.shown))

    def _answer(self, node: nodes.Element) -> Answer:
        answer = self.site.resolved[node["key"]]
        if node["key"][0] != self.env.docname:
            self.site.borrowers.add(self.env.docname)
        if answer.result and answer.parts and self.site.traceable:
            node["label"] = label_of(answer.result, answer.reference.display)
        return answer

    def _value(self, node: vt_value) -> None:
        answer = self._answer(node)
        part = None if answer.error or not answer.parts else answer.parts[0]
        if isinstance(part, Text) and part.type == "latex" and self.host.maths:
            node[:] = [nodes.math(part.text, part.text.strip("$"))]
        else:
            node[:] = [nodes.Text(value_text(answer))]
        self.shown.append(node)
        if self.host.latex and "label" in node:
            node["marks"] = Marks(node["label"], raw=isinstance(node[0], nodes.math))

    def _result(self, node: vt_result) -> None:
        answer = self._answer(node)
        frame = node.parent if isinstance(node.parent, nodes.figure | nodes.table) else None
        caption = frame.next_node(nodes.caption) if frame else None
        link = self.site.link(self.env.docname, answer)
        writer = PartWriter(
            env=self.env,
            host=self.host,
            key=node["key"],
            layout=node["layout"],
            alt=answer.reference.display.alt
            or (caption.astext() if caption else _default_alt(answer)),
            link=link,
            captioned=frame is not None,
            in_table=any(isinstance(outer, nodes.entry) for outer in ancestors(node)),
        )
        pieces = [(part, writer.write(part, number)) for number, part in enumerate(answer.parts)]
        for part, written in pieces:
            if isinstance(part, Text):
                self._adopt_images(written, answer.reference.folder)
        notice = _notice(answer)
        body = [*(item for _, written in pieces for item in written), *notice]
        if frame is not None and caption is not None:
            kinds = {type(part) for part in answer.parts}
            main = Grid if is_table(answer) else Picture if Picture in kinds else Text
            inner = [item for part, written in pieces if isinstance(part, main) for item in written]
            body = self._captioned(frame, caption, body, inner or notice)
        if answer.code and answer.reference.source:  # The page's own code is listed as it is read.
            language = answer.result.records[-1].language if answer.result else "none"
            body.insert(0, listing(answer.code, language, "vt-code"))
        if self.host.latex and "label" in node:
            body[:0] = _marked(node["label"], pieces, writer)
        if link and self.host.website and answer.parts:
            anchor = f'<a href="{escape(link)}" title="How this result was made">provenance</a>'
            body.append(raw_html(f'<p class="vt-link">{anchor}</p>'))
        self.shown += body
        self._place(frame or node, node, body)

    def _captioned(
        self,
        frame: nodes.Element,
        caption: nodes.caption,
        body: list[nodes.Node],
        inner: list[nodes.Node],
    ) -> list[nodes.Node]:
        """Give the caption to the first table, or to a figure around the `inner` nodes."""
        legend = [child for child in frame if isinstance(child, nodes.legend)]
        tables = [item for item in inner if isinstance(item, nodes.table)]
        if isinstance(frame, nodes.table) and tables:
            tables[0].update_all_atts(frame)
            tables[0].insert(0, nodes.title(caption.rawsource, "", *caption.children))
            return [*body, *(child for part in legend for child in part.children)]
        content = inner if self.host.images else map(_paragraph, inner)
        figure = nodes.figure("", *(content if inner else [nodes.paragraph()]), caption, *legend)
        figure.update_all_atts(frame)
        at = body.index(inner[0]) if inner else len(body)
        rest = [item for item in body[at:] if not any(item is other for other in inner)]
        return [*body[:at], figure, *rest]

    def _place(self, old: nodes.Element, node: vt_result, body: list[nodes.Node]) -> None:
        if self.host.html and (body or node["ids"]):
            block = vt_result("", *body, ids=node["ids"], classes=node["classes"])
            if block.next_node(lambda item: isinstance(item, vt_picture | nodes.table)) is None:
                block["classes"] += node["layout"].get("class", [])
            if "label" in node:
                block["label"] = node["label"]
            body = [block]
        elif not self.host.html:  # Other writers start a new paragraph only when they are told to.
            body = [_paragraph(item, latex=self.host.latex) for item in body]
        old.parent.replace(old, body)

    def _html(self, node: vt_html) -> list[nodes.Node]:
        html, plain = node["html"], node.get("plain") or ""
        if self.host.target.interactive:
            is_output = "plain" in node  # In Markdown, an element may end in a later block.
            return [raw_html(f'<div class="vt-html">{html}</div>' if is_output else html)]
        if node["inline"]:
            return [nodes.Text(" ")] if html.casefold().startswith("<br") else []
        if plain and _WIDGET.search(html) and not _NAMELESS.fullmatch(plain):
            return [listing(plain, "none", "vt-output")]
        from vt_publish_sphinx.markdown import from_html

        written = from_html(html)
        self._adopt_images(written, Path(self.env.srcdir))
        return written or [listing(plain, "none")] * bool(plain)

    def _adopt_images(self, written: list[nodes.Node], folder: Path) -> None:
        """Do for the images in displayed Markdown what Sphinx does for a page's when reading."""
        for image in [image for node in written for image in node.findall(nodes.image)]:
            if urlsplit(image["uri"]).scheme:
                image["candidates"] = {"?": image["uri"]}
            elif (path := folder / unquote(image["uri"])).is_file():
                image["uri"] = register_image(self.env, self.env.docname, path)
                image["candidates"] = {"*": image["uri"]}
            else:
                image.replace_self(nodes.Text(image["alt"]))


def finish_page(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """See to the results that are left, now that `only` and its like have removed theirs."""
    site = ResultsDomain.of(app.env).site
    if site.host is None or not site.host.html or not site.resolved.pages:
        return
    summaries, maths = {}, False
    first_with: dict[str, str] = {}
    for node in doctree.findall(nodes.Element):
        maths |= isinstance(node, nodes.math | nodes.math_block)
        if isinstance(node, vt_picture) and "dense" in node:
            app.builder.images[node["dense"]] = app.env.images[node["dense"]][1]
        elif isinstance(node, vt_result | vt_value) and "label" in node and site.host.website:
            label = node["label"]  # The page has the long lists once, for all who share them.
            result, lists = label["result"], {key: label[key] for key in LISTS}
            first = first_with.setdefault(as_text(lists), result)
            summaries[result] = {"result": result, **(lists if first == result else {"as": first})}
            node["without"] = LISTS
    # Older Sphinx loads MathJax only on the pages that are listed here.
    if maths and (listed := app.env.domaindata["math"].get("has_equations")) is not None:
        listed[docname] = True
    if summaries:
        text = as_text({"format": FORMAT, "results": [*summaries.values()]})
        doctree += raw_html(f'<script type="application/json" class="vt-results">{text}</script>\n')


def _is_quoted(node: nodes.Node) -> bool:
    """Whether this is code or a notebook's prose, which were not written with LaTeX in mind."""
    return isinstance(node, nodes.Element) and ("vt-code" in node["classes"] or "vt_prose" in node)


def _marked(
    label: dict[str, Any], pieces: list[tuple[Part, list[nodes.Node]]], writer: PartWriter
) -> list[nodes.Node]:
    grids = [part for part, _ in pieces if isinstance(part, Grid)]
    if grids and writer.in_table:  # There, a table is written as a listing.
        return []
    raw = any(isinstance(part, Text) for part, _ in pieces) or any(grid.caption for grid in grids)
    shown = [item for part, written in pieces if not isinstance(part, Text) for item in written]
    return mark_block(shown, Marks(label, raw))


def _default_alt(answer: Answer) -> str:
    reference = answer.reference
    return f"Figure: {reference.label}" if reference.name or reference.source else "Figure"


def _paragraph(node: nodes.Node, *, latex: bool = False) -> nodes.Node:
    """LaTeX would not align a picture that stands in one."""
    image = node[0] if isinstance(node, nodes.reference) else node
    is_loose = isinstance(image, nodes.image) and not (latex and "align" in image)
    return nodes.paragraph("", "", node) if is_loose else node


def _notice(answer: Answer) -> list[nodes.Node]:
    """What readers are told of a failure. The cause may name private paths, so it is left out."""
    failed = answer.error is not None or answer.result is None
    if not failed or (answer.reference.display.show in ("code", "none") and not answer.parts):
        return []
    text = "This result is out of date." if answer.parts else "This result is not available."
    return [nodes.paragraph("", "", nodes.emphasis(text, text), classes=["vt-missing"])]
