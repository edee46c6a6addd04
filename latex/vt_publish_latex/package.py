"""Our TeX files, and putting them beside a document, where Overleaf and arXiv look as well."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from vt_publish.files import write_if_changed
from vt_publish.project import RESULTS_FOLDER

STYLES = ("vistrails.sty", "crowdlabs.sty")
RULE = "latexmkrc"

_HERE = Path(__file__).resolve().parent
# A wheel has the files inside this package, and a checkout has them beside it.
FOLDER = _HERE if (_HERE / STYLES[0]).exists() else _HERE.parent


def among(read: Iterable[str | Path]) -> tuple[str, ...]:
    """Those of our packages that TeX read. Under latexmk it finds the copies beside the paper."""
    names = {os.path.basename(path) for path in read}
    return tuple(name for name in STYLES if name in names)


def install(folder: Path, styles: Iterable[str]) -> list[str]:
    """Copy these packages into `folder`. Returns a note for each file that had to make way."""
    notes = []
    for name in styles:
        target = folder / name
        if target.exists() and f"% {name}, from vt-publish".encode() not in target.read_bytes():
            spares = (folder / f"{name}.orig{number or ''}" for number in count())
            spare = target.rename(next(path for path in spares if not path.exists()))
            notes.append(f"kept the earlier {name} as {spare.name}")
        _copy(name, target)
        _copy(RULE, folder / RESULTS_FOLDER / RULE)
    return notes


def _copy(name: str, target: Path) -> None:
    """Git may have given the copy other line ends, which is no reason to write it."""
    content = (FOLDER / name).read_bytes().replace(b"\r\n", b"\n")
    if not target.exists() or target.read_bytes().replace(b"\r\n", b"\n") != content:
        write_if_changed(target, content)
