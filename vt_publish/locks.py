"""Taking turns with other processes in a project.

SQLite does the locking: it is loaded anyway, works on every system, and lets go when a process
dies. Where no lock can be had, as in a read-only project, the work goes ahead without one.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator

from vt_publish.project import private_folder


@contextlib.contextmanager
def turn(
    project: str | os.PathLike[str], name: str, waiting: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Only one process at a time is inside the block. `waiting` is called once, if another is."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, sqlite3.Error):
            folder = private_folder(project, "cache", "turns")
            path = os.path.join(folder, f"{zlib.crc32(ascii(name).encode()):08x}")
            if os.path.exists(path) and os.path.getsize(path):  # We never write to it.
                os.truncate(path, 0)
            lock = stack.enter_context(contextlib.closing(sqlite3.connect(path, timeout=0.1)))
            if not _take(lock):
                waiting()
                while not _take(lock):  # Short waits, so that Ctrl-C is heard.
                    pass
        yield


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = MEMORY")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
