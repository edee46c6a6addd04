"""A shortcut past the whole check: if nothing that it looked at has been touched, it still holds.

A stamp keeps the status of every file, and a digest of every variable, that a clean build or
`status` consulted, along with its report. It never decides that anything is fresh; it only
recalls that decision. This module is all that a no-change build imports, so it stays light.
"""

from __future__ import annotations

import json
import os
import sys
import time
import zlib

from vt_publish import __version__
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.runtime.status import signature as signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Signature = list[int] | None

# Variables that choose the interpreter or the server, whatever the code reads.
_ALWAYS = ("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER", "TEXINPUTS", "BIBINPUTS")


def settling_time(status: list[int]) -> float:
    """For how much longer the file could change without its status changing, in seconds."""
    latest = status[3] if sys.platform != "win32" else status[2]
    tick = 0.02 if latest % 1_000_000_000 else 2.0
    return min(max(latest / 1e9 + tick - time.time(), 0), tick)


def unchanged(known: dict[str, Signature]) -> bool:
    return all(signature(path) == status for path, status in known.items())


class Stamp:
    def __init__(self, project: str, *question: object) -> None:
        self.question = repr((__version__, sys.executable, project, *question))
        name = f"{zlib.crc32(ascii(self.question).encode()):08x}.json"
        self.path = os.path.join(project, PRIVATE_FOLDER, "cache", "stamps", name)

    def recall(self) -> Any:
        try:
            with open(self.path, "rb") as file:
                question, files, variables, report = json.load(file)
        except (OSError, ValueError):
            return None
        holds = question == self.question and variables == _variables(variables)
        return report if holds and unchanged(files) else None

    def keep(self, files: dict[str, Signature], variables: set[str], report: Any) -> None:
        from contextlib import suppress
        from pathlib import Path

        from vt_publish.files import write_if_changed

        path = Path(self.path)
        unsettled = any(status and settling_time(status) > 0.1 for status in files.values())
        if path.parents[2].is_dir() and not unsettled:
            content = [self.question, files, _variables([*_ALWAYS, *variables]), report]
            with suppress(OSError):
                write_if_changed(path, json.dumps(content))


def _variables(names: Any) -> dict[str, int]:
    return {name: zlib.crc32(ascii(os.environ.get(name)).encode()) for name in names}
