"""The history that a shared server keeps for a workflow, in that workflow's own project.

It is all there is: the source has no file there. It is replaced whole, so a reader sees every
version with its number, or none of them. It ends with a checksum of what goes before.
"""

from __future__ import annotations

import functools
import json
import zlib
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.workflows.versions import History

FORMAT = 1

_CHECKSUM = b', "checksum": '


def published(disk: Disk) -> History | None:
    """None in an author's project. Readers share the history, so they must not change it."""
    path = _path(disk.project)
    status = disk.rely_on(str(path))
    return _recalled(path, tuple(status)) if status else None


def load_published(project: Path) -> History:
    """A copy of its own, to change and publish again."""
    try:
        data = json.loads(content := _path(project).read_bytes())
        checksum = zlib.crc32(content.rpartition(_CHECKSUM)[0])
        if data["format"] <= FORMAT and data.get("checksum", checksum) != checksum:
            raise ValueError
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        message = f"the server's history of workflow {project.name} is damaged or gone"
        remedy = "Its operator can take the file from a backup, or remove the workflow."
        raise VtError(message, "damaged-history", remedy, Location(str(_path(project)))) from None
    if data["format"] > FORMAT:
        message = f"the history has format {data['format']}, and this release reads up to {FORMAT}"
        raise VtError(message, "newer-format", "Upgrade vt-publish.", Location(str(_path(project))))
    return History.from_json(data)


def publish(project: Path, history: History) -> None:
    body = json.dumps({"format": FORMAT, **history.to_json()}).encode().removesuffix(b"}")
    content = b"%b%b%d}" % (body, _CHECKSUM, zlib.crc32(body))
    write_if_changed(_path(project), content, durable=True)


@functools.lru_cache(32)
def _recalled(path: Path, status: tuple[int, ...]) -> History:
    return load_published(path.parents[1])


def _path(project: Path) -> Path:
    return project / PRIVATE_FOLDER / "published.json"
