"""Sending a source, with its history, to a shared server."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from vt_publish.answers import Target
from vt_publish.errors import VtError
from vt_publish.project import relative
from vt_publish.references import Reference
from vt_publish.results import ancestry
from vt_publish.sources.declared import declared_inputs
from vt_publish.sources.files import Source
from vt_publish_client.build import Build
from vt_publish_client.remote import checks, inputs
from vt_publish_client.remote.exchange import Package, marks
from vt_publish_client.remote.http import Server
from vt_publish_client.remote.ties import Tie, keep_tie, read_ties
from vt_publish_client.remote.workflows import who_am_i
from vt_publish_client.resolution import Resolution
from vt_publish_client.verdicts import Verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class Receipt:
    wfid: int
    name: str
    version: int  # The server's number for the version that the source is at.
    latest: int
    added: int  # How many versions were new to it.
    numbers: dict[str, int] = field(default_factory=dict)  # By our ids.
    warnings: list[str] = field(default_factory=list)
    page: checks.Route = ""


class Publication:
    """One source, ready to be sent. Nothing of it runs."""

    def __init__(self, build: Build, reference: Reference) -> None:
        self.build, self.reference = build, reference
        self._resolution = Resolution(build, None, Target())
        catalogue = self._resolution.catalogue
        self.source: Source = catalogue.source(reference)
        workflow = self.source.version.workflow
        inputs.require_inside(workflow)
        self.history = catalogue.history(workflow)
        if not self.history.is_vistrail:
            catalogue.histories.save(
                self.history,
                self.source.version.id,
                head=True,
                is_pipeline=self.source.version.pipeline is not None,
            )
        self.files = sorted({workflow, *inputs.files_in(self.history)})
        for path in self.files:
            inputs.require_inside(path)

    def data(self, *, found: bool, patterns: Iterable[str] = ()) -> dict[str, str]:
        """The hashes of the files that `patterns` name, and perhaps of those `found` to be used."""
        disk = self.build.disk
        named, unmatched = declared_inputs(replace(self.reference, inputs=(*patterns,)), disk)
        if unmatched:
            message = unmatched[0].replace("inputs=", "--data")
            raise VtError(message, "missing-file", "Paths start at the current folder.")
        paths = {relative(path, disk.project) for path in named}
        if found:
            paths |= {*self._used(), *self._mirrors().values()}
        return inputs.hashed(paths - {*self.files}, disk)

    def send(
        self,
        server: Server,
        *,
        name: str | None,
        wfid: int | None,
        data: dict[str, str],
        public: bool | None,
        opened: dict[str, dict[str, Any]] | None,
        outputs: list[str] | None,
    ) -> Receipt:
        project, workflow = self.build.settings.project, self.history.workflow
        store, now = who_am_i(server).server, marks(self.history)
        ties = (
            tie
            for tie in read_ties(project)
            if (tie.store, tie.workflow) == (store, workflow)
            and (tie.wfid == wfid if wfid else name in (None, tie.name))
        )
        tie = next(ties, None)
        agreed = tie.marks if tie else {}
        package = Package(
            history=self.history,
            name=name or (tie.name if tie else self.source.path.stem),
            named=name is not None,
            wfid=tie.wfid if tie else wfid,
            changed=tuple(key for key, old in agreed.items() if now.get(key, old) != old),
            settled=tuple(
                name
                for name, tag in self.history.tags.items()
                if agreed.get(f"tag {name}") == tag.version
            ),
            data=data,
            mirrors={url: path for url, path in self._mirrors().items() if path in data},
            public=public,
            opened=opened,
            outputs=outputs,
        )
        server.upload({sha256: project / path for path, sha256 in data.items()})
        try:
            reply = server.json("POST", "/api/workflows", package.to_json())
        except VtError as error:
            if error.code != "unknown-workflow" or wfid or not tie:
                raise
            server.tell(f"wfid {tie.wfid} has been removed from the server, so this is a new one")
            reply = server.json("POST", "/api/workflows", replace(package, wfid=None).to_json())
        with checks.reading("the server's reply"):
            receipt = checks.convert(reply, Receipt)
        known = {"store": store, "address": server.address, "workflow": workflow}
        keep_tie(project, Tie(**known, wfid=receipt.wfid, name=receipt.name, marks=now))
        versions = len(self.history.nodes) - self.history.is_vistrail  # Its root is empty.
        version = receipt.numbers.get(self.source.version.id, receipt.version)
        return replace(receipt, version=version, added=min(receipt.added, versions))

    def _used(self) -> set[str]:
        """What it read when it last ran here; if it has not run as it is, what its code names."""
        disk = self.build.disk
        (outcome,) = self._resolution.resolve([self.reference], here=True)
        if not (isinstance(outcome, Verdict) and outcome.entry):
            return inputs.named_by(self.source, disk)
        steps = ancestry(outcome.entry.witnesses)
        kinds = ("file", "module", "present")
        read = {item.path for step in steps for item in step.inputs if item.kind in kinds}
        read = read.difference(*(step.written for step in steps))
        return {path for path in read if inputs.may_be_sent(path, disk)}

    def _mirrors(self) -> dict[str, str]:
        build = self.build
        return inputs.mirrors_of(self.source, build.settings.mirrors, build.disk, self.history)
