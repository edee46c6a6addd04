"""What the parts of the service share: the registry, and each workflow's project.

`Site.workflow` is the one door to a workflow, and it checks the visitor's rights.
"""

from __future__ import annotations

import contextlib
import json
import re
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

from vt_publish.catalogue import Catalogue
from vt_publish.disk import Disk
from vt_publish.errors import Location, VtError
from vt_publish.settings import Settings, load_settings
from vt_publish.sources.files import Source
from vt_publish.sources.flows import workflow_names
from vt_publish.sources.notebook import is_notebook
from vt_publish.sources.vistrails import is_vistrail
from vt_publish.store.database import Store
from vt_publish.workflows.versions import History
from vt_publish_server.access import OPERATOR, Visitor, not_found
from vt_publish_server.models import Workflow
from vt_publish_server.registry import REGISTRY_FILE, Registry, damaged, now
from vt_publish_server.service.indexes import using
from vt_publish_server.settings import ServerSettings, load_server_settings

_locks: weakref.WeakValueDictionary[Path, threading.RLock] = weakref.WeakValueDictionary()
_locking = threading.Lock()
_last_opened: ContextVar[dict[Path, Catalogue]] = ContextVar("last_opened")


@dataclass(kw_only=True)
class Site:
    folder: Path  # The store; on the local server, the project.
    registry: Registry
    settings: ServerSettings = field(default_factory=ServerSettings)
    local: bool = False
    refresh: Callable[[], None] = lambda: None  # The local server looks at its project again.

    def workflow(self, visitor: Visitor, wfid: str | int, right: str | None = None) -> Workflow:
        """Without a `right`, anyone may have a public one."""
        if right is not None:
            visitor.require(right)
        column = "id" if re.fullmatch("[0-9]{1,18}", str(wfid)) else "name"
        query = f"SELECT * FROM workflows WHERE {column} = ? AND listed"
        for row in self.registry.query(query, str(wfid)):
            if row["public"] or visitor.may("read"):
                return self.from_row(row, visitor)
        raise not_found(visitor, "workflow")

    def from_row(self, row: sqlite3.Row, visitor: Visitor = OPERATOR) -> Workflow:
        values = dict(row)
        del values["bytes"], values["listed"], values["thumbnail_terms"]
        values |= {name: json.loads(row[name]) for name in ("opened", "outputs")}
        values |= {"public": bool(row["public"]), "owner": row["owner"] * (not visitor.anonymous)}
        workflow = Workflow(**values, project=self.project(row["id"]), is_local=self.local)
        if visitor.may("read") or workflow.is_open_under(row["thumbnail_terms"]):
            return workflow
        return replace(workflow, thumbnail=None)

    def project(self, number: int) -> Path:
        return self.folder if self.local else self.folder / f"workflows/{number}"

    def insert(self, name: str, source: str, kind: str, owner: str) -> Workflow:
        """Visitors do not see it until it is listed, by `describe`."""
        statement = "INSERT INTO workflows (name, source, kind, owner, created, updated)"
        statement += " VALUES (?, ?, ?, ?, ?, ?) RETURNING *"
        with self.registry.writing() as database:
            (row,) = database.execute(statement, (name, source, kind, owner, now(), now()))
        return self.from_row(row)

    def describe(self, workflow: Workflow, history: History) -> None:
        """Bring the registry up to date with a history, so that the gallery need not open it."""
        notes = (node.notes for node in history.nodes.values())
        words = ([workflow.name, workflow.source, *history.tags], [workflow.owner, *notes])
        statement = "UPDATE workflows SET updated = iif(latest = ?1, updated, ?2), latest = ?1,"
        statement += " versions = ?3, kind = ?4, listed = 1 WHERE id = ?5"
        facts = (history.head or "", now(), len(history.nodes), workflow.kind, workflow.id)
        with self.registry.writing() as database:
            database.execute(statement, facts)
            database.execute(
                "INSERT OR REPLACE INTO words (rowid, text, private, audience) SELECT id,"
                " description || ' ' || ?, ?, iif(public, 'anyone', 'members') FROM workflows"
                " WHERE id = ? AND source != ''",
                (*map(" ".join, words), workflow.id),
            )

    def change(self, workflow: Workflow, **values: object) -> None:
        """Set columns. What is None stays as it is."""
        given = {
            name: json.dumps(value) if isinstance(value, dict | list) else value
            for name, value in values.items()
            if value is not None
        }
        if given:
            columns = ", ".join(f"{name} = ?" for name in given)
            statement = f"UPDATE workflows SET {columns} WHERE id = ?"
            self.registry.write(statement, *given.values(), workflow.id)

    def forget(self, number: int) -> None:
        with self.registry.writing() as database:
            database.execute(
                "UPDATE jobs SET cancelled = 1"
                " WHERE id IN (SELECT job FROM runs WHERE workflow = ?)",
                (number,),
            )
            database.execute("DELETE FROM words WHERE rowid = ?", (number,))
            database.execute("DELETE FROM workflows WHERE id = ?", (number,))

    @contextlib.contextmanager
    def catalogue(self, project: Path, *, fresh: bool = False) -> Iterator[Catalogue]:
        """Within `one_look`, it is the one that was last opened there, unless `fresh`."""
        last = _last_opened.get({})
        if fresh or project not in last:
            last.clear()
            last[project] = self._open(project)
        with using((catalogue := last[project]).histories.store):
            yield catalogue

    def _open(self, project: Path) -> Catalogue:
        if not self.local:
            return Catalogue(Settings(project=project), Store(project), Disk(project), list)
        settings = replace(load_settings(project), server="", run="local")
        return Catalogue(settings, Store(project), Disk(project))

    @staticmethod
    def lock(path: Path) -> threading.RLock:
        """To hold while reading something there, changing it and writing it back."""
        with _locking:
            return _locks.setdefault(path, threading.RLock())


@contextlib.contextmanager
def one_look() -> Iterator[None]:
    """Around a request that changes no history, so that it reads a project's sources only once."""
    mark = _last_opened.set({})
    try:
        yield
    finally:
        _last_opened.reset(mark)


def open_store(folder: Path, *, create: bool = False) -> Site:
    """A shared server's store. Only the server's own account may look into a new one."""
    folder = folder.resolve()
    path = folder / REGISTRY_FILE
    if not (path.exists() and path.stat().st_size) and any(folder.glob("workflows/*")):
        raise damaged(path, "it is empty or gone")
    if not path.exists():
        if not create:
            remedy = "Name the folder with --store, as for vt-publish serve."
            raise VtError("there is no server's store here", "store", remedy, Location(str(folder)))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        (folder / "workflows").mkdir(mode=0o700, exist_ok=True)
    settings = load_server_settings(folder)
    return Site(folder=folder, registry=Registry(path), settings=settings)


def kind_of(source: Source) -> str:
    if source.version.pipeline is not None:
        return "vistrail" if is_vistrail(source.path) else "pipeline"
    if is_notebook(source.path):
        return "notebook"
    return "workflow" if workflow_names(source) else "script"
