"""What bears on a module without being one of its inputs: styles, seeds and top-level code.

All of it, as it stands once the graph is wired, is part of every module's key. Each module starts
from that state, so it gives the same whichever of the others were cached.
"""

from __future__ import annotations

import ast
import contextlib
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from .. import imports
from ..entropy import entropy

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_HARMLESS_DECORATORS = ("module", "dataclass", "lru_cache", "wraps")


class Ambient:
    def __init__(self) -> None:
        self.seeds = {
            generator: _digest(generator._state())
            for generator in entropy.generators
            if generator.seeded
        }

    def digest(self, sources: Sequence[str | bytes]) -> str:
        now, start = _styles()
        changed = [item for item in sorted(now.items()) if item[1] != start.get(item[0])]
        return _digest([side_effects(sources), changed, list(self.seeds.values())])

    @contextlib.contextmanager
    def isolated(self, stream: str) -> Iterator[None]:
        """A generator that the author seeded gives each `stream` numbers of its own."""
        for generator in entropy.generators:
            generator.seeded = generator in self.seeds
            if generator.seeded:
                generator.seed(int(_digest([self.seeds[generator], stream])[:8], 16))
        before = _styles()[0]
        try:
            yield
        finally:
            # A style that an import sets must last, since no later module would set it again.
            if "matplotlib" in sys.modules and not imports.local_modules:
                dict.update(sys.modules["matplotlib"].rcParams, before or _styles()[1])


def _styles() -> list[dict[str, Any]]:
    """Matplotlib's settings as they are, and as they were when it was imported."""
    library = sys.modules.get("matplotlib")
    both = [dict(dict.items(getattr(library, name, {}))) for name in ("rcParams", "rcParamsOrig")]
    for settings in both:
        settings.pop("backend", None)
    return both


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def side_effects(sources: Sequence[str | bytes]) -> list[str]:
    """The statements that could change anything for any module, and the definitions they use."""
    defined: dict[str, list[tuple[int, ast.AST]]] = defaultdict(list)
    found: dict[ast.AST, int] = {}  # With the number of its file.
    for file, tree in enumerate(map(ast.parse, sources)):
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for statement in tree.body:
            found.update(dict.fromkeys(_effects(statement, used), file))
            for name, definition in _bindings(statement):
                defined[name].append((file, definition))
    waiting = list(found.items())
    for effect, file in waiting:
        for node in ast.walk(effect):
            if isinstance(node, ast.Name):
                everywhere = defined[node.id]
                meant = [item for item in everywhere if item[0] == file] or everywhere
            elif isinstance(node, (ast.Attribute, ast.alias)):
                name = node.attr if isinstance(node, ast.Attribute) else node.name
                meant = [item for item in defined[name] if item[0] != file]
            else:
                continue
            new = {definition: home for home, definition in meant if definition not in found}
            found.update(new)
            waiting += new.items()
    return [ast.dump(item) for item in found]


def _effects(statement: ast.stmt, used: set[str]) -> Sequence[ast.AST]:
    if isinstance(statement, _DEFINITIONS):  # A library's decorator hides its arguments.
        return [
            mark
            for node in ast.walk(statement)
            for mark in getattr(node, "decorator_list", ())
            if isinstance(mark, ast.Call) and _called(mark) not in _HARMLESS_DECORATORS
        ]
    if isinstance(statement, ast.Import):  # One that is never used is there for what it does.
        return [alias for name, alias in _bindings(statement) if name not in used]
    if isinstance(statement, (ast.Assign, ast.AnnAssign)):
        calls = {_called(node) for node in ast.walk(statement) if isinstance(node, ast.Call)}
        inert = calls <= {"command", "Path"} and all(
            isinstance(target, ast.Name) for target in _targets(statement)
        )
    elif isinstance(statement, ast.If):
        inert = ast.unparse(statement.test) == "__name__ == '__main__'" and not statement.orelse
    else:
        is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        inert = is_text or isinstance(statement, ast.ImportFrom)
    return [] if inert else [statement]


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _bindings(statement: ast.stmt) -> Sequence[tuple[str, ast.AST]]:
    if isinstance(statement, _DEFINITIONS):
        return [(statement.name, statement)]
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [(item.asname or item.name.partition(".")[0], item) for item in statement.names]
    if isinstance(statement, (ast.Assign, ast.AnnAssign)):
        return [(item.id, statement) for item in _targets(statement) if isinstance(item, ast.Name)]
    return []


def _targets(statement: ast.Assign | ast.AnnAssign) -> Sequence[ast.expr]:
    return statement.targets if isinstance(statement, ast.Assign) else [statement.target]
