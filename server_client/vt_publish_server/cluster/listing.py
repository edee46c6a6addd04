"""The files that a project's code can reach by its own paths: all that a worker may ask for.

That is the project, its stored data, and what its links lead to, such as the data folders. Nothing
is read or hashed until a worker asks for it.
"""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vt_publish.freshness import link_digest
from vt_publish.project import PRIVATE_FOLDER, within
from vt_publish.store.data import Data
from vt_publish.store.database import Store

LEFT_ALONE = (PRIVATE_FOLDER, "__pycache__")  # Each machine has its own.


class File(NamedTuple):
    size: int
    modified: int  # In nanoseconds.
    mode: int
    identity: tuple[int, int]  # With the above, it changes whenever the content does.


class Listing:
    """All paths are absolute, as on the server. Of the `server`'s own folder it shows no more."""

    def __init__(self, store: Store, server: Path) -> None:
        self.project, self._server = str(store.project), str(server)
        self.trees: list[str] = []
        self.folders: set[str] = set()
        self.files: dict[str, File] = {}  # Also what cannot be sent, such as a pipe.
        self.links: dict[str, tuple[str, str]] = {}  # Where each leads, and its digest.
        data = Data(store)
        stored = [store.path(item.sha256) for name in data.names() for item in data.versions(name)]
        self._add_trees([self.project, str(store.folder / "data"), *map(str, stored)])

    def covers(self, path: str) -> bool:
        return any(within(path, tree) for tree in self.trees) and self._is_offered(path)

    def _is_offered(self, path: str) -> bool:
        return within(path, self.project) or not within(path, self._server)

    def _add_trees(self, tops: Iterable[str]) -> None:
        waiting = list(tops)
        for top in waiting:
            if top not in self.folders and top not in self.files and self._is_offered(top):
                self.trees.append(top)
                paths = [top]
                for path in paths:
                    with contextlib.suppress(OSError):  # It has gone, or we may not see it.
                        self._add(path, paths, waiting)

    def _add(self, path: str, paths: list[str], tops: list[str]) -> None:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            target = os.path.realpath(path)
            self.links[path] = (target, link_digest(path))
            tops += [target] * (target not in self.links)  # A loop leads back to a link.
        elif not (stat.S_ISDIR(status.st_mode) and os.access(path, os.R_OK | os.X_OK)):
            identity = (status.st_ctime_ns, status.st_ino)
            self.files[path] = File(status.st_size, status.st_mtime_ns, status.st_mode, identity)
        elif path not in self.folders:
            self.folders.add(path)
            names = (name for name in os.listdir(path) if name not in LEFT_ALONE)
            paths += filter(self._is_offered, (os.path.join(path, name) for name in names))
