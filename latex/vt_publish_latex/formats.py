"""An unpacked copy of LaTeX's format, in the user's cache.

TeX Live compresses the format, and unpacking it is a third of a short pass. TeX reads a plain copy
just as well. It is put first on the search path, so if it is lost TeX finds the original.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from vt_publish.files import replacing, write_if_changed
from vt_publish.results import digest
from vt_publish.stamps import Signature, signature, unchanged

_BINARIES = {"pdflatex": "pdftex", "xelatex": "xetex", "lualatex": "luahbtex"}
_ROOM = 1 << 30  # Free bytes. On a fuller disk the copy is not worth its 20 to 35 MB.


@dataclass(frozen=True, slots=True)
class Unpacked:
    copy: Path
    original: Path


class Formats:
    """For one engine, as it runs in `folder` with these further variables."""

    def __init__(self, engine: str, folder: Path, variables: dict[str, str]) -> None:
        self._engine, self._name = engine, f"{engine}.fmt"
        self._cache = user_cache_path("vt-publish", appauthor=False) / "formats"
        self._note = self._cache / f"{engine}.json"
        # Only the engine's own installation can say which format it would load.
        finder = shutil.which("kpsewhich", path=os.path.dirname(shutil.which(engine) or ""))
        self._finder = finder and os.path.realpath(finder)
        env = {**os.environ, **variables}
        if (folder / self._name).exists() or any(name.startswith("TEXFORMATS") for name in env):
            self._finder = None
        trees = sorted(item for item in os.environ.items() if item[0].startswith("TEXMF"))
        self._context = digest(self._finder, trees, os.path.expanduser("~"))

    def unpacked(self) -> Unpacked | None:
        """If there is a copy of the format that TeX would now choose."""
        noted = self._noted()
        return Unpacked(*map(Path, noted)) if noted else None

    def unpack(self) -> None:
        """Make that copy, unless it is there or cannot be had."""
        if not self._finder or self._noted() is not None:
            return
        with contextlib.suppress(OSError):
            self._cache.mkdir(parents=True, exist_ok=True)
            if os.access(self._cache, os.W_OK) and shutil.disk_usage(self._cache).free > _ROOM:
                original, places = self._find(self._finder)
                pair = self._copy(original, places[original]) if original else []
                write_if_changed(self._note, json.dumps([self._context, places, pair]))

    def _noted(self) -> list[str] | None:
        """The copy and its original; empty if there is nothing to unpack; None if not known."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            context, places, pair = json.loads(self._note.read_bytes())
            is_current = self._finder and context == self._context and unchanged(places)
            if is_current and all(map(os.path.exists, pair)):
                return list(pair)
        return None

    def _find(self, finder: str) -> tuple[str, dict[str, Signature]]:
        """The format, and the status of every place where one could be put."""
        asked = [f"-engine={_BINARIES[self._engine]}", f"-progname={self._engine}"]
        done = subprocess.run(
            [finder, *asked, "-show-path=fmt", self._name], cwd=self._cache, capture_output=True
        )
        search, original, *_ = [*os.fsdecode(done.stdout).splitlines(), "", ""]
        folders = (name.removeprefix("!!") for name in search.split(os.pathsep))
        paths = [os.path.join(folder, self._name) for folder in folders if os.path.isabs(folder)]
        return original, {path: signature(path) for path in (original, *paths)}

    def _copy(self, original: str, status: Signature) -> list[str]:
        import gzip

        copy = self._cache / f"{self._engine}-{digest(original, status)}" / self._name
        if not copy.exists():
            for outdated in self._cache.glob(f"{self._engine}-*"):
                if outdated != copy.parent:
                    shutil.rmtree(outdated, ignore_errors=True)
            copy.parent.mkdir(exist_ok=True)
            try:
                with gzip.open(original) as packed, replacing(copy, durable=True) as plain:
                    shutil.copyfileobj(packed, plain)
            except (gzip.BadGzipFile, EOFError, zlib.error):
                return []
        return [str(copy), original]
