"""With `run = "server"`: a document's references as the server needs them, and their files."""

from __future__ import annotations

import os
import socket
from dataclasses import replace
from pathlib import Path

from vt_publish.catalogue import Catalogue
from vt_publish.planning import Plan
from vt_publish.project import relative
from vt_publish.references import Reference
from vt_publish.results import digest
from vt_publish.sources.files import Source
from vt_publish.sources.modules import local_modules
from vt_publish.store.folder import Kept
from vt_publish_client.remote import inputs
from vt_publish_client.remote.checks import is_inside
from vt_publish_client.remote.wire import Workspace


class Packer:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.disk = catalogue, catalogue.disk
        self.project = catalogue.settings.project
        self._files: dict[str, str] = {}
        self._mirrors: dict[str, str] = {}
        self._versions: dict[tuple[str, str], Kept] = {}
        self._packed: set[tuple[str, str, bool]] = set()

    def add(self, plan: Plan) -> Reference:
        """Take in what this plan needs. Returns its reference, in terms of the project alone."""
        reference, source = plan.reference, plan.source
        folder = source.path.parent if source else Path(os.path.realpath(reference.folder))
        name = relative(folder, self.project)
        if name != ".":
            inputs.require_inside(name)
        given = [value for _, value in reference.params]
        given += [repr(part) for word in reference.args for part in word.split("=")]
        paths = inputs.named_files([reference.code, *given], folder, self.disk)
        paths.update(relative(path, self.project) for path in plan.job.inputs)
        if source is None:
            modules = local_modules([reference.code], folder, self.disk)
            paths |= modules.keys() | inputs.named_files(modules.values(), folder, self.disk)
        elif (which := (plan.workflow, plan.version, reference.pinned)) not in self._packed:
            paths |= self._of_source(source, reference)
            self._packed.add(which)
        new = (path for path in paths - self._files.keys() if inputs.may_be_sent(path, self.disk))
        self._files |= inputs.hashed(new, self.disk)
        patterns = (
            item if os.path.isabs(item) else relative(reference.folder / item, folder)
            for item in reference.inputs
        )
        is_file = source is not None and source.version.workflow not in self.catalogue.pipelines()
        origin = relative(reference.origin.file, self.project) if source else plan.workflow
        return replace(
            reference,
            folder=Path(name),
            origin=replace(reference.origin, file=origin if is_inside(origin) else ""),
            filename=source.path.name if source and is_file else None,
            version=source.version.id if source and source.linked else reference.version,
            wfid=None if is_file else reference.wfid,
            inputs=tuple(patterns),
        )

    def workspace(self) -> Workspace:
        return Workspace(
            id=digest(socket.gethostname(), str(self.project)),
            files=self._files,
            versions=[kept.to_json() for kept in self._versions.values()],
            mirrors=self._mirrors,
        )

    def _of_source(self, source: Source, reference: Reference) -> set[str]:
        version, catalogue = source.version, self.catalogue
        for path in (version.workflow, *version.files):
            inputs.require_inside(relative(os.path.realpath(self.project / path), self.project))
        mirrors = inputs.mirrors_of(source, catalogue.settings.mirrors, self.disk)
        self._mirrors |= mirrors
        paths = inputs.named_by(source, self.disk)
        paths.update(version.files, [version.workflow], mirrors.values())
        if reference.pinned or version.pipeline is not None:
            for kept in catalogue.travelling(source, named=reference.pinned, tagged=False):
                self._versions[kept.version.workflow, kept.version.id] = kept
        return paths
