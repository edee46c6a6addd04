"""Drawing with Graphviz, which pygraphviz ships."""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from vt_publish.errors import VtError

_DPI = 150
_MOST_LINES = 5000
_TANGLED = 400  # More lines than boxes. Beyond that, a neat layout soon takes minutes.
_HASTY = {"nslimit": "0.2", "nslimit1": "1", "mclimit": "0.05", "splines": "line"}
_SIMPLIFY = "Group modules, or prune versions."
_DATE = re.compile(rb"/CreationDate \(D:[^)]*\)")
_MOST_SECONDS = 60
_MOST_PIXELS = 100_000_000
_VECTORS = ("pdf", "svg")
_MOST_LIVE_DRAWINGS = 500  # Of one process, which keeps a little memory for each.
# In a process of its own: Graphviz and its font library write to stderr, and keep global state.
_PROGRAM = """\
import json, sys, pygraphviz
for line in sys.stdin.buffer:
    dot, kind, attributes = json.loads(line)
    graph = pygraphviz.AGraph(string=dot)
    graph.graph_attr.update(attributes)
    content = graph.draw(format=kind, prog="dot")
    graph.close()
    sys.stdout.buffer.write(b"%d\\n%b" % (len(content), content))
    sys.stdout.buffer.flush()
"""
_COMMAND = [sys.executable, "-P", "-c", _PROGRAM]


def draw(dot: str, renditions: Sequence[str]) -> tuple[dict[str, bytes], tuple[float, float]]:
    """The files by rendition, and the drawing's width and height in inches."""
    svg = _render(dot, "svg")
    size = re.search(rb'width="([\d.]+)pt" height="([\d.]+)pt"', svg)
    assert size is not None
    width, height = float(size[1]) / 72, float(size[2]) / 72
    files = {
        name: svg if name == "svg" else _render(dot, *_form(name, width * height))
        for name in renditions
    }
    return files, (round(width, 2), round(height, 2))


def _form(rendition: str, area: float) -> tuple[str, int]:
    """The format and the dpi. Unless that was chosen, a huge drawing gets a lower one."""
    kind, _, dpi = rendition.partition("@")
    if kind in _VECTORS:
        return kind, 72
    most = max(int(math.sqrt(_MOST_PIXELS / area)), 1)
    if dpi and int(dpi) > most:
        message = f"at {dpi} dpi the drawing has more than {_MOST_PIXELS:,} pixels"
        raise VtError(message, "too-large", f"Give dpi={most} or less, or use PDF or SVG.")
    return kind, int(dpi) if dpi else min(_DPI, most)


class LiveDrawing:
    """SVG for a page that is waiting, from a process that stays. That ends with this one."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._count = 0
        self._lock = threading.Lock()

    def svg(self, dot: str) -> str:
        """Just the <svg> element."""
        request = _request(dot, "svg")
        with self._lock:
            content = self._ask(request)
            self._count += 1
            if not content or self._count % _MOST_LIVE_DRAWINGS == 0:
                self._stop()
        text = (content or _render(dot, "svg")).decode()  # The second way says what is wrong.
        return text[text.index("<svg") :]

    def _ask(self, request: bytes) -> bytes:
        """Empty if the process has ended."""
        process = self._process = self._process or subprocess.Popen(
            _COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert process.stdin is not None and process.stdout is not None
        timer, start = threading.Timer(_MOST_SECONDS, process.kill), time.monotonic()
        timer.start()
        try:
            process.stdin.write(request)
            process.stdin.flush()
            size = int(process.stdout.readline())
            content = process.stdout.read(size)
        except (OSError, ValueError):
            if time.monotonic() - start < _MOST_SECONDS:
                return b""
            self._stop()
            raise _too_slow() from None
        finally:
            timer.cancel()
        return content if len(content) == size else b""

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None


def _request(dot: str, kind: str, dpi: int = 72) -> bytes:
    if dot.count("\n") > _MOST_LINES:
        message = f"the drawing has more than {_MOST_LINES} boxes and lines"
        raise VtError(message, "too-large", _SIMPLIFY)
    lines = dot.count(" -> ")
    boxes = dot.count("\n") - lines
    effort = _HASTY if lines - boxes > _TANGLED else {}
    return json.dumps([dot, kind, {"dpi": str(dpi), **effort}]).encode() + b"\n"


def _render(dot: str, kind: str, dpi: int = 72) -> bytes:
    request, environ = _request(dot, kind, dpi), {**os.environ, "SOURCE_DATE_EPOCH": "0"}
    try:
        done = subprocess.run(
            _COMMAND,
            input=request,
            capture_output=True,
            env=environ,
            timeout=_MOST_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise _too_slow() from None
    if done.returncode < 0:
        raise VtError("Graphviz was killed, perhaps for want of memory", "too-large", _SIMPLIFY)
    if done.returncode:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise VtError(
            f"Graphviz could not draw it: {last}",
            "no-graphviz",
            'Install it: pip install "pygraphviz>=2"',
        )
    content = done.stdout.partition(b"\n")[2]
    if kind == "pdf":  # Cairo dates it. Blanks keep the file's offsets right.
        return _DATE.sub(lambda date: b" " * len(date[0]), content)
    return content


def _too_slow() -> VtError:
    message = f"laying out the drawing took more than {_MOST_SECONDS} seconds"
    return VtError(message, "too-large", _SIMPLIFY)
