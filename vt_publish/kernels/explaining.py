"""Errors for executions that did not complete, with tracebacks that name the author's files."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any

from vt_publish.errors import Location, VtError
from vt_publish.kernels.execution import Execution
from vt_publish.kernels.transcript import clean
from vt_publish.runtime.mime import MODULE

Cells = Mapping[str, tuple[Location | None, str]]  # The place and code of each name in a traceback.

_FRAME = re.compile(r'File "(<cell [^>]*>)", line (\d+)(, in <module>)?')


def explain(
    execution: Execution,
    label: str,
    timeout: float | None,
    cells: Cells,
    tidy: Callable[[str], str] = str,
) -> tuple[VtError, dict[str, int]]:
    """The error, and the last line that the execution reached in each cell."""
    raised = execution.report.get("error")
    detail, lines = place_frames(raised["traceback"], cells) if raised else ("", {})
    if raised is None and (module := execution.transcript.last(MODULE)):
        label = f"the module {module['label']} of {label}"
    if execution.end == "timeout":
        message = f"{label} ran for longer than its limit of {timeout:g} s"
        error = VtError(message, "timeout", "Raise timeout=, or remove it.", None, tidy(detail))
    elif execution.end == "cancelled":
        error = VtError(f"{label} was interrupted", "cancelled", "Build again to go on.")
    elif raised is None:
        error = _death(execution, label)
    else:
        error = explain_raised(raised, label, detail, tidy)
        logs = (execution.heard or {}, execution.report.get("accesses", {}))
        for path in [path for log in logs for path in log.get("refused", ())][:1]:
            error.remedy = (
                f"With other parameters or an old version, code may not replace {path}.\n"
                "Use a relative path, and do not resolve it: it then leads into a scratch copy."
            )
    return error, lines


def explain_raised(
    raised: dict[str, Any], label: str, detail: str, tidy: Callable[[str], str]
) -> VtError:
    if "remedy" in raised:  # The runtime's own.
        return VtError(tidy(raised["evalue"]), raised["code"], raised["remedy"])
    text = tidy(clean(raised["evalue"]).partition("\n")[0])[:300]
    message = f"{label} raised {raised['ename']}" + f": {text}" * bool(text)
    return VtError(message, "code-failed", "Fix the code, and build again.", None, tidy(detail))


def _death(execution: Execution, label: str) -> VtError:
    contents = (message["content"] for message in execution.transcript.news(final=True))
    stderr = "".join(content["text"] for content in contents if content.get("name") == "stderr")
    remedy = "It died twice. Look for a crash in a native library, os._exit, or too little memory."
    last_words = "\n".join(stderr.splitlines()[-10:])
    return VtError(
        f"the kernel died while running {label}", "kernel-died", remedy, None, last_words
    )


def place_frames(traceback: list[str], cells: Cells) -> tuple[str, dict[str, int]]:
    """Point a traceback at the author's own files and lines."""
    reached: dict[str, int] = {}
    lines = []
    for text, following in itertools.pairwise([*traceback, ""]):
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
