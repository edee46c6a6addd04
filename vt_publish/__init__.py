"""Live figures, tables and numbers for documents.

The Python API lives in `vt_publish.api` and is loaded on first use, so that importing any part
of the package stays cheap.
"""

__version__ = "0.1.0"
__all__ = ["Session", "VtError", "run"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vt_publish.api import Session, VtError, run


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'vt_publish' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("vt_publish.api"), name)
