"""What writing a site will need, as a chore for the time in which the author's code runs."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from jinja2 import Environment
    from sphinx.builders.html import StandaloneHTMLBuilder

_NAMED = re.compile(r"""\{%[-+]?\s*(?:extends|include|import|from)\s+["']([^"']+)["']""")


def prepare_html(builder: StandaloneHTMLBuilder) -> Iterator[None]:
    """Pauses after each step, and starts with what every page needs."""
    sidebars = [name for names in builder.config.html_sidebars.values() for name in names]
    names = ["page.html", *builder.theme.sidebar_templates, *sidebars]
    names += ["genindex.html"] * builder.use_index + ["search.html"] * builder.search
    environment: Environment = cast("Any", builder.templates).environment
    yield from _compile(environment, names)

    # Style sheets and scripts can be templates too. Sphinx gives those no name to be kept under.
    vars(environment)["compile"] = functools.cache(environment.compile)
    for folder in builder.theme.get_theme_dirs():
        for path in Path(folder, "static").glob("*"):
            if path.name.endswith(("_t", ".jinja")):
                environment.from_string(path.read_text(encoding="utf-8"))
                yield

    from vt_publish.provenance import pages

    pages.prepare()
    yield
    builder.highlighter.highlight_block("pass", "python")


def _compile(environment: Environment, names: list[str]) -> Iterator[None]:
    """Compile these templates of the theme, and those that they name."""
    from jinja2 import TemplateError

    assert environment.loader
    for name in names:
        with contextlib.suppress(TemplateError):
            environment.get_template(name)
            source = environment.loader.get_source(environment, name)[0]
            names += [other for other in _NAMED.findall(source) if other not in names]
        yield
