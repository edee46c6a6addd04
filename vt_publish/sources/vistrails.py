"""The one way to the code for VisTrails files, which is loaded when it is first asked for."""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

from vt_publish.project import VISTRAIL_SUFFIXES

SUFFIXES = VISTRAIL_SUFFIXES


def is_vistrail(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).casefold().endswith(SUFFIXES)


if TYPE_CHECKING:
    from vt_publish.legacy.bundles import write_bundle as write_bundle
    from vt_publish.legacy.editing import fits as fits
    from vt_publish.legacy.editing import new_module as new_module
    from vt_publish.legacy.editing import new_port as new_port
    from vt_publish.legacy.editing import put_function as put_function
    from vt_publish.legacy.editing import set_function as set_function
    from vt_publish.legacy.links import Link as Link
    from vt_publish.legacy.links import link_to as link_to
    from vt_publish.legacy.links import read as read
    from vt_publish.legacy.links import read_link as read_link
    from vt_publish.legacy.links import single as single
    from vt_publish.legacy.links import write_link as write_link
    from vt_publish.legacy.parsing import load as load
    from vt_publish.legacy.runtime.constants import bare_type as bare_type
    from vt_publish.legacy.runtime.packages import missing_packages as missing_packages
    from vt_publish.legacy.runtime.packages import package_identifiers as package_identifiers
    from vt_publish.legacy.writing import write_workflow as write_workflow
    from vt_publish.legacy.writing import write_xml as write_xml
else:
    _HOMES = {
        "write_bundle": "bundles",
        **dict.fromkeys(("fits", "new_module", "new_port"), "editing"),
        **dict.fromkeys(("put_function", "set_function"), "editing"),
        **dict.fromkeys(("missing_packages", "package_identifiers"), "runtime.packages"),
        "bare_type": "runtime.constants",
        "load": "parsing",
        **dict.fromkeys(("Link", "link_to", "read", "read_link", "single", "write_link"), "links"),
        **dict.fromkeys(("write_workflow", "write_xml"), "writing"),
    }

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(name)
        return getattr(importlib.import_module(f"vt_publish.legacy.{_HOMES[name]}"), name)
