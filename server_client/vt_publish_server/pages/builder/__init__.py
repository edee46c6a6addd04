"""The pages that make versions and explore them: the builder, diff, analogy and query."""

from __future__ import annotations

from starlette.routing import BaseRoute

from vt_publish_server.pages.builder import comparing, editing, searching


def routes() -> list[BaseRoute]:
    return [*editing.routes(), *comparing.routes(), *searching.routes()]
