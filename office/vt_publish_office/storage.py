"""The author's file on disk: opening it, and replacing it without losing anyone's work."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import Self

from vt_publish.errors import VtError
from vt_publish.files import replacing
from vt_publish_office.archive import Archive


class SavedMeanwhile(Exception):
    """Someone saved the file after we read it, so our edits must be made again."""


class OfficeFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = path.open("rb")
        except FileNotFoundError:
            raise VtError("there is no such file", "missing-file", "Check the name.") from None
        except OSError as error:
            remedy = "If it is open in Word or PowerPoint, close it. Else check its permissions."
            message = f"the file cannot be read: {error.strerror}"
            raise VtError(message, "system", remedy) from None
        self._as_opened = _signature(os.fstat(self._file.fileno()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._file.close()
        if isinstance(error, VtError):
            self.check_unchanged()  # A file that is being saved looks damaged.

    def read(self) -> Archive:
        if self.path.name.startswith("~$"):  # A pattern such as *.docx finds these.
            message = "this is the lock file that Office keeps beside an open document"
            raise VtError(message, "not-office", "Close the document, and name only that.")
        return Archive(self._file)

    def check_unchanged(self) -> None:
        try:
            now = _signature(self.path.stat())
        except FileNotFoundError:
            now = None
        if now != self._as_opened:
            raise SavedMeanwhile

    def save(self, archive: Archive, destination: Path) -> None:
        _check_writable(destination)
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            with replacing(destination) as file:
                archive.write(file)
                file.flush()
                os.fsync(file.fileno())  # Here, so that the checks come as late as they can.
                self._file.close()  # Windows cannot replace an open file.
                _check_writable(destination)
                self.check_unchanged()
        except OSError as error:
            raise VtError(
                f"{destination.name} could not be written, and is as it was: {error.strerror}",
                "system",
                "Close it in Word or PowerPoint, or check its folder's permissions and free space.",
            ) from None


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _check_writable(path: Path) -> None:
    if not path.exists():
        return
    path = path.resolve()
    # Word names its lock file without the first one or two letters of a long name.
    for name, program in (
        (f"~${path.name}", "Word or PowerPoint"),
        (f"~${path.name[1:]}", "Word or PowerPoint"),
        (f"~${path.name[2:]}", "Word or PowerPoint"),
        (f".~lock.{path.name}#", "LibreOffice"),
    ):
        if os.path.exists(path.with_name(name)):
            raise VtError(
                f"{path.name} is open in {program}, so it is locked and was not changed",
                "locked",
                f"Close it and build again. If it is not open, delete the leftover file {name}",
            )
    if not path.stat().st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
        remedy = "Make it writable, or build a copy with -o."
        raise VtError(f"{path.name} is read-only", "read-only", remedy)
