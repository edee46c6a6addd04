"""The server's SQLite file: workflows, tokens, jobs, comments and results.

Histories and runs are not here, but in each workflow's own project. A write has reached the disk
when it returns, and the file itself a second later, so that a lost log loses little. Reading has
its own connection, so it never waits for a write.
"""

from __future__ import annotations

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from vt_publish.errors import Location, VtError
from vt_publish.store.index import is_damage
from vt_publish_server.access import Refusal, disk_is_full

FORMAT = 1
REGISTRY_FILE = "server.sqlite"
DAMAGED = "damaged-registry"

_JSON = "workflows.opened workflows.outputs results.data links.displays spreadsheets.data jobs.data"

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
        self.path, self._in_project, self._is_damaged = path, in_project, False
        self._reading, self._writing = threading.Lock(), threading.Lock()
        self._settling: threading.Timer | None = None
        with self._explained(), contextlib.ExitStack() as undo:
            self._writer, self._reader = self._connect(undo), self._connect(undo)
            (found,) = self._writer.execute("PRAGMA user_version").fetchone()
            if found < FORMAT:
                self._writer.execute(f"PRAGMA journal_mode = {'DELETE' if in_project else 'WAL'}")
                stamp = f"PRAGMA user_version = {FORMAT};"
                self._writer.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} {stamp} COMMIT;")
            undo.pop_all()
        self._inode = path.stat().st_ino
        if found > FORMAT:
            message = f"the store has format {found}, and this release reads up to {FORMAT}"
            raise VtError(message, "newer-format", "Upgrade vt-publish.", Location(str(path)))

    @property
    def is_sound(self) -> bool:
        """It is still the file that was opened, and no damage has been met in it."""
        with contextlib.suppress(FileNotFoundError):
            return not self._is_damaged and self.path.stat().st_ino == self._inode
        return False

    @property
    def size(self) -> int:
        """The bytes in use. The file keeps those that are freed, to use again."""
        pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(
            self.query(f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}")[0][0]
        )

    def check(self) -> None:
        """Read all of it. SQLite by itself does not notice damage inside a value."""
        if (fact := self.query("PRAGMA integrity_check(1)")[0][0]) != "ok":
            raise self._damaged(fact.rpartition("\n")[2])
        for table, column in (name.split(".") for name in _JSON.split()):
            if self.query(f"SELECT 1 FROM {table} WHERE NOT json_valid({column}) LIMIT 1"):
                raise self._damaged(f"one of its {table} cannot be read")

    def query(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._reading, self._explained():
            return self._reader.execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> sqlite3.Cursor:
        with self.writing() as database:
            return database.execute(statement, values)

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        if not self.is_sound:  # What we acknowledged would be lost.
            raise self._damaged("it takes no more changes")
        with self._writing, self._explained(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            if not (self._settling or self._in_project):
                self._settling = threading.Timer(1, self._settle)
                self._settling.daemon = True
                self._settling.start()
            yield self._writer

    def close(self) -> None:
        if self._settling:
            self._settle()
        with self._reading, self._writing:
            self._reader.close()
            self._writer.close()

    def _settle(self) -> None:
        with self._writing, contextlib.suppress(sqlite3.Error):
            self._settling = None
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _connect(self, undo: contextlib.ExitStack) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
        undo.callback(database.close)
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA foreign_keys = ON")
        return database

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                raise self._damaged(ascii(str(error))[1:-1][:80]) from None
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise disk_is_full() from None
            remedy = "Its operator can check that it is on a local disk, with room and permission."
            failure = Refusal(500, f"the server's store cannot be used: {error}", remedy, "store")
            failure.location = Location(str(self.path))
            raise failure from None

    def _damaged(self, fact: str) -> Refusal:
        self._is_damaged = True
        return damaged(self.path, fact, "Run again: vt-publish open" * self._in_project)


def damaged(path: Path, fact: str, remedy: str = "") -> Refusal:
    remedy = remedy or "Its operator can restore a backup, with: vt-publish server restore FILE"
    failure = Refusal(500, f"the server's {path.name} is damaged: {fact}", remedy, DAMAGED)
    failure.location = Location(str(path))
    return failure
