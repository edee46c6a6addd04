"""Workflows as the original's files and lists. Only a pipeline can be written as a vistrail."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from xml.etree import ElementTree

from vt_publish.errors import VtError
from vt_publish.sources import vistrails
from vt_publish.workflows.versions import History
from vt_publish_server.old.callers import Caller


def is_pipeline(history: History) -> bool:
    return history.is_vistrail or history.version(history.find()).pipeline is not None


def _vistrail(caller: Caller, wfid: str) -> History:
    if not is_pipeline(history := caller.history(wfid)):
        message = f"{history.workflow} is code, which has no form as a vistrail"
        remedy = f"Download it from {caller.workflow(wfid).page}"
        raise VtError(message, "not-a-pipeline", remedy)
    return history


def vistrail_xml(caller: Caller, wfid: str) -> bytes:
    return vistrails.write_xml(_vistrail(caller, wfid))


def bundle(caller: Caller, wfid: str) -> bytes:
    return vistrails.write_bundle(_vistrail(caller, wfid))


def workflow_xml(caller: Caller, wfid: str, version: str) -> bytes:
    history = _vistrail(caller, wfid)
    pipeline = caller.service.workflows.pipeline(caller.visitor, wfid, version or None)
    return vistrails.write_workflow(pipeline, history)


def one_version_xml(caller: Caller, wfid: str, version: str) -> bytes:
    history = _vistrail(caller, wfid)
    return vistrails.write_xml(vistrails.single(history, history.find(version or None)))


def rows(caller: Caller) -> list[tuple[int, str, datetime]]:
    """The id, name and time of last change of every workflow that the caller may see."""

    def newest_first(after: str | None = None) -> Iterator[tuple[int, str, datetime]]:
        while True:
            page = caller.service.workflows.search(caller.visitor, after=after, limit=200)
            for item in page.items:
                yield item.id, item.name, datetime.fromisoformat(item.updated)
            if (after := page.next) is None:
                return

    return sorted(newest_first())


def rows_xml(caller: Caller) -> bytes:
    root = ElementTree.Element("vistrails")
    for id, name, changed in rows(caller):
        ElementTree.SubElement(
            root, "vistrail", id=str(id), name=name, mod_time=f"{changed:%Y-%m-%d %H:%M:%S}"
        )
    return ElementTree.tostring(root, encoding="unicode").encode()
