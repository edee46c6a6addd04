"""The commands that start a kernel under its warden.

It imports little, so that a new server can launch its first kernel before it loads anything else.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vt_publish import leftovers, runtime
from vt_publish.kernels.platform import features

_LAUNCH = str(Path(runtime.__file__).with_name("launch.py"))
_IPYKERNEL_OPTIONS = (
    *("--HistoryManager.enabled=False", "--colors=nocolor"),
    *("--IPKernelApp.capture_fd_output=False", "--IPKernelApp.log_level=ERROR"),
)
_CHANNELS = ("shell", "iopub", "stdin", "control", "hb")


class Launch:
    """A private folder for one kernel. `python` is None for a kernel without our runtime."""

    def __init__(self, python: str | None, environ: Mapping[str, str]) -> None:
        self.python, self.features = python, features(environ)
        self.process: subprocess.Popen[bytes] | None = None  # The warden.
        short = "/tmp" if sys.platform != "win32" and len(tempfile.gettempdir()) > 60 else None
        self.folder = Path(tempfile.mkdtemp(prefix=leftovers.prefix(short), dir=short)).resolve()
        self.connection_file, self.log = self.folder / "kernel.json", self.folder / "log"
        self.sockets = str(self.folder / "k")
        self.environ = {"PYTHONHASHSEED": "0", **environ, "MPLBACKEND": "agg"}
        programs, path = os.path.dirname(python or ""), environ.get("PATH", os.defpath)
        if programs and programs not in path.split(os.pathsep):
            self.environ["PATH"] = programs + os.pathsep + path

    def warden_command(self, from_start: dict[str, Any] | None = None) -> list[str]:
        """The kernel's own command follows it."""
        options = {
            "listen": self.features.seccomp,
            "from_start": from_start,
            "folder": str(self.folder),
        }
        return [sys.executable, _LAUNCH, "warden", json.dumps(options)]

    def python_command(self) -> list[str]:
        assert self.python is not None
        profile = f"--ipython-dir={self.folder}"  # The user's start-up files are no input.
        own = ("-f", str(self.connection_file), profile)
        return [self.python, _LAUNCH, "kernel", *_IPYKERNEL_OPTIONS, *own]

    def start_python(self) -> None:
        """Where there are IPC sockets, there are no ports to find, so Jupyter need not help."""
        if self.process is not None or not self.features.ipc:
            return
        ports = {f"{name}_port": number for number, name in enumerate(_CHANNELS, 1)}
        signing = {"key": os.urandom(16).hex(), "signature_scheme": "hmac-sha256"}
        connection = {"transport": "ipc", "ip": self.sockets, **ports, **signing}
        self.connection_file.write_text(json.dumps(connection), encoding="ascii")
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.warden_command(), *self.python_command()],
                cwd=self.folder,
                env={**self.environ, "JPY_PARENT_PID": str(os.getpid())},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
