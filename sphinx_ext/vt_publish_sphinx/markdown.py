"""Markdown as Jupyter reads it, with tables and maths, as doctree nodes.

This is for notebook cells and for what code displays. That text is not MyST: it names no
directive or label, and its headings need not nest, so they come out as rubrics with a `level`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from docutils import nodes
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from vt_publish_sphinx.listings import listing
from vt_publish_sphinx.nodes import vt_html
from vt_publish_sphinx.tables import table_node

_DISPLAY_ENVIRONMENT = re.compile(
    r"\\begin\{(equation|align|alignat|flalign|gather|multline|eqnarray)\*?\}"
)

_ADDRESS = re.compile(r"""\b(https?://(?:[^\s<>()"]|\([^\s<>()"]*\))+(?<![.,;:!?']))""")

_CONTAINERS: dict[str, Callable[[], nodes.Element]] = {
    "paragraph": nodes.paragraph,
    "blockquote": nodes.block_quote,
    "bullet_list": lambda: nodes.bullet_list(bullet="*"),
    "list_item": nodes.list_item,
    "em": nodes.emphasis,
    "strong": nodes.strong,
    "s": lambda: nodes.inline(classes=["vt-struck"]),
}


def from_markdown(text: str, *, html: bool = True) -> list[nodes.Node]:
    return _children(SyntaxTreeNode(_parser(html).parse(text)))


def from_html(text: str) -> list[nodes.Node]:
    """As much of some HTML as Markdown can say."""
    from markdownify import markdownify

    return from_markdown(markdownify(text, escape_misc=True), html=False)


def formula(latex: str) -> nodes.math_block:
    """A displayed formula. An AMS environment brings its own delimiters."""
    latex = latex.strip()
    whole = bool(_DISPLAY_ENVIRONMENT.match(latex))
    node = nodes.math_block(latex, latex, number=None, label=None, nowrap=whole)
    node["no-wrap"] = whole
    return node


@cache
def _parser(html: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True)
    return parser.use(amsmath_plugin)


def _children(parent: SyntaxTreeNode) -> list[nodes.Node]:
    return [node for child in parent.children for node in _convert(child)]


def _convert(token: SyntaxTreeNode) -> list[nodes.Node]:
    kind = token.type
    if kind in _CONTAINERS:
        return _lift_formulas(_CONTAINERS[kind](), _children(token))
    match kind:
        case "text":
            return _with_links(token)
        case "softbreak":
            return [nodes.Text("\n")]
        case "hardbreak":
            breaks = {"html": "<br />", "latex": r"\newline "}
            return [*(nodes.raw("", b, format=f) for f, b in breaks.items()), nodes.Text("\n")]
        case "heading":
            return [nodes.rubric("", "", *_children(token), level=int(token.tag[1]))]
        case "ordered_list":
            start = {"start": token.attrs["start"]} if "start" in token.attrs else {}
            style = {"enumtype": "arabic", "prefix": "", "suffix": ".", **start}
            return [nodes.enumerated_list("", *_children(token), **style)]
        case "code_inline":
            return [nodes.literal(token.content, token.content)]
        case "fence" | "code_block":
            return [listing(token.content.rstrip("\n"), (token.info.split() or ["none"])[0])]
        case "link":
            return [nodes.reference("", "", *_children(token), refuri=token.attrs["href"])]
        case "image":
            return [nodes.image(uri=token.attrs["src"], alt=token.content)]
        case "math_inline":
            return [nodes.math(token.content, token.content)]
        case "math_block" | "math_inline_double" | "amsmath":
            return [formula(token.content)]
        case "table":
            return [_table(token)]
        case "hr":
            return [nodes.raw("", "<hr />", format="html")]
        case "html_block" | "html_inline":
            return _html(token.content, inline=kind == "html_inline")
    return _children(token)


def _with_links(token: SyntaxTreeNode) -> list[nodes.Node]:
    """A bare web address is a link, unless it is in one."""
    outer: SyntaxTreeNode | None = token
    while outer and outer.type != "link":
        outer = outer.parent
    pieces = [token.content] if outer else _ADDRESS.split(token.content)
    return [
        nodes.reference(piece, piece, refuri=piece) if number % 2 else nodes.Text(piece)
        for number, piece in enumerate(pieces)
        if piece
    ]


def _lift_formulas(container: nodes.Element, children: list[nodes.Node]) -> list[nodes.Node]:
    """Fill a container. A paragraph is split where a displayed formula stands in it."""
    result: list[nodes.Node] = [container]
    for child in children:
        if isinstance(container, nodes.paragraph) and isinstance(child, nodes.math_block):
            result += [child, container := nodes.paragraph()]
        else:
            container += child
    return [node for node in result if node.children or not isinstance(node, nodes.paragraph)]


def _html(text: str, *, inline: bool) -> list[nodes.Node]:
    if "<img" not in text.casefold():
        return [vt_html(html=text, inline=inline)]
    blocks = from_html(text)  # Sphinx copies only the images that it knows of.
    return [node for block in blocks for node in block.children] if inline else blocks


def _table(token: SyntaxTreeNode) -> nodes.table:
    def entry(cell: SyntaxTreeNode) -> nodes.entry:
        side = str(cell.attrs.get("style", "")).partition(":")[2]
        classes = [f"vt-{side}"] if side else []
        return nodes.entry("", nodes.paragraph("", "", *_children(cell)), classes=classes)

    rows = (row for part in token.children for row in part.children)
    header, *body = (list(map(entry, row.children)) for row in rows)
    return table_node([header], body, [10] * len(header))
