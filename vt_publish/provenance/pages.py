"""The provenance page of a result. It shows only what the result's own record holds."""

from __future__ import annotations

import functools
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2

from vt_publish import display
from vt_publish.outputs import Image, Table, Text, Value
from vt_publish.references import Display
from vt_publish.results import Result
from vt_publish.store.folder import image_name

_KINDS = {
    "file": "data file",
    "module": "local module",
    "outside": "file outside the project",
    "stored": "stored data",
    "folder": "folder listing",
    "variable": "environment variable",
}


def page(result: Result, *, with_code: bool, document: str) -> str:
    """A whole page, to stand beside the result's image files."""
    body = page_body(result, with_code=with_code, document=document)
    return _template("page.html").render(result=result, title=title(result), body=body)


def page_body(
    result: Result,
    *,
    with_code: bool = True,
    document: str = "",
    image_url: Callable[[str], str] | None = str,
) -> str:
    """The page without its heading, for a host's own theme.

    `image_url` turns the name of a file in the results folder into its address. With None, the
    result itself is left out.
    """
    return _template("body.html").render(
        result=result,
        shown=[_shown(output, image_url) for output in result.outputs] if image_url else [],
        steps=[step for step in result.steps if step.code] if with_code else [],
        inputs=[(item, _KINDS[item.kind]) for item in result.inputs if item.kind in _KINDS],
        command=command(result, document),
    )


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


def command(result: Result, document: str = "") -> str:
    """What makes the result again, from the project's folder. `document` holds its inline code."""
    if result.inline:
        return shlex.join(
            ["vt-publish", "build", document or result.workflow, "--rerun", result.id]
        )
    words = ["vt-publish", "run", result.workflow, "--version", result.version]
    words += ["--workflow", result.flow] if result.flow else []
    words += ["--cell", result.cell] if result.cell else []
    words += [
        word for name, value in result.params.items() for word in ("--param", f"{name}={value}")
    ]
    words += [f"--args={shlex.join(result.args)}"] if result.args else []
    words += ["--output", result.selection] if result.selection else []
    return shlex.join(words)


def _shown(output: Image | Table | Value | Text, image_url: Callable[[str], str]) -> dict[str, Any]:
    if isinstance(output, Table):
        return {"grid": display.lay_out(output, Display(index=bool(output.index)))}
    if not isinstance(output, Image):
        return {"text": output.plain or output.text if isinstance(output, Text) else output.text}
    for rendition in sorted(output.files, key=lambda name: name.startswith("pdf"))[:1]:
        url = image_url(image_name(rendition, output.files[rendition]))
        return {
            "pdf" if rendition.startswith("pdf") else "image": url,
            "size": (output.width or 4, output.height or 3),
        }
    return {}


@functools.cache
def _template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    options = {"trim_blocks": True, "lstrip_blocks": True, "keep_trailing_newline": True}
    return jinja2.Environment(loader=loader, autoescape=True, **options).get_template(name)  # type: ignore[arg-type]
