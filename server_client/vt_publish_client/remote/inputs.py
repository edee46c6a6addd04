"""The project's files that a source names, for sending to a server along with it."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.errors import VtError
from vt_publish.project import relative
from vt_publish_client.remote.checks import is_inside

_QUOTED = re.compile(r"""(?=(["'])([^"'\n\0]{1,260})\1)""")
_PATTERN = re.compile(r".*\*.*\.\w+")  # As "raw/*.csv", and not a mere "*".


def named_files(texts: Iterable[str], folder: Path, disk: Disk) -> set[str]:
    """Those that quoted strings name, and the style of its figures. Hidden files never count."""
    words = {"matplotlibrc", *(word for text in texts for _, word in _QUOTED.findall(text))}
    paths = (relative(folder / name, disk.project) for name in _expanded(words, folder, disk))
    return {path for path in paths if may_be_sent(path, disk) and "/." not in f"/{path}"}


def _expanded(words: set[str], folder: Path, disk: Disk) -> Iterator[str]:
    for word in words:
        path = relative(folder / word, disk.project)
        if is_inside(path) and _PATTERN.fullmatch(word):
            disk.status(os.path.dirname(folder / word))
            yield from glob.glob(word, root_dir=folder, recursive=True)
        elif is_inside(path):
            yield word


def may_be_sent(path: str, disk: Disk) -> bool:
    return is_inside(path) and disk.hashes(str(disk.project / path)) is not None


def mirrors_of(texts: Iterable[str], mirrors: Mapping[str, str]) -> dict[str, str]:
    """Those of the settings' mirrors whose address occurs here."""
    text = "\n".join(texts)
    paths = {url: Path(os.path.normpath(path)).as_posix() for url, path in mirrors.items()}
    return {url: path for url, path in paths.items() if url in text and is_inside(path)}


def hashed(paths: Iterable[str], disk: Disk) -> dict[str, str]:
    """The SHA-256 of each of these files, all of which must be sent."""
    found = {}
    for path in sorted(paths):
        require_inside(path)
        if (hashes := disk.hashes(str(disk.project / path))) is None:
            raise VtError(f"cannot read {path}", "missing-file", "Check its name and permissions.")
        found[path] = hashes[0]
    return found


def require_inside(path: str) -> None:
    if not is_inside(path):
        remedy = "Only files inside the project go to a server. Move it, or use --project."
        raise VtError(f"{path} cannot be sent", "outside-project", remedy)
