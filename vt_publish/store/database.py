"""The private store: an SQLite index, and files by content hash.

Client and server share it. Reading never creates it, so commands that only look leave a fresh
clone as it is. It uses a rollback journal, since WAL fails on network file systems.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.project import PRIVATE_FOLDER, private_folder
from vt_publish.store.runs import Run
from vt_publish.workflows.steps import Version

FORMAT = 1

_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    token TEXT PRIMARY KEY, key TEXT, after TEXT, record TEXT, build TEXT, made REAL, data TEXT);
CREATE INDEX IF NOT EXISTS runs_by_key ON runs (key, after);
CREATE INDEX IF NOT EXISTS runs_by_record ON runs (record);
CREATE INDEX IF NOT EXISTS runs_by_build ON runs (build);
CREATE TABLE IF NOT EXISTS versions (
    workflow TEXT, id TEXT, parent TEXT, made REAL, user TEXT, files TEXT,
    PRIMARY KEY (workflow, id));
CREATE TABLE IF NOT EXISTS delivered (content TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS documents (folder TEXT PRIMARY KEY);
"""


class Store:
    def __init__(self, project: Path) -> None:
        self.project = project
        self.folder = project / PRIVATE_FOLDER / "store"
        self.index = self.folder / "index.sqlite"
        self.marker = self.folder / "changed"  # Touched whenever runs come or go.
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._lock = threading.RLock()

    # Files

    def path(self, sha256: str) -> Path:
        return Path(f"{self.folder}/files/{sha256[:2]}/{sha256}")

    def find(self, prefix: str) -> Path | None:
        """The file whose hash starts with these digits, if there is exactly one."""
        if not re.fullmatch("[0-9a-f]{8,64}", prefix):
            return None
        found = list(self.path(prefix).parent.glob(f"{prefix}*"))
        return found[0] if len(found) == 1 else None

    def put(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        private_folder(self.project)
        write_if_changed(self.path(sha256), content)
        return sha256

    def take(self, path: Path) -> str:
        """Move a file of any size into the store."""
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self.path(sha256).parent.mkdir(parents=True, exist_ok=True)
        os.replace(path, self.path(sha256))
        return sha256

    def read(self, sha256: str) -> bytes | None:
        """None if the file is gone or damaged. Whatever needs it then runs again."""
        with contextlib.suppress(OSError):
            content = self.path(sha256).read_bytes()
            if hashlib.sha256(content).hexdigest() == sha256:
                return content
            self.path(sha256).unlink()
        return None

    # Runs

    def runs(self, key: str, after: str) -> Iterator[Run]:
        """The runs of a step that followed one run of its parent, newest first."""
        return self._runs("key = ? AND after = ?", key, after)

    def runs_of_record(self, record: str) -> Iterator[Run]:
        return self._runs("record = ?", record)

    def runs_of_build(self, build: str) -> Iterator[Run]:
        return self._runs("build = ?", build)

    def all_runs(self) -> Iterator[Run]:
        return self._runs("1")

    def add_run(self, run: Run) -> None:
        row = (run.token, run.key, run.after, run.record["id"], run.build, time.time())
        with self._writing() as database:
            database.execute(
                "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*row, json.dumps(run.to_json())),
            )
        self._touch()

    def complete_run(self, before: Run, after: Run) -> None:
        """Add late renditions to a run, unless it has been replaced meanwhile."""
        with self._writing() as database:
            database.execute(
                "UPDATE runs SET data = ? WHERE token = ? AND data = ?",
                (json.dumps(after.to_json()), before.token, json.dumps(before.to_json())),
            )

    def remove_runs(self, tokens: Iterable[str]) -> None:
        with self._writing() as database:
            database.executemany("DELETE FROM runs WHERE token = ?", [(token,) for token in tokens])
        self._touch()

    def _runs(self, condition: str, *values: str) -> Iterator[Run]:
        rows = self._query(f"SELECT data FROM runs WHERE {condition} ORDER BY rowid DESC", *values)
        return (Run.from_json(json.loads(data)) for (data,) in rows)

    def _touch(self) -> None:
        write_if_changed(self.marker, os.urandom(8).hex())

    # Versions

    def add_version(self, version: Version) -> None:
        """Its parent is the version of that workflow that was added last."""
        known = "SELECT 1 FROM versions WHERE workflow = ? AND id = ?"
        if self._query(known, version.workflow, version.id):
            return
        files = {path: self.put(text.encode()) for path, text in version.files.items()}
        user = os.environ.get("USER") or os.environ.get("USERNAME") or ""
        with self._writing() as database:
            database.execute(
                "INSERT OR IGNORE INTO versions VALUES (?1, ?2, "
                "(SELECT id FROM versions WHERE workflow = ?1 ORDER BY rowid DESC), ?3, ?4, ?5)",
                (version.workflow, version.id, time.time(), user, json.dumps(files)),
            )

    def version_ids(self, workflow: str) -> list[str]:
        rows = self._query("SELECT id FROM versions WHERE workflow = ? ORDER BY rowid", workflow)
        return [name for (name,) in rows]

    def version(self, workflow: str, name: str) -> Version | None:
        query = "SELECT files FROM versions WHERE workflow = ? AND id = ?"
        for (listed,) in self._query(query, workflow, name):
            files = {path: self.read(sha256) for path, sha256 in json.loads(listed).items()}
            texts = {path: data.decode() for path, data in files.items() if data is not None}
            if len(texts) == len(files):
                return Version(workflow=workflow, id=name, files=texts)
        return None

    def version_files(self) -> set[str]:
        rows = self._query("SELECT files FROM versions")
        return {sha256 for (listed,) in rows for sha256 in json.loads(listed).values()}

    # What documents were given

    def was_delivered(self, content: str) -> bool:
        """Whether a document's copy of a result came from this store: it was made here."""
        return bool(self._query("SELECT 1 FROM delivered WHERE content = ?", content))

    def note_delivery(self, folder: str, contents: Iterable[str]) -> None:
        with self._writing() as database:
            database.execute("INSERT OR IGNORE INTO documents VALUES (?)", (folder,))
            rows = [(content,) for content in contents]
            database.executemany("INSERT OR IGNORE INTO delivered VALUES (?)", rows)

    def results_folders(self) -> list[str]:
        return [folder for (folder,) in self._query("SELECT folder FROM documents")]

    # The connection

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    def _query(self, query: str, *values: str) -> list[Any]:
        with self._connected(create=False) as database:
            return database.execute(query, values).fetchall() if database else []

    @contextlib.contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected(create=True) as database:
            assert database is not None
            with database:
                yield database

    @contextlib.contextmanager
    def _connected(self, *, create: bool) -> Iterator[sqlite3.Connection | None]:
        with self._lock:
            try:
                try:
                    inode = self.index.stat().st_ino
                except FileNotFoundError:
                    inode = 0
                if inode != self._inode:  # The author deleted the folder while we had it open.
                    self.close()
                if self._connection is None and (create or inode):
                    self._connection = self._connect()
                    self._inode = self.index.stat().st_ino
                yield self._connection
            except sqlite3.DatabaseError as error:
                self.close()
                raise VtError(
                    f"the store cannot be used: {error}",
                    "store",
                    "Check the disk's free space and the folder's permissions. If the store is "
                    f"damaged, move {PRIVATE_FOLDER} aside: documents keep their results.",
                    Location(str(self.index)),
                ) from None

    def _connect(self) -> sqlite3.Connection:
        private_folder(self.project, "store")
        database = sqlite3.connect(self.index, timeout=60, check_same_thread=False)
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            database.close()
            message = f"the store has format {found}, and this release reads up to {FORMAT}"
            raise VtError(message, "newer-format", "Upgrade vt-publish.", Location(str(self.index)))
        database.execute("PRAGMA journal_mode = TRUNCATE")
        database.execute("PRAGMA synchronous = NORMAL")
        if found < FORMAT:
            database.executescript(
                f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT;"
            )
        return database
