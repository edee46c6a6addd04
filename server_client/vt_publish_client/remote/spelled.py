"""The paths that code spells out, as far as reading it can tell. An unknown part becomes `*`."""

from __future__ import annotations

import ast
import posixpath
import re

from vt_publish.code import parse

_QUOTED = re.compile(r"""(?=(["'])([^"'\n]+)\1)""")
_JOINERS = ("join", "Path", "PurePath", "str")
_MOST_LENGTH = 260


def spelled_paths(code: str) -> set[str]:
    """In Python, also those joined from parts; in any other language, every quoted string."""
    if (parsed := parse(code)) is None:
        return {text for _, text in _QUOTED.findall(code) if len(text) <= _MOST_LENGTH}
    nodes = list(ast.walk(parsed[0]))
    spellings: dict[ast.AST, str] = {}
    names: dict[str, str] = {}
    for _ in range(3):  # A name may be built from a name that is built from another.
        for node in reversed(nodes):  # Parts come before the whole.
            if 0 < len(text := _spell(node, spellings, names)) <= _MOST_LENGTH:
                spellings[node] = text
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                names[node.targets[0].id] = spellings.get(node.value, "")
    return set(spellings.values())


def _spell(node: ast.AST, known: dict[ast.AST, str], names: dict[str, str]) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id=name):
            return names.get(name, "")
        case ast.JoinedStr(values=parts):
            return "".join(known.get(part, "*") for part in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right) if right in known:
            return known.get(left, "*") + known[right]
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return _joined([left, right], known)
        case ast.Call(func=ast.Attribute(value=folder, attr="glob" | "joinpath"), args=parts):
            return _joined([folder, *parts], known)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _JOINERS:
            return _joined(node.args, known)
    return ""


def _joined(parts: list[ast.expr], known: dict[ast.AST, str]) -> str:
    """An unknown start is taken for the code's own folder."""
    if not parts or parts[-1] not in known:
        return ""
    return posixpath.join(known.get(parts[0], ""), *(known.get(part, "*") for part in parts[1:]))
