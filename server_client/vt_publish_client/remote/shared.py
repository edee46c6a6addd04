"""Telling a reference to a shared server's workflow from one to the project's own."""

from __future__ import annotations

from vt_publish.catalogue import Catalogue
from vt_publish.planning import Plan
from vt_publish.references import Reference
from vt_publish.results import digest
from vt_publish.workflows.jobs import Job


def is_foreign(reference: Reference, catalogue: Catalogue) -> bool:
    """Whether it has a wfid that means nothing in this project."""
    wfid = reference.wfid
    return (
        wfid is not None
        and not reference.filename
        and wfid not in catalogue.settings.workflows
        and wfid not in catalogue.pipelines()
    )


def shared_plan(reference: Reference) -> Plan:
    """A plan with no steps, since only the server knows them. Its slot is known without it."""
    is_value = reference.kind == "value"
    slot = digest(
        ("wfid", reference.wfid, reference.version, reference.tag, reference.workflow),
        (reference.kernel, reference.cell, reference.params, reference.args),
        (reference.output, reference.code, reference.display.show in ("code", "none")),
        (reference.drawing, reference.diff, reference.query, reference.example),
    )
    job = Job(targets=(), state=None, is_value=is_value)
    return Plan(reference=reference, job=job, slot=slot, root="", workflow="", version="")
