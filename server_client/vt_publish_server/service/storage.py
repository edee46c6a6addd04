"""A shared server's disk: uploads by hash, the quota, and what a crash leaves behind."""

from __future__ import annotations

import contextlib
import fnmatch
import hashlib
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from vt_publish import leftovers
from vt_publish.engine.views import roots_of
from vt_publish.errors import Location, VtError
from vt_publish.files import replacing
from vt_publish_server.access import Refusal, Visitor, explain
from vt_publish_server.models import Workflow
from vt_publish_server.schemas import SHA256
from vt_publish_server.service.site import Site

UPLOADS = "uploads"

_LEAST_PAUSE = 1.0  # Seconds between two weighings of a workflow that is running.
_KEEP_UPLOADS = 24 * 3600  # Seconds. By then a project has its own copy.


class Storage:
    def __init__(self, site: Site) -> None:
        self._site, self._uploads = site, site.folder / UPLOADS
        self._uploaded: int | None = None  # Bytes, once they have been counted.
        self.make_room: Callable[[int], None] = lambda size: None  # A running server can.

    def missing(self, visitor: Visitor, hashes: Iterable[str]) -> list[str]:
        self.admit(visitor)
        self.sweep()
        absent = []
        for sha256 in hashes:
            try:
                os.utime(self._upload(sha256))
            except FileNotFoundError:
                absent.append(sha256)
        return absent

    @contextlib.contextmanager
    def receiving(self, visitor: Visitor, sha256: str) -> Iterator[Callable[[bytes], None]]:
        """Gives a function to write with. The file is kept only if it is whole."""
        self.admit(visitor)
        path, digest, room = self._upload(sha256), hashlib.sha256(), self.room()
        self._uploads.mkdir(mode=0o700, exist_ok=True)
        with replacing(path, durable=True) as file:

            def write(chunk: bytes) -> None:
                nonlocal room
                if (size := file.tell() + len(chunk)) > room:
                    self.require_room(size)
                    room = self.room()
                digest.update(chunk)
                file.write(chunk)

            yield write
            if digest.hexdigest() != sha256:
                raise Refusal(400, "the file does not have that SHA-256", "Send it again.")
            if self._uploaded is not None:
                self._uploaded += file.tell()

    def uploaded(self, sha256: str) -> Path:
        if not (path := self._upload(sha256)).exists():
            remedy = f"Send it first, with PUT /api/blobs/{sha256}."
            raise Refusal(409, "a file that the request names has not been uploaded", remedy)
        return path

    def copy(self, sha256: str, path: Path) -> None:
        """An upload that is damaged is dropped, so that it is sent again."""
        upload, digest = self.uploaded(sha256), hashlib.sha256()
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, durable=True) as new:
            with upload.open("rb") as old:
                while chunk := old.read(1 << 20):
                    digest.update(chunk)
                    new.write(chunk)
            if digest.hexdigest() != sha256:
                upload.unlink(missing_ok=True)
                self._uploaded = None
                message = "the server's copy of an uploaded file was damaged"
                raise Refusal(409, message, "Run the command again, to send it anew.", "damaged")

    def weigh(self, workflow: Workflow) -> None:
        if not self._site.local:
            statement = "UPDATE workflows SET bytes = ? WHERE id = ?"
            if not self._site.registry.write(
                statement, _size(workflow.project), workflow.id
            ).rowcount:
                self.discard(workflow.id)  # It was removed while a run wrote there.

    def room(self) -> int:
        if self._uploaded is None:
            self._uploaded = _size(self._uploads, "[0-9a-f]*")
        ((used,),) = self._site.registry.query("SELECT total(bytes) FROM workflows")
        used += self._site.registry.size + self._uploaded
        return (self._site.settings.quota_mb << 20) - int(used)

    @property
    def margin(self) -> int:
        """A tenth of the quota. Visitors leave it free, and a run under way may exceed by it."""
        return (self._site.settings.quota_mb << 20) // 10

    def require_room(self, size: int = 0) -> None:
        if not self._site.local and self.room() < size + self.margin:
            self.sweep(keep=600)
            self.make_room(size + self.margin)
            if self.room() < size:
                raise self._full()

    @contextlib.contextmanager
    def metered(self, workflow: Workflow, stop: Callable[[VtError], None]) -> Iterator[None]:
        """Weigh a workflow during and after a run, and `stop` the run if it exceeds the quota.

        The files in its scratch views count against that run alone, since they end with it.
        """
        over = threading.Event()

        def watch() -> None:
            pause = _LEAST_PAUSE
            while not over.wait(pause):
                start = time.monotonic()
                size, written = _size(workflow.project), sum(map(_size, roots_of(workflow.project)))
                pause = max(_LEAST_PAUSE, 20 * (time.monotonic() - start))
                try:
                    self._site.change(workflow, bytes=size)
                    self.require_room(written - self.margin)
                except (VtError, OSError) as error:
                    stop(explain(error))
                    return

        if not self._site.local:
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            over.set()
            self.weigh(workflow)

    def sweep(self, keep: float = _KEEP_UPLOADS) -> None:
        for path in self._uploads.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - keep:
                    path.unlink()
                    self._uploaded = None

    def discard(self, number: int) -> None:
        self._site.forget(number)
        shutil.rmtree(self._site.project(number), ignore_errors=True)

    def recover(self) -> None:
        """Clear away what a server left half done when it died."""
        registry = self._site.registry
        for (number,) in registry.query("SELECT id FROM workflows WHERE NOT listed"):
            self.discard(number)
        known = {number for (number,) in registry.query("SELECT id FROM workflows")}
        ((last,),) = registry.query("SELECT total(seq) FROM sqlite_sequence WHERE name='workflows'")
        names = (path.name for path in self._site.folder.glob("workflows/*"))
        for number in {int(name) for name in names if name.isdecimal()} - known:
            if number > last:  # A new workflow would get its number, and with that its data.
                place = Location(str(self._site.project(number)))
                message = "this workflow is newer than the store's registry"
                raise VtError(message, "store", "Move it aside, or restore a backup.", place)
            self.discard(number)
        self.sweep()
        threading.Thread(target=self._clear_leftovers, daemon=True).start()

    def _clear_leftovers(self) -> None:
        for folder, _, _ in os.walk(self._site.folder):
            leftovers.sweep(folder)

    def admit(self, visitor: Visitor) -> None:
        visitor.require("publish")
        if self._site.local:
            remedy = "Add or delete the files in the project's folder."
            raise Refusal(409, "the local server shows the project as it is", remedy)

    def _upload(self, sha256: str) -> Path:
        if not re.fullmatch(SHA256["pattern"], sha256):
            raise Refusal(400, f"{sha256[:80]!r} is not a SHA-256 in lower case")
        return self._uploads / sha256

    def _full(self) -> Refusal:
        message = f"the server's disk quota of {self._site.settings.quota_mb} MB is used up"
        return Refusal(413, message, "Its operator can remove workflows, or raise it.", "quota")


def _size(folder: Path | str, pattern: str = "*") -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in fnmatch.filter(names, pattern):
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
