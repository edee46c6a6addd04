"""The private store's SQLite index: its schema, and one connection that threads share.

Reading never creates it, so commands that only look leave a fresh clone as it is. It uses a
rollback journal, since WAL fails on network file systems.
"""

from __future__ import annotations

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vt_publish.errors import Location, VtError
from vt_publish.project import PRIVATE_FOLDER, private_folder

FORMAT = 1
DAMAGED = "damaged-store"  # The code of the error that `store.mending` answers.

_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    token TEXT PRIMARY KEY, key TEXT, after TEXT, record TEXT, build TEXT, data TEXT);
CREATE INDEX IF NOT EXISTS runs_by_key ON runs (key, after);
CREATE INDEX IF NOT EXISTS runs_by_record ON runs (record);
CREATE INDEX IF NOT EXISTS runs_by_build ON runs (build);
CREATE TABLE IF NOT EXISTS writes (path TEXT, sha256 TEXT, PRIMARY KEY (path, sha256));
CREATE TABLE IF NOT EXISTS modules (token TEXT PRIMARY KEY, key TEXT, data TEXT);
CREATE INDEX IF NOT EXISTS modules_by_key ON modules (key);
CREATE TABLE IF NOT EXISTS log (workflow TEXT, data TEXT);
CREATE INDEX IF NOT EXISTS log_by_workflow ON log (workflow);
CREATE TABLE IF NOT EXISTS versions (
    workflow TEXT, id TEXT, parent TEXT, actions TEXT, user TEXT, date TEXT, notes TEXT,
    pruned INTEGER, number INTEGER, PRIMARY KEY (workflow, id));
CREATE TABLE IF NOT EXISTS vistrails (workflow TEXT PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS heads (workflow TEXT PRIMARY KEY, id TEXT, is_pipeline INTEGER);
CREATE TABLE IF NOT EXISTS tags (
    workflow TEXT, name TEXT, id TEXT, moves INTEGER, PRIMARY KEY (workflow, name));
CREATE TABLE IF NOT EXISTS graphs (workflow TEXT, id TEXT, name TEXT, record TEXT,
    PRIMARY KEY (workflow, id, name));
CREATE TABLE IF NOT EXISTS uses (
    workflow TEXT, id TEXT, record TEXT, PRIMARY KEY (workflow, id, record));
CREATE TABLE IF NOT EXISTS delivered (content TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS documents (folder TEXT PRIMARY KEY);
"""
_LONGEST_DELAY = 0.5


class Index:
    def __init__(self, project: Path) -> None:
        self.project = project
        self.path = project / PRIVATE_FOLDER / "store" / "index.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._lock = threading.RLock()
        self._delayed: list[tuple[str, Sequence[Sequence[Any]]]] = []
        self._committed = 0.0

    def query(self, query: str, *values: object) -> list[Any]:
        self.flush()
        with self._connected(create=False) as database:
            return database.execute(query, values).fetchall() if database else []

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, during which no other process writes."""
        with self._connected(create=True) as database:
            assert database is not None
            delayed, self._delayed = self._delayed, []
            try:
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    for statement, rows in delayed:
                        database.executemany(statement, rows)
                    yield database
            except BaseException:
                self._delayed[:0] = delayed  # They are other callers', who take them for written.
                raise
            self._committed = time.monotonic()

    def write_soon(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        """For what is cheap to make again: many such rows share one wait for the disk."""
        with self._lock:
            self._delayed.append((statement, rows))
            if time.monotonic() - self._committed > _LONGEST_DELAY:
                self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._delayed:
                with self.writing():
                    pass

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    @contextlib.contextmanager
    def _connected(self, *, create: bool) -> Iterator[sqlite3.Connection | None]:
        with self._lock:
            try:
                inode = 0
                with contextlib.suppress(FileNotFoundError):
                    inode = self.path.stat().st_ino
                if inode != self._inode:  # The author deleted the folder while we had it open.
                    self.close()
                if self._connection is None and (create or inode):
                    self._connection = self._connect()
                    self._inode = self.path.stat().st_ino
                yield self._connection
            except sqlite3.DatabaseError as error:
                self.close()
                raise self.unusable(error) from None

    def decode(self, text: str) -> Any:
        """A column of JSON. SQLite does not notice damage inside a value."""
        try:
            return json.loads(text)
        except (ValueError, TypeError):
            raise self._damaged("one of its entries cannot be read") from None

    def unusable(self, error: sqlite3.DatabaseError) -> VtError:
        if is_damage(error):
            return self._damaged(ascii(str(error))[1:-1][:80])
        remedy = "Check the disk's free space and the folder's permissions."
        place = Location(str(self.path))
        return VtError(f"the store cannot be used: {error}", "store", remedy, place)

    def _damaged(self, fact: str) -> VtError:
        remedy = "Set it aside, keeping all that can be read, with: vt-publish clean"
        return VtError(f"the store is damaged: {fact}", DAMAGED, remedy, Location(str(self.path)))

    def _connect(self) -> sqlite3.Connection:
        private_folder(self.project, "store")
        database = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            database.close()
            message = f"the store has format {found}, and this release reads up to {FORMAT}"
            raise VtError(message, "newer-format", "Upgrade vt-publish.", Location(str(self.path)))
        database.execute("PRAGMA journal_mode = TRUNCATE")
        database.execute("PRAGMA synchronous = NORMAL")
        if found < FORMAT:
            create_tables(database)
        return database


def create_tables(database: sqlite3.Connection) -> None:
    database.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT;")


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """As opposed to a full, busy or forbidden disk. A plain error is a lost table, or bad text."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
