"""Work that writing a site will need, done while the author's code runs and Sphinx would wait.

It only fills caches, so a page is the same whether or not its turn came.
"""

from __future__ import annotations

import contextlib
import functools
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from jinja2 import Environment
    from sphinx.builders import Builder
    from sphinx.builders.html import StandaloneHTMLBuilder

    from vt_publish_client import Build

_NAMED = re.compile(r"""\{%[-+]?\s*(?:extends|include|import|from)\s+["']([^"']+)["']""")


@contextlib.contextmanager
def preparing_to_write(builder: Builder, run: Build) -> Iterator[None]:
    """Starts once code is running: until then, a server and a kernel need the processors."""
    listener, is_over = run.listener, threading.Event()

    def work() -> None:
        # What fails here fails again when it is needed, and is reported then.
        with contextlib.suppress(Exception):
            for _ in _steps(cast("StandaloneHTMLBuilder", builder)):
                if is_over.is_set():
                    return

    def hear(event: dict[str, Any]) -> None:
        if event.get("state") == "running" and worker.ident is None:
            worker.start()
        if listener:
            listener(event)

    worker = threading.Thread(target=work, daemon=True)
    run.listener = hear
    try:
        yield
    finally:
        run.listener = listener
        is_over.set()
        if worker.ident:
            worker.join()  # Sphinx is about to fork.


def _steps(builder: StandaloneHTMLBuilder) -> Iterator[None]:
    """Pauses after each, and starts with what every page needs."""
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
