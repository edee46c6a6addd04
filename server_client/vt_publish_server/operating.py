"""What the operator's commands see of a store from outside the server's process."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import filelock

from vt_publish.errors import Location, VtError
from vt_publish_server.service.jobs import recent_jobs
from vt_publish_server.service.queue import UNFINISHED, Job, mark_interrupted
from vt_publish_server.service.site import Site

_MOST_JOBS = 100
_PATIENCE = 30  # Seconds for a server to stop a job.


@contextlib.contextmanager
def only_server(site: Site, wait: float = 1) -> Iterator[None]:
    """Held by the one server that may use a store."""
    try:
        lock = filelock.FileLock(site.folder / "server.lock").acquire(timeout=wait)
    except filelock.Timeout:
        message, remedy = "a server is using this store", "Stop it, or name another with --store."
        raise VtError(message, "server", remedy, Location(str(site.folder))) from None
    with lock:
        yield


def list_jobs(site: Site) -> list[dict[str, Any]]:
    _notice_a_crash(site)
    return recent_jobs(site.registry, _MOST_JOBS)


def cancel_job(site: Site, name: str) -> dict[str, Any]:
    """Returns the job once it has stopped."""
    if not site.registry.write("UPDATE jobs SET cancelled = 1 WHERE id = ?", name).rowcount:
        raise VtError(
            f'there is no job "{name}"', "unknown-job", "List them: vt-publish server jobs"
        )
    deadline = time.monotonic() + _PATIENCE
    while True:
        _notice_a_crash(site)
        ((state, data),) = site.registry.query("SELECT state, data FROM jobs WHERE id = ?", name)
        if state not in UNFINISHED or time.monotonic() > deadline:
            return Job.from_row(state, data).to_json()
        time.sleep(0.05)


def all_workflows(site: Site) -> list[dict[str, Any]]:
    rows = site.registry.query("SELECT * FROM workflows WHERE listed ORDER BY id")
    return [{**site.from_row(row).to_json(), "bytes": row["bytes"]} for row in rows]


def _notice_a_crash(site: Site) -> None:
    with contextlib.suppress(VtError), only_server(site, wait=0):
        mark_interrupted(site.registry)
