"""Starting, finding and stopping a project's local server."""

from __future__ import annotations

import contextlib
import math
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

from vt_publish.environment import require_python
from vt_publish.errors import Location, VtError
from vt_publish.workflows.jobs import Caller
from vt_publish_client import starting
from vt_publish_client.addresses import Address, address_file, installation, read_address, withdraw
from vt_publish_client.connection import Connection, Unreachable

_START_LIMIT = 60

_starting = threading.Lock()


def start_server(project: Path, caller: Caller) -> Address:
    """The address of a server that is running, or about to be. It may prove dead."""
    path = address_file(project)
    with _starting:
        if address := _known_address(path):
            if not _is_vacant(address):
                return address
            _forget(path, address)
        process = starting.spawn(project, path, lambda: (caller.python, caller.environ))
        if address := _await_address(path, process):
            return address
    log = path.with_suffix(".log")
    last = log.read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
    raise VtError(
        f"the local server did not start: {last or 'its log is empty'}",
        "server",
        "Check the disk's free space, or run: vt-publish doctor",
        Location(str(log)),
    )


def _known_address(path: Path) -> Address | None:
    early = starting.early.pop(path, None)
    return _await_address(path, early) if early else read_address(path)


def _await_address(path: Path, process: subprocess.Popen[bytes]) -> Address | None:
    """That of the process, or of a server that was quicker."""
    deadline = time.monotonic() + _START_LIMIT
    while not read_address(path) and process.returncode is None and time.monotonic() < deadline:
        time.sleep(0.004)
    return read_address(path)


def _is_vacant(address: Address) -> bool:
    """Whether nothing listens there, as after a restart of the machine."""
    try:
        socket.create_connection(("127.0.0.1", address.port), timeout=5).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def connect(project: Path, caller: Caller) -> Connection:
    """A connection to a live server of this installation. Any other is replaced."""
    require_python(caller.python, project)
    for _ in range(4):
        address = start_server(project, caller)
        with contextlib.suppress(Unreachable):
            connection = Connection(address)
            if address.installation == installation():
                return connection
            connection.ask("POST", "/api/shutdown", {"when": "idle"})
            withdraw(address_file(project), address)
            continue
        _forget(address_file(project), address)
    place = Location(str(address_file(project).with_suffix(".log")))
    raise VtError("the local server does not answer", "server", "Run: vt-publish doctor", place)


def running_server(project: Path) -> Connection | None:
    path = address_file(project)
    if address := _known_address(path):
        try:
            return Connection(address)
        except Unreachable:
            _forget(path, address)
    return None


def stop_server(project: Path, when: str = "now") -> bool:
    """Stop it with its kernels, "now" or when "idle", and wait. False if none was running."""
    if (connection := running_server(project)) is None:
        return False
    with contextlib.suppress(Unreachable):
        connection.ask("POST", "/api/shutdown", {"when": when})
    deadline = time.monotonic() + (30 if when == "now" else math.inf)
    while _process(address_file(project), connection.address) and time.monotonic() < deadline:
        time.sleep(0.01)
    _forget(address_file(project), connection.address)
    return True


def _forget(path: Path, address: Address) -> None:
    """Remove the address of a server that does not answer, and end it if it hangs."""
    import psutil

    if process := _process(path, address):
        with contextlib.suppress(psutil.Error):
            process.kill()
    withdraw(path, address)


def _process(path: Path, address: Address) -> Any:
    """The server's process, unless its number has passed to another program."""
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process(address.pid)
        if str(path) in process.cmdline():
            return process
    return None
