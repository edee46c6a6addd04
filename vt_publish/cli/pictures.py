"""Drawings that a command writes to a file, in the format that its suffix names."""

from __future__ import annotations

from pathlib import Path

from vt_publish.cli.arguments import file_of, format_of
from vt_publish.files import write_if_changed

drawing_file = file_of("svg", "png", "pdf", "dot")


def write_drawing(dot: str, path: Path) -> None:
    from vt_publish.provenance.graphviz import draw

    kind = format_of(path)
    write_if_changed(path.absolute(), dot if kind == "dot" else draw(dot, [kind])[0][kind])
