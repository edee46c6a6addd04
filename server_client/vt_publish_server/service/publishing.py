"""Workflows and versions coming in, and going out again. Publishing is running code here."""

from __future__ import annotations

import contextlib
import itertools
import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from vt_publish import leftovers
from vt_publish.disk import Disk
from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.sources import vistrails
from vt_publish.sources.files import Source, load_source
from vt_publish.store.published import load_published, publish
from vt_publish.workflows.pipelines import Pipeline
from vt_publish.workflows.versions import Change, History, Version, pipeline_version
from vt_publish_client.remote import checks
from vt_publish_client.remote.exchange import Merged, Package, merge
from vt_publish_server import schemas
from vt_publish_server.access import Refusal, Visitor
from vt_publish_server.models import Workflow
from vt_publish_server.registry import now
from vt_publish_server.service.projects import Projects
from vt_publish_server.service.results import Results
from vt_publish_server.service.site import Site, kind_of
from vt_publish_server.service.storage import Storage
from vt_publish_server.service.wellformed import check_changes
from vt_publish_server.service.workflows import (
    OPENED,
    OUTPUTS,
    Workflows,
    check_opened,
    require_history,
)


class Publishing:
    def __init__(
        self,
        site: Site,
        workflows: Workflows,
        storage: Storage,
        projects: Projects,
        results: Results,
    ) -> None:
        self._projects, self._results = projects, results
        self._site, self._workflows, self._storage = site, workflows, storage

    def publish(self, visitor: Visitor, package: Package, *, apart: bool = False) -> dict[str, Any]:
        """Merge into the workflow that this is a copy of. Without one, or `apart`, it is new."""
        self._storage.admit(visitor)
        site = self._site
        schemas.check(package.opened or {}, OPENED)
        schemas.check(package.outputs or [], OUTPUTS)
        check_changes(package.history.nodes.values())
        with contextlib.ExitStack() as stack, contextlib.ExitStack() as undo:
            naming = stack.enter_context(contextlib.ExitStack())
            naming.enter_context(site.lock(site.folder))
            name, workflow = self._destination(visitor, package, apart)
            history = History(workflow=package.workflow)
            if workflow is not None:
                naming.close()
                stack.enter_context(site.lock(workflow.project))
                history = load_published(workflow.project)
            latest = history.head
            with checks.reading("the workflow"):
                merged = merge(
                    history, package.history, changed=package.changed, settled=package.settled
                )
            if latest not in (None, history.head, *merged.names.values()):
                merged.warnings.append(_passed_over(history.nodes[latest or ""]))
            kind = self._check(package, history, merged, workflow)
            _sign(history, merged.added, visitor)
            if workflow is None:
                workflow = site.insert(name, history.workflow, kind, visitor.name)
                undo.callback(self._storage.discard, workflow.id)
            workflow = self._store(visitor, replace(workflow, kind=kind), package, history)
            undo.pop_all()
        numbers = {theirs: history.nodes[ours].number for theirs, ours in merged.names.items()}
        return {
            "wfid": workflow.id,
            "name": workflow.name,
            "version": numbers[package.history.head],
            "latest": history.public(history.find()),
            "numbers": numbers,
            "added": len(merged.added),
            "warnings": merged.warnings,
            "public": workflow.public,
            "opened": workflow.opened,
            "page": workflow.page,
        }

    def upload(
        self,
        visitor: Visitor,
        filename: str,
        content: bytes,
        *,
        name: str | None = None,
        wfid: str | int | None = None,
        public: bool | None = None,
        description: str | None = None,
        apart: bool = False,
    ) -> Workflow:
        """One file as it was saved. Under a workflow's name, it is that one's next version."""
        self._storage.admit(visitor)
        path = filename.replace("\\", "/").rpartition("/")[2]
        with checks.reading("the upload"):
            checks.check_paths(path)
        if vistrails.is_vistrail(path):
            history = vistrails.read(content, re.sub(r"(?i)\.vtl$", ".vt", path))
        else:
            history = History(workflow=path)
            history.head = history.add(_version_of(path, {path: content}), None).id
        number = None if wfid is None else self._site.workflow(visitor, wfid).id
        package = Package(history=history, name=name or "", named=bool(name), wfid=number)
        known = self._destination(visitor, package, apart)[1]
        if known is None or history.is_vistrail:
            wfid = int(self.publish(visitor, package, apart=apart)["wfid"])
        else:
            self.commit(visitor, wfid := known.id, None, files={known.source: content})
        return self._workflows.configure(visitor, wfid, public=public, description=description)

    def commit(
        self,
        visitor: Visitor,
        wfid: str | int,
        parent: str | None,
        *,
        files: Mapping[str, str | bytes] | None = None,
        pipeline: Pipeline | None = None,
        note: str = "",
        latest: bool = True,
    ) -> str:
        """A version after `parent`, with these files replaced or this pipeline. Returns its id."""
        visitor.require("publish")
        self._storage.require_room()
        with self._workflows.editing(visitor, wfid) as (catalogue, history):
            before = history.version(history.find(parent))
            if (before.pipeline is None) != (pipeline is None) or bool(files) == bool(pipeline):
                wanted = "files" if before.pipeline is None else "a pipeline"
                raise Refusal(400, f"a version of this workflow is made of {wanted}")
            with checks.reading("the version"):
                if pipeline is not None:
                    version = pipeline_version(history.workflow, pipeline)
                else:
                    checks.check_paths(*(changed := {**before.files, **(files or {})}))
                    version = _version_of(history.workflow, changed)
            is_new = version.id not in history.nodes
            node = history.add(version, before.id)
            check_changes([node])
            node.notes = node.notes or note
            if self._site.local:  # A file says itself which is its latest version.
                is_own = self._workflows.get(visitor, wfid).kind == "pipeline"
                catalogue.histories.save(
                    history, node.id, head=is_own and latest, is_pipeline=is_own
                )
            else:
                history.head = node.id if latest else history.head
                _sign(history, [node.id] * is_new, visitor)
        return node.id

    def package(self, visitor: Visitor, wfid: str | int) -> Package:
        workflow = self._workflows.get(visitor, wfid)
        require_history(workflow)
        return Package(
            history=self._workflows.history(visitor, wfid),
            name=workflow.name,
            wfid=workflow.id,
            public=workflow.public,
            opened=workflow.opened,
        )

    def download(
        self, visitor: Visitor, wfid: str | int, version: str | None = None
    ) -> tuple[str, bytes]:
        """A file's name and content: the source at a version, or a vistrail with all of them."""
        source = self._workflows.source(visitor, wfid, version)
        if source.version.pipeline is None:
            return source.path.name, source.text.encode()
        history = self._workflows.history(visitor, wfid)
        return f"{source.path.stem}.vt", vistrails.write_bundle(history)

    def _destination(
        self, visitor: Visitor, package: Package, apart: bool
    ) -> tuple[str, Workflow | None]:
        """The name, and the workflow that has it. Two authors may each have a plots.py."""
        if package.wfid is not None:
            known = self._site.workflow(visitor, package.wfid)
            require_history(known)
            return known.name, known
        stem = package.name.strip() or PurePosixPath(package.workflow).stem
        if not package.named:
            stem = re.sub(
                r"^(?=\d+$)|^$", "workflow-", re.sub(r"[^\w .-]", "-", stem)[:80].strip("-. ")
            )
        if not re.fullmatch(r"\w[\w .-]{0,99}", stem) or stem.isdecimal():
            remedy = "Use letters, with digits, spaces, dots and dashes."
            raise VtError(f"{stem[:100]!r} cannot name a workflow", "bad-name", remedy)
        for name in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
            try:
                known = self._site.workflow(visitor, name)
            except Refusal:
                break
            if not apart and package.belongs_to(self._workflows.history(visitor, known.id)):
                return name, known
            if package.named:
                message = f'the server has another workflow called "{known.name}"'
                raise VtError(message, "name-taken", "Choose another name.")
        return name, None

    def _check(
        self, package: Package, history: History, merged: Merged, known: Workflow | None
    ) -> str:
        """All that can refuse it comes before anything is stored. Returns the workflow's kind."""
        source = _source_of(history, merged.names[package.history.head])
        check_opened(package.opened or {}, source, known.opened if known else {})
        self._projects.check_files(history.workflow, package.data)
        for path in (history.workflow, *source.version.files):
            self._projects.check_path(path, history.workflow)
        with checks.reading("the workflow"):
            checks.check_paths(history.workflow, *package.data)
        data = sum(self._storage.uploaded(name).stat().st_size for name in package.data.values())
        if merged.added or data:
            self._storage.require_room(data + len(json.dumps(package.history.to_json())))
        return kind_of(source)

    def _store(
        self, visitor: Visitor, workflow: Workflow, package: Package, history: History
    ) -> Workflow:
        project = workflow.project
        (project / workflow.source).parent.mkdir(parents=True, exist_ok=True)
        self._projects.add(workflow, package.data, package.mirrors)
        history.hand_out_numbers()
        publish(project, history)
        self._results.keep_thumbnails(workflow, history)
        self._storage.weigh(workflow)
        self._site.change(
            workflow, public=package.public, opened=package.opened, outputs=package.outputs
        )
        self._site.describe(workflow, history)
        return self._site.workflow(visitor, workflow.id)


def _passed_over(node: Change) -> str:
    return (
        f"yours is now the latest, and lacks the changes of version {node.number}"
        f"{f' by {node.user}' * bool(node.user)}. Get that one with: vt-publish pull"
    )


def _sign(history: History, added: list[str], visitor: Visitor) -> None:
    for node in (history.nodes[name] for name in added):
        if not node.is_original:
            node.user, node.date = node.user or visitor.name, node.date or now()


def _source_of(history: History, name: str) -> Source:
    version, root = history.version(name), Path(Path.cwd().anchor)
    if version.pipeline is not None:
        return Source(path=root / history.workflow, version=version)
    try:
        return load_source(root / history.workflow, Disk(root), None, version)
    except VtError as error:
        raise _placed(error, history.workflow) from None


def _version_of(source: str, files: Mapping[str, str | bytes]) -> Version:
    """Read as a build reads them, so the version gets the id that it has at home."""
    with tempfile.TemporaryDirectory(prefix=leftovers.prefix()) as folder:
        project = Path(folder).resolve()
        for name, content in files.items():
            write_if_changed(project / name, content)
        try:
            return load_source(project / source, Disk(project), None).version
        except VtError as error:
            raise _placed(error, source) from None


def _placed(error: VtError, source: str) -> VtError:
    place = Location(source, error.location.line if error.location else None)
    return VtError(error.message, error.code, error.remedy, place, error.detail)
