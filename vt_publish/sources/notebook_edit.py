"""Changing the cells and stored outputs of a notebook file, and nothing else in it.

A notebook is handled as plain JSON, because nbformat's reader repairs and reorders what it reads.
Every change is made to the file as it is at that moment, so another program's save is kept.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from vt_publish.code import unix_lines
from vt_publish.errors import Location, VtError
from vt_publish.files import replacing
from vt_publish.sources.notebook import notebook_cells, runs

CELL_TYPES = ("code", "markdown", "raw")
_SAVE_ATTEMPTS = 20

Json: TypeAlias = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """What became of one cell."""

    action: str
    index: int
    type: str
    total: int  # Cells in the notebook afterwards.
    source: str  # The new source, or the one that was removed.


@dataclass(frozen=True, slots=True, kw_only=True)
class CodeCell:
    """A cell that runs. It stays equal to itself when prose is added around it."""

    index: int = field(compare=False)
    source: str
    may_raise: bool


@dataclass(frozen=True, slots=True)
class Notebook:
    """One reading of a notebook file. Its methods change it in memory; `update` saves it."""

    path: Path
    data: Json
    original: bytes

    @classmethod
    def read(cls, path: Path) -> Notebook:
        place = Location(str(path))
        try:
            original = path.read_bytes()
            data = json.loads(original)
        except FileNotFoundError:
            raise VtError(
                "there is no such file", "missing-file", "Check the path.", place
            ) from None
        except (ValueError, RecursionError) as error:
            raise VtError(
                f"the file is not valid JSON: {getattr(error, 'msg', error)}",
                "invalid-json",
                "Name an .ipynb file in UTF-8. After a git merge, look for conflict markers.",
                Location(str(path), getattr(error, "lineno", None)),
            ) from None
        if not isinstance(data, dict) or not isinstance(data.get("cells"), list):
            remedy = "Open it in Jupyter and save it, which also converts older formats."
            raise VtError('the notebook has no "cells" list', "no-cells", remedy, place)
        return cls(path, data, original)

    @property
    def cells(self) -> list[Json]:
        cells: list[Json] = self.data["cells"]
        return cells

    @property
    def kernelspec(self) -> Json:
        metadata = self.data.get("metadata")
        found = metadata.get("kernelspec") if isinstance(metadata, dict) else None
        return found if isinstance(found, dict) else {}

    @property
    def language(self) -> str:
        return str(self.kernelspec.get("language", "python")).casefold()

    def place(self, index: int) -> Location:
        return Location(str(self.path), place=f"cell {index}")

    def edit(self, index: int, source: str) -> Change:
        self._cell(index)["source"] = _lines(source)
        return self._change("edit", index, len(self.cells))

    def insert(self, index: int | None, source: str, cell_type: str = "code") -> Change:
        """Add a cell before the one at `index`, or else at the end."""
        index = len(self.cells) if index is None else index
        self._check_range(index, last=len(self.cells))
        cell: Json = {"cell_type": cell_type, "metadata": {}, "source": _lines(source)}
        if cell_type == "code":
            cell |= {"execution_count": None, "outputs": []}
        minor = self.data.get("nbformat_minor")
        if isinstance(minor, int) and minor >= 5:  # Earlier formats forbid ids.
            cell["id"] = os.urandom(8).hex()
        self.cells.insert(index, dict(sorted(cell.items())))
        return self._change("insert", index, len(self.cells))

    def delete(self, index: int) -> Change:
        change = self._change("delete", index, len(self.cells) - 1)
        del self.cells[index]
        return change

    def code_cells(self) -> list[CodeCell]:
        try:
            cells, _ = notebook_cells(json.dumps(self.data), self.path)
        except VtError as error:
            raise error.at(Location(str(self.path))) from None
        return [
            CodeCell(
                index=cell.index, source=cell.source, may_raise="raises-exception" in cell.tags
            )
            for cell in cells
            if runs(cell)
        ]

    def store(
        self, ran: Sequence[CodeCell], results: Mapping[int, tuple[int | None, list[Json]]]
    ) -> int | None:
        """Give the cells that `ran` their counts and outputs, which are keyed by their index then.

        If the code has changed since, stop at the first cell that differs and return its index:
        from there on the outputs would not be what the code gives.
        """
        for now, then in zip_longest(self.code_cells(), ran):
            if now is None:
                break
            if now != then:
                return now.index
            count, outputs = results.get(then.index, (None, []))
            self.cells[now.index] |= {"execution_count": count, "outputs": _as_stored(outputs)}
        return None

    def dump(self) -> bytes:
        text = json.dumps(self.data, indent=1, ensure_ascii=False) + "\n"
        if b"\r\n" in self.original:
            text = text.replace("\n", "\r\n")
        return text.encode(errors="backslashreplace")  # Half an emoji stays a JSON escape.

    def _change(self, action: str, index: int, total: int) -> Change:
        cell = self._cell(index)
        source = "".join(cell.get("source", ""))
        return Change(
            action=action, index=index, type=cell["cell_type"], total=total, source=source
        )

    def _cell(self, index: int) -> Json:
        self._check_range(index, last=len(self.cells) - 1)
        cell = self.cells[index]
        if isinstance(cell, dict) and isinstance(cell.get("cell_type"), str):
            source = cell.get("source", "")
            lines = source if isinstance(source, list) else [source]
            if all(isinstance(line, str) for line in lines):
                return cell
        remedy = 'Repair it in a text editor: it needs a "cell_type", and text as its "source".'
        raise VtError("the cell is damaged", "bad-cell", remedy, self.place(index))

    def _check_range(self, index: int, *, last: int) -> None:
        if not 0 <= index <= last:
            remedy = f"Use 0 to {last}." if last >= 0 else "The notebook has no cells yet."
            place = Location(str(self.path))
            raise VtError(f"index {index} is out of range", "bad-index", remedy, place)


class _SavedMeanwhile(Exception):
    pass


def update(path: Path, change: Callable[[Notebook], T]) -> T:
    """Apply `change` to the file atomically, starting over if it is saved in the meantime."""
    place = Location(str(path))
    for _ in range(_SAVE_ATTEMPTS):
        notebook = Notebook.read(path)
        if not os.access(path, os.W_OK):
            raise VtError("the file is read-only", "read-only", "Make it writable.", place)
        outcome = change(notebook)
        try:
            _save(notebook)
        except _SavedMeanwhile:
            continue
        except OSError as error:
            message = f"the file cannot be saved: {error.strerror}"
            remedy = "It is as it was. Check the folder's permissions and free space."
            raise VtError(message, "system", remedy, place) from None
        return outcome
    raise VtError("another program keeps saving the file", "busy", "Try again.", place)


def _save(notebook: Notebook) -> None:
    if (content := notebook.dump()) == notebook.original:
        return
    with replacing(notebook.path) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # Here, so that nothing slow follows the comparison.
        if notebook.path.read_bytes() != notebook.original:
            raise _SavedMeanwhile


def _lines(source: str) -> list[str]:
    return unix_lines(source).splitlines(keepends=True)


def _as_stored(outputs: list[Json]) -> list[Json]:
    """Outputs as Jupyter writes them, with sorted keys and text split into lines."""
    from nbformat import from_dict, v4

    cell = {"cell_type": "code", "metadata": {}, "outputs": outputs}
    written = json.loads(v4.writes(from_dict({"cells": [cell], "metadata": {}})))
    return list(written["cells"][0]["outputs"])
