"""The seam between Linux and everywhere else. Nothing outside `kernels` and `runtime` crosses it.

Setting VT_PUBLISH_PORTABLE=1 gives the portable behaviour on Linux too. It also takes a list of
the features to do without, such as "fork,seccomp".
"""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    import psutil


class Features(NamedTuple):
    fork: bool  # Branch by copying a kernel; else by replaying its cells.
    seccomp: bool  # Hear every file access; else hook Python, and guess the rest.
    ipc: bool  # Sockets in a private folder; else loopback TCP.


def features(environ: Mapping[str, str]) -> Features:
    without = environ.get("VT_PUBLISH_PORTABLE", "").replace(",", " ").split()
    linux, posix = sys.platform == "linux", sys.platform != "win32"
    have = {"fork": linux, "seccomp": linux, "ipc": posix}
    return Features(**{name: have[name] and not {name, "1"} & set(without) for name in have})


def cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_of(process: psutil.Process) -> int:
    """On Linux, shared pages are split among their holders. macOS tells that only to root."""
    if sys.platform == "linux":
        return int(process.memory_full_info().pss)
    return int(process.memory_info().rss)


def local_socket() -> socket.socket:
    """For branches, which exist only where there is fork."""
    if sys.platform == "win32":
        raise NotImplementedError
    return socket.socket(socket.AF_UNIX)


def signal_group(group: int, *, kill: bool) -> None:
    """Windows has no process groups, and nothing there needs them."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL if kill else signal.SIGINT)


def lock(path: Path) -> BinaryIO:
    """Held until the file is closed. It is only ever a hint, so failing to get it is no fault."""
    file = path.open("ab")
    if sys.platform != "win32":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return file


def wait_until_unlocked(path: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
