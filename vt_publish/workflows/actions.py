"""Changes between two versions. A version's content is a flat mapping of named JSON objects.

An action is ["add" | "change", name, object], ["delete", name], ["clear", ""], or, for text,
["edit", name, [[first line, end line, new lines], ...]].
"""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

Objects = dict[str, Any]
Action = list[Any]


def changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Action]:
    actions: list[Action] = [["delete", name] for name in old if name not in new]
    for name, value in new.items():
        if name not in old:
            actions.append(["add", name, value])
        elif old[name] != value:
            is_text = isinstance(value, str) and isinstance(old[name], str)
            actions.append(
                ["edit", name, _edits(old[name], value)] if is_text else ["change", name, value]
            )
    return actions


def replay(actions: Iterable[Action], objects: Objects | None = None) -> Objects:
    """From nothing; or from `objects`, which are changed in place."""
    objects = {} if objects is None else objects
    lines: dict[str, list[str]] = {}  # Text that is being edited, so that an edit costs its size.
    for verb, name, *rest in actions:
        if verb == "edit":
            if name not in lines:
                lines[name] = objects[name].split("\n")
            for start, end, new in reversed(rest[0]):
                lines[name][start:end] = new
            continue
        lines.pop(name, None)
        if verb == "clear":
            objects.clear()
            lines.clear()
        elif verb == "delete":
            del objects[name]
        else:
            objects[name] = rest[0]
    objects |= {name: "\n".join(text) for name, text in lines.items()}
    return objects


def undoing(actions: Iterable[Action], objects: Objects) -> list[Action]:
    """What leads back to `objects` once `actions` have been replayed on them."""
    named: dict[str, bool] = {}  # Whether each is there afterwards.
    for verb, name, *_ in actions:
        if verb == "clear":
            return [["clear", ""], *changes({}, objects)]
        named[name] = verb != "delete"
    return [
        ["change", name, objects[name]] if name in objects else ["delete", name]
        for name, remains in named.items()
        if remains or name in objects
    ]


def _edits(old: str, new: str) -> list[list[Any]]:
    lines = new.split("\n")
    steps = difflib.SequenceMatcher(None, old.split("\n"), lines).get_opcodes()
    return [
        [start, end, lines[first:last]]
        for verb, start, end, first, last in steps
        if verb != "equal"
    ]
