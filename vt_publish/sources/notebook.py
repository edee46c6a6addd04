"""The cells of a notebook, or of a script that marks them with `# %%`."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vt_publish.code import parse, unix_lines
from vt_publish.errors import Location, VtError
from vt_publish.files import read_text

_MARKER = re.compile(r"#\s*%%+(?:\s+(.*))?")
_PROSE = re.compile(r"\[(markdown|md|raw)\]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Cell:
    index: int
    type: str  # "code", "markdown" or "raw".
    source: str
    id: str | None = None  # In a script: the title after the marker.
    tags: tuple[str, ...] = ()
    line: int | None = None  # In a script: where the source starts.
    attachments: dict[str, Any] = field(default_factory=dict)


def runs(cell: Cell) -> bool:
    return cell.type == "code" and "skip-execution" not in cell.tags


def read_cells(path: Path) -> list[Cell]:
    """A script without markers is one cell."""
    text = read_text(path)
    if is_notebook(path):
        return notebook_cells(text, path)[0]
    return script_cells(text, path) or [Cell(index=0, type="code", source=text, line=1)]


def is_notebook(path: Path) -> bool:
    return path.suffix.casefold() == ".ipynb"


def notebook_cells(text: str, path: Path) -> tuple[list[Cell], dict[str, Any]]:
    """The cells and the kernelspec."""
    remedy = "Open it in Jupyter and save it again. Look for git conflict marks in it first."
    try:
        data = json.loads(text)
        cells = [
            Cell(
                index=index,
                type=cell["cell_type"],
                source=unix_lines("".join(cell["source"])),
                id=cell.get("id"),
                tags=tuple(map(str, cell.get("metadata", {}).get("tags", ()))),
                attachments=cell.get("attachments", {}),
            )
            for index, cell in enumerate(data["cells"])
        ]
        for cell, stored in zip(cells, data["cells"], strict=True):
            if cell.type not in ("code", "markdown", "raw") and "outputs" in stored:
                message = f'cell {cell.index} of {path.name} has the unknown type "{cell.type}"'
                raise VtError(message, "bad-notebook", 'If it is to run, write "code".')
        return cells, dict(data.get("metadata", {}).get("kernelspec", {}))
    except json.JSONDecodeError as error:
        message = f"{path.name} is not valid JSON: {error.msg} at line {error.lineno}"
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        message = f"{path.name} is not a notebook of format 4: it has no list of cells"
    raise VtError(message, "bad-notebook", remedy)


def bare_notebook(cells: list[Cell], kernelspec: dict[str, Any]) -> str:
    """A notebook's code alone, with every cell still in its place."""
    unrun: dict[str, Any] = {"outputs": [], "execution_count": None}
    bare = [
        {"cell_type": cell.type, "metadata": {"tags": cell.tags}, "source": ""}
        | ({"id": cell.id} if cell.id else {})
        | ({"source": cell.source.splitlines(True), **unrun} if cell.type == "code" else {})
        for cell in cells
    ]
    metadata = {"kernelspec": kernelspec} if kernelspec else {}
    return json.dumps(
        {"cells": bare, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}, indent=1
    )


def script_cells(text: str, path: Path) -> list[Cell]:
    """Cells as jupytext's percent format has them, or none if the script marks none.

    A marker inside a statement is only a comment, since the script must run as it stands.
    """
    lines = text.split("\n")
    marks = {
        row: found for row, line in enumerate(lines) if (found := _MARKER.fullmatch(line.rstrip()))
    }
    if marks and (parsed := parse(text)):
        for statement in parsed[0].body:
            first = min(
                node.lineno for node in [statement, *getattr(statement, "decorator_list", ())]
            )
            for row in range(first, statement.end_lineno or first):
                marks.pop(row, None)
    if not marks:
        return []
    starts = list(marks)
    cells = []
    opening = "\n".join(lines[: starts[0]])
    if re.sub(r"(?s)\A(#[!\s].*?\n)??# ---\n.*?\n# ---", "", opening).strip():
        cells.append(Cell(index=0, type="code", source=opening, line=1))
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        kind, title, tags = _header(marks[start][1] or "", Location(str(path), start + 1))
        source = "\n".join(lines[start + 1 : end]).rstrip()
        if kind != "code":
            source = re.sub(r"(?m)^# ?", "", source).strip().removeprefix('"""').removesuffix('"""')
        cells.append(
            Cell(index=len(cells), type=kind, source=source, id=title, tags=tags, line=start + 2)
        )
    return cells


def _header(text: str, place: Location) -> tuple[str, str | None, tuple[str, ...]]:
    """The type, title and tags in what follows a marker."""
    prose = _PROSE.search(text)
    kind = "code" if prose is None else "raw" if prose[1] == "raw" else "markdown"
    text = _PROSE.sub("", text, count=1)
    title = re.split(r'\s*(?:\b[\w.]+=|\{")', text, maxsplit=1)[0].strip()
    tags: list[str] = []
    if listed := re.search(r'\btags"?\s*[=:]\s*\[([^\]]*)(\])?', text):
        if not listed[2]:
            raise VtError("the list of tags is not closed", "syntax", 'Write tags=["fit"].', place)
        tags = re.findall(r"[^\s,\"'“”‘’][^,\"'“”‘’]*", listed[1])
    return kind, title or None, tuple(tag.strip() for tag in tags)
