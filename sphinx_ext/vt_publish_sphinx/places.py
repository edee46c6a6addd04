"""The line that the author wrote, from the place that Sphinx reports.

Sphinx gives a role the first line of its paragraph, and counts a docstring's lines from its
start, after Napoleon or numpydoc have rewritten it.
"""

from __future__ import annotations

import ast
import linecache
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from vt_publish.errors import Location

_DOCSTRING = re.compile(r"(?:(.*):)?docstring of (\S+)")
_TRANSLATED = re.compile(r"(.*):(\d+):<translated>")
_PARAGRAPH_LINES = 50


class Place(NamedTuple):
    origin: Location
    docstring: str = ""  # The name of the object, if the text is in its docstring.


def locate(source: str, line: int, page: str, text: str, below: int = 0) -> Place:
    """Find a directive or role, given some `text` that stands `below` lines under its start."""
    text = text.strip().partition("\n")[0]
    if found := _TRANSLATED.fullmatch(source):
        source, line = found[1], int(found[2])
    if found := _DOCSTRING.fullmatch(source):
        file, name = found[1] or "", found[2]
        lines = _lines(file)
        spans = _docstrings("".join(lines))
        owner = max((owner for owner in spans if name.endswith(owner)), key=len)
        if matches := _matches(lines, spans[owner], text):
            expected = spans[owner].start + line - 1 + below
            nearest = min(matches, key=lambda number: abs(number - expected))
            return Place(Location(file, max(nearest - below, 1)), name)
        return Place(Location(file or page, None, f"docstring of {name}"), name)
    if not os.path.isfile(source):  # Text from rst_prolog, or made by another extension.
        return Place(Location(page))
    source = os.path.abspath(source)
    if not below:
        paragraph = range(line, line + _PARAGRAPH_LINES)
        line = min(_matches(_lines(source), paragraph, text), default=line)
    return Place(Location(source, line))


def _lines(file: str) -> list[str]:
    linecache.checkcache(file)
    return linecache.getlines(file)


def _matches(lines: list[str], numbers: range, text: str) -> list[int]:
    return [number for number in numbers if 0 < number <= len(lines) and text in lines[number - 1]]


@lru_cache(maxsize=16)
def _docstrings(module: str) -> dict[str, range]:
    """The lines of each docstring in a module, by ".Class.method". "" has all of its lines."""

    def walk(node: ast.AST, name: str) -> Iterator[tuple[str, range]]:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            name += f".{node.name}"
            if ast.get_docstring(node, clean=False):
                text = node.body[0]
                yield name, range(text.lineno, (text.end_lineno or text.lineno) + 1)
        for child in ast.iter_child_nodes(node):
            yield from walk(child, name)

    spans = {"": range(1, module.count("\n") + 2)}
    with suppress(SyntaxError, ValueError):  # A compiled module has no Python text.
        spans.update(walk(ast.parse(module), ""))
    return spans
