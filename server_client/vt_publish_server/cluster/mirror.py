"""A worker's copy of a server's files, laid out under one root as they are on the server.

So links, and paths that leave a project, lead where they do there. A file is fetched by its hash,
unless some copy of it is already here. Until it is needed, it may be a placeholder: see
`runtime.placeholders`.
"""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from vt_publish.disk import Disk
from vt_publish.project import within
from vt_publish.runtime.placeholders import is_placeholder
from vt_publish.runtime.view import View
from vt_publish.stamps import Signature, signature
from vt_publish_server.cluster.listing import LEFT_ALONE, File, Listing
from vt_publish_server.cluster.transfer import PARCEL, Piece, download

_SMALL = 64 << 10  # Such files come along with a neighbour, to save round trips.
_TRIES = 3


class Server(Protocol):
    listing: Listing

    def hashes(self, paths: Sequence[str]) -> dict[str, tuple[str, int]]:
        """The hash and size of each that it can read."""

    def read(self, pieces: Sequence[Piece]) -> bytes: ...


class Mirror:
    """Paths are the server's, unless they are called places."""

    def __init__(self, folder: Path, disk: Disk) -> None:
        self.root, self._disk = str(folder / "root"), disk
        self.troubles: dict[str, str] = {}  # Why a file could not be had.
        self._laid: dict[str, tuple[File, Signature]] = {}  # As it was listed, and as we left it.
        self._copies: dict[str, str] = {}  # A place that had each content.
        self._lock = threading.Lock()
        os.makedirs(self.root, exist_ok=True)

    def place(self, path: str) -> str:
        return View(self.root, path).inner(path)

    def update(self, server: Server, is_needed: Callable[[str], bool]) -> None:
        """Match the listing. Files that are not needed yet may be left as placeholders."""
        listing, wanted = server.listing, []
        with self._lock:
            self._lay_folders(listing)
            for path, file in listing.files.items():
                place = self.place(path)
                if self._laid.get(path) == (file, signature(place)):
                    wanted += [path] * (is_needed(path) and is_placeholder(place))
                elif is_needed(path) or _has_size(place, file.size):
                    wanted.append(path)  # In the second case it may only have been touched.
                else:
                    self._lay_placeholder(path, file)
            self._fetch(server, wanted)

    def fill(self, server: Server, path: str | None) -> bool:
        """Fetch one placeholder's content, or that of all."""
        files = server.listing.files
        with self._lock:
            asked = [path] if path else list(files)
            wanted = [item for item in asked if is_placeholder(self.place(item))]
            if path and wanted and files[path].size <= _SMALL:
                wanted += self._small_neighbours(path, files)
            self._fetch(server, wanted)
            return self.troubles.keys().isdisjoint(asked)

    def _small_neighbours(self, path: str, files: Mapping[str, File]) -> list[str]:
        folder, room, found = os.path.dirname(path), PARCEL, []
        for other in (os.path.join(folder, name) for name in os.listdir(self.place(folder))):
            is_small = other in files and other != path and files[other].size <= _SMALL
            if is_small and room > 0 and is_placeholder(self.place(other)):
                found.append(other)
                room -= max(files[other].size, 4096)
        return found

    def _lay_folders(self, listing: Listing) -> None:
        """With their links, and without anything that the server does not have."""
        for tree in listing.trees:
            place = self.place(tree)
            if os.path.lexists(place) and not self._belongs(tree, listing):
                _remove(place)
            os.makedirs(os.path.dirname(place), exist_ok=True)
        for folder in sorted(listing.folders):
            os.makedirs(self.place(folder), exist_ok=True)
            for name in os.listdir(self.place(folder)):
                path = os.path.join(folder, name)
                if not (name in LEFT_ALONE or self._belongs(path, listing)):
                    _remove(self.place(path))
        for path, (target, _) in listing.links.items():
            if not os.path.lexists(self.place(path)):
                os.symlink(self.place(target), self.place(path), target in listing.folders)

    def _belongs(self, path: str, listing: Listing) -> bool:
        mode = os.lstat(self.place(path)).st_mode
        if stat.S_ISLNK(mode):
            link = listing.links.get(path)
            return link is not None and os.readlink(self.place(path)) == self.place(link[0])
        if stat.S_ISDIR(mode):  # A data folder may hold the server's own, and so other projects.
            return path in listing.folders or within(listing.project, path)
        return path in listing.files

    def _fetch(self, server: Server, paths: list[str]) -> None:
        files, trouble = server.listing.files, "it kept changing on the server"
        for path in paths:
            self.troubles.pop(path, None)
        try:
            for _ in range(_TRIES):
                if not paths:
                    return
                hashes = server.hashes(paths)
                unread = [path for path in paths if path not in hashes]
                self._give_up(unread, files, "the server cannot read it as a plain file")
                paths = self._lay_contents(server, hashes)
        except OSError as error:
            trouble = error.strerror or str(error)
        self._give_up(paths, files, trouble)

    def _lay_contents(self, server: Server, hashes: Mapping[str, tuple[str, int]]) -> list[str]:
        """Returns the paths whose content did not arrive."""
        files, lacking = server.listing.files, {}
        for path, (sha256, size) in hashes.items():
            if self._holds(self.place(path), sha256, size):
                self._settle(path, files[path], self.place(path), sha256)
            else:
                lacking[path] = (sha256, size)
        if sum(size for _, size in lacking.values()) > shutil.disk_usage(self.root).free:
            raise OSError(errno.ENOSPC, "the worker's disk has no room for it")
        with tempfile.TemporaryDirectory(dir=os.path.dirname(self.root)) as folder:
            found, sizes = {}, dict(lacking.values())
            for sha256, size in sizes.items():
                if self._holds(self._copies.get(sha256, ""), sha256, size):
                    found[sha256] = shutil.copyfile(self._copies[sha256], f"{folder}/{sha256}")
            sizes = {sha256: size for sha256, size in sizes.items() if sha256 not in found}
            found |= {a: str(b) for a, b in download(sizes, server.read, Path(folder)).items()}
            for path, (sha256, _) in lacking.items():
                if source := found.get(sha256):
                    if os.path.dirname(source) != folder:  # A second file with this content.
                        source = shutil.copyfile(source, f"{folder}/{sha256}")
                    self._settle(path, files[path], source, sha256)
                    found[sha256] = self.place(path)
        return [path for path, (sha256, _) in lacking.items() if sha256 not in found]

    def _holds(self, place: str, sha256: str, size: int) -> bool:
        return _has_size(place, size) and (self._disk.hashes(place) or [""])[0] == sha256

    def _give_up(self, paths: Iterable[str], files: Mapping[str, File], trouble: str) -> None:
        for path in paths:
            self.troubles[path] = trouble
            if not is_placeholder(self.place(path)):
                self._lay_placeholder(path, files[path])

    def _lay_placeholder(self, path: str, file: File) -> None:
        draft = f"{self.root}.placeholder"
        with open(draft, "wb") as empty:
            empty.truncate(file.size)
        self._settle(path, file, draft, None)

    def _settle(self, path: str, file: File, source: str, sha256: str | None) -> None:
        place = self.place(path)
        os.chmod(source, file.mode & 0o777 | 0o600 | (0 if sha256 else stat.S_ISVTX))
        os.utime(source, ns=(file.modified, file.modified))
        os.replace(source, place)
        self._laid[path] = (file, signature(place))
        if sha256:
            self._copies[sha256] = place

    def trouble_with(self, places: Collection[str], anchor: str) -> tuple[str, str] | None:
        """The first of these that could not be had, and why. `anchor` is any path of the server."""
        for place in places if self.troubles else ():
            if trouble := self.troubles.get(View(self.root, anchor).outer(os.path.realpath(place))):
                return place, trouble
        return None


def _has_size(place: str, size: int) -> bool:
    status = signature(place)
    return status is not None and status[1] == size and not is_placeholder(place)


def _remove(place: str) -> None:
    if os.path.isdir(place) and not os.path.islink(place):
        shutil.rmtree(place)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(place)
