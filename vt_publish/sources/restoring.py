"""Putting a version's text back into the author's file, with what a version does not hold."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from vt_publish.code import source_bytes
from vt_publish.files import read_text, write_if_changed


def refilled(bare: str, path: Path) -> str | None:
    """A version holds a notebook's code alone, so prose, outputs and metadata come from our copy.

    None if some of our prose would have no place in it.
    """
    old, cells = json.loads(read_text(path)), json.loads(bare)["cells"]
    unused: list[dict[str, Any]] = old["cells"]
    old["cells"] = []
    for cell in cells:
        is_code = cell["cell_type"] == "code"
        fitting = (
            own
            for own in unused
            if own["cell_type"] == cell["cell_type"]
            and own.get("id") == cell.get("id")
            and (not is_code or "".join(own["source"]) == "".join(cell["source"]))
        )
        if own := next(fitting, None):
            unused.remove(own)
            if own.get("metadata", {}).get("tags", []) != cell["metadata"]["tags"]:
                own.setdefault("metadata", {})["tags"] = cell["metadata"]["tags"]
        old["cells"].append(own or cell)
    if any(own["cell_type"] != "code" and own["source"] for own in unused):
        return None
    return json.dumps(old, indent=1, ensure_ascii=False) + "\n"


def encoded(text: str, path: Path) -> bytes:
    """With the line ends that the file has, and in the encoding that a script declares."""
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    return source_bytes(text)


def set_aside(path: Path) -> Path:
    """Keep a copy beside a file that is about to be replaced."""
    content = path.read_bytes()
    copy = path.with_name(f"{path.name}.{hashlib.sha256(content).hexdigest()[:8]}.bak")
    write_if_changed(copy, content, durable=True)
    return copy
