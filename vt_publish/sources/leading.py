"""The well-known libraries that some code imports before it does anything else.

These can be loaded ahead of it, and in any order. That is not so for a library that we do not know,
or once a statement has run: it may set a variable that a library reads as it loads.
"""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from vt_publish.code import parse, read_module

_KNOWN = (
    *("numpy", "pandas", "matplotlib", "mpl_toolkits", "scipy", "seaborn", "sklearn", "skimage"),
    *("statsmodels", "xarray", "networkx", "sympy", "PIL"),
)
_MOST_MODULES = 4
_NEEDS = {  # The most common, which many scripts can share, and what each loads in any case.
    "numpy": ("numpy",),
    "pandas": ("numpy", "pandas"),
    "matplotlib.pyplot": ("numpy", "matplotlib", "matplotlib.pyplot"),
}
_NO_EFFECT = re.compile(
    r"""^(%matplotlib\b.*|(matplotlib|mpl)\.use\((["'])[aA]gg\3\) *(#.*)?)$""", re.MULTILINE
)


class Leading(NamedTuple):
    common: tuple[str, ...]  # Dotted names.
    others: tuple[str, ...]
    modules: frozenset[str]  # Every top-level name, also those of the standard library.


def leading_imports(code: str, folder: str) -> Leading:
    """If the code goes on to import a module in its `folder`, that one's come next."""
    names: set[str] = set()
    for _ in range(_MOST_MODULES):
        unknown = _gather(code, names)
        stem = os.path.join(folder, unknown)
        paths = (os.path.join(stem, "__init__.py"), f"{stem}.py") if unknown else ()
        if not (code := read_module(next(filter(os.path.isfile, paths), ""))):
            break
    common = {need for name in names for need in _NEEDS.get(name, ())}
    others = {name for name in names - common if _top(name) in _KNOWN}
    return Leading(tuple(sorted(common)), tuple(sorted(others)), frozenset(map(_top, names)))


def leading_package(code: str, member: str) -> str | None:
    """The module that holds this dotted name, if it is among the first that the code imports."""
    holders = []
    for name in _opening_imports(code):
        if member.startswith(f"{name}."):
            holders.append(name)
        elif _top(name) != _top(member) and not _is_known(name):
            break
    return max(holders, key=len, default=None)


def _gather(code: str, names: set[str]) -> str:
    """Add the known names. If another module is what ends them, returns its top-level name."""
    for name in _opening_imports(code):
        if not _is_known(name):
            return _top(name)
        names.add(name)
    return ""


def _opening_imports(code: str) -> Iterator[str]:
    parsed = parse(_NO_EFFECT.sub("", code))
    for node in parsed[0].body if parsed else ():
        if (found := _imported(node)) is None:
            return
        yield from found


def _imported(node: ast.stmt) -> list[str] | None:
    """None if the statement does anything else."""
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(str(module), names, 0):
            parts = (f"{module}.{alias.name}" for alias in names if alias.name.islower())
            return [module, *(() if "." in module else parts)]
        case ast.Expr(ast.Constant()):
            return []
    return None


def _top(name: str) -> str:
    return name.partition(".")[0]


def _is_known(name: str) -> bool:
    return _top(name) in (*_KNOWN, "vt_publish") or _top(name) in sys.stdlib_module_names
