"""What Python does when a program ends. Our process lives on as a checkpoint, or is killed."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import io
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import display, imports
from .scalars import kind_of

_POOL_THREADS = ("concurrent.futures", "multiprocessing", "joblib", "loky")
_ARCHIVES = ("zipfile.ZipFile", "tarfile.TarFile", "h5py.File")


@contextlib.contextmanager
def as_a_program(namespace: Callable[[], dict[str, Any]]) -> Iterator[None]:
    """Afterwards wait for the script's threads, run its exit handlers and close its files."""
    threads, register = set(threading.enumerate()), atexit.register
    handlers: list[Callable[[], Any]] = []

    def remember(function: Any, /, *arguments: Any, **options: Any) -> Any:
        if not imports.is_authors(sys._getframe(1).f_code.co_filename):
            return register(function, *arguments, **options)
        handlers.append(lambda: function(*arguments, **options))
        return function

    atexit.register = remember
    try:
        yield
    except SystemExit as stop:
        if stop.code not in (None, 0):
            raise
    finally:
        atexit.register = register
    for thread in set(threading.enumerate()) - threads:
        home = getattr(thread, "_target", None) or type(thread)
        if not thread.daemon and not str(getattr(home, "__module__", "")).startswith(_POOL_THREADS):
            thread.join()
    for handler in reversed(handlers):
        handler()
    for value in list(namespace().values()):
        is_stream = isinstance(value, io.IOBase) and not isinstance(
            value, (io.StringIO, io.BytesIO)
        )
        if (is_stream or kind_of(value, *_ARCHIVES)) and value not in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                if value.writable() if is_stream else value.mode != "r":
                    value.close()


def flush(everything: bool) -> None:
    display.flush()
    if sys.platform != "win32":
        ctypes.CDLL(None).fflush(None)
    if everything:
        if _may_have_open_files():
            gc.unfreeze()  # Otherwise only a wrapper around standard output can hold anything.
        for item in gc.get_objects():
            if type(item) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                with contextlib.suppress(Exception):
                    item.flush()


def _may_have_open_files() -> bool:
    if sys.platform != "linux":
        return True
    from . import forking

    return forking.can_write()
