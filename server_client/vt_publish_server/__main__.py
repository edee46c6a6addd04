"""The local server: `python -m vt_publish_server PROJECT ADDRESS_FILE`, its first caller on stdin.

It claims its address and launches a kernel before it imports anything large, so that client, kernel
and server all get ready at once.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import socket
import sys
import threading
from pathlib import Path

from vt_publish import leftovers
from vt_publish.kernels.launching import Launch
from vt_publish_client.addresses import Address, installation, read_address, withdraw


def main() -> None:
    gc.disable()  # Importing makes much that stays, and little garbage.
    project, path = Path(sys.argv[1]), Path(sys.argv[2])
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = Address(listener.getsockname()[1], os.urandom(32).hex(), os.getpid(), installation())
    python, environ = json.loads(sys.stdin.buffer.read())
    if not _claim(path, address):
        return

    try:
        launch = Launch(python, environ)
        launch.start_python()

        from vt_publish.kernels.pool import Pool
        from vt_publish.settings import KernelSettings
        from vt_publish.workflows.jobs import Caller

        pool = Pool(KernelSettings())
        pool.supply.prepare(Caller(python=python, environ=environ), launch)

        threading.Thread(target=leftovers.sweep_private, args=(project,), daemon=True).start()

        from vt_publish_server.lifetime import serve

        gc.freeze()
        gc.enable()
        serve(project, pool, listener, path, address)
    finally:
        withdraw(path, address)


def _claim(path: Path, address: Address) -> bool:
    """Of several servers that start at once, exactly one gets to publish its address."""
    draft = path.with_name(f".{leftovers.prefix(path.parent)}address.vt-tmp")
    try:
        with open(
            draft, "w", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            json.dump(address._asdict(), file)
        if path.exists() and read_address(path) is None:
            path.unlink(missing_ok=True)
        with contextlib.suppress(FileExistsError):
            os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    return read_address(path) == address


if __name__ == "__main__":
    main()
