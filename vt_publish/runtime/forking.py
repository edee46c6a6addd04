"""Copying the process, and knowing when that is safe. Linux only.

A copy has only the calling thread, so it deadlocks on any pool of threads that a library has
started, and it shares open files and connections with the original.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import stat
import sys
import threading
import warnings
from collections.abc import Iterator

from . import unheard
from .entropy import entropy

assert sys.platform == "linux"

inherited: set[int] = set()  # Descriptors that were open before the author's code ran.
_HARMLESS_THREADS = (b"jemalloc_bg_thd",)


def fork() -> int:
    """As os.fork, but the copy keeps the random state and gets its own place in each file."""
    positions = {
        descriptor: (flags, os.lseek(descriptor, 0, os.SEEK_CUR))
        for descriptor, flags, mode in _opened()
        if stat.S_ISREG(mode) and flags & os.O_ACCMODE == os.O_RDONLY
    }
    generator = entropy.generators[0]  # Python's own, which reseeds itself in a copy.
    state = generator.get()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        process = os.fork()
    if process == 0:
        generator.put(state)
        for descriptor, (flags, position) in positions.items():
            with contextlib.suppress(OSError):  # A library may have closed it on forking.
                again = unheard.opener(f"/proc/self/fd/{descriptor}", flags)
                os.lseek(again, position, os.SEEK_SET)
                os.dup2(again, descriptor, inheritable=os.get_inheritable(descriptor))
                os.close(again)
    return process


def descriptors() -> set[int]:
    return {descriptor for descriptor, _, _ in _opened()} | inherited


def is_alone() -> bool:
    """Whether no other thread matters, once the pools that can be wound down have been."""
    if not _other_threads():
        return True
    _pause_openmp()
    if _other_threads():
        if (process := fork()) == 0:  # BLAS stops its threads before a fork.
            os._exit(0)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(process, 0)
    return not _other_threads()


def shares_nothing() -> bool:
    """Whether a copy could not disturb this process through a file, pipe or connection."""
    return all(
        stat.S_ISCHR(mode)
        or stat.S_ISDIR(mode)
        or (stat.S_ISREG(mode) and (flags & os.O_ACCMODE == os.O_RDONLY or flags & os.O_APPEND))
        for _, flags, mode in _opened()
    )


def can_write() -> bool:
    return any(flags & os.O_ACCMODE != os.O_RDONLY for _, flags, _ in _opened())


def _opened() -> Iterator[tuple[int, int, int]]:
    for descriptor in set(map(int, unheard.listdir("/proc/self/fd"))) - inherited:
        with contextlib.suppress(OSError):
            yield descriptor, fcntl.fcntl(descriptor, fcntl.F_GETFL), os.fstat(descriptor).st_mode


def _other_threads() -> bool:
    monitors = [thread for thread in threading.enumerate() if type(thread).__name__ == "TMonitor"]
    known = {os.getpid(), *(thread.native_id for thread in monitors)}  # tqdm's only watches.
    for thread in set(map(int, unheard.listdir("/proc/self/task"))) - known:
        with contextlib.suppress(OSError), open(f"/proc/self/task/{thread}/comm", "rb") as name:
            if not name.read().startswith(_HARMLESS_THREADS):
                return True
    return False


def _pause_openmp() -> None:
    """Ask GNU OpenMP, which scikit-learn uses, to end its threads. It starts them again itself."""
    with open("/proc/self/maps", encoding=sys.getfilesystemencoding(), errors="replace") as maps:
        libraries = {line[line.index("/") :].strip() for line in maps if "/libgomp" in line}
    for library in libraries:
        with contextlib.suppress(OSError, AttributeError):
            ctypes.CDLL(library).omp_pause_resource_all(1)
