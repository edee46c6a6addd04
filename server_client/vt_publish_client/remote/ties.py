"""Which workflow on which server each source was added as, or pulled from. Private to a project."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.project import PRIVATE_FOLDER, private_folder
from vt_publish_client.remote import checks

_FILE = "shared.json"


@dataclass(frozen=True, slots=True, kw_only=True)
class Tie:
    store: str  # The server's own id. Its address may change, or pass to another.
    address: str
    workflow: str  # Here.
    wfid: int
    name: str
    marks: dict[str, str] = field(default_factory=dict)  # Ours, as both sides last agreed on them.


def read_ties(project: Path) -> list[Tie]:
    """The most recently used comes first."""
    path = project / PRIVATE_FOLDER / _FILE
    if not path.exists():
        return []
    try:
        with checks.reading("the list of shared workflows"):
            data = json.loads(path.read_bytes())
            checks.check_format(data)
            return checks.convert(data["ties"], list[Tie])
    except VtError as error:
        remedy = "Upgrade vt-publish, or delete this file and add the workflows again."
        raise VtError(error.message, "newer-format", remedy, Location(str(path))) from None


def keep_tie(project: Path, tie: Tie) -> None:
    def key(item: Tie) -> object:
        return item.store, item.workflow, item.wfid

    ties = [tie, *(other for other in read_ties(project) if key(other) != key(tie))]
    content = json.dumps({"format": checks.FORMAT, "ties": [asdict(item) for item in ties]})
    write_if_changed(Path(private_folder(project), _FILE), content, durable=True)
