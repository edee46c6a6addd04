"""The ledger: how each result that was ever handed out here was made.

A results folder forgets a result when the document moves on, but the file that was published with
it lives on, and `verify` needs its record. The ledger is private, and reads as a results folder.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace

from vt_publish.disk import Disk
from vt_publish.outputs import Image
from vt_publish.results import Entry, ancestry
from vt_publish.store.database import Store
from vt_publish.store.folder import FORMAT, MANIFEST, ResultsFolder

_FOLDER = "ledger"
_RECENT = 1 << 20  # Bytes at its end in which a line is not repeated. A build reads no more.


def enter(store: Store, entries: Iterable[Entry]) -> None:
    """Add these, without their tables and text."""
    entries = [_brief(entry) for entry in entries]
    if not entries:
        return
    steps = ancestry(
        item for entry in entries for item in (*entry.witnesses, *entry.result.records)
    )
    # Samples would repeat a step for each random outcome. A drawing's says what it draws.
    drawn = {step.id for item in entries if item.result.is_drawing for step in item.result.records}
    steps = [step if step.id in drawn else replace(step, sample="") for step in steps]
    items = [
        {"format": FORMAT},
        *({"step": step.to_json()} for step in steps),
        *({"entry": entry.to_json()} for entry in entries),
    ]
    path = store.folder / _FOLDER / MANIFEST
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(max(file.tell() - _RECENT, 0))
        known = set(file.read().split(b"\n"))
        lines = (json.dumps(item, separators=(",", ":")).encode() for item in items)
        file.write(b"".join(b"\n" + line for line in lines if line not in known))


def read(store: Store, disk: Disk) -> ResultsFolder:
    return ResultsFolder(store.folder / _FOLDER, disk)


def _brief(entry: Entry) -> Entry:
    images = tuple(output for output in entry.result.outputs if isinstance(output, Image))
    return replace(entry, slot="", result=replace(entry.result, outputs=images), landmarks=())
