"""A version's code, coloured."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from vt_publish.sources.files import Source
from vt_publish.workflows.pipelines import Pipeline

_MOST_CHARACTERS = 100_000  # Of one page's code.
_LANGUAGES = {".py": "python", ".r": "r"}


class Listing(NamedTuple):
    title: str
    html: Markup
    is_cut: bool


def listings(source: Source) -> list[Listing]:
    found, room = [], _MOST_CHARACTERS
    for title, code, language in _pieces(source):
        shown = code[:room]
        found.append(Listing(title, _coloured(shown, language), shown != code))
        room -= len(shown)
        if shown != code:
            break
    return found


def _pieces(source: Source) -> Iterator[tuple[str, str, str]]:
    version = source.version
    for path, text in version.files.items():
        suffix = PurePosixPath(path).suffix.casefold()
        if suffix == ".ipynb":
            for cell in (cell for cell in source.cells if cell.source.strip()):
                language = "python" if cell.type == "code" else "markdown"
                yield ", ".join([f"Cell {cell.index}", *cell.tags]), cell.source, language
        else:
            yield path, text, _LANGUAGES.get(suffix, "text")
    if version.pipeline is not None:
        yield from _source_modules(version.pipeline)


def _source_modules(pipeline: Pipeline) -> Iterator[tuple[str, str, str]]:
    for module in pipeline["modules"]:
        for function in module["functions"]:
            if function["name"] == "source" and function["params"]:
                text = function["params"][0]
                code = unquote(text) if pipeline.get("dialect") == "vistrails" else text
                yield (
                    f"{module.get('label') or module['name']} (module {module['id']})",
                    code,
                    "python",
                )
        if "pipeline" in module:
            yield from _source_modules(module["pipeline"])


@functools.lru_cache(64)
def _coloured(code: str, language: str) -> Markup:
    lexer = get_lexer_by_name(language, stripnl=False)
    return Markup(highlight(code, lexer, HtmlFormatter(cssclass="listing", linenos="inline")))
