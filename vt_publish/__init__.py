"""Live figures, tables and numbers for documents.

Every public name is loaded on first use, so that importing any part of the package stays cheap.
"""

import sys

__version__ = "0.1.0"
__all__ = [
    "Module",
    "Package",
    "Session",
    "VtError",
    "analogy",
    "command",
    "diff",
    "history",
    "keep",
    "module",
    "query",
    "run",
    "stored",
    "sweep",
    "workflow",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vt_publish.api import Session, VtError, history, run
    from vt_publish.exploring import analogy, diff, query
    from vt_publish.runtime.flow.authoring import Module, keep, module, stored, workflow
    from vt_publish.runtime.flow.commands import command
    from vt_publish.runtime.flow.registry import Package
    from vt_publish.sweeping import sweep

_AUTHORING = {
    **dict.fromkeys(("Module", "keep", "module", "stored", "workflow"), "authoring"),
    "command": "commands",
    "Package": "registry",
}
_HOMES = dict.fromkeys(("analogy", "diff", "query"), "exploring") | {"sweep": "sweeping"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'vt_publish' has no attribute {name!r}")
    from importlib import import_module

    # A kernel has already loaded the runtime, under a name of its own.
    runtime = "_vt_runtime" if "_vt_runtime" in sys.modules else "vt_publish.runtime"
    home = f"vt_publish.{_HOMES.get(name, 'api')}"
    home = f"{runtime}.flow.{_AUTHORING[name]}" if name in _AUTHORING else home
    return getattr(import_module(home), name)
