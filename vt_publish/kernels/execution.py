"""Running one piece of code on a worker: streaming, time limit, interruption and death."""

from __future__ import annotations

import json
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from vt_publish import leftovers
from vt_publish.kernels.kernel import Died
from vt_publish.kernels.transcript import Message, Transcript
from vt_publish.kernels.workers import Prologue, Worker
from vt_publish.project import PRIVATE_FOLDER, private_folder

GRACE = 2.0  # Seconds between interrupting code and killing it.


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What `runtime.steps.run` is to do. Paths are absolute, and in the scratch view if any."""

    kind: str = "cell"
    code: str
    name: str  # The file name in tracebacks: "<cell ...>".
    project: str
    folder: str
    file: str | None = None
    args: tuple[str, ...] = ()
    may_raise: bool = False
    keep_figures: bool = False
    keep: str | None = None  # Keep the variables: "all", or those "mentioned".
    branch: bool = False  # Nothing goes on from its state.
    final: bool = False  # Its process is closed afterwards.
    last: bool = False  # Nothing may follow, so flush the files left open.
    is_prologue: bool = False  # It only loads libraries, and the session begins with the next.
    count: int | None = None
    seed: str = ""
    wanted: list[str] = field(default_factory=list)  # Renditions.
    spare: list[str] = field(default_factory=list)
    locks: list[str] | None = None  # For drawing the spare ones later: see `engine.late`.
    specs: list[str] = field(default_factory=list)
    depth: int = 0
    protect: str | None = None
    view: list[str] | None = None
    orders: dict[str, Any] | None = None  # For a workflow's modules.
    readers: tuple[str, ...] = ()  # Report which of these modules are loaded.


@dataclass(frozen=True, slots=True, kw_only=True)
class Execution:
    end: Literal["complete", "error", "cancelled", "timeout", "died"]
    folder: Path  # The caller removes it.
    report: dict[str, Any]
    heard: dict[str, Any] | None  # The warden's log, if it has one.
    started: float

    @property
    def usable(self) -> bool:
        """Whether the worker lives on."""
        return bool(self.report)

    @property
    def transcript(self) -> Transcript:
        return Transcript(self.folder)


class _Overdue(Exception):
    pass


def execute(
    worker: Worker,
    request: Request,
    *,
    project: Path,
    session: str,
    timeout: float | None,
    cancelled: threading.Event,
    stream: Callable[[Message], None],
) -> Execution:
    steps = private_folder(project, "cache", "steps")
    folder = Path(tempfile.mkdtemp(prefix=leftovers.prefix(steps), dir=steps))
    kernel, transcript = worker.kernel, Transcript(folder)
    watch = {"ignored": [*kernel.ignored, *ignored_folders(project, request)], "view": request.view}
    variables = {"VT_PUBLISH_SESSION": session, "VT_PUBLISH_ARTIFACTS": str(folder)}
    content = json.dumps(
        {
            **{name: getattr(request, name) for name in request.__slots__},
            **watch,
            "variables": variables,
        }
    )
    (folder / "request.json").write_text(content, encoding="utf-8")
    started, clock = time.time(), time.monotonic()
    stopped: tuple[Literal["cancelled", "timeout"], float] | None = None

    def tick() -> None:
        nonlocal stopped
        for message in transcript.news():
            stream(message)
        now = time.monotonic()
        if stopped is None and (cancelled.is_set() or (timeout and now - clock > timeout)):
            stopped = ("cancelled" if cancelled.is_set() else "timeout", now)
            worker.interrupt()
        elif stopped is not None and now - stopped[1] > GRACE:
            raise _Overdue

    report: dict[str, Any] = {}
    heard = None
    try:
        worker.settle()
        if kernel.native:
            kernel.ask_warden({"group": worker.group, **watch})
        try:
            worker.run(folder, tick)
        finally:
            heard = kernel.ask_warden({"group": worker.group}) if kernel.native else None
        report = json.loads((folder / "report.json").read_bytes())
        _add_prologue(worker.prologue, report, heard)
    except (Died, _Overdue):
        worker.close()
    worker.prologue = Prologue()
    for message in transcript.news(final=True):
        stream(message)
    ending: Any = "died" if not report else "error" if report["error"] else "complete"
    end = stopped[0] if stopped else ending
    return Execution(end=end, folder=folder, report=report, heard=heard, started=started)


def _add_prologue(prologue: Prologue, report: dict[str, Any], heard: dict[str, Any] | None) -> None:
    if heard is None or not prologue.modules:
        return
    report["modules"] = sorted({*prologue.modules, *report["modules"]})
    report["imported"] = sorted({*prologue.named, *report["imported"]})
    own = heard["sections"][""]
    files = heard["sections"][""] = {**prologue.files, **own}
    for path in own.keys() & prologue.files.keys():
        first, then = prologue.files[path], own[path]
        if path not in prologue.searched:  # That folder may have changed since.
            actions = list(dict.fromkeys([*first["actions"], *then["actions"]]))
            listings = first["listings"] + then["listings"]
            files[path] = {**then, **first, "actions": actions, "listings": listings}
    for folder in prologue.searched & files.keys():
        if files[folder]["actions"] == ["probe"]:  # An import's listing would have covered that.
            del files[folder]


def ignored_folders(project: Path, request: Request) -> list[str]:
    return [str(project / PRIVATE_FOLDER), str(Path(request.project, PRIVATE_FOLDER))]
