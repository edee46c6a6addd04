"""The web pages. They only present what the service layer gives, which alone enforces access."""

from __future__ import annotations

from starlette.routing import BaseRoute

from vt_publish_server.pages import (
    accounts,
    assets,
    builder,
    documents,
    gallery,
    results,
    runs,
    spreadsheet,
    workflows,
)
from vt_publish_server.pages.rendering import error_page

__all__ = ["error_page", "routes"]

_MODULES = (assets, accounts, gallery, workflows, results, runs, documents, builder, spreadsheet)


def routes() -> list[BaseRoute]:
    return [route for module in _MODULES for route in module.routes()]
