"""What a server can ask of a Dask worker, and what the worker keeps between requests.

Other releases import `call` by name to ask which release this is, so its signature must stay.
"""

from __future__ import annotations

import asyncio
import functools
import json
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import vt_publish
from vt_publish.disk import Disk
from vt_publish.engine.engine import Engine
from vt_publish.errors import VtError, as_vt_error
from vt_publish.kernels.platform import features
from vt_publish.kernels.pool import Pool
from vt_publish.runtime import placeholders
from vt_publish.workflows.jobs import Caller
from vt_publish_server.cluster import environments
from vt_publish_server.cluster.mirror import Mirror
from vt_publish_server.cluster.shift import Abandoned, Assignment, Shift
from vt_publish_server.cluster.transfer import Piece, read_pieces
from vt_publish_server.settings import ServerSettings

_hosts: dict[tuple[str, str], Host] = {}  # By worker and server.
_shifts: dict[str, Shift] = {}
_threads = ThreadPoolExecutor(256, "vt-publish")  # Most of them only wait.
_log = logging.getLogger("distributed.worker")
_log.addFilter(lambda record: record.args != ("call",))  # Dask would log every one of ours.


async def call(release: str, server: str, name: str, *arguments: Any, dask_worker: Any) -> Any:
    """Answers with bytes, or with JSON that holds a "value", an "error" or another "release"."""
    if release != vt_publish.__version__:
        return json.dumps({"release": vt_publish.__version__})
    try:
        if (dask_worker.address, server) not in _hosts:
            _hosts[dask_worker.address, server] = Host(dask_worker, server)
        method = getattr(_hosts[dask_worker.address, server], name)
        value = await asyncio.wrap_future(_threads.submit(method, *arguments))
    except (VtError, OSError) as error:
        return json.dumps({"error": as_vt_error(error).to_json()})
    return value if isinstance(value, bytes) else json.dumps({"value": value})


def work(name: str) -> None:
    """The Dask task, which takes one of the worker's threads for as long as a shift runs."""
    if shift := _shifts.get(name):
        shift.run()


class Host:
    """One worker's kernels and files for one server. Dask clears its folder away."""

    def __init__(self, worker: Any, server: str) -> None:
        folder = Path(worker.local_directory, f"vt-{server}").resolve()
        folder.mkdir(mode=0o700, exist_ok=True)
        self._worker, self._disk = worker, Disk(folder)
        self.mirror = Mirror(folder, self._disk)
        self._pool = Pool(ServerSettings().kernels)
        self.engine: Callable[[Path], Engine] = functools.lru_cache(16)(
            lambda project: Engine(project, self._pool)
        )
        self._environments: dict[str, environments.Environment] = {}
        self._own: dict[str, Shift] = {}
        self._socket = self._listen()
        self._is_heard: bool | None = None

    # What the server calls

    def survey(
        self, variables: dict[str, str], news: Mapping[str, environments.Environment]
    ) -> dict[str, Any]:
        self._environments |= news
        environ = ServerSettings(variables=variables).caller().environ
        votes = environments.vote(self._environments.copy(), environ, self._disk)
        return {"threads": self._worker.state.nthreads, "votes": votes}

    def assign(self, name: str, assignment: Assignment) -> None:
        kernels = assignment.kernels
        self._pool.settings = replace(kernels, jobs=kernels.jobs or self._worker.state.nthreads)
        shift = _shifts[name] = self._own[name] = Shift(self, assignment)
        threading.Thread(target=self._supervise, args=(name, shift), daemon=True).start()

    def news(self, name: str, cancel: bool) -> dict[str, Any]:
        return self._shift(name).news(cancel)

    def answer(self, name: str, number: int, answer: Any) -> None:
        self._shift(name).answer(number, answer)

    def read(self, name: str, pieces: Sequence[Piece]) -> bytes:
        return read_pieces(pieces, self._shift(name).offered)

    def dismiss(self, name: str) -> None:
        self._shift(name).abandon()

    # What a shift calls

    def caller(self, assignment: Assignment) -> Caller:
        """Of the server's own environment, a kernel gets only the variables in its settings."""
        python = assignment.python or sys.executable
        if not os.path.isfile(python):
            message = "a worker lacks the workflow's Python environment"
            remedy = "Give every worker the server's environments, at the same paths."
            raise VtError(message, "no-python", remedy, detail=f"{self._worker.address} {python}")
        environ = ServerSettings(variables=assignment.variables).caller().environ
        return Caller(python=python, environ={**environ, placeholders.VARIABLE: self._socket})

    def hears_accesses(self, caller: Caller) -> bool:
        """Whether wardens here can hold a kernel up until a placeholder is filled."""
        if not features(caller.environ).seccomp:
            return False
        if self._is_heard is None:
            worker = self._pool.supply.worker(caller, None, Path(self.mirror.root))
            self._is_heard = worker.kernel.native
            worker.close()
        return self._is_heard

    def _shift(self, name: str) -> Shift:
        if (shift := self._own.get(name)) is None:
            raise VtError("the worker had given the run up", "abandoned")
        shift.renew()
        return shift

    def _supervise(self, name: str, shift: Shift) -> None:
        while not shift.abandoned.wait(0.2):
            if shift.is_forgotten() or self._worker.status.name in ("closing", "closed"):
                shift.abandon()
        del _shifts[name], self._own[name]

    def _listen(self) -> str:
        """The socket is no file, so a worker that is killed leaves none behind. Linux only."""
        if sys.platform != "linux":
            return ""
        address = f"vt-publish-{os.urandom(16).hex()}"
        listener = socket.create_server(f"\0{address}", family=socket.AF_UNIX)

        def serve() -> None:
            while True:
                _threads.submit(self._fill, listener.accept()[0])

        threading.Thread(target=serve, daemon=True).start()
        return address

    def _fill(self, warden: socket.socket) -> None:
        with warden, warden.makefile("rb") as request:
            place = os.fsdecode(request.read())
            for shift in self._own.copy().values():
                try:
                    if shift.fill(place) and place:
                        warden.sendall(placeholders.FILLED)
                        return
                except Abandoned:  # Another that lists the file may still be running.
                    continue
