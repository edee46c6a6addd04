"""A log of what one step does to files, kept as it happens.

Both trackers write this log: the system-call listener, and the hooks inside Python. It notes each
file's status at the first touch, so that a change during the run can be told afterwards.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from typing import Any

from .status import signature
from .view import View

WRITES = ("write", "append", "update")  # To update is to open an existing file for both.
PAUSE = "/proc/vt-publish/pause"  # Asking about these paths signals to the listener.
RESUME = "/proc/vt-publish/resume"
SECTION = "/proc/vt-publish/section-"  # And a name.


def operation(flags: int) -> str:
    """What opening a file with these flags amounts to."""
    if flags & os.O_APPEND and not flags & os.O_RDWR:
        return "append"
    if flags & (os.O_TRUNC | os.O_EXCL) or flags & os.O_WRONLY:
        return "write"
    return "update" if flags & os.O_RDWR else "read"


def normalise(path: str) -> str:
    """Tidy an absolute path. Links stay, except where `..` steps back out of one."""
    before, dots, after = path.rpartition(f"{os.sep}..{os.sep}")
    return os.path.normpath(os.path.join(os.path.realpath(before + dots), after) if dots else path)


class Accesses:
    def __init__(self, ignored: Sequence[str], view: Sequence[str] | None) -> None:
        self.ignored = tuple(folder.rstrip(os.sep) + os.sep for folder in ignored)
        self.view = View(*view) if view else None
        self.files: dict[str, dict[str, Any]] = {}
        self.sections = {"": self.files}  # A workflow's modules each have a log of their own.
        self.refused: list[str] = []
        self.paused = False
        self._real_folder = functools.cache(os.path.realpath)

    def section(self, name: str) -> None:
        self.files = self.sections.setdefault(name, {})

    def wants(self, path: str) -> bool:
        return not self.paused and not (path + os.sep).startswith(self.ignored)

    def note(self, action: str, path: str) -> bool:
        """Log an action that is about to happen. False if it must not."""
        if not self.wants(path):
            return True
        path = normalise(path)
        if not self.wants(path):
            return True
        if self.view and action in WRITES and not self.view.allow_write(path, action):
            self.refused.append(path)
            return False
        if self.view and action == "probe":
            self.view.prepare_to_probe(path)
        entry = self.files.get(path)
        if entry is None:
            entry = self.files[path] = {"before": signature(path), "actions": [], "listings": 0}
        if action not in entry["actions"]:
            entry["actions"].append(action)
            if action == "read" and (real := self._real(path)) != path and self.wants(real):
                entry["real"] = real  # The link may be gone by the end of the step.
        if action == "list":
            entry["listings"] += 1
            if "names" not in entry:
                try:
                    entry["names"] = os.listdir(path)
                except OSError:
                    entry["names"] = None
        return True

    def _real(self, path: str) -> str:
        if os.path.islink(path):
            return os.path.realpath(path)
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name)

    def to_json(self) -> dict[str, Any]:
        return {"sections": self.sections, "refused": self.refused}
