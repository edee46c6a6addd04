"""Looking at files for freshness: hashes and listings, with a note of everything looked at.

A large file is hashed again only when its status has changed. A small one is hashed in every new
process, since that is nearly free and Windows keeps no time of last change.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import re
import stat
import threading
import time
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path

from vt_publish.files import write_if_changed
from vt_publish.project import PRIVATE_FOLDER, RESULTS_FOLDER, SETTINGS_FILE
from vt_publish.results import digest
from vt_publish.stamps import Signature, settling_time, signature

_LARGE = 1 << 20
_MOST_TEXT = 64 << 20
_OURS = {RESULTS_FOLDER, SETTINGS_FILE, "vistrails-images", "vistrails.sty", "crowdlabs.sty"}
_OURS |= {"_build", "__pycache__"}
_CLUTTER = re.compile(r"^(\.|~\$|#.*#$|Thumbs\.db$|desktop\.ini$)|~$")
_BUILT_PAGE = re.compile(r"(.+)\.built(\.(md|markdown|html?|wiki|mediawiki))", re.IGNORECASE)
_FROM_TEX = re.compile(
    r"(.+?)\.(aux|bbl|bcf|blg|dvi|fdb_latexmk|fls|glo|idx|ilg|ind|lof|log|lot|nav|out|pdf|run\.xml"
    r"|snm|spl|synctex(\.gz)?(\(busy\))?|toc|vrb|vt[\w.-]*|xdv)"
)


class Disk:
    def __init__(self, project: Path) -> None:
        self.project = project
        self.watched: dict[str, Signature] = {}  # As each was when last looked at.
        self._relied_on: set[str] = set()
        self._hashes: dict[str, tuple[Signature, str, str]] = {}
        self._memo = project / PRIVATE_FOLDER / "cache" / "hashes-1.json"

    def status(self, path: str) -> Signature:
        status = signature(path)
        if path not in self._relied_on:
            self.watched[path] = status
        return status

    def rely_on(self, path: str) -> Signature:
        """For a file that is about to be read once: a later look must not hide a change since."""
        self._relied_on.add(path)
        status = self.watched[path] = signature(path)
        return status

    def hashes(self, path: str) -> tuple[str, str] | None:
        """A file's SHA-256, and that with Unix line ends if it differs. None without a file."""
        status = self.status(path)
        if status is None or status[0] != stat.S_IFREG:
            return None
        known = self._hashes.get(path)
        if known is not None and known[0] == status:
            return known[1:]
        settled = not settling_time(status)
        try:
            found = (
                _hash(path)
                if status[1] < _LARGE
                else self._hash_large(os.path.realpath(path), status)
            )
        except OSError:
            return None
        if settled and signature(path) == status:
            self._hashes[path] = (status, *found)
        return found

    def _hash_large(self, path: str, status: list[int]) -> tuple[str, str]:
        with _lock_for(self._memo):
            try:
                memo = json.loads(self._memo.read_bytes())
            except (OSError, ValueError):
                memo = {}
            if memo.get(path, [None])[0] == status:
                return memo[path][1], memo[path][2]
            time.sleep(min(settling_time(status), 0.05))
            settled = not settling_time(status)
            found = _hash(path)
            if settled and signature(path) == status and self._memo.parent.parent.is_dir():
                memo[path] = [status, *found]
                with contextlib.suppress(OSError):
                    write_if_changed(self._memo, json.dumps(memo))
            return found

    def names(self, folder: str) -> list[str] | None:
        self.status(folder)
        try:
            return os.listdir(folder)
        except OSError:
            return None


@functools.cache
def _lock_for(memo: Path) -> threading.Lock:
    """Requests that come together wait for one reading of a large file."""
    return threading.Lock()


def listing(folder: str, names: Iterable[str], patterns: Sequence[str]) -> tuple[str, int]:
    """The digest and count of the names that matter in a folder.

    Patterns choose names, "**" chooses folders, and "!name" or "!*ending" leaves some out.
    Hidden files and what building a document leaves behind never count.
    """
    present = set(names)
    left_out = {pattern[1:] for pattern in patterns if pattern.startswith("!")}
    endings = tuple(name[1:] for name in left_out if name.startswith("*"))
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")]

    def chosen(name: str) -> bool:
        return any(
            os.path.isdir(os.path.join(folder, name)) if pattern == "**" else fnmatch(name, pattern)
            for pattern in wanted
        )

    kept = sorted(
        name
        for name in present - left_out
        if (not wanted or chosen(name))
        and not is_by_product(name, present)
        and not name.lower().endswith(endings)
    )
    return digest(kept), len(kept)


def is_by_product(name: str, siblings: set[str]) -> bool:
    if from_tex := _FROM_TEX.fullmatch(name):
        source = f"{from_tex[1]}.tex"
    else:
        source = page[1] + page[2] if (page := _BUILT_PAGE.fullmatch(name)) else ""
    return name in _OURS or bool(_CLUTTER.search(name)) or source in siblings


def _hash(path: str) -> tuple[str, str]:
    with open(path, "rb") as file:
        start = file.read(1 << 13)
        file.seek(0)
        if b"\0" in start or b"\r\n" not in start or os.fstat(file.fileno()).st_size > _MOST_TEXT:
            return hashlib.file_digest(file, "sha256").hexdigest(), ""
        data = file.read()
    unix = data.replace(b"\r\n", b"\n")
    return hashlib.sha256(data).hexdigest(), hashlib.sha256(unix).hexdigest()
