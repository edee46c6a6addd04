"""The project's files that a source names, for sending to a server along with it."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.errors import VtError
from vt_publish.project import relative
from vt_publish.sources.files import Source
from vt_publish.workflows.versions import History
from vt_publish_client.remote.checks import is_inside
from vt_publish_client.remote.spelled import spelled_paths

_PATTERN = re.compile(r"[^*]+\*.*\.\w+")  # As "raw/*.csv". A mere "*.csv" would send too much.


def named_by(source: Source, disk: Disk) -> set[str]:
    return named_files(_texts(source), source.path.parent, disk)


def named_files(texts: Iterable[str], folder: Path, disk: Disk) -> set[str]:
    """Those that this code spells out, and the style of its figures. Hidden files never count."""
    words = {"matplotlibrc", *(word for text in texts for word in spelled_paths(text))}
    paths = (relative(folder / name, disk.project) for name in _expanded(words, folder, disk))
    return {path for path in paths if "/." not in f"/{path}" and may_be_sent(path, disk)}


def _expanded(words: set[str], folder: Path, disk: Disk) -> Iterator[str]:
    for word in words:
        if word.isprintable() and is_inside(relative(folder / word, disk.project)):
            yield word
            if _PATTERN.fullmatch(word):
                disk.status(os.path.dirname(folder / word))
                yield from glob.glob(word, root_dir=folder, recursive=True)


def may_be_sent(path: str, disk: Disk) -> bool:
    """A link that leads out of the project is not followed: anyone may have committed it."""
    return (
        is_inside(path)
        and is_inside(relative(os.path.realpath(disk.project / path), disk.project))
        and disk.hashes(str(disk.project / path)) is not None
    )


def mirrors_of(
    source: Source, mirrors: Mapping[str, str], disk: Disk, history: History | None = None
) -> dict[str, str]:
    """Those of the settings' mirrors whose address it holds, or any version in its `history`."""
    changes = [[*node.actions] for node, _ in history.walk()] if history and mirrors else []
    text = "\n".join([*_texts(source), json.dumps(changes, ensure_ascii=False)])
    paths = {url: relative(disk.project / path, disk.project) for url, path in mirrors.items()}
    return {url: path for url, path in paths.items() if url in text and may_be_sent(path, disk)}


def _texts(source: Source) -> list[str]:
    version = source.version
    modules = (text for path, text in version.files.items() if path != version.workflow)
    cells = (cell.source for cell in source.cells if cell.type == "code")
    return [*cells, *modules, json.dumps(version.pipeline, ensure_ascii=False)]


def files_in(history: History) -> set[str]:
    """The paths of the source and its modules, in all its versions."""
    nodes = (node for node in history.nodes.values() if not node.is_original)
    names = (action[1] for node in nodes for action in node.actions)
    return {name.removeprefix("file ") for name in names if name.startswith("file ")}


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
