"""What is kept along with a new run, wherever it ran: its small inputs, and a workflow's graph."""

from __future__ import annotations

import os

from vt_publish.disk import Disk
from vt_publish.store.database import Store
from vt_publish.store.histories import Histories
from vt_publish.store.runs import Run
from vt_publish.workflows.steps import Step


def keep_with(run: Run, step: Step, store: Store, disk: Disk, archive_limit: int) -> None:
    for item in run.inputs:
        path = os.path.normpath(os.path.join(store.project, item.path))
        status = disk.status(path) if item.kind in ("file", "module") else None
        if status and status[1] <= archive_limit:
            store.archive(path, item.sha256)
    if step.kind == "wire":
        context = step.context
        Histories(store).note_graph(
            context.workflow, context.version, step.label.split()[-1], run.record["id"]
        )
