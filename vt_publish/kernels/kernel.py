"""One Jupyter kernel, under a warden that tracks its files and ends all its processes."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
import zmq
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager, NoSuchKernel
from jupyter_client.manager import KernelManager

from vt_publish.errors import VtError, suggest
from vt_publish.kernels.launching import Launch
from vt_publish.kernels.platform import features, signal_group
from vt_publish.workflows.jobs import Caller

POLL = 0.05
START_LIMIT = 120

_NO_FILES = ("/proc", "/sys", "/dev/fd", "/dev/pts", "/dev/stdin", "/dev/stdout", "/dev/stderr")


class Died(Exception):
    """The process that was running the code is gone."""


class _Manager(KernelManager):
    """Starts the kernel through the warden."""

    warden: tuple[str, ...] = ()

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        return [*self.warden, *super().format_kernel_cmd(extra_arguments)]


class Kernel:
    def __init__(
        self,
        caller: Caller,
        name: str | None,
        *,
        second_try: bool = False,
        launch: Launch | None = None,
    ) -> None:
        """A `launch` of the caller's Python may be under way already."""
        self.features = features(caller.environ)
        self.name = name or "Python"
        spec = _find_spec(name, caller) if name else None
        self.language = (spec.language or "").lower() if spec else "python"
        self.python = _python_of(spec) if spec else caller.python  # None without our runtime.
        self.spec_file = os.path.join(spec.resource_dir, "kernel.json") if spec else None
        self.environment: dict[str, Any] = {"sites": [], "libraries": []}
        self.version = ""
        self.native = False  # Whether the warden hears file accesses.
        self.lock = threading.Lock()  # One request at a time.
        self.users: set[object] = set()  # Its live branches, and drawing that is not finished.
        self._warden_lock = threading.Lock()
        self._sockets: list[zmq.Socket[bytes]] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._spec, self._launcher = spec, launch or Launch(self.python, caller.environ)
        self.folder = self._launcher.folder
        # Some kernels know only TCP.
        self._ipc = self.features.ipc and not (second_try and self.python is None)

    @staticmethod
    def would_fork(caller: Caller, name: str | None) -> bool:
        return features(caller.environ).fork and (
            not name or bool(_python_of(_find_spec(name, caller)))
        )

    @property
    def can_fork(self) -> bool:
        return self.features.fork and self.python is not None

    @property
    def group(self) -> int:
        assert self._process is not None
        return self._process.pid

    @property
    def ignored(self) -> list[str]:
        """Folders in which nothing is an input. Libraries count by their versions instead."""
        return [*_NO_FILES, str(self.folder), *self.environment["libraries"]]

    def start(self, folder: Path | None, watch: dict[str, Any] | None = None) -> None:
        """A kernel without our runtime starts in its `folder`, with its first step's `watch`."""
        try:
            self._launch(self.folder if self.python else folder, None if self.python else watch)
            self._shake_hands()
            if self.python:
                path = self.folder / "environment.json"
                self.call("steps", "install", self.native, str(path))
                self.environment = json.loads(path.read_bytes())
        except Died:
            error = self._failure()
            self.close()
            raise error from None
        except BaseException:
            self.close()
            raise

    def _launch(self, folder: Path | None, watch: dict[str, Any] | None) -> None:
        launch = self._launcher
        if self._spec is None:
            launch.start_python()
        manager = self._manager = _Manager(
            context=zmq.Context.instance(),
            connection_file=str(launch.connection_file),
            transport="ipc" if self._ipc else "tcp",
            ip=launch.sockets if self._ipc else "127.0.0.1",
        )
        if launch.process is not None:
            manager.load_connection_file()
        else:
            spec = manager._kernel_spec = self._spec or KernelSpec(language="python")
            if self.python:
                spec.argv = launch.python_command()
            first = watch and {**watch, "ignored": [*watch["ignored"], *self.ignored]}
            manager.warden = tuple(launch.warden_command(first))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with launch.log.open("wb") as log:
                manager.start_kernel(cwd=str(folder), env=launch.environ, stderr=log, **pipes)
        self._process = launch.process or manager.provisioner.process  # type: ignore[union-attr]
        self.native = self.ask_warden(None)["native"]
        zmq.Context.instance().setsockopt(zmq.RECONNECT_IVL, 10)
        identity = manager.session.bsession
        self._sockets.append(manager.connect_shell(identity))
        self._sockets.append(manager.connect_iopub())
        self._sockets.append(manager.connect_stdin(identity))

    def _shake_hands(self) -> None:
        """Ask until both a reply and a broadcast arrive, so that no output can be missed."""
        shell, iopub, _ = self._sockets
        deadline = time.monotonic() + START_LIMIT
        while True:
            self._manager.session.send(shell, "kernel_info_request", {})
            while not shell.poll(int(POLL * 1000)):
                self._check_starting(deadline)
            self.version = (
                self._receive(shell)["content"].get("language_info", {}).get("version", "")
            )
            if iopub.poll(int(POLL * 1000)):
                return
            self._check_starting(deadline)

    def _check_starting(self, deadline: float) -> None:
        if not self.alive() or time.monotonic() > deadline:
            raise Died
        # Raises if too many files are open. ZeroMQ would try to connect for ever, and not say why.
        os.close(os.open(os.devnull, os.O_RDONLY))

    def execute(
        self, code: str, heard: Callable[[str, Any], None], tick: Callable[[], None]
    ) -> Any:
        """Run code to its reply and to idle, whichever is later. Returns the reply's content."""
        shell, _, stdin = self._sockets
        session = self._manager.session
        content = {"code": code, "silent": False, "store_history": not self.python}
        content |= {"user_expressions": {}, "allow_stdin": True, "stop_on_error": False}
        request = session.send(shell, "execute_request", content)
        assert request is not None
        poller = zmq.Poller()
        for socket in self._sockets:
            poller.register(socket, zmq.POLLIN)
        reply, idle = None, False
        while reply is None or not idle:
            tick()
            ready = poller.poll(int(POLL * 1000))
            if not ready and not self.alive():
                raise Died
            for socket, _ in ready:
                message = self._receive(socket)
                kind, body = message["msg_type"], message["content"]
                if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                    continue
                if kind == "execute_reply":
                    reply = body
                elif kind == "status":
                    idle = body["execution_state"] == "idle"
                else:
                    heard(kind, body)
                    if kind == "input_request":
                        session.send(stdin, "input_reply", {"value": ""}, parent=message)
        return reply

    def call(
        self,
        module: str,
        function: str,
        *arguments: object,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Call a function of our runtime."""
        target = f"__import__('importlib').import_module('_vt_runtime.{module}').{function}"
        with self.lock:
            reply = self.execute(f"{target}(*{arguments!a})", lambda *_: None, tick)
        if reply["status"] != "ok":
            with self._launcher.log.open("a", encoding="utf-8") as log:
                log.write(f"{reply.get('ename')}: {reply.get('evalue')}\n")
            raise Died

    def _receive(self, socket: zmq.Socket[bytes]) -> dict[str, Any]:
        message: dict[str, Any] | None = self._manager.session.recv(socket, mode=0)[1]
        assert message is not None
        return message

    def ask_warden(self, command: dict[str, Any] | None) -> Any:
        process = self._process
        assert process is not None and process.stdin is not None and process.stdout is not None
        with self._warden_lock:
            try:
                if command is not None:
                    process.stdin.write(json.dumps(command).encode() + b"\n")
                    process.stdin.flush()
                return json.loads(process.stdout.readline())
            except (OSError, ValueError):
                raise Died from None

    def interrupt(self) -> None:
        if self._launcher.process is not None:
            signal_group(self.group, kill=False)
        else:
            with contextlib.suppress(RuntimeError, OSError):
                self._manager.interrupt_kernel()

    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def close(self) -> None:
        if (process := self._process) is not None:
            assert process.stdin is not None and process.stdout is not None
            with contextlib.suppress(OSError):
                process.stdin.close()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
            if process.wait() < 0:
                _end_session(process.pid)
            with self.lock, self._warden_lock:
                process.stdout.close()
                while self._sockets:
                    self._sockets.pop().close(linger=0)
                self._manager.cleanup_resources()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _failure(self) -> VtError:
        log = self._launcher.log.read_text(encoding="utf-8", errors="replace").strip()
        last = log.splitlines()[-1:]
        if "No module named 'ipykernel'" in log:
            message = f"{self.python} cannot run a kernel: it lacks ipykernel"
            return VtError(
                message, "no-kernel", f'Install it: "{self.python}" -m pip install ipykernel'
            )
        remedy = "Check the set-up with: vt-publish doctor"
        return VtError(
            f"the {self.name} kernel did not start", "no-kernel", remedy, None, "".join(last)
        )


def _end_session(leader: int) -> None:
    """Do the last duty of a warden that was itself killed."""
    if sys.platform != "win32" and not psutil.pid_exists(leader):  # Else the number is another's.
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getsid(process.pid) == leader:
                    process.kill()


def _find_spec(name: str, caller: Caller) -> KernelSpec:
    specs = KernelSpecManager(ensure_native_kernel=False)
    prefix = Path(caller.python).parent.parent
    named = filter(None, caller.environ.get("JUPYTER_PATH", "").split(os.pathsep))
    own = [
        os.path.join(folder, "kernels") for folder in (*named, str(prefix / "share" / "jupyter"))
    ]
    specs.kernel_dirs = [*own, *specs.kernel_dirs]
    try:
        return specs.get_kernel_spec(name)
    except NoSuchKernel:
        remedy = suggest(name, specs.find_kernel_specs(), "installed kernels")
        raise VtError(f'there is no Jupyter kernel "{name}"', "no-kernel", remedy) from None


def _python_of(spec: KernelSpec) -> str | None:
    """The interpreter, if this is a plain ipykernel."""
    if "-m" not in spec.argv[:-1] or not spec.argv[spec.argv.index("-m") + 1].startswith(
        "ipykernel"
    ):
        return None
    return str(spec.argv[0]) if "python" in os.path.basename(spec.argv[0]).lower() else None
