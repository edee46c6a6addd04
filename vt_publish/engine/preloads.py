"""Checkpoints with libraries loaded, for the first steps of all scripts and sessions to start from.

Loading is tracked like any step. Its log is the *prologue* of the step that goes on from there, so
the record is as if that step had done the importing, and the checkpoint lasts while the log holds.
"""

from __future__ import annotations

import os
import shutil
import stat
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from vt_publish.disk import Disk
from vt_publish.engine import packages
from vt_publish.engine.places import is_noise
from vt_publish.kernels.execution import Execution, Request, execute
from vt_publish.kernels.pool import LIBRARIES, Pool, Session
from vt_publish.kernels.workers import Prologue, Worker
from vt_publish.results import digest
from vt_publish.sources.leading import leading_imports
from vt_publish.stamps import signature

_MOST_CHECKPOINTS = 6
_MODULE_ENDINGS = (".py", ".pyc", ".so")


@dataclass(frozen=True, slots=True, kw_only=True)
class Start:
    """Where a tree of steps begins."""

    family: str
    folder: str  # In the project itself, since a checkpoint outlasts any scratch view.
    place: str  # The same, as the step will see it.
    code: str
    formats: list[str]  # Of its figures.
    new_worker: Callable[[], Worker]
    cancelled: threading.Event


class _Sources:
    """The libraries' own files. Whoever edits one by hand expects the next run to use it."""

    def __init__(self, execution: Execution, start: Start) -> None:
        self._files: list[str] = execution.report["sources"]
        self._loaded_at = execution.started * 1e9
        self._good_for = start.cancelled  # That stands for a batch, in which one look will do.

    def are_unchanged(self, start: Start) -> bool:
        if self._good_for is not start.cancelled:
            statuses = map(signature, self._files)
            if any(status and status[3] >= self._loaded_at for status in statuses):
                return False
            self._good_for = start.cancelled
        return True


class Preloads:
    def __init__(self, disk: Disk, pool: Pool) -> None:
        self.disk, self.project, self.pool = disk, disk.project, pool
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._refused: set[str] = set()  # Loading these left more than a prologue can carry.
        self._sources: dict[str, _Sources] = {}

    def worker(self, start: Start) -> Worker:
        leading = leading_imports(start.code, start.place)
        stages = [names for names in (leading.common, leading.others) if names]
        if stages and os.path.isdir(start.folder):
            with self.pool.using(LIBRARIES) as session:
                worker = self._loaded(session, start, stages)
            if worker is not None:
                loaded = worker.prologue.modules
                if not _shadows([start.place], leading.modules | loaded):
                    worker.prologue = worker.prologue._replace(named=leading.modules & loaded)
                    return worker
                worker.close()
        return start.new_worker()

    def _loaded(
        self, session: Session, start: Start, stages: list[tuple[str, ...]]
    ) -> Worker | None:
        key = digest(start.family, str(self.project), start.folder, stages)
        with self._locks[key]:
            if key in self._refused:
                return None
            if worker := self.pool.take(session, key):
                if _still_holds(worker.prologue) and self._sources[key].are_unchanged(start):
                    return worker
                worker.close()
            worker = self._loaded(session, start, stages[:-1]) if stages[1:] else start.new_worker()
            if worker is None:
                return None
            is_loaded = False
            try:
                is_loaded = self._load(session, key, worker, start, stages[-1])
            finally:
                if not is_loaded:
                    worker.close()
            return worker if is_loaded else None

    def _load(
        self, session: Session, key: str, worker: Worker, start: Start, names: tuple[str, ...]
    ) -> bool:
        """False if the worker is no use now."""
        if not worker.kernel.native:
            return True
        calls = (name.rpartition(".") for name in names)
        request = Request(
            code="".join(f"__import__({a or b!r}, fromlist={[b] * bool(a)});" for a, _, b in calls),
            name="<cell of libraries>",
            project=str(self.project),
            folder=start.folder,
            is_prologue=True,
        )
        earlier, said = worker.prologue.searched, list[object]()
        execution = execute(
            worker,
            request,
            project=self.project,
            session="",
            timeout=None,
            cancelled=start.cancelled,
            stream=said.append,
        )
        shutil.rmtree(execution.folder, ignore_errors=True)
        prologue = None if said else _prologue(execution, earlier)
        if prologue is None:
            self._refused.update([] if start.cancelled.is_set() else [key])
            return False
        worker.prologue = prologue
        self._sources[key] = _Sources(execution, start)
        used = (prologue.modules, worker.kernel.environment["sites"], self.disk)
        threading.Thread(target=packages.used, args=used, daemon=True).start()  # It is cached.
        if checkpoint := worker.checkpoint(start.formats, going_on=True):
            self.pool.keep(session, key, checkpoint)
            for oldest in list(session.workers)[:-_MOST_CHECKPOINTS]:
                self.pool.end(LIBRARIES, oldest)
        return True


def _prologue(execution: Execution, searched: frozenset[str]) -> Prologue | None:
    report, heard = execution.report, execution.heard
    if execution.end != "complete" or report["random"] or heard is None or heard["blind"]:
        return None
    notes = report["accesses"]["notes"].get("", [])
    if any(part["modules"] or part["spawned"] for part in notes):
        return None
    listings = (item for part in notes for item in part["listings"].items())
    searched |= {folder for folder, purposes in listings if purposes.keys() == {"import"}}
    files: dict[str, dict[str, Any]] = heard["sections"][""]
    for folder in searched & files.keys():  # The names there will change, and do not matter.
        files[folder] = {"before": files[folder]["before"], "actions": ["probe"], "listings": 0}
    return Prologue(files, frozenset(report["modules"]), searched)


def _still_holds(prologue: Prologue) -> bool:
    def is_unchanged(path: str, entry: dict[str, Any]) -> bool:
        before, now = entry["before"], signature(path)
        is_folder = before and now and before[0] == now[0] == stat.S_IFDIR
        return bool(now == before or (is_folder and not entry["listings"]))

    files = (item for item in prologue.files.items() if not is_noise(item[0]))
    return all(is_unchanged(*item) for item in files) and not _shadows(
        prologue.searched, prologue.modules
    )


def _shadows(folders: Iterable[str], modules: frozenset[str]) -> bool:
    """Whether a module in one of these folders has one of these names."""
    endings = (*_MODULE_ENDINGS, f"{os.sep}__init__.py")
    return any(
        os.path.isfile(os.path.join(folder, name + ending))
        for folder in folders
        for name in modules
        for ending in endings
    )
