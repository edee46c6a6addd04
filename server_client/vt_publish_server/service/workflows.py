"""Finding and reading workflows, and what is said about them: tags, notes and comments."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from vt_publish.catalogue import Catalogue
from vt_publish.errors import Location, VtError, suggest
from vt_publish.references import Reference
from vt_publish.sources.files import Source
from vt_publish.sources.flows import workflow_names
from vt_publish.sources.graphs import static_pipeline
from vt_publish.store.published import load_published, publish
from vt_publish.workflows.drawings import pipeline_dot, tree_dot
from vt_publish.workflows.pipelines import Pipeline
from vt_publish.workflows.versions import History
from vt_publish_server import schemas
from vt_publish_server.access import Refusal, Visitor, not_found
from vt_publish_server.models import WORKSPACE, Comment, Page, Parameter, Workflow
from vt_publish_server.registry import now
from vt_publish_server.schemas import NUMBER, array, mapping, record
from vt_publish_server.service import public as publicly
from vt_publish_server.service.drawing import Drawing
from vt_publish_server.service.parameters import parameters_of
from vt_publish_server.service.site import Site
from vt_publish_server.service.storage import Storage

MOST_TEXT = 20_000
OUTPUTS = array(schemas.text(200))
OPENED = mapping(record(min=NUMBER, max=NUMBER, choices=array({})))


class Workflows:
    def __init__(self, site: Site, storage: Storage) -> None:
        self._site, self._registry, self._storage = site, site.registry, storage
        self.drawer = Drawing()

    def search(
        self, visitor: Visitor, query: str = "", *, after: str | None = None, limit: int = 24
    ) -> Page:
        """Newest first. Only the index of words is searched, and only one page of it is read."""
        if after and not re.fullmatch("[0-9]{1,18}", after):
            raise Refusal(400, "after must be the value of next from an earlier page")
        self._site.refresh()
        audience = "members OR anyone" if visitor.may("read") else "anyone"
        columns = "{text private}" if visitor.may("read") else "text"
        words = [f'{columns}:"{word}"*' for word in re.findall(r"[^\W_]+", query[:200])[:8]]
        limit = min(max(limit, 1), 200)
        rows = self._registry.query(
            "SELECT * FROM workflows WHERE id IN (SELECT rowid FROM words WHERE words MATCH ?"
            " AND rowid < ? ORDER BY rowid DESC LIMIT ?) AND (public OR ?) ORDER BY id DESC",
            " AND ".join([f"audience:({audience})", *words]),
            int(after or 1 << 62),
            limit + 1,
            visitor.may("read"),
        )
        items = [self._site.from_row(row, visitor) for row in rows[:limit]]
        return Page(items, str(items[-1].id) if len(rows) > limit else None)

    def get(self, visitor: Visitor, wfid: str | int) -> Workflow:
        self._site.refresh()
        return self._site.workflow(visitor, wfid)

    def may_run(self, visitor: Visitor, workflow: Workflow) -> bool:
        return workflow.kind != WORKSPACE and (workflow.public or visitor.may("run"))

    def history(self, visitor: Visitor, wfid: str | int) -> History:
        """It is shared with other readers: do not change it."""
        workflow = self.get(visitor, wfid)
        if workflow.kind == WORKSPACE:
            return History(workflow=workflow.name)
        with self._site.catalogue(workflow.project) as catalogue:
            history = history_of(catalogue, workflow)
        return publicly.history(history) if visitor.anonymous else history

    def source(self, visitor: Visitor, wfid: str | int, version: str | None = None) -> Source:
        workflow = self.get(visitor, wfid)
        with self._site.catalogue(workflow.project) as catalogue:
            source = source_at(catalogue, workflow, version)
        if not visitor.anonymous:
            return source
        own = {path: text for path, text in source.version.files.items() if path == workflow.source}
        vistrail = source.vistrail and publicly.history(source.vistrail)
        return replace(source, version=replace(source.version, files=own), vistrail=vistrail)

    def pipeline(
        self, visitor: Visitor, wfid: str | int, version: str | None = None, flow: str | None = None
    ) -> Pipeline:
        """For a Python workflow, the graph as it was last wired."""
        workflow = self.get(visitor, wfid)
        with self._site.catalogue(workflow.project) as catalogue:
            source = self.source(visitor, wfid, version)
            name = flow or next(iter(workflow_names(source)), "")
            wired = name and catalogue.histories.graph(workflow.source, source.version.id, name)
            return wired[1] if wired else static_pipeline(source)

    def drawing(
        self,
        visitor: Visitor,
        wfid: str | int,
        version: str | None = None,
        *,
        tree: bool = False,
        format: str = "svg",
        flow: str | None = None,
    ) -> bytes:
        if tree:
            history = self.history(visitor, wfid)
            dot = tree_dot(history, history.find(version))
        else:
            dot = pipeline_dot(self.pipeline(visitor, wfid, version, flow))
        return self.drawer.file(visitor, dot, format)

    def parameters(
        self, visitor: Visitor, wfid: str | int, version: str | None = None, flow: str | None = None
    ) -> list[Parameter]:
        workflow, source = self.get(visitor, wfid), self.source(visitor, wfid, version)
        return offered(visitor, workflow, source, flow or next(iter(workflow_names(source)), None))

    def tag(
        self,
        visitor: Visitor,
        wfid: str | int,
        version: str | None,
        name: str,
        *,
        move: bool = False,
    ) -> None:
        schemas.check({"name": name}, {"properties": {"name": schemas.text(200)}})
        with self.editing(visitor, wfid) as (catalogue, history):
            catalogue.histories.tag(history, history.find(version), name, move=move)

    def untag(self, visitor: Visitor, wfid: str | int, name: str) -> None:
        with self.editing(visitor, wfid) as (catalogue, history):
            history.find(tag=name)
            del history.tags[name]
            with catalogue.histories.index.writing() as database:
                row = (history.workflow, name)
                database.execute("DELETE FROM tags WHERE workflow = ? AND name = ?", row)
            catalogue.histories.store.touch()

    def note(self, visitor: Visitor, wfid: str | int, version: str | None, text: str) -> None:
        with self.editing(visitor, wfid) as (catalogue, history):
            found, notes = history.find(version), _typed(text)
            history.nodes[found].notes = notes
            if self._site.local:
                catalogue.histories.annotate(history, found, notes=notes)

    @contextlib.contextmanager
    def editing(self, visitor: Visitor, wfid: str | int) -> Iterator[tuple[Catalogue, History]]:
        """A shared server stores the history afterwards. Locally, the block stores its changes."""
        site = self._site
        workflow = site.workflow(visitor, wfid, "publish")
        require_history(workflow)
        project = workflow.project
        with site.lock(project), site.catalogue(project, fresh=True) as catalogue:
            history = catalogue.history(workflow.source) if site.local else load_published(project)
            yield catalogue, history
            if not site.local:
                history.hand_out_numbers()
                publish(project, history)
            site.describe(workflow, history)

    def configure(
        self,
        visitor: Visitor,
        wfid: str | int,
        *,
        public: bool | None = None,
        opened: dict[str, dict[str, Any]] | None = None,
        outputs: list[str] | None = None,
        description: str | None = None,
        environment: str | None = None,
    ) -> Workflow:
        """What is None stays as it is."""
        workflow = self._site.workflow(visitor, wfid, "publish")
        require_history(workflow)
        if public and self._site.local:
            raise Refusal(409, "only a shared server has public workflows")
        if opened:
            schemas.check(opened, OPENED)
            check_opened(opened, self.source(visitor, wfid), workflow.opened)
        if environment:
            self._site.settings.caller(environment)
        self._site.change(
            workflow,
            public=public,
            opened=opened,
            outputs=outputs,
            description=description and _typed(description),
            environment=environment,
        )
        self._site.describe(workflow, self.history(visitor, wfid))
        return self.get(visitor, wfid)

    def remove(self, visitor: Visitor, wfid: str | int) -> Workflow:
        """With its history, results and comments. Its number is never used again."""
        self._storage.admit(visitor)
        workflow = self.get(visitor, wfid)
        with self._site.lock(workflow.project):
            self._storage.discard(workflow.id)
        return workflow

    def comments(self, visitor: Visitor, wfid: str | int) -> list[Comment]:
        """Without a token: those that were made in public, and not who made them."""
        query = "SELECT id, iif(?1, author, ''), date, text, version FROM comments"
        query += " WHERE workflow = ?2 AND (public OR ?1) ORDER BY id"
        rows = self._registry.query(query, visitor.may("read"), self.get(visitor, wfid).id)
        return [Comment(*row) for row in rows]

    def comment(
        self, visitor: Visitor, wfid: str | int, text: str, version: str | None = None
    ) -> Comment:
        workflow, text = self._site.workflow(visitor, wfid, "read"), _typed(text)
        if not text:
            raise Refusal(400, "the comment is empty")
        self._storage.require_room(len(text))
        about = self.history(visitor, wfid).find(version) if version else None
        said = (visitor.name, now(), text, about)
        statement = "INSERT INTO comments VALUES (NULL, ?, ?, ?, ?, ?, ?)"
        written = self._registry.write(statement, workflow.id, *said, workflow.public)
        return Comment(written.lastrowid or 0, *said)

    def uncomment(self, visitor: Visitor, wfid: str | int, id: int | str) -> None:
        workflow = self._site.workflow(visitor, wfid, "read")
        query = "SELECT author FROM comments WHERE workflow = ? AND id = ?"
        if not (rows := self._registry.query(query, workflow.id, str(id))):
            raise not_found(visitor, "comment")
        if rows[0]["author"] != visitor.name:
            visitor.require("publish")
        self._registry.write("DELETE FROM comments WHERE id = ?", str(id))


def require_history(workflow: Workflow) -> None:
    if workflow.kind == WORKSPACE:
        message = f"workflow {workflow.id} holds a document's own code, and has no versions here"
        raise Refusal(404, message, code="unknown-version")


def history_of(catalogue: Catalogue, workflow: Workflow) -> History:
    require_history(workflow)
    history = catalogue.history(workflow.source)
    # On a shared server, one without versions has been lost, and loading it says so.
    return history if history.nodes or workflow.is_local else load_published(workflow.project)


def reference_to(workflow: Workflow, history: History, version: str) -> Reference:
    """How the workflow's own project names this version."""
    name = str(history.public(version))
    reference = Reference(
        kind="source", origin=Location(workflow.source), folder=workflow.project, version=name
    )
    if workflow.kind == "pipeline" and history.nodes[version].number is None:
        return replace(reference, wfid=workflow.source)
    return replace(reference, filename=workflow.source)


def source_at(catalogue: Catalogue, workflow: Workflow, version: str | None) -> Source:
    history = history_of(catalogue, workflow)
    return catalogue.source(reference_to(workflow, history, history.find(version or None)))


def offered(
    visitor: Visitor, workflow: Workflow, source: Source, flow: str | None
) -> list[Parameter]:
    """The parameters, with what the owner has opened and what this visitor may set."""
    found = []
    for item in parameters_of(source, flow):
        limits = workflow.opened.get(item.name)
        if limits is not None and not visitor.may("run"):
            choices = tuple(limits.get("choices", item.choices))
            item = replace(item, choices=choices, min=limits.get("min"), max=limits.get("max"))
        settable = visitor.may("run") or (workflow.public and limits is not None)
        found.append(replace(item, opened=limits is not None, settable=settable))
    return found


def check_opened(names: dict[str, Any], source: Source, before: dict[str, Any]) -> None:
    flows: list[str | None] = [*workflow_names(source)] or [None]
    known = [item.name for flow in flows for item in parameters_of(source, flow)]
    for name in sorted(names.keys() - {*known, *before}):
        message = f'{source.path.name} has no parameter "{name}"'
        raise VtError(message, "unknown-parameter", suggest(name, known, "parameters"))


def _typed(text: str) -> str:
    if len(text) > MOST_TEXT:
        raise VtError(
            f"the text has more than {MOST_TEXT:,} characters", "too-large", "Shorten it."
        )
    return text.replace("\r\n", "\n").strip()
