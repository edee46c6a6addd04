"""Drawings that a command writes to a file, in the format that its suffix names."""

from __future__ import annotations

import argparse
from pathlib import Path

from vt_publish.files import write_if_changed

_FORMATS = ("svg", "png", "pdf", "dot")


def drawing_file(name: str) -> Path:
    if Path(name).suffix[1:].lower() not in _FORMATS:
        raise argparse.ArgumentTypeError(f"{name} must end in .{', .'.join(_FORMATS)}")
    return Path(name)


def write_drawing(dot: str, path: Path) -> None:
    from vt_publish.provenance.graphviz import draw

    kind = path.suffix[1:].lower()
    write_if_changed(path.absolute(), dot if kind == "dot" else draw(dot, [kind])[0][kind])
