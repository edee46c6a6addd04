"""Reading the author's text files, and writing any file whole or not at all."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from vt_publish import leftovers
from vt_publish.errors import Location, VtError


def read_text(path: Path) -> str:
    """A UTF-8 file, without its byte-order mark and with Unix line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        place = Location(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise VtError("the file is not UTF-8", "encoding", "Save it as UTF-8.", place) from None


def move_over(source: Path, target: Path) -> None:
    """As os.replace. Windows refuses while anyone reads either file, so there we wait a little."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1) if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def temporary_beside(path: Path) -> Path:
    return Path(leftovers.name_beside(path))


@contextlib.contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path`, with its permissions, if the block succeeds.

    `durable` waits for the disk first: use it for files that we could not make again.
    """
    path = Path(os.path.realpath(path))
    temporary = temporary_beside(path)
    try:
        with temporary.open("xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(temporary, path.stat().st_mode & 0o7777)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        move_over(temporary, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)  # The name that means something to the author.
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_if_changed(path: Path, content: bytes | str, *, durable: bool = False) -> bool:
    """Write atomically, creating folders, unless the file already holds this. True if written."""
    data = content.encode() if isinstance(content, str) else content
    with contextlib.suppress(FileNotFoundError):
        if path.stat().st_size == len(data) and path.read_bytes() == data:
            return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, durable=durable) as file:
        file.write(data)
    return True
