"""Drawing with Graphviz, which pygraphviz ships."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Sequence

from vt_publish.errors import VtError

_DPI = 150
_MOST_LINES = 5000
_DATE = re.compile(rb"/CreationDate \(D:[^)]*\)")
# In a process of its own: Graphviz and its font library write to stderr, and keep global state.
_PROGRAM = """\
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
graph.graph_attr["dpi"] = sys.argv[2]
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""


def draw(dot: str, renditions: Sequence[str]) -> tuple[dict[str, bytes], tuple[float, float]]:
    """The files by rendition, and the drawing's width and height in inches."""
    if dot.count("\n") > _MOST_LINES:
        message = f"the drawing has more than {_MOST_LINES} boxes and lines"
        raise VtError(message, "too-large", "Group modules, or prune versions.")
    svg = _render(dot, "svg")
    size = re.search(rb'width="([\d.]+)pt" height="([\d.]+)pt"', svg)
    assert size is not None
    files = {name: svg if name == "svg" else _render(dot, name) for name in renditions}
    return files, (round(float(size[1]) / 72, 2), round(float(size[2]) / 72, 2))


def _render(dot: str, rendition: str) -> bytes:
    kind, _, dpi = rendition.partition("@")
    dots = "72" if kind in ("pdf", "svg") else dpi or str(_DPI)
    command = [sys.executable, "-P", "-c", _PROGRAM, kind, dots]
    environ = {**os.environ, "SOURCE_DATE_EPOCH": "0"}
    done = subprocess.run(
        command, input=dot.encode(), capture_output=True, env=environ, check=False
    )
    if done.returncode:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise VtError(
            f"Graphviz could not draw it: {last}",
            "no-graphviz",
            'Install it: pip install "pygraphviz>=2"',
        )
    if kind == "pdf":  # Cairo dates it. Blanks keep the file's offsets right.
        return _DATE.sub(lambda date: b" " * len(date[0]), done.stdout)
    return done.stdout
