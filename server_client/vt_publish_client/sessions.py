"""Named sessions, as a Python program sees them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vt_publish.errors import VtError
from vt_publish.outputs import output_from_json, plain_value
from vt_publish.project import find_project
from vt_publish_client.build import Build
from vt_publish_client.connection import Connection, Listener, Unreachable
from vt_publish_client.local import connect

StrPath = str | os.PathLike[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class CellRun:
    state: str  # "complete", "error" or "cancelled".
    outputs: list[dict[str, Any]] = field(default_factory=list)  # As a notebook stores them.
    execution_count: int | None = None
    error: VtError | None = None
    text: str = ""  # What it printed and showed.
    tables: list[dict[str, Any]] = field(default_factory=list)
    artifacts: list[str] = field(default_factory=list)  # For `Session.artifact`.
    warnings: list[str] = field(default_factory=list)


class Session:
    """A named kernel on the project's server. Its state lasts from one call to the next."""

    def __init__(
        self,
        name: str = "default",
        *,
        folder: StrPath = ".",
        project: StrPath | None = None,
        kernel: str | None = None,
        mode: str | None = None,
    ) -> None:
        self.name, self.kernel, self.mode = name, kernel, mode
        self.folder = os.path.realpath(folder)
        self._build = Build(project or find_project(self.folder))
        self._path = f"/api/sessions/{quote(name, safe='')}"

    def run(
        self,
        cells: str | Iterable[str],
        *,
        reset: bool = False,
        mode: str | None = None,
        timeout: float | None = None,
        keep_going: Iterable[int] = (),
        listener: Listener | None = None,
    ) -> list[CellRun]:
        """Run cells in order, up to the first that fails unless its number is in `keep_going`."""
        caller = self._build.caller()
        body = {
            "cells": [cells] if isinstance(cells, str) else list(cells),
            "reset": reset,
            "mode": mode or self.mode,
            "timeout": timeout,
            "keep_going": list(keep_going),
            "kernel": self.kernel,
            "folder": self.folder,
            "python": caller.python,
            "environ": caller.environ,
        }
        with self._server() as server:
            reports = server.call(f"{self._path}/cells", body, listener)
        for report in reports:
            report["error"] = VtError.from_json(report["error"]) if report.get("error") else None
            report["tables"] = [
                plain_value(output_from_json(table)) for table in report.get("tables", ())
            ]
        return [CellRun(**report) for report in reports]

    def artifact(self, name: str) -> Path:
        """The file that holds the whole of an output that was cut short."""
        return find_artifact(self._build, name)

    def close(self) -> None:
        with self._server() as server:
            server.ask("DELETE", self._path)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _server(self) -> Iterator[Connection]:
        try:
            yield connect(self._build.settings.project, self._build.caller())
        except Unreachable:
            raise VtError(
                "the local server went away", "server", "Run the session's cells again."
            ) from None


def find_artifact(build: Build, name: str) -> Path:
    if (path := build.store.find(name)) is None:
        raise VtError(
            f'there is no artifact "{name}"',
            "unknown-artifact",
            "Copy its name from the notice, in the same project.",
        )
    return path
