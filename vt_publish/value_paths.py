"""Values that only name something, and so can be looked up without running anybody's code."""

from __future__ import annotations

import ast
import re
from typing import Any


def port_expression(text: str) -> str:
    """A vistrail's output, `5.value`, as Python: `module_5.value`. Other text is unchanged."""
    if spaced := re.fullmatch(r"(\d+)\.([^\W\d]\w*(?: \w+)+)", text):
        return f"module_{spaced[1]}[{spaced[2]!r}]"
    return re.sub(r"""(?<![\w."'])(\d+)\.(?![eE][-+]?\d|[jJ]\b)(?=[^\W\d])""", r"module_\1.", text)


def value_path(expression: str) -> list[tuple[str, Any]] | None:
    """Break `fit.params["slope"]` into ("name" | "attribute" | "index", key) parts.

    Returns None for anything but a name with public attributes and literal indexes.
    """
    parts: list[tuple[str, Any]] = []
    try:
        node = ast.parse(port_expression(expression), mode="eval").body
        while not isinstance(node, ast.Name):
            if isinstance(node, ast.Attribute) and not node.attr.startswith("_"):
                parts.append(("attribute", node.attr))
            elif isinstance(node, ast.Subscript):
                parts.append(("index", ast.literal_eval(node.slice)))
            else:
                return None
            node = node.value
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return None if node.id.startswith("_") else [("name", node.id), *reversed(parts)]
