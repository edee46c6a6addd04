"""The local modules that code imports, as far as reading it can tell. They belong to its version.

Freshness does not rest on this: it goes by the modules that a run really loaded.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from vt_publish.code import parse, read_module
from vt_publish.disk import Disk
from vt_publish.project import relative


def local_modules(sources: Iterable[str], folder: Path, disk: Disk) -> dict[str, str]:
    """Their text, by path in the project."""
    found: dict[str, str] = {}
    roots = [folder]
    waiting = [(text, folder) for text in reversed(list(sources))]
    while waiting:
        text, package = waiting.pop()
        parsed = parse(text) if "import" in text else None
        nodes = list(ast.walk(parsed[0])) if parsed else []
        roots += [Path(os.path.normpath(folder / part)) for part in _added_to_path(nodes)]
        for path in _candidates(nodes, roots, package):
            name = relative(path, disk.project)
            if name not in found and disk.status(str(path)):
                found[name] = read_module(path)
                waiting.append((found[name], path.parent))
    return found


def _added_to_path(nodes: list[ast.AST]) -> Iterator[str]:
    """The folders in calls like `sys.path.insert(0, str(Path(__file__).parent / "lib"))`."""
    for node in nodes:
        if isinstance(node, ast.Call) and node.args and _is_path_call(node):
            constants = [n for n in ast.walk(node.args[-1]) if isinstance(n, ast.Constant)]
            parts = [n.value for n in sorted(constants, key=lambda n: n.col_offset)]
            path = os.path.join("", *(part for part in parts if isinstance(part, str)))
            upwards = ast.unparse(node.args[-1]).count(".parent") > 1 or "parents[" in ast.unparse(
                node
            )
            if not os.path.isabs(path):
                yield os.path.join("..", path) if upwards else path


def _is_path_call(node: ast.Call) -> bool:
    function = node.func
    named = isinstance(function, ast.Attribute) and function.attr in ("insert", "append")
    return named and ast.unparse(function).startswith("sys.path.")


def _candidates(nodes: list[ast.AST], roots: list[Path], package: Path) -> Iterator[Path]:
    for node in nodes:
        if isinstance(node, ast.Import):
            names, bases = [alias.name for alias in node.names], roots
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            bases = (
                [package, *package.parents][node.level - 1 : node.level] if node.level else roots
            )
        else:
            continue
        for base in bases:
            for name in names:
                path = base
                for part in filter(None, name.split(".")):
                    path /= part
                    yield from (path / "__init__.py", path.with_suffix(".py"))
                    if not path.is_dir():
                        break
