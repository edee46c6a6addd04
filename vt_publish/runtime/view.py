"""A scratch view of the file system, in which code can write without touching the author's files.

The view's root stands for the real root, so relative paths that leave the project still work.
Small files of the project are copies. All else is a link, which becomes a copy just before
something writes through it.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections import deque

STAGE = "vt-stage"  # The root of a view that serves as a project, of which views are made in turn.
_COPY_SIZE = 1 << 20
_DATABASES = (".db", ".sqlite", ".sqlite3", ".duckdb")
_LEFT_LINKED = (".git", ".vt-publish", "__pycache__", "node_modules")
_COPY_ENTRIES = 2000


class View:
    def __init__(self, root: str, project: str) -> None:
        self.root = root
        self.project = project
        self._anchor = os.path.splitdrive(project)[0]

    def inner(self, path: str) -> str:
        return self.root + path[len(self._anchor) :].rstrip(os.sep)

    def outer(self, path: str) -> str:
        """The real path that a path in the view stands for. Other paths stand for themselves."""
        if not _under(path, self.root):
            return path
        return self._anchor + (path[len(self.root) :] or os.sep)

    def create(self, folder: str, files: dict[str, bytes]) -> None:
        """Lay out the view for code that runs in `folder`, with these files' content replaced."""
        os.mkdir(self.root)
        self._fill(self.root)
        self._open(self.inner(folder))
        waiting, budget = deque([folder, self.project]), _COPY_ENTRIES
        while waiting and budget > 0:
            real = waiting.popleft()
            if not os.access(real, os.R_OK | os.X_OK):
                continue
            entries = list(os.scandir(real))
            if len(entries) > budget and real not in (folder, self.project):
                continue
            self._open(self.inner(real))
            for entry in entries:
                if entry.is_symlink() or entry.name in _LEFT_LINKED:
                    continue
                if entry.is_dir():
                    if not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")):
                        waiting.append(entry.path)
                elif entry.name.endswith(".py") or (budget > 0 and _is_small(entry)):
                    with contextlib.suppress(OSError):
                        self._own(self.inner(entry.path))
                budget -= 1
        for real, content in files.items():
            path = self.inner(real)
            self._open(os.path.dirname(path))
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            with open(path, "wb") as file:
                file.write(content)

    def allow_write(self, path: str, action: str) -> bool:
        """Get ready for a write. False if it would replace one of the author's own files."""
        if not _under(path, self.root):
            return action == "append" or not self._is_authors(path)
        try:
            self._open(os.path.dirname(path))
            self._own(path)
        except OSError:
            return False
        return True

    def prepare_to_probe(self, path: str) -> None:
        """SQLite follows a link before it opens it, and would then find the real file."""
        if path.endswith(_DATABASES) and _under(path, self.root):
            self.allow_write(path, "update")

    def _is_authors(self, path: str) -> bool:
        """Outside the project, that is any existing file but temporary ones and hidden caches."""
        _, staged, original = self.project.rpartition(os.sep + STAGE + os.sep)
        if _under(path, self.project) or (
            staged and _under(path, self._anchor + os.sep + original)
        ):
            return True
        scratch = (os.path.dirname(os.path.dirname(self.root)), "/dev", "/var/cache", "/run")
        hidden = f"{os.sep}." in path or any(name in path for name in ("Caches", "AppData"))
        return os.path.isfile(path) and not hidden and not any(_under(path, top) for top in scratch)

    def _open(self, folder: str) -> None:
        """Turn each link on the way to `folder` into a real folder of links."""
        path = self.root
        for part in filter(None, folder[len(self.root) :].split(os.sep)):
            path = os.path.join(path, part)
            if not os.path.lexists(path) and os.path.isdir(self.outer(path)):
                link(self.outer(path), path)  # Its parent could not be listed.
            if is_link(path) and os.path.isdir(path):
                os.unlink(path)
                os.mkdir(path)
                self._fill(path)

    def _fill(self, folder: str) -> None:
        real = self.outer(folder)
        with contextlib.suppress(PermissionError):
            for name in os.listdir(real):
                link(os.path.join(real, name), os.path.join(folder, name))

    def _own(self, path: str) -> None:
        if is_link(path) and not os.path.isdir(path):
            real = self.outer(path)
            if os.path.isfile(real):
                os.unlink(path)
                shutil.copy2(real, path)
            elif not os.path.exists(real):
                os.unlink(path)


def _is_small(entry: os.DirEntry[str]) -> bool:
    return entry.is_file() and entry.stat().st_size <= _COPY_SIZE


def _under(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_link(path: str) -> bool:
    try:
        os.readlink(path)  # Unlike islink, this knows Windows junctions.
    except (OSError, ValueError):
        return False
    return True


def link(target: str, path: str) -> None:
    try:
        os.symlink(target, path, target_is_directory=os.path.isdir(target))
    except OSError:
        if sys.platform != "win32":
            raise
        import _winapi  # Without developer mode, Windows links only folders.

        with contextlib.suppress(OSError):
            if os.path.isdir(target):
                _winapi.CreateJunction(target, path)
            else:
                shutil.copy2(target, path)
