"""Files whose content is still on another machine, and is fetched when code first touches them.

A cluster's worker lays out a data folder as sparse files with the sticky bit set. The warden holds
up any access to one until the worker, listening on the socket that `VARIABLE` names, has filled it.
"""

from __future__ import annotations

import os
import socket
import stat
import sys

VARIABLE = "VT_PUBLISH_PLACEHOLDERS"
FILLED = b"filled"


def is_placeholder(path: str) -> bool:
    try:
        mode = os.stat(path).st_mode
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(mode) and bool(mode & stat.S_ISVTX)


def prepare(action: str, path: str | None) -> bool:
    """False if the access would meet a placeholder's zeros. An unknown path may be any of them."""
    if sys.platform != "linux":
        return True
    address = os.environ.get(VARIABLE)
    if not address or not (path is None or is_placeholder(path)):
        return True
    try:
        with socket.socket(socket.AF_UNIX) as worker:
            worker.connect(f"\0{address}")
            worker.sendall(os.fsencode(os.path.realpath(path)) if path else b"")
            worker.shutdown(socket.SHUT_WR)
            return worker.recv(len(FILLED)) == FILLED or action == "probe"
    except OSError:
        return False
