"""Running one piece of code on a worker: streaming, time limit, interruption and death."""

from __future__ import annotations

import json
import re
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from vt_publish.errors import Location, VtError
from vt_publish.kernels.kernel import Died
from vt_publish.kernels.transcript import Message, Transcript, clean
from vt_publish.kernels.workers import Worker
from vt_publish.project import PRIVATE_FOLDER, private_folder

GRACE = 2.0  # Seconds between interrupting code and killing it.

_FRAME = re.compile(r'File "(<cell [^>]*>)", line (\d+)(, in <module>)?')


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
    last: bool = False  # Nothing may follow, so flush the files left open.
    count: int | None = None
    seed: str = ""
    wanted: list[str] = field(default_factory=list)  # Renditions.
    spare: list[str] = field(default_factory=list)
    turn: str | None = None  # The lock for drawing the spare ones later.
    specs: list[str] = field(default_factory=list)
    depth: int = 0
    protect: str | None = None
    view: list[str] | None = None
    readers: tuple[str, ...] = ()  # Report which of these modules are loaded.


@dataclass(frozen=True, slots=True, kw_only=True)
class Execution:
    end: Literal["complete", "error", "cancelled", "timeout", "died"]
    folder: Path  # The caller removes it.
    report: dict[str, Any]
    heard: dict[str, Any] | None  # The warden's log, if it has one.
    started: float
    usable: bool  # The worker lives on.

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
    folder = Path(tempfile.mkdtemp(dir=private_folder(project, "cache", "steps")))
    kernel, transcript = worker.kernel, Transcript(folder)
    watch = {"ignored": [*kernel.ignored, *ignored_folders(project, request)], "view": request.view}
    variables = {"VT_PUBLISH_SESSION": session, "VT_PUBLISH_ARTIFACTS": str(folder)}
    content = json.dumps({**asdict(request), **watch, "variables": variables})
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
        if kernel.native:
            kernel.ask_warden({"group": worker.group, **watch})
        try:
            worker.run(folder, tick)
        finally:
            heard = kernel.ask_warden({"group": worker.group}) if kernel.native else None
        report = json.loads((folder / "report.json").read_bytes())
    except (Died, _Overdue):
        worker.close()
    for message in transcript.news(final=True):
        stream(message)
    ending: Any = "died" if not report else "error" if report["error"] else "complete"
    end = stopped[0] if stopped else ending
    return Execution(
        end=end, folder=folder, report=report, heard=heard, started=started, usable=bool(report)
    )


def ignored_folders(project: Path, request: Request) -> list[str]:
    return [str(project / PRIVATE_FOLDER), str(Path(request.project, PRIVATE_FOLDER))]


def explain(
    execution: Execution,
    label: str,
    timeout: float | None,
    cells: Mapping[str, tuple[Location | None, str]],
    tidy: Callable[[str], str] = str,
) -> tuple[VtError, dict[str, int]]:
    """The error for a failed execution, and the last line that it reached in each cell.

    `cells` gives the place and code of each name that a traceback may have.
    """
    error = execution.report.get("error")
    detail, lines = place_frames(error["traceback"], cells) if error else ("", {})
    detail = tidy(detail)
    if execution.end == "timeout":
        message = f"{label} ran for longer than its limit of {timeout:g} s"
        return VtError(message, "timeout", "Raise timeout=, or remove it.", None, detail), lines
    if execution.end == "cancelled":
        return VtError(f"{label} was interrupted", "cancelled", "Build again to go on."), lines
    if error is None:
        stderr = [
            m for m in execution.transcript.news(final=True) if m["content"].get("name") == "stderr"
        ]
        detail = "\n".join("".join(m["content"]["text"] for m in stderr).splitlines()[-10:])
        remedy = (
            "It died twice. Look for a crash in a native library, os._exit, or too little memory."
        )
        return VtError(
            f"the kernel died while running {label}", "kernel-died", remedy, None, detail
        ), lines
    if error["ename"] == "Refused":
        return VtError(
            error["evalue"], "refused-value", "Compute what you need in the code, and name that."
        ), {}
    summary = ": ".join(
        filter(None, [error["ename"], tidy(clean(error["evalue"]).partition("\n")[0][:300])])
    )
    remedy = "Fix the code, and build again."
    if refused := [
        *(execution.heard or {}).get("refused", ()),
        *execution.report.get("accesses", {}).get("refused", ()),
    ]:
        remedy = (
            f"With other parameters or an old version, code may not replace {refused[0]}.\n"
            "Write to a relative path, which then leads into a scratch copy of the project."
        )
    return VtError(f"{label} raised {summary}", "code-failed", remedy, None, detail), lines


def place_frames(
    traceback: list[str], cells: Mapping[str, tuple[Location | None, str]]
) -> tuple[str, dict[str, int]]:
    """Point a traceback at the author's own files and lines."""
    reached: dict[str, int] = {}
    lines = []
    for text, following in zip(traceback, [*traceback[1:], ""], strict=True):
        if (frame := _FRAME.search(text)) and frame[1] in cells:
            origin, code = cells[frame[1]]
            # A warm kernel may hold this code from before comments were added to it.
            same = [
                n for n, line in enumerate(code.split("\n"), 1) if line.strip() == following.strip()
            ]
            number = reached[frame[1]] = min(
                same or [int(frame[2])], key=lambda n: abs(n - int(frame[2]))
            )
            if origin is None:
                place = f"Cell line {number}"
            elif origin.line is None:
                place = f'File "{origin.file}", {origin.place}, line {number}'
            else:
                place = f'File "{origin.file}", line {origin.line + number - 1}'
            text = text.replace(frame[0], place)
        lines.append(clean(text)[:1000])
    return "\n".join(lines if len(lines) <= 120 else [*lines[:40], "  ...", *lines[-80:]]), reached
