"""Live figures, tables and values in Word and PowerPoint files, refreshed in place."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vt_publish_office.api import Entry, detach, embedded, insert, refresh, results, retarget
    from vt_publish_office.documents import build, references, status

__all__ = [
    "Entry",
    "build",
    "detach",
    "embedded",
    "insert",
    "references",
    "refresh",
    "results",
    "retarget",
    "status",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "documents" if name in ("build", "references", "status") else "api"
    return getattr(import_module(f"{__name__}.{module}"), name)
