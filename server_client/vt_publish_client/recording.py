"""Adding what has been built here to the version trees."""

from __future__ import annotations

from collections.abc import Sequence

from vt_publish.planning import Plan
from vt_publish.store import ledger
from vt_publish.workflows.versions import Version, pipeline_version
from vt_publish_client.resolution import Resolution
from vt_publish_client.verdicts import Verdict


def record_versions(resolution: Resolution, verdicts: Sequence[Verdict], *, whole: bool) -> None:
    """`whole` says that these are all of a document's references."""
    catalogue = resolution.catalogue
    ours = [verdict for verdict in verdicts if verdict.from_store]
    ledger.enter(
        resolution.build.store,
        (
            item.entry
            for item in ours
            if item.entry
            and not (item.previous and item.previous.result.id == item.entry.result.id)
        ),
    )
    for plan in {id(verdict.plan.source): verdict.plan for verdict in ours}.values():
        if plan.source is None:
            continue
        if plan.source.vistrail or not plan.reference.pinned:
            catalogue.record(plan.source.version)
        if plan.flow == "" and plan.root and not plan.source.vistrail:
            _record_upgrade(resolution, plan.source.version, plan)
    if whole and any(verdict.plan.source is None for verdict in ours):
        for version in resolution.planner.document_versions():
            catalogue.record(version)
    catalogue.histories.note_uses(
        (verdict.plan.source.version.workflow, verdict.plan.version, record)
        for verdict in ours
        if verdict.plan.source and verdict.entry
        for record in verdict.entry.witnesses
    )


def _record_upgrade(resolution: Resolution, version: Version, plan: Plan) -> None:
    """A pipeline that had to be upgraded to run gets that as a version. The old one stays."""
    wired = resolution.lookup(plan).run(plan.root)
    if wired is None or wired.flow is None:
        return
    new = pipeline_version(version.workflow, wired.flow["graph"])
    history = resolution.catalogue.history(version.workflow)
    if new.id not in history.nodes:
        history.add(new, version.id).notes = "Upgrade"
        resolution.catalogue.histories.save(history, new.id, head=False)
