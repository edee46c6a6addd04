"""The scratch views of one batch. Each tree of steps gets its own."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path

from vt_publish import leftovers
from vt_publish.code import source_bytes
from vt_publish.project import within
from vt_publish.runtime.view import View, is_link, link

_live: weakref.WeakValueDictionary[str, View] = weakref.WeakValueDictionary()  # By root.


class Views:
    def __init__(self, project: Path, pinned: Mapping[str, str]) -> None:
        self.project = project
        self._files = {
            os.path.normpath(project / name): source_bytes(text) for name, text in pinned.items()
        }
        self._views: dict[str, View] = {}
        self._lock = threading.Lock()

    def of(self, root: str, folder: str) -> View:
        with self._lock:
            if root not in self._views:
                scratch = os.path.realpath(tempfile.mkdtemp(prefix=leftovers.prefix()))
                view = self._views[root] = View(os.path.join(scratch, "root"), str(self.project))
                _live[view.root] = view
                view.create(os.path.normpath(self.project / folder), self._files)
            return self._views[root]

    def reset(self, view: View, path: str) -> None:
        """Undo all that was done to one path in a view. A folder's content has its own paths."""
        real = view.outer(path)
        if os.path.isdir(real) and os.path.isdir(path):
            return
        remove(view, path)
        if real in self._files:
            Path(path).write_bytes(self._files[real])
        elif os.path.isdir(real):
            link(real, path)
        elif os.path.exists(real):
            shutil.copy2(real, path)

    def drop(self, root: str) -> None:
        if view := self._views.pop(root, None):
            shutil.rmtree(os.path.dirname(view.root), ignore_errors=True)


def roots_of(project: Path) -> list[str]:
    """The folders of the views that this process has of a project."""
    views = (reference() for reference in _live.valuerefs())
    return [view.root for view in views if view and view.project == str(project)]


def remove(view: View, path: str) -> None:
    """Raises if a link leads the path out of the view, to the author's own files."""
    if not within(os.path.realpath(os.path.dirname(path)), view.root):
        raise PermissionError(path)
    if os.path.isdir(path) and not is_link(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
