"""Checking what callers of the sessions API send."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vt_publish.disk import Disk
from vt_publish.environment import find_python, kernel_environment
from vt_publish.errors import VtError, suggest
from vt_publish.kernels.sessions import Call
from vt_publish.settings import load_settings
from vt_publish.sources.files import kernel_name
from vt_publish.workflows.jobs import Caller


def _all(kind: type, items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


_FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "cells": ("a list of strings", lambda value: _all(str, value)),
    "mode": ('"session" or "per-call"', lambda value: value in ("session", "per-call")),
    "reset": ("true or false", lambda value: isinstance(value, bool)),
    "timeout": ("a positive number", lambda value: isinstance(value, int | float) and value > 0),
    "keep_going": ("a list of cell numbers", lambda value: _all(int, value)),
    "kernel": ("a kernel's name", lambda value: isinstance(value, str)),
    "folder": ("a path", lambda value: isinstance(value, str)),
    "python": ("a path", lambda value: isinstance(value, str)),
    "environ": (
        "a mapping of strings",
        lambda value: isinstance(value, dict) and _all(str, [*value.values()]),
    ),
}


def read_call(session: str, data: dict[str, Any], project: Path) -> Call:
    given = {"cells": None} | {name: value for name, value in data.items() if value is not None}
    for name, value in given.items():
        if name not in _FIELDS:
            raise VtError(f'there is no field "{name}"', remedy=suggest(name, _FIELDS, "fields"))
        wanted, fits = _FIELDS[name]
        if not fits(value):
            raise VtError(f"{name} must be {wanted}")
    options: dict[str, Any] = given
    folder = os.path.realpath(project / options.pop("folder", "."))
    if not os.path.isdir(folder):
        raise VtError(f"there is no folder {folder}")
    python = options.pop("python", None) or find_python(load_settings(project), Disk(project))
    caller = Caller(python=python, environ=kernel_environment(options.pop("environ", os.environ)))
    options |= {
        "kernel": kernel_name(options.get("kernel")),
        "keep_going": tuple(options.get("keep_going", ())),
    }
    return Call(session=session, caller=caller, folder=folder, **options)
