"""Asking a kernel in a workflow's environment, since the server imports no author's code."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from vt_publish.errors import VtError
from vt_publish.workflows.jobs import Batch
from vt_publish_client.build import Build
from vt_publish_server.models import Workflow
from vt_publish_server.service.indexes import using
from vt_publish_server.service.running import Running

_MOST_SECONDS = 120


@contextlib.contextmanager
def consulting(running: Running, workflow: Workflow) -> Iterator[Build]:
    """A build whose batches pass the queue by, since they only load modules and run none."""
    overdue = threading.Event()

    def send(batch: Batch) -> Any:
        failures = running.runner.run(workflow.project, batch, lambda event: None, overdue)
        if overdue.is_set():
            message = f"loading the modules took more than {_MOST_SECONDS} s"
            raise VtError(message, "timeout", "Move slow work out of the top level of their files.")
        return failures

    timer, build = threading.Timer(_MOST_SECONDS, overdue.set), running.build(workflow, send)
    timer.start()
    try:
        with using(build.store):
            yield build
    finally:
        timer.cancel()
