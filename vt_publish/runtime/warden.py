"""The parent of a kernel. It logs the files that steps touch, and leaves no process behind.

The server talks to it in JSON lines on standard input and output. When that input ends, for
whatever reason, or the kernel exits, it kills everything that the kernel ever started.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import placeholders
from .accesses import PAUSE, RESUME, SECTION, Accesses

_leaving = threading.RLock()


class Logs:
    """The access logs of the steps that are running, by process group."""

    def __init__(self) -> None:
        self.active: dict[int, Accesses] = {}
        self.blind: set[int] = set()
        self.lock = threading.Lock()

    def heard(self, thread: int, action: str, path: str | None) -> bool:
        allowed = placeholders.prepare(action, path)
        with self.lock:
            for group in self._groups(thread):
                log = self.active[group]
                if path is None:
                    self.blind.add(group)
                elif path in (PAUSE, RESUME):
                    log.paused = path == PAUSE
                elif path.startswith(SECTION):
                    log.section(path[len(SECTION) :])
                else:
                    allowed = log.note(action, path) and allowed
        return allowed

    def _groups(self, thread: int) -> list[int]:
        """The steps that a thread works for: by its group, else by its ancestors, else all."""
        if sys.platform != "linux":  # Nothing is heard there.
            return []
        process = thread
        while self.active and process not in (0, 1, os.getpid()):
            group = os.getpgid(process)
            if group in self.active:
                return [group]
            if group == os.getpgid(0):  # The untouched kernel, or drawing that nobody waits for.
                break
            with open(f"/proc/{process}/stat", "rb") as status:
                process = int(status.read().rpartition(b")")[2].split()[1])
        return [] if os.getsid(thread) == os.getsid(0) else list(self.active)

    def obey(self, command: dict[str, Any]) -> dict[str, Any]:
        with self.lock:
            group = command["group"]
            if "ignored" in command:
                self.active.setdefault(group, Accesses(command["ignored"], command["view"]))
                return {}
            blind = group in self.blind
            self.blind.discard(group)
            return {**self.active.pop(group).to_json(), "blind": blind}


def main(options: dict[str, Any], command: list[str]) -> None:
    logs = Logs()
    signal.signal(signal.SIGINT, lambda *_: None)  # Interrupts are meant for the kernel.
    signal.signal(signal.SIGTERM, lambda *_: _leave())
    if sys.platform == "linux":
        if options["from_start"]:
            logs.obey({"group": os.getpgid(0), **options["from_start"]})
        wait, native = _start_on_linux(command, logs, options["listen"])
    else:
        import subprocess

        kernel = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2, close_fds=False)
        wait, native = kernel.wait, False

    def outlive_kernel() -> None:
        wait()
        _leave()

    threading.Thread(target=outlive_kernel, daemon=True).start()
    try:
        print(json.dumps({"native": native}), flush=True)
        for line in sys.stdin:
            print(json.dumps(logs.obey(json.loads(line))), flush=True)
    finally:
        _leave(options["folder"])  # The server may be in no state to remove it.


def _start_on_linux(command: list[str], logs: Logs, listen: bool) -> tuple[Callable[[], Any], bool]:
    if sys.platform != "linux":
        raise NotImplementedError
    import ctypes

    from . import seccomp

    adopt_orphans = 36
    ctypes.CDLL(None).prctl(adopt_orphans, 1, 0, 0, 0)
    ours, theirs = socket.socketpair()
    kernel = os.fork()
    if kernel == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(2, 1)
            listener = seccomp.install() if listen else None
            socket.send_fds(theirs, [b"."], [] if listener is None else [listener])
            os.execvp(command[0], command)
        except OSError as error:
            print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        finally:
            os._exit(127)
    theirs.close()
    listeners = socket.recv_fds(ours, 1, 1)[1]

    def serve() -> None:
        try:
            seccomp.listen(listeners[0], logs.heard, logs.active)
        finally:  # Without a listener the kernel would hang.
            _leave()

    def wait() -> None:
        while os.wait()[0] != kernel:
            pass

    if listeners:
        threading.Thread(target=serve, daemon=True).start()
    return wait, bool(listeners)


def _leave(folder: str | None = None) -> None:
    import shutil

    import psutil

    _leaving.acquire()  # For good: only the first caller's clean-up counts.

    def kill_all() -> bool:
        found = False
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.kill()
                    found = True
        return found

    try:
        while kill_all():  # A process may fork between our look and our signal.
            pass
        if sys.platform != "win32":
            with contextlib.suppress(ChildProcessError):
                while os.wait():
                    pass
        if folder is not None:
            shutil.rmtree(folder, ignore_errors=True)
    finally:
        os._exit(0)
