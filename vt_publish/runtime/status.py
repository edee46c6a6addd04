"""A file's status, in the one form that kernels, server and client all compare."""

from __future__ import annotations

import stat
from os import stat as _stat  # As it is before a kernel's hooks wrap it.


def signature(path: str) -> list[int] | None:
    """What changes whenever a file does: type, size, both times and inode. None if absent."""
    try:
        status = _stat(path)
    except (OSError, ValueError):
        return None
    kind = stat.S_IFMT(status.st_mode)
    return [kind, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
