"""Parameters: a new literal in the place of a top-level assignment's value."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from vt_publish.code import parse

_SWITCHES = {"'yes'": "True", "'on'": "True", "'no'": "False", "'off'": "False"}


def assignments(code: str) -> dict[str, ast.expr]:
    """The first value given to each name at the top level, or under the `__main__` test."""
    parsed = parse(code)
    found: dict[str, ast.expr] = {}
    for statement in _top_level(parsed[0].body if parsed else []):
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for name, value in _pairs(targets[0], statement.value) if len(targets) == 1 else ():
                found.setdefault(name, value)
    return found


def substitute(code: str, literals: Mapping[str, str]) -> str:
    """The code with these values assigned. Every other line keeps its number."""
    found = assignments(code)
    lines = [line.encode() for line in code.split("\n")]  # The tree counts columns in bytes.
    for name in sorted(
        literals, key=lambda n: (found[n].lineno, found[n].col_offset), reverse=True
    ):
        node = found[name]
        if isinstance(node, ast.Constant) and isinstance(node.value, bool):
            literals = {**literals, name: _SWITCHES.get(literals[name].casefold(), literals[name])}
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        value = (
            literals[name] if first == last else "(" + literals[name] + "\n" * (last - first) + ")"
        )
        joined = (
            lines[first][: node.col_offset] + value.encode() + lines[last][node.end_col_offset :]
        )
        lines[first : last + 1] = joined.split(b"\n")
    return b"\n".join(lines).decode()


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.If) and ast.unparse(statement.test) in (
            "__name__ == '__main__'",
            "'__main__' == __name__",
        ):
            yield from statement.body
        else:
            yield statement


def _pairs(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        starred = any(isinstance(item, ast.Starred) for item in (*target.elts, *value.elts))
        for part, given in () if starred else zip(target.elts, value.elts, strict=False):
            yield from _pairs(part, given)
