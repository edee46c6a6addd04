"""Which results each file in an output folder was last written with.

It lies in that folder, as `.buildinfo` does, because builders share one environment: after a
build of the PDF has taken in new data, the HTML must still learn of it. An entry is dropped
before its file is written and entered afterwards, so an interrupted build hides nothing.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from vt_publish.files import write_if_changed

LEDGER_FILE = ".vt-publish.json"
_FORMAT = 1


class Ledger:
    def __init__(self, folder: Path, section: str) -> None:
        self._path, self._section = folder / LEDGER_FILE, section

    def open(self, wanted: Mapping[str, str]) -> list[str]:
        """Forget, and return, the names whose marks are not the `wanted` ones."""
        marks = self._read().get(self._section, {})
        current = {name: mark for name, mark in marks.items() if wanted.get(name) == mark}
        if current != marks:
            self._write(current)
        return sorted((wanted.keys() | marks.keys()) - current.keys())

    def enter(self, written: Mapping[str, str]) -> None:
        if written:
            self._write({**self._read().get(self._section, {}), **written})

    def _read(self) -> dict[str, dict[str, str]]:
        try:
            data = json.loads(self._path.read_bytes())
            return dict(data["sections"]) if data["format"] == _FORMAT else {}
        except (OSError, ValueError, LookupError, TypeError):
            return {}

    def _write(self, marks: Mapping[str, str]) -> None:
        data = {"format": _FORMAT, "sections": {**self._read(), self._section: marks}}
        write_if_changed(self._path, json.dumps(data, sort_keys=True))
