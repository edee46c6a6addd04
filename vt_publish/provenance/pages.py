"""The provenance page of a result. It shows only what the result's own record holds.

The static page, the page in a Sphinx site and the server's all have this body and this style. The
body has no scripts and no styles of its own, so that a strict host can take it.
"""

from __future__ import annotations

import functools
import shlex
from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from vt_publish import display, grammar
from vt_publish.html_tables import html_table
from vt_publish.outputs import Image, Output, Table, Value
from vt_publish.provenance.lineage import INPUT_KINDS, lineage
from vt_publish.provenance.sketch import sketch
from vt_publish.references import Display
from vt_publish.results import Result
from vt_publish.store.folder import image_name

_TEMPLATES = Path(__file__).with_name("templates")
_PDF_WIDTH = 720  # In pixels.


def page(
    result: Result, *, with_code: bool, document: str, drafts: Mapping[str, Result] | None = None
) -> str:
    """A whole page, to stand beside the result's image files."""
    body = page_body(result, with_code=with_code, document=document, drafts=drafts)
    return _template("page.html").render(title=title(result), style=style(), body=body)


def page_body(
    result: Result,
    *,
    with_code: bool = True,
    document: str = "",
    image_url: Callable[[str], str] | None = str,
    command: str | None = None,
    workflow_url: str = "",
    drafts: Mapping[str, Result] | None = None,
    result_url: Callable[[str], str] = "{}.html".format,
) -> str:
    """The page without its heading, for a host's own theme.

    `image_url` turns the name of a file in the results folder into its address. With None, the
    result itself is left out. `drafts` are those in which a result of this id came out otherwise.
    `result_url` gives the address of another result's page, for the cells of a sweep.
    """

    def shown(item: Result) -> str:
        return outputs_html(item, image_url) if image_url else ""

    steps = result.steps if with_code else []
    is_numbered = len(steps) > 1 and not any(step.modules for step in steps)
    listings = [
        (number * is_numbered, step.code.strip("\n"))
        for number, step in enumerate(steps, 1)
        if step.code
    ]
    return _template("body.html").render(
        result=result,
        shown=shown(result),
        drafts=[(name, shown(item)) for name, item in (drafts or {}).items()],
        sketch=sketch(lineage(result, with_code=with_code)),
        workflow_url=workflow_url,
        points=[(point, _point_url(point, result_url)) for point in result.points],
        listings=dict.fromkeys(listings),
        inputs=[(i, INPUT_KINDS[i.kind]) for i in result.inputs if i.kind in INPUT_KINDS],
        command=reproduce_command(result, document) if command is None else command,
    )


def _point_url(point: Mapping[str, Any], result_url: Callable[[str], str]) -> str:
    link = str(point.get("link", ""))
    is_web = link.startswith(("https://", "http://"))
    return link if is_web else result_url(quote(str(point["result"]), safe=""))


def outputs_html(result: Result, image_url: Callable[[str], str]) -> str:
    """Only the result itself: its figures, tables, numbers and text."""
    return "\n".join(_shown(output, image_url) for output in result.outputs)


@functools.cache
def style() -> str:
    return (_TEMPLATES / "provenance.css").read_text(encoding="utf-8")


def prepare() -> None:
    """Compile the templates ahead of their use."""
    for name in ("page.html", "body.html"):
        _template(name)


def title(result: Result) -> str:
    parts = [
        result.workflow,
        result.flow,
        result.cell and f"cell {result.cell}",
        result.selection.strip("*"),
    ]
    return ", ".join(filter(None, parts))


def reproduce_command(result: Result, document: str = "") -> str:
    """What makes the result again, from the project's folder. `document` holds its inline code."""
    if result.inline or (result.is_drawing and document):
        return shlex.join(
            ["vt-publish", "build", document or result.workflow, "--rerun", result.id]
        )
    source = result.workflow if result.wfid is None else str(result.wfid)
    words = ["vt-publish", "sweep" if result.sweep else "run", source]
    if len({point["version"] for point in result.points if point["result"]}) < 2:
        words += ["--version", str(result.number or result.version)]
    words += ["--workflow", result.flow] if result.flow else []
    words += ["--cell", result.cell] if result.cell else []
    fixed = [f"{k}=[{v}]" if result.sweep else f"{k}={v}" for k, v in result.params.items()]
    for setting in (*grammar.split_list(result.sweep), *fixed):
        words += ["--param", setting]
    words += [f"--args={shlex.join(result.args)}"] if result.args else []
    words += ["--output", result.selection] if result.selection else []
    return shlex.join(words + [f"--{result.drawing}"] * result.drawing.startswith("show"))


def page_image(image: Image) -> str | None:
    """The rendition that a page shows: one that every browser can, if there is one."""
    return min(sorted(image.files), key=lambda name: name.startswith("pdf"), default=None)


def _shown(output: Output, image_url: Callable[[str], str]) -> str:
    if isinstance(output, Table):
        grid = display.lay_out(output, Display(index=bool(output.index)))
        return f'<div class="vt-wide">{html_table(grid)}</div>'
    if isinstance(output, Value):
        return f'<p class="vt-number">{escape(output.text)}</p>'
    if not isinstance(output, Image):
        return f"<pre>{escape(output.plain or output.text)}</pre>"
    if (rendition := page_image(output)) is None:
        return ""
    url = escape(image_url(image_name(rendition, output.files[rendition])))
    if not rendition.startswith("pdf"):
        return f'<p><img src="{url}" alt="The figure"></p>'
    height = _PDF_WIDTH * float(output.height or 3) / float(output.width or 4)
    return (
        f'<p><object data="{url}#toolbar=0&amp;navpanes=0&amp;view=Fit" type="application/pdf"'
        f' width="{_PDF_WIDTH}" height="{height:.0f}"><a href="{url}">The figure, as PDF</a>'
        "</object></p>"
    )


@functools.cache
def _template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(_TEMPLATES)
    options = {"trim_blocks": True, "lstrip_blocks": True, "keep_trailing_newline": True}
    return jinja2.Environment(loader=loader, autoescape=True, **options).get_template(name)  # type: ignore[arg-type]
