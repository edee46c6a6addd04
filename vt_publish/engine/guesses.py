"""Inputs that cannot be tracked, where the system does not report file accesses.

Python's hooks miss native readers and child processes. So every existing path that a string in the
code names is an input, and a step that may have used either depends on every data file in the
project. Guesses count only for freshness: they are never published.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from vt_publish.disk import is_by_product
from vt_publish.engine.inputs import UNSTABLE, Inputs
from vt_publish.engine.places import is_system
from vt_publish.results import Input

NATIVE_READERS = (
    *("pyarrow.parquet", "pyarrow.csv", "pyarrow.feather", "pyarrow.dataset", "pyarrow.json"),
    *("h5py", "tables", "netCDF4", "polars", "duckdb", "cv2", "rasterio", "fiona", "pyogrio"),
    *(
        "osgeo",
        "vtkmodules",
        "torch",
        "tensorflow",
        "soundfile",
        "pysam",
        "lxml.etree",
        "fitsio",
        "scipy.io._fast_matrix_market",
    ),
)

_NOT_DATA = (
    ".tex",
    ".sty",
    ".cls",
    ".bib",
    ".rst",
    ".md",
    ".pdf",
    ".log",
    ".ipynb",
    ".docx",
    ".pptx",
)


def add_guesses(
    inputs: Inputs,
    tracked: set[str],
    codes: Iterable[str],
    folder: str,
    *,
    blind: bool,
    spawned: bool,
    started: float,
    repeated: bool,
) -> None:
    known = tracked | inputs.writes.keys() | inputs.upstream.keys()
    strings = {
        text for code in codes for _, text in re.findall(r"""(["'])([^"'\n]{1,260})\1""", code)
    }
    words = {
        word for text in strings for word in (text, *text.split() * spawned) if "\0" not in word
    }
    paths = {os.path.normpath(os.path.join(folder, os.path.expanduser(word))) for word in words}
    files = {path for path in paths if os.path.isfile(path) and not is_system(inputs.name(path))}
    roots = [inputs.project] if blind else []
    roots += [
        p
        for p in paths
        if blind and os.path.isabs(inputs.name(p)) and _is_data_folder(p, inputs.project)
    ]
    listings = []
    skipped = _NOT_DATA if spawned else (*_NOT_DATA, ".py")
    for root in roots:
        for parent, folders, names in os.walk(root):
            siblings = set(names)
            folders[:] = [name for name in folders if _may_hold_data(parent, name)]
            data = [
                n
                for n in names
                if not is_by_product(n, siblings) and not n.lower().endswith(skipped)
            ]
            files.update(os.path.join(parent, name) for name in data)
            listings.append(parent)
    for path in sorted(files):
        name, hashes = inputs.name(path), inputs.disk.hashes(path)
        if name in known or hashes is None:
            continue
        status = os.stat(path)
        if max(status.st_mtime, status.st_ctime) < started:
            inputs.private.add(Input("guess", name, hashes[0]))
        elif repeated or getattr(status, "st_birthtime", 0) >= started:  # So the step wrote it.
            inputs.writes[name] = hashes[0]
        else:
            inputs.private.add(Input("guess", name, UNSTABLE))
    for parent in listings:
        others = [f"!*{suffix}" for suffix in skipped]
        inputs.add_folder(parent, os.listdir(parent), others, private=True)


def _may_hold_data(parent: str, name: str) -> bool:
    is_environment = os.path.exists(os.path.join(parent, name, "pyvenv.cfg"))
    return not (is_environment or name == "node_modules" or is_by_product(name, set()))


def _is_data_folder(path: str, project: str) -> bool:
    """A folder outside the project that the code names, but not one that holds everything."""
    holds_us = any(
        inner.startswith(path.rstrip(os.sep) + os.sep)
        for inner in (project, os.path.expanduser("~/"))
    )
    return os.path.isdir(path) and not holds_us and not is_system(path) and path.count(os.sep) > 1
