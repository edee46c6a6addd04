"""The private store, which client and server share: files by content hash, and runs."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from vt_publish.files import move_over, replacing, temporary_beside, write_if_changed
from vt_publish.project import private_folder
from vt_publish.store.index import Index
from vt_publish.store.runs import Run


class Store:
    def __init__(self, project: Path) -> None:
        self.project = project
        self.index = Index(project)
        self.folder = self.index.path.parent
        self.marker = self.folder / "changed"  # Touched whenever a verdict may have changed.

    def touch(self) -> None:
        write_if_changed(self.marker, os.urandom(8).hex())

    # Files

    def path(self, sha256: str) -> Path:
        return Path(self._file(sha256))

    def _file(self, sha256: str) -> str:
        return f"{self.folder}/files/{sha256[:2]}/{sha256}"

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
        move_over(path, self.path(sha256))
        return sha256

    def archive(self, path: str, sha256: str) -> None:
        """Keep a copy of a file, if it still has this hash."""
        if not os.path.exists(self._file(sha256)):
            with contextlib.suppress(OSError):
                content = Path(path).read_bytes()
                if hashlib.sha256(content).hexdigest() == sha256:
                    self.put(content)

    def copy(self, path: Path) -> str:
        """Copy a file of any size into the store."""
        draft = temporary_beside(Path(private_folder(self.project, "cache"), "copy"))
        with path.open("rb") as source, replacing(draft, durable=True) as target:
            shutil.copyfileobj(source, target)
        return self.take(draft)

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

    def runs_of_steps(self, keys: Iterable[str]) -> Iterator[Run]:
        return self._runs("key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))

    def runs_of_record(self, record: str) -> Iterator[Run]:
        return self._runs("record = ?", record)

    def runs_of_build(self, build: str) -> Iterator[Run]:
        return self._runs("build = ?", build)

    def all_runs(self) -> Iterator[Run]:
        return self._runs("1")

    def add_run(self, run: Run, *, precious: bool) -> None:
        """A run that is not `precious` may wait a moment for company."""
        row = (
            run.token,
            run.key,
            run.after,
            run.record["id"],
            run.build,
            json.dumps(run.to_json()),
        )
        written = (
            [] if run.scratch else [(path, run.writes[path]) for path in run.record["written"]]
        )
        self.touch()
        self.index.write_soon("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?)", [row])
        self.index.write_soon("INSERT OR IGNORE INTO writes VALUES (?, ?)", written)
        if precious:
            self.index.flush()

    def complete_run(self, before: Run, after: Run) -> None:
        """Add late renditions to a run, unless it has been replaced meanwhile."""
        with self.index.writing() as database:
            database.execute(
                "UPDATE runs SET data = ? WHERE token = ? AND data = ?",
                (json.dumps(after.to_json()), before.token, json.dumps(before.to_json())),
            )

    def remove_runs(self, tokens: Iterable[str]) -> None:
        with self.index.writing() as database:
            database.executemany("DELETE FROM runs WHERE token = ?", [(token,) for token in tokens])
        self.touch()

    def written_hashes(self, path: str) -> set[str]:
        """Every content that some run has left in this file of the project."""
        return {
            row[0] for row in self.index.query("SELECT sha256 FROM writes WHERE path = ?", path)
        }

    def _runs(self, condition: str, *values: str) -> Iterator[Run]:
        rows = self.index.query(
            f"SELECT data FROM runs WHERE {condition} ORDER BY rowid DESC", *values
        )
        return (Run.from_json(self.index.decode(data)) for (data,) in rows)

    # The run log

    def add_to_log(self, workflow: str, entry: dict[str, Any]) -> None:
        self.index.write_soon("INSERT INTO log VALUES (?, ?)", [(workflow, json.dumps(entry))])

    def log(self, workflow: str) -> list[dict[str, Any]]:
        rows = self.index.query("SELECT data FROM log WHERE workflow = ? ORDER BY rowid", workflow)
        return [self.index.decode(data) for (data,) in rows]

    def take_log(self) -> list[tuple[str, dict[str, Any]]]:
        """Empty the log, for another store to keep. Each entry comes with its workflow."""
        with self.index.writing() as database:
            rows = database.execute("SELECT workflow, data FROM log ORDER BY rowid").fetchall()
            database.execute("DELETE FROM log")
        return [(workflow, self.index.decode(data)) for workflow, data in rows]

    # What documents were given

    def was_delivered(self, content: str) -> bool:
        """Whether a document's copy of a result came from this store: it was made here."""
        return bool(self.index.query("SELECT 1 FROM delivered WHERE content = ?", content))

    def note_delivery(self, folder: str, contents: Iterable[str]) -> None:
        with self.index.writing() as database:
            database.execute("INSERT OR IGNORE INTO documents VALUES (?)", (folder,))
            rows = [(content,) for content in contents]
            database.executemany("INSERT OR IGNORE INTO delivered VALUES (?)", rows)

    def results_folders(self) -> list[str]:
        return [folder for (folder,) in self.index.query("SELECT folder FROM documents")]
