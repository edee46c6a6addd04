"""The cache of workflows' modules. Their values are files, so they outlive every kernel."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vt_publish.project import private_folder
from vt_publish.results import Input
from vt_publish.store.database import Store


@dataclass(frozen=True, slots=True, kw_only=True)
class ModuleRun:
    token: str  # What follows is good only for this.
    key: str  # Covers its signature, and the tokens of the modules before it.
    id: str  # Covers the signatures and reads of it and all before it. It is the same anywhere.
    build: str
    environment: str  # A stored file: the packages that were loaded, and their inputs.
    public: tuple[Input, ...] = ()
    private: tuple[Input, ...] = ()
    writes: dict[str, str] = field(default_factory=dict)
    value: str | None = None  # Its pickle, from the store's folder, if it could be kept.
    folder: str | None = None  # Likewise: where a program wrote its files.
    random: bool = False
    shown: list[dict[str, Any]] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)  # As `runtime.values` keeps them.


class ModuleCache:
    def __init__(self, store: Store) -> None:
        self.store = store

    @property
    def folder(self) -> str:
        return private_folder(self.store.project, "cache", "modules")

    def runs(self, key: str) -> Iterator[ModuleRun]:
        query = "SELECT data FROM modules WHERE key = ? ORDER BY rowid DESC"
        return self._runs(query, key)

    def all_runs(self) -> list[ModuleRun]:
        return list(self._runs("SELECT data FROM modules"))

    def _runs(self, query: str, *values: str) -> Iterator[ModuleRun]:
        index = self.store.index
        return (_load(index.decode(data)) for (data,) in index.query(query, *values))

    def add(self, runs: Iterable[ModuleRun]) -> None:
        rows = [
            (run.token, run.key, json.dumps({name: getattr(run, name) for name in run.__slots__}))
            for run in runs
        ]
        self.store.index.write_soon("INSERT OR REPLACE INTO modules VALUES (?, ?, ?)", rows)

    def keep_only(self, tokens: set[str]) -> None:
        doomed = [(run.token,) for run in self.all_runs() if run.token not in tokens]
        with self.store.index.writing() as database:
            database.executemany("DELETE FROM modules WHERE token = ?", doomed)

    def name(self, path: str | Path) -> str:
        return os.fspath(path).removeprefix(f"{self.store.folder.parent}{os.sep}")

    def path(self, name: str | None) -> str | None:
        """Where a value or folder is, if it is still there. Asking counts as using it."""
        if name is not None:
            with contextlib.suppress(OSError):
                path = os.path.join(self.store.folder.parent, name)
                os.utime(path)
                return path
        return None

    def whole_value(self, name: str | None) -> str | None:
        """As `path`, if the file still has the hash with which its name ends."""
        if (path := self.path(name)) is not None:
            with contextlib.suppress(OSError), open(path, "rb") as file:
                if Path(path).stem.endswith(hashlib.file_digest(file, "sha256").hexdigest()):
                    return path
        return None

    def fit(self, budget: int) -> None:
        """Remove what was used longest ago, until the rest fits."""
        with contextlib.suppress(OSError):
            for entry in sorted(os.scandir(self.folder), key=lambda item: -item.stat().st_mtime_ns):
                files: list[Any] = list(Path(entry).rglob("*")) if entry.is_dir() else [entry]
                budget -= sum(item.stat().st_size for item in files)
                if budget < 0:
                    shutil.rmtree(entry) if entry.is_dir() else os.unlink(entry)


def _load(data: dict[str, Any]) -> ModuleRun:
    inputs = {name: tuple(Input(*item) for item in data[name]) for name in ("public", "private")}
    return ModuleRun(**{**data, **inputs})
