"""A result's page, its downloads, and the views that other sites put in frames."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from typing import Any

from markupsafe import Markup
from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish.errors import VtError
from vt_publish.outputs import Table, plain_value
from vt_publish.provenance import pages as provenance
from vt_publish.sweeps.tables import csv_rows
from vt_publish_server.access import Refusal, Visitor, status_of
from vt_publish_server.guards import is_from_own_site
from vt_publish_server.models import Made, Workflow, file_address
from vt_publish_server.pages.controls import Control, controls
from vt_publish_server.pages.outputs import shown_outputs
from vt_publish_server.pages.rendering import After, Visit, address, page, see
from vt_publish_server.pages.snippets import Snippet, snippets, web_snippets
from vt_publish_server.service.jobs import made_by
from vt_publish_server.web import json_response

_RESULT = "/workflows/{wfid}/results/{result}"
_CHOOSING = ("version", "tag", "output", "cell", "workflow")


def routes() -> list[BaseRoute]:
    return [
        page(_RESULT, _result),
        page(f"{_RESULT}/embed", _embed),
        page(f"{_RESULT}/record.json", _record),
        page(f"{_RESULT}/tables/{{number}}.csv", _table),
        page("/results/{result}", _find),
        page("/workflows/{wfid}/embed", _embed_live),
    ]


def _made(visit: Visit) -> Made:
    results = visit.service.results
    made = results.get(visit.visitor, visit.path["wfid"], visit.path["result"])
    return results.viewable(visit.visitor, made)


def _find(visit: Visit) -> Response:
    return see(visit.service.results.find(visit.visitor, visit.path["result"]).page)


def _result(visit: Visit) -> Response:
    workflows, visitor = visit.service.workflows, visit.visitor
    made = _made(visit)
    workflow, result = workflows.get(visitor, made.workflow), made.result
    history = workflows.history(visitor, workflow.id)
    context: dict[str, Any] = {}
    if made.version in history.nodes and not (result.inline or result.is_drawing):
        parameters = workflows.parameters(visitor, workflow.id, made.version, result.flow or None)
        fields = controls(parameters, result.params)
        context = {
            "node": history.nodes[made.version],
            "carried": {
                **made.options,
                "args": shlex.join(result.args),
                "link": visit.path["result"] if made.key else "",
            },
            "controls": fields,
            "snippets": snippets(result, _named(visit, workflow), history.public(made.version)),
            "web_snippets": []
            if visit.service.local
            else _for_the_web(visit, workflow, made, fields),
        }
    body = provenance.page_body(
        result, image_url=None, workflow_url=workflow.page, result_url="/results/{}".format
    )
    return visit.render(
        "result.html",
        workflow=workflow,
        history=history,
        made=made,
        changed=visit.service.inspecting.changes(visitor, made),
        outputs=shown_outputs(made),
        provenance=Markup(body),
        may_run=workflows.may_run(visitor, workflow),
        **context,
    )


def _named(visit: Visit, workflow: Workflow) -> dict[str, str]:
    """The option by which a document names the workflow."""
    if not visit.service.local:
        return {"wfid": str(workflow.id)}
    return {"wfid" if workflow.kind == "pipeline" else "filename": workflow.source}


def _for_the_web(
    visit: Visit, workflow: Workflow, made: Made, fields: list[Control]
) -> list[Snippet]:
    values = {
        f"p.{item.parameter.name}": item.lost or item.text
        for item in fields
        if item.parameter.name in made.result.params
    }
    latest = address(f"/api{workflow.page}/image.png", **made.options, **values)
    image = made.thumbnail and visit.absolute(file_address(workflow.id, made.thumbnail))
    return web_snippets(visit.absolute(made.page), workflow.name, image, visit.absolute(latest))


def _embed(visit: Visit, find: Callable[[Visit], Made] = _made) -> Response:
    try:
        made = find(visit)
        workflow = visit.service.workflows.get(visit.visitor, made.workflow)
    except VtError as error:
        return _embed_error(visit, error)
    outputs = shown_outputs(made)
    return visit.render("embed.html", framed=True, workflow=workflow, outputs=outputs, made=made)


def _embed_error(visit: Visit, error: VtError) -> Response:
    return visit.render("embed.html", status=status_of(error), framed=True, error=error)


def _embed_live(visit: Visit) -> Response | After:
    """Whatever the address's version, tag and parameters give today.

    Another site may frame or link to this, but cannot have it run anything as the visitor.
    """
    jobs, query = visit.service.jobs, visit.request.query_params
    is_own = is_from_own_site(visit.request.headers)
    visitor = visit.visitor if is_own else Visitor(address=visit.visitor.address)
    params = {name[2:]: text for name, text in query.items() if name.startswith("p.")}
    options: dict[str, Any] = {name: query[name] for name in _CHOOSING if query.get(name)}
    try:
        job = jobs.start(visitor, [jobs.ask(visitor, visit.path["wfid"], params=params, **options)])
    except VtError as error:
        return _embed_error(visit, error)
    return After(job, lambda visit: _embed(visit, lambda visit: made_by(job)))


def _record(visit: Visit) -> Response:
    made = _made(visit)
    headers = {"Content-Disposition": f'attachment; filename="{made.id}.json"'}
    return json_response(made.result.summary(), headers=headers)


def _table(visit: Visit) -> Response:
    made, number = _made(visit), visit.path["number"]
    table = {str(n): output for n, output in enumerate(made.result.outputs)}.get(number)
    if not isinstance(table, Table):
        raise Refusal(404, "the result has no such table")
    columns = (*(() if table.numbered else table.index), *table.columns)
    header = zip(*(column["labels"] for column in columns), strict=True)
    rows = [*header, *plain_value(Table(columns=columns))["data"]]
    headers = {"Content-Disposition": f'attachment; filename="{made.id}-{number}.csv"'}
    return Response(csv_rows(rows).encode("utf-8-sig"), media_type="text/csv", headers=headers)
