"""Editing a workflow one action at a time. Each action makes a version, and no file changes.

An edit of the latest version becomes the latest, where the workflow has no file to say which that
is. An edit of any other starts a branch.
"""

from __future__ import annotations

import contextlib
import re
from typing import Any

from vt_publish.errors import VtError
from vt_publish.sources.edits import PipelineEdit, junctions
from vt_publish.workflows.drawings import pipeline_dot
from vt_publish.workflows.pipelines import VISTRAILS, Module, Pipeline
from vt_publish.workflows.versions import History, pipeline_version
from vt_publish_client.remote.exchange import Package
from vt_publish_server.access import Refusal, Visitor
from vt_publish_server.models import Workflow
from vt_publish_server.service.building import texts
from vt_publish_server.service.building.actions import Action, perform
from vt_publish_server.service.building.palette import Palettes, Shelf
from vt_publish_server.service.building.ports import Wiring
from vt_publish_server.service.publishing import Publishing
from vt_publish_server.service.running import Running
from vt_publish_server.service.site import Site
from vt_publish_server.service.workflows import Workflows, require_history


class Building:
    def __init__(
        self, site: Site, workflows: Workflows, publishing: Publishing, running: Running
    ) -> None:
        self._site, self._workflows, self._publishing = site, workflows, publishing
        self._palettes = Palettes(running)

    def start(self, visitor: Visitor, name: str, *, vistrail: bool = False) -> Workflow:
        """An empty pipeline: of Python modules, or of those that a `vistrail` has."""
        visitor.require("publish")
        site, name = self._site, " ".join(name.split())
        if not re.fullmatch(r"\w[\w -]{0,99}", name) or name.isdecimal():
            remedy = "Use letters, with digits, spaces and dashes."
            raise VtError(f"{name[:100]!r} cannot name a pipeline", "bad-name", remedy)
        empty: Pipeline = {"modules": [], "connections": []}
        empty |= {"dialect": VISTRAILS} if vistrail else {}
        history = History(workflow=name)
        history.head = history.add(pipeline_version(name, empty), None).id
        with site.lock(site.folder):
            if self._is_taken(visitor, name):
                message = f'there is already a workflow called "{name}"'
                raise Refusal(409, message, "Choose another name.", "name-taken")
            if site.local:
                with site.catalogue(site.folder) as catalogue:
                    catalogue.histories.save(history, history.head, head=True, is_pipeline=True)
            else:
                self._publishing.publish(visitor, Package(history=history, name=name, named=True))
        return self._workflows.get(visitor, name)

    def palette(self, visitor: Visitor, wfid: str | int, version: str | None) -> dict[str, Any]:
        """The modules that could be added to a version, and why any are missing. Code has none."""
        workflow = self._site.workflow(visitor, wfid, "publish")
        pipeline = self._workflows.source(visitor, wfid, version).version.pipeline
        shelf = Shelf() if pipeline is None else self._palettes.whole(workflow, pipeline, look=True)
        return {"modules": shelf.offered, "problems": shelf.problems}

    def canvas(self, visitor: Visitor, wfid: str | int, version: str | None) -> dict[str, Any]:
        """A version as the builder shows it: a drawing of its pipeline, or its code."""
        workflow = self._workflows.get(visitor, wfid)
        require_history(workflow)
        history = self._workflows.history(visitor, wfid)
        node = history.nodes[history.find(version)]
        stored = history.version(node.id)
        pipeline = stored.pipeline
        return {
            "version": node.id,
            "name": str(history.public(node.id)),
            "parent": node.parent,
            "tags": history.tags_of(node.id),
            "is_latest": node.id == history.head,
            "may_be_latest": self._has_no_file(workflow),
            **(texts.shown(stored) if pipeline is None else self._drawn(visitor, pipeline)),
        }

    def module(
        self, visitor: Visitor, wfid: str | int, version: str | None, id: str
    ) -> dict[str, Any]:
        """Its ports. Without the right to publish no kernel is asked, so only those in use."""
        workflow = self._site.workflow(visitor, wfid)
        pipeline = self._workflows.source(visitor, wfid, version).version.pipeline
        if pipeline is None or not re.fullmatch("-?[0-9]{1,18}", id):
            raise Refusal(404, "the version has no such module", code="unknown-module")
        module = PipelineEdit(pipeline).module(int(id))
        shelf = self._palettes.of(workflow, pipeline) if visitor.may("publish") else None
        return Wiring(pipeline, shelf).inspect(module)

    def edit(
        self, visitor: Visitor, wfid: str | int, version: str | None, action: Action
    ) -> dict[str, Any]:
        """The canvas of the version that the action makes, with the `module` that it concerned."""
        workflow = self._site.workflow(visitor, wfid, "publish")
        history = self._workflows.history(visitor, wfid)
        old = history.version(history.find(version))
        change: dict[str, Any]
        if old.pipeline is None:
            number, change = None, {"files": texts.rewritten(old, action)}
        else:
            edit = PipelineEdit(old.pipeline)
            number = perform(action, edit, self._palettes, workflow)
            change = {"pipeline": edit.pipeline}
            if pipeline_version(history.workflow, edit.pipeline).id == old.content:
                return self.canvas(visitor, wfid, old.id) | {"module": number}
        latest = old.id == history.head
        made = self._publishing.commit(visitor, wfid, old.id, latest=latest, **change)
        return self.canvas(visitor, wfid, made) | {"module": number}

    def make_latest(self, visitor: Visitor, wfid: str | int, version: str | None) -> None:
        """The latest is the version that a reference gets if it names none."""
        if not self._has_no_file(self._site.workflow(visitor, wfid, "publish")):
            remedy = "Tag this version, and name the tag in the reference."
            raise Refusal(409, "the file says which of its versions is the latest", remedy)
        with self._workflows.editing(visitor, wfid) as (catalogue, history):
            history.head = history.find(version)
            if self._site.local:
                catalogue.histories.save(history, history.head, head=True, is_pipeline=True)

    def _has_no_file(self, workflow: Workflow) -> bool:
        return not self._site.local or workflow.kind == "pipeline"

    def _is_taken(self, visitor: Visitor, name: str) -> bool:
        with contextlib.suppress(Refusal):
            return bool(self._workflows.get(visitor, name))
        if not self._site.local:
            return False
        with self._site.catalogue(self._site.folder) as catalogue:
            return name in catalogue.settings.workflows or (self._site.folder / name).is_file()

    def _drawn(self, visitor: Visitor, pipeline: Pipeline) -> dict[str, Any]:
        modules, connections = pipeline["modules"], pipeline["connections"]
        ids: dict[Any, str] = {item["id"]: f'id="module-{item["id"]}"' for item in modules}
        ids |= {tuple(item): f'id="link-{place}"' for place, item in enumerate(connections)}
        dot = pipeline_dot(pipeline, ids)
        return {
            "svg": self._workflows.drawer.element(visitor, dot) if modules else "",
            "modules": [{"id": item["id"], "name": _shown_name(item)} for item in modules],
            "connections": connections,
        }


def _shown_name(module: Module) -> str:
    """As the drawing has it."""
    alone = {"modules": [module]}
    names = [*junctions(alone, "inputs"), *junctions(alone, "outputs"), module.get("label")]
    return str(next(filter(None, names), module["name"]))
