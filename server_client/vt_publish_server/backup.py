"""A store as one tar file, and back. A server may be running while it is written.

The registry is copied first, and each project's index before its files. Files are stored before
anything refers to them, so the copy never refers to one that it lacks. A damaged registry or
history stops it, so that it cannot replace a good backup.
"""

from __future__ import annotations

import contextlib
import gzip
import os
import sqlite3
import tarfile
import tempfile
import zlib
from pathlib import Path
from typing import Any

from vt_publish import leftovers
from vt_publish.errors import Location, VtError
from vt_publish.files import replacing
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.store.index import Index, is_damage
from vt_publish.store.published import load_published
from vt_publish_server.models import WORKSPACE
from vt_publish_server.registry import REGISTRY_FILE, Registry
from vt_publish_server.service.site import Site
from vt_publish_server.settings import SETTINGS_FILE

_LAST = "complete"  # The last member. Tar takes a file that is cut between members for whole.


def back_up(site: Site, target: Path) -> int:
    """Returns the number of workflows. The settings' data folders are not part of it."""
    store = site.folder
    if target.resolve().is_relative_to(store):
        raise VtError("a backup cannot lie inside the store", "backup", "Name another folder.")
    site.registry.check()
    with replacing(target, durable=True) as file:
        os.chmod(file.name, 0o600)
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1, dereference=True) as archive:
            listed = "SELECT id, kind FROM workflows WHERE listed"
            rows = _add_database(archive, store, store / REGISTRY_FILE, listed)
            with contextlib.suppress(FileNotFoundError):
                archive.add(store / SETTINGS_FILE, SETTINGS_FILE)
            for number, kind in rows:
                if kind != WORKSPACE:
                    load_published(site.project(number))
                _add_project(archive, store, site.project(number))
            archive.addfile(tarfile.TarInfo(_LAST))
    return len(rows)


def _add_project(archive: tarfile.TarFile, store: Path, project: Path) -> None:
    index, cache = Index(project).path, project / PRIVATE_FOLDER / "cache"
    if index.exists():
        try:
            _add_database(archive, store, index)
        except sqlite3.DatabaseError as error:  # Without it, its runs are only made again.
            if not is_damage(error):
                raise Index(project).unusable(error) from None
    for parent, folders, names in os.walk(project):
        folders[:] = [name for name in folders if Path(parent, name) != cache]
        archive.add(parent, Path(parent).relative_to(store).as_posix(), recursive=False)
        for path in (Path(parent, name) for name in names):
            if not (path.is_symlink() or str(path).startswith(str(index))):
                with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                    name = path.relative_to(store).as_posix()
                    archive.addfile(archive.gettarinfo(arcname=name, fileobj=file), file)


def _add_database(archive: tarfile.TarFile, store: Path, path: Path, query: str = "") -> list[Any]:
    """Returns what the `query` finds in the copy."""
    with tempfile.TemporaryDirectory(prefix=leftovers.prefix()) as folder:
        copy = Path(folder, "copy")
        with (
            contextlib.closing(sqlite3.connect(path, timeout=60)) as live,
            contextlib.closing(sqlite3.connect(copy)) as still,
        ):
            live.backup(still)
            rows = still.execute(query).fetchall()
        archive.add(copy, path.relative_to(store).as_posix())
    return rows


def restore(source: Path, store: Path) -> int:
    """Into a folder that is new or empty, whole or not at all. Returns the number of workflows."""
    leftovers.sweep(store)
    if store.exists() and any(store.iterdir()):
        remedy = "Name a new folder with --store, or move this one aside."
        raise VtError("the store is not empty", "restore", remedy, Location(str(store)))
    store.mkdir(parents=True, exist_ok=True)
    store.chmod(0o700)
    with tempfile.TemporaryDirectory(dir=store, prefix=f".{leftovers.prefix(store)}") as folder:
        draft = Path(folder)
        try:
            with tarfile.open(source, "r:gz") as archive:
                archive.extractall(draft, filter="data")
            if not (draft / _LAST).exists() or not (draft / REGISTRY_FILE).exists():
                raise tarfile.ReadError("a part is missing")
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            message, remedy = f"this is not a whole backup: {error}", "Use another copy."
            raise VtError(message, "restore", remedy, Location(str(source))) from None
        (draft / _LAST).unlink()
        with contextlib.closing(Registry(draft / REGISTRY_FILE)) as registry:
            ((count,),) = registry.query("SELECT count(*) FROM workflows WHERE listed")
        for path in sorted(draft.iterdir(), key=lambda path: path.name == REGISTRY_FILE):
            path.rename(store / path.name)
    return int(count)
