"""The server's SQLite file: workflows, tokens, jobs, comments and results.

Histories and runs are not here, but in each workflow's own project. A write has reached the disk
when it returns. Reading has its own connection, so it never waits for a write.
"""

from __future__ import annotations

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from vt_publish.errors import Location, VtError

FORMAT = 1
REGISTRY_FILE = "server.sqlite"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS store AS SELECT lower(hex(randomblob(8))) AS id;
CREATE TABLE IF NOT EXISTS tokens (
    name TEXT PRIMARY KEY, sha256 TEXT UNIQUE, rights TEXT, created TEXT, revoked TEXT);
CREATE TABLE IF NOT EXISTS visits (
    sha256 TEXT PRIMARY KEY, token TEXT, expires REAL);
CREATE TABLE IF NOT EXISTS workflows (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE COLLATE NOCASE, source TEXT, kind TEXT,
    owner TEXT, created TEXT, updated TEXT, description TEXT DEFAULT '', public INTEGER DEFAULT 0,
    opened TEXT DEFAULT '{}', outputs TEXT DEFAULT '[]', environment TEXT DEFAULT '',
    latest TEXT DEFAULT '', versions INTEGER DEFAULT 0, thumbnail TEXT, bytes INTEGER DEFAULT 0,
    listed INTEGER DEFAULT 0, thumbnail_terms TEXT DEFAULT '');
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    text, private, audience, prefix='1 2 3 4 5 6 7 8 9');
CREATE TABLE IF NOT EXISTS comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, workflow INTEGER REFERENCES workflows ON DELETE CASCADE,
    author TEXT, date TEXT, text TEXT, version TEXT, public INTEGER);
CREATE INDEX IF NOT EXISTS comments_by_workflow ON comments (workflow);
CREATE TABLE IF NOT EXISTS results (
    workflow INTEGER REFERENCES workflows ON DELETE CASCADE, id TEXT, version TEXT, number INTEGER,
    author TEXT, date TEXT, data TEXT, terms TEXT, cited INTEGER, PRIMARY KEY (workflow, id));
CREATE INDEX IF NOT EXISTS results_by_id ON results (id);
CREATE INDEX IF NOT EXISTS results_by_workflow ON results (workflow);
CREATE TABLE IF NOT EXISTS thumbnails (
    workflow INTEGER REFERENCES workflows ON DELETE CASCADE, version TEXT, file TEXT, plain INTEGER,
    terms TEXT, PRIMARY KEY (workflow, version));
CREATE TABLE IF NOT EXISTS links (
    workflow INTEGER, result TEXT, displays TEXT, key TEXT,
    PRIMARY KEY (workflow, result, displays),
    FOREIGN KEY (workflow, result) REFERENCES results ON DELETE CASCADE);
CREATE TABLE IF NOT EXISTS files (
    workflow INTEGER REFERENCES workflows ON DELETE CASCADE, name TEXT,
    PRIMARY KEY (workflow, name));
CREATE TABLE IF NOT EXISTS spreadsheets (
    owner TEXT PRIMARY KEY, revision INTEGER NOT NULL, data TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, state TEXT, cancelled INTEGER DEFAULT 0, data TEXT);
CREATE INDEX IF NOT EXISTS jobs_by_state ON jobs (state);
CREATE TABLE IF NOT EXISTS runs (
    workflow INTEGER REFERENCES workflows ON DELETE CASCADE, job TEXT);
CREATE INDEX IF NOT EXISTS runs_by_workflow ON runs (workflow);
"""


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class Registry:
    """A project may be on a network disk, where a write-ahead log fails; a store is not."""

    def __init__(self, path: Path, *, in_project: bool = False) -> None:
        self.path = path
        self._reading, self._writing = threading.Lock(), threading.Lock()
        try:
            self._writer, self._reader = self._connect(), self._connect()
            (found,) = self._writer.execute("PRAGMA user_version").fetchone()
            if found < FORMAT:
                self._writer.execute(f"PRAGMA journal_mode = {'DELETE' if in_project else 'WAL'}")
                stamp = f"PRAGMA user_version = {FORMAT};"
                self._writer.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} {stamp} COMMIT;")
        except sqlite3.DatabaseError as error:
            remedy = "Keep the store on a local disk. If it is damaged, restore a backup."
            message = f"the store cannot be used: {error}"
            raise VtError(message, "store", remedy, Location(str(path))) from None
        if found > FORMAT:
            message = f"the store has format {found}, and this release reads up to {FORMAT}"
            raise VtError(message, "newer-format", "Upgrade vt-publish.", Location(str(path)))

    def query(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._reading:
            return self._reader.execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> sqlite3.Cursor:
        with self.writing() as database:
            return database.execute(statement, values)

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._writing, self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    def close(self) -> None:
        with self._reading, self._writing:
            self._reader.close()
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA foreign_keys = ON")
        return database
