"""A workflow's page, and the forms on it that name, describe, discuss and share it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import Any
from urllib.parse import quote

from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish.errors import VtError
from vt_publish.sources.flows import workflow_names
from vt_publish.workflows.versions import History
from vt_publish_server.models import WORKSPACE, Workflow
from vt_publish_server.pages.controls import controls
from vt_publish_server.pages.listings import listings
from vt_publish_server.pages.outputs import result_cards
from vt_publish_server.pages.rendering import Visit, address, page, see
from vt_publish_server.pages.trees import tree_rows

_ROWS = 50  # Of the version tree, on one page.
_ABOVE = 10  # Of those, above the one that was asked for.


def routes() -> list[BaseRoute]:
    posts = {
        "notes": _note,
        "tags": _tag,
        "untag": _untag,
        "comments": _comment,
        "uncomment": _uncomment,
        "sharing": _share,
    }
    return [
        page("/workflows/{wfid}", _workflow),
        page("/workflows/{wfid}/download", _download),
        *(page(f"/workflows/{{wfid}}/{name}", handler, "POST") for name, handler in posts.items()),
    ]


def version_tree(
    visit: Visit, workflow: Workflow, history: History, chosen: str, also: Iterable[str] = ()
) -> dict[str, Any]:
    """What the `version_tree` macro shows: the page of rows asked for, else the chosen one's.

    That one and those named in `also` are never folded away.
    """
    unfolded = visit.text("unfold")
    keep = {chosen, *also}
    if unfolded in history.nodes:
        keep |= {node.id for node in islice(history.ancestry(unfolded), _ROWS - _ABOVE)}
    rows = tree_rows(history, keep)
    places = {row.node.id: place for place, row in enumerate(rows)}
    focus = next((name for name in (visit.text("from"), unfolded, chosen) if name in places), None)
    start = 0 if focus is None or len(rows) <= _ROWS else places[focus]
    start = start if visit.text("from") else max(start - _ABOVE, 0)
    return {
        "rows": rows[start : start + _ROWS],
        "history": history,
        "chosen": chosen,
        "focus": focus,
        "unfolded": unfolded,
        "thumbnails": visit.service.results.thumbnails(visit.visitor, workflow.id),
        "newer": rows[max(start - _ROWS, 0)].node.id if start else None,
        "older": rows[start + _ROWS].node.id if start + _ROWS < len(rows) else None,
    }


def _workflow(visit: Visit) -> Response:
    service, visitor = visit.service, visit.visitor
    workflow = service.workflows.get(visitor, visit.path["wfid"])
    if workflow.kind == WORKSPACE:  # A document's own code has results, and nothing to run here.
        cards = result_cards(visit, service.results.recent(visitor, workflow.id))
        return visit.render("workspace.html", workflow=workflow, results=cards)
    history = service.workflows.history(visitor, workflow.id)
    version = history.find(visit.text("version") or None, tag=visit.text("tag") or None)
    context: dict[str, Any] = {}
    try:
        source = service.workflows.source(visitor, workflow.id, version)
        flows = list(workflow_names(source))
        flow = (visit.text("workflow") or flows[0]) if len(flows) > 1 else None
        context |= {"listings": listings(source), "flows": flows, "flow": flow}
        parameters = service.workflows.parameters(visitor, workflow.id, version, flow)
        pipeline = service.workflows.pipeline(visitor, workflow.id, version, flow)
        context |= {"controls": controls(parameters, {}), "pipeline": pipeline}
    except VtError as error:  # One broken version must not hide the way to the others.
        context["problem"] = error
    results = service.results.recent(visitor, workflow.id, version, limit=12)
    return visit.render(
        "workflow.html",
        workflow=workflow,
        history=history,
        node=history.nodes[version],
        tree=version_tree(visit, workflow, history, version),
        may_run=service.workflows.may_run(visitor, workflow),
        results=result_cards(visit, results),
        runs=service.jobs.recent(visitor, workflow.id, limit=20),
        comments=service.workflows.comments(visitor, workflow.id),
        **context,
    )


def _download(visit: Visit) -> Response:
    version = visit.text("version") or None
    name, content = visit.service.publishing.download(visit.visitor, visit.path["wfid"], version)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(content, media_type="application/octet-stream", headers=headers)


def _note(visit: Visit) -> Response:
    version, notes = visit.text("version") or None, visit.text("notes").strip()
    visit.service.workflows.note(visit.visitor, visit.path["wfid"], version, notes)
    return _back(visit, "version")


def _tag(visit: Visit) -> Response:
    version, name, move = visit.text("version") or None, visit.text("name"), visit.text("move")
    visit.service.workflows.tag(visit.visitor, visit.path["wfid"], version, name, move=bool(move))
    return _back(visit, "version")


def _untag(visit: Visit) -> Response:
    visit.service.workflows.untag(visit.visitor, visit.path["wfid"], visit.text("name"))
    return _back(visit, "version")


def _comment(visit: Visit) -> Response:
    text, version = visit.text("text").strip(), visit.text("version") or None
    visit.service.workflows.comment(visit.visitor, visit.path["wfid"], text, version)
    return _back(visit, "comments")


def _uncomment(visit: Visit) -> Response:
    visit.service.workflows.uncomment(visit.visitor, visit.path["wfid"], visit.text("comment"))
    return _back(visit, "comments")


def _share(visit: Visit) -> Response:
    """Limits that were set on a parameter stay, and so do parameters of other versions."""
    workflows, wfid = visit.service.workflows, visit.path["wfid"]
    before = workflows.get(visit.visitor, wfid).opened
    offered = visit.form.getlist("offered")
    opened = {name: limits for name, limits in before.items() if name not in offered}
    opened |= {str(name): before.get(str(name), {}) for name in visit.form.getlist("open")}
    workflows.configure(
        visit.visitor,
        wfid,
        public=bool(visit.text("public")),
        opened=opened,
        description=visit.text("description").strip(),
    )
    return _back(visit, "sharing")


def _back(visit: Visit, section: str) -> Response:
    path = f"/workflows/{quote(visit.path['wfid'], safe='')}"
    return see(f"{address(path, version=visit.text('version'))}#{section}")
