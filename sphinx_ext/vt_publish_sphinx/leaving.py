"""A quick exit for the process that built a site.

Python ends by freeing every object that is part of a cycle, which after Sphinx takes a quarter as
long as a small build. All that anyone can notice of it is that files left open are closed.
"""

from __future__ import annotations

import atexit
import functools
import gc
import io


@functools.cache
def leave_quickly() -> None:
    atexit.register(_skip_collection)


def _skip_collection() -> None:
    """Unless a file is open for writing, other than the standard streams."""
    files = (item for item in gc.get_objects() if type(item) is io.FileIO and not item.closed)
    if not any(file.writable() and file.fileno() > 2 for file in files):
        gc.freeze()
