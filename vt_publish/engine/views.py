"""The scratch views of one batch. Each tree of steps gets its own, so variants never meet."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from vt_publish.runtime.view import View


class Views:
    def __init__(self, project: Path, pinned: Mapping[str, str]) -> None:
        self.project, self.pinned = project, pinned
        self._views: dict[str, View] = {}
        self._lock = threading.Lock()

    def of(self, root: str, folder: str) -> View:
        with self._lock:
            if root not in self._views:
                scratch = os.path.realpath(tempfile.mkdtemp(prefix="vt-view-"))
                view = self._views[root] = View(os.path.join(scratch, "root"), str(self.project))
                files = {
                    os.path.normpath(self.project / name): text
                    for name, text in self.pinned.items()
                }
                view.create(os.path.normpath(self.project / folder), files)
            return self._views[root]

    def drop(self, root: str) -> None:
        if view := self._views.pop(root, None):
            shutil.rmtree(os.path.dirname(view.root), ignore_errors=True)
