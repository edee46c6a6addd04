"""Stored data: files and values kept by name and version, whatever becomes of the original.

Each version is a small file, `data/NAME/VERSION.json`, which freshness watches like any input.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vt_publish.disk import Disk
from vt_publish.errors import Location, VtError, suggest
from vt_publish.files import write_if_changed
from vt_publish.store.database import Store


class Datum(NamedTuple):
    name: str
    version: int
    sha256: str
    filename: str | None  # None for a pickled value.


class Data:
    def __init__(self, store: Store) -> None:
        self.store = store

    def folder(self, name: str) -> Path:
        """Upper-case letters are escaped too, for file systems that ignore case."""
        safe = re.sub(r"[^a-z0-9_-]", lambda char: "%" + char[0].encode().hex("%"), name)
        return self.store.folder / "data" / safe

    def names(self) -> list[str]:
        return sorted(unquote(path.name) for path in self.store.folder.glob("data/*"))

    def versions(self, name: str) -> list[Datum]:
        paths = self.folder(name).glob("*.json")
        return sorted(_read(name, path) for path in paths if path.stem.isdecimal())

    def find(self, name: str, version: int | None) -> Datum:
        versions = self.versions(name) if name else []
        if not versions:
            remedy = suggest(name, self.names(), "names")
            remedy += " Store a file with: vt-publish data add FILE"
            raise VtError(f'there is no stored data "{name}"', "unknown-data", remedy)
        for datum in reversed(versions):
            if version in (None, datum.version):
                return datum
        remedy = f"Its versions are 1 to {versions[-1].version}."
        raise VtError(f'the stored data "{name}" has no version {version}', "unknown-data", remedy)

    def require_whole(self, datum: Datum, disk: Disk) -> None:
        hashes = disk.hashes(str(self.store.path(datum.sha256)))
        if hashes is None or hashes[0] != datum.sha256:
            message = f'version {datum.version} of the data "{datum.name}" is damaged or gone'
            remedy = "Store the same file again with: vt-publish data add FILE"
            raise VtError(message, "damaged", remedy)

    def add(self, name: str, sha256: str, filename: str | None) -> Datum:
        """The next version, unless the latest already has this content."""
        if not 0 < len(self.folder(name).name) <= 200 or not name:
            raise VtError(
                "the name for stored data is empty or too long", "bad-name", "Choose another."
            )
        with self.store.index.writing():  # It keeps two processes from taking one number.
            versions = self.versions(name)
            if versions and versions[-1][2:] == (sha256, filename):
                return versions[-1]
            datum = Datum(name, versions[-1].version + 1 if versions else 1, sha256, filename)
            self.put(datum)
        return datum

    def put(self, datum: Datum) -> None:
        """Register a version under the number that it already has."""
        content = json.dumps({"sha256": datum.sha256, "filename": datum.filename})
        write_if_changed(self.folder(datum.name) / f"{datum.version}.json", content, durable=True)


def _read(name: str, path: Path) -> Datum:
    try:
        return Datum(name, int(path.stem), **json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        message = f'the entry for the stored data "{name}" is damaged'
        remedy = "Bring it back from a backup, or delete it and store the data again."
        raise VtError(message, "damaged", remedy, Location(str(path))) from None
