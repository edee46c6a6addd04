"""Names for temporary files and folders, by which those of a killed process are found and removed.

A name says which process on which machine made it. Whoever next makes one in that folder clears
away those whose process is gone. A folder may be shared, so another machine's are left alone.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import zlib

from vt_publish.project import PRIVATE_FOLDER

_MARKED = re.compile(r"\.?vt-([0-9a-f]{6})-(\d{1,9})-")


def prefix(folder: str | os.PathLike[str] | None = None) -> str:
    """The start of a name in this folder, by default the system's temporary one."""
    if folder is None:
        import tempfile

        folder = tempfile.gettempdir()
    _sweep_once(os.fspath(folder))
    return f"vt-{_machine()}-{os.getpid()}-"


def name_beside(path: str | os.PathLike[str]) -> str:
    """A hidden name that is not in use. If we are killed, a later process removes the file."""
    folder = os.path.dirname(path) or os.curdir
    return os.path.join(folder, f".{prefix(folder)}{os.urandom(6).hex()}.vt-tmp")


def sweep(folder: str | os.PathLike[str]) -> None:
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            mark = _MARKED.match(name)
            if mark and mark[1] == _machine() and _is_gone(int(mark[2])):
                _remove(os.path.join(folder, name))


def sweep_private(project: str | os.PathLike[str]) -> None:
    """For the project's private folders, some of which are seldom written to."""
    for folder, _, _ in os.walk(os.path.join(project, PRIVATE_FOLDER)):
        sweep(folder)


_sweep_once = functools.cache(sweep)


@functools.cache
def _machine() -> str:
    """Containers may share a name and a folder, but each numbers its processes by itself."""
    if sys.platform == "win32":
        name = os.environ.get("COMPUTERNAME", "")
    else:
        name = os.uname().nodename
        with contextlib.suppress(OSError):
            name += os.readlink("/proc/self/ns/pid")
    return f"{zlib.crc32(os.fsencode(name)) >> 8:06x}"


def _is_gone(process: int) -> bool:
    if sys.platform == "linux":  # It spares every build an import.
        try:
            with open(f"/proc/{process}/stat", "rb") as status:
                return status.read().rpartition(b") ")[2].startswith(b"Z")  # It is not yet reaped.
        except (FileNotFoundError, ProcessLookupError):
            return True
    import psutil

    return not psutil.pid_exists(process)


def _remove(path: str) -> None:
    import shutil

    shutil.rmtree(path, ignore_errors=True)  # It follows no link.
    with contextlib.suppress(OSError):
        os.unlink(path)
