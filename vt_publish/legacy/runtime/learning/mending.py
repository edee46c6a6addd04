"""Giving scikit-learn its old module names again, for old scripts."""

from __future__ import annotations

import functools
import importlib
import sys

from . import removed


@functools.cache
def install() -> None:
    package = importlib.import_module("sklearn")
    for old, new in removed.MODULES.items():
        sys.modules[f"sklearn.{old}"] = vars(package)[old] = importlib.import_module(
            f"sklearn.{new}"
        )
