"""Opening our own files without a word to the warden, who would hold up each call to ignore it.

Paths must be absolute, so that the system pays no heed to the folder that marks the call.
"""

from __future__ import annotations

import os
import sys

FOLDER = -30324 if sys.platform == "linux" else None  # No such descriptor can exist.


def opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o666, dir_fd=FOLDER)


def listdir(path: str) -> list[str]:
    descriptor = opener(path, os.O_RDONLY)
    try:
        return os.listdir(descriptor)
    finally:
        os.close(descriptor)


def replace(source: str, target: str) -> None:
    os.replace(source, target, src_dir_fd=FOLDER)
