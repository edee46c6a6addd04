"""Making room: dropping what browsers and visitors asked for, and the runs behind only that.

A result that a member's document or command has been given stays, since a paper may link to it.
"""

from __future__ import annotations

from vt_publish.disk import Disk
from vt_publish.store.cleaning import clean
from vt_publish.store.database import Store
from vt_publish_server.access import OPERATOR
from vt_publish_server.models import Workflow
from vt_publish_server.service.indexes import using
from vt_publish_server.service.queue import Queue
from vt_publish_server.service.results import Results
from vt_publish_server.service.site import Site
from vt_publish_server.service.storage import Storage


def make_room(site: Site, storage: Storage, queue: Queue, size: int) -> None:
    """Clean the largest workflows first, until `size` bytes are free. Not those in use."""
    query = "SELECT * FROM workflows WHERE id IN (SELECT workflow FROM results WHERE NOT cited)"
    for workflow in map(site.from_row, site.registry.query(f"{query} ORDER BY bytes DESC")):
        if storage.room() >= size:
            return
        with queue.paused() as busy:
            if workflow.id not in busy:
                _clean(site, workflow)
                storage.weigh(workflow)


def _clean(site: Site, workflow: Workflow) -> None:
    site.registry.write("DELETE FROM results WHERE workflow = ? AND NOT cited", workflow.id)
    staying = Results(site).recent(OPERATOR, workflow.id, limit=-1)
    thumbnails = site.registry.query("SELECT file FROM thumbnails WHERE workflow = ?", workflow.id)
    names = {*(name for made in staying for name in made.files), *(row[0] for row in thumbnails)}
    records = {step.id for made in staying for step in made.entry.witnesses}
    with using(Store(workflow.project)) as store:
        clean(store, Disk(workflow.project), records, {name.partition(".")[0] for name in names})
