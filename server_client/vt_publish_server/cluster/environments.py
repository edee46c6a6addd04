"""What a run took from its worker's machine: interpreter, packages, system files and variables.

The server cannot look at those, so it keeps each such *environment* as a file, and the run depends
on that file. The workers are asked again and again whether they still have it, and when they do
not, the file goes and the run is stale.

A worker on the machine that made the run checks all of it, as a local build would. Once there is
none, any worker with the same versions of Python and the packages will do.
"""

from __future__ import annotations

import contextlib
import json
import os
import platform
import socket
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vt_publish.disk import Disk
from vt_publish.files import write_if_changed
from vt_publish.freshness import Freshness
from vt_publish.project import relative
from vt_publish.results import Input, Record, digest

# "machine", "python" (a path, or None for the worker's own), its "version", and the "inputs".
Environment = dict[str, Any]
Vote = tuple[bool, bool]  # Whether the worker is on that machine, and whether it has it.

_SAME_ANYWHERE = ("variable", "file", "module")


def describe(python: str | None, version: str | None, inputs: list[Input]) -> Environment:
    machine = socket.gethostname()
    return {"machine": machine, "python": python, "version": version, "inputs": sorted(inputs)}


def vote(
    environments: Mapping[str, Environment], environ: Mapping[str, str], disk: Disk
) -> dict[str, Vote]:
    """A worker's answer for each. `environ` is what its kernels get."""
    votes, machine = {}, socket.gethostname()
    checks: dict[str, Freshness] = {}
    for name, environment in environments.items():
        python = environment["python"] or sys.executable
        freshness = checks.setdefault(python, Freshness(disk, python, environ))
        inputs = [Input(*item) for item in environment["inputs"]]
        if environment["machine"] == machine:
            votes[name] = (True, not freshness.changes(inputs, here=True))
            continue
        packages = dict(item.detail.split() for item in inputs if item.kind == "package")
        is_alike = not (
            freshness.changes((item for item in inputs if item.kind in _SAME_ANYWHERE), here=True)
            or freshness.changes_since(Record(id="", key="", packages=packages))
        )
        has_python = (
            os.path.isfile(python)
            if environment["python"]
            else environment["version"] in (None, platform.python_version())
        )
        votes[name] = (False, is_alike and has_python)
    return votes


class Environments:
    """The server's files of them."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._known: dict[str, Environment] = {}
        self._renewed: set[str] = set()  # Since the workers were last asked.
        for path in folder.glob("*.json"):
            try:
                self._known[path.stem] = json.loads(path.read_bytes())
            except ValueError:
                path.unlink()

    def add(self, environment: Environment, project: Path) -> Input:
        """The input that stands for it in a run."""
        name = digest(environment, length=32)
        with self._lock:
            write_if_changed(self._path(name), json.dumps(environment, sort_keys=True))
            self._known[name] = environment
            self._renewed.add(name)
        return Input("workers", relative(self._path(name), project))

    def ballot(self) -> dict[str, Environment]:
        with self._lock:
            self._renewed.clear()
            return dict(self._known)

    def count(self, ballot: Mapping[str, Environment], votes: list[dict[str, Vote]]) -> None:
        """Without any worker nothing changes, so results outlast a cluster that is shut down."""
        for name in ballot if votes else ():
            cast = [answers.get(name, (True, True)) for answers in votes]
            if not any([has for is_own, has in cast if is_own] or [has for _, has in cast]):
                with self._lock, contextlib.suppress(FileNotFoundError):
                    if name not in self._renewed:
                        self._known.pop(name, None)
                        self._path(name).unlink()

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json"
