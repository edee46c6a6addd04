"""What a workflow's own store knows: its outputs, its run log, and what has changed since a run."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from vt_publish.answers import Target
from vt_publish.disk import Disk
from vt_publish.engine.selection import offers
from vt_publish.freshness import Freshness
from vt_publish.results import ancestry
from vt_publish.store.database import Store
from vt_publish_client.resolution import Resolution
from vt_publish_server.access import Visitor
from vt_publish_server.models import Made
from vt_publish_server.service.indexes import using
from vt_publish_server.service.running import Running
from vt_publish_server.service.site import Site
from vt_publish_server.service.workflows import history_of, reference_to

_DATA = ("file", "folder", "absent", "present", "link")


class Inspecting:
    def __init__(self, site: Site, running: Running) -> None:
        self._site, self._running = site, running

    def outputs(
        self, visitor: Visitor, wfid: str | int, version: str | None, flow: str | None
    ) -> dict[str, list[Any]] | None:
        """The figures, tables and values of a version, or None unless it has a fresh run."""
        workflow = self._site.workflow(visitor, wfid, "read")
        build = self._running.build(workflow, lambda batch: None, look=True)
        with using(build.store):
            resolution = Resolution(build, None, Target(), serving=True)
            history = history_of(resolution.catalogue, workflow)
            reference = reference_to(workflow, history, history.find(version))
            plan = resolution.planner.plan(replace(reference, workflow=flow))
            return offers(plan.job, resolution.lookup(plan))

    def log(self, visitor: Visitor, wfid: str | int) -> list[dict[str, Any]]:
        workflow = self._site.workflow(visitor, wfid, "read")
        with using(Store(workflow.project)) as store:
            return store.log(workflow.source)

    def changes(self, visitor: Visitor, made: Made) -> list[str]:
        """How the data differs from what a result was made of. Folders outside are not named."""
        project = self._site.workflow(visitor, made.workflow).project
        steps = ancestry([*made.entry.witnesses])
        with using(Store(project)) as store:
            runs = [next(store.runs_of_record(step.id), None) for step in steps]
        freshness, found = Freshness(Disk(project), "", {}), []
        for step, run in zip(steps, runs, strict=True):
            data = [item for item in (run or step).inputs if item.kind in _DATA]
            for item, reason, certain in freshness.changes(data, here=run is not None):
                is_outside = os.path.isabs(item.path) or item.path.startswith("..")
                name = os.path.basename(item.path) if is_outside else item.path
                found += [reason.replace(item.path, name)] * certain
        return list(dict.fromkeys(found))
