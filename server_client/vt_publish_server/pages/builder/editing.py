"""The builder's page, and the pieces that its script fetches. The edits go through the JSON API."""

from __future__ import annotations

import ast
from typing import Any

from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish.errors import VtError
from vt_publish.outputs import Image
from vt_publish.references import EVERYTHING
from vt_publish.runtime.flow.graphs import VALUE
from vt_publish.sources.edits import junctions
from vt_publish.sources.files import Source
from vt_publish.sources.flows import chosen_workflow, workflow_names
from vt_publish_server.access import status_of
from vt_publish_server.pages.outputs import shown_outputs
from vt_publish_server.pages.rendering import Visit, page, see
from vt_publish_server.pages.workflows import version_tree
from vt_publish_server.web import json_response

_HOME = "/workflows/{wfid}/builder"
_MOST_OUTPUTS = 20


def routes() -> list[BaseRoute]:
    return [
        page("/new", _form),
        page("/new", _start, "POST"),
        page(_HOME, _builder),
        page(f"{_HOME}/tree", _tree),
        page(f"{_HOME}/runs", _run, "POST"),
        page(f"{_HOME}/results", _results),
    ]


def _form(visit: Visit) -> Response:
    visit.visitor.require("publish")
    return visit.render("builder/new.html")


def _start(visit: Visit) -> Response:
    visit.visitor.require("publish")
    name, vistrail = visit.text("name"), visit.text("modules") == "vistrails"
    try:
        workflow = visit.service.building.start(visit.visitor, name, vistrail=vistrail)
    except VtError as error:
        return visit.render("builder/new.html", status=status_of(error), error=error)
    return see(f"{workflow.page}/builder")


def _builder(visit: Visit) -> Response:
    context = _chosen(visit)
    may_run = visit.service.workflows.may_run(visit.visitor, context["workflow"])
    is_code = context["workflow"].kind not in ("pipeline", "vistrail")
    return visit.render("builder/builder.html", may_run=may_run, is_code=is_code, **context)


def _tree(visit: Visit) -> Response:
    return visit.render("builder/versions.html", **_chosen(visit))


def _chosen(visit: Visit) -> dict[str, Any]:
    workflows = visit.service.workflows
    workflow = workflows.get(visit.visitor, visit.path["wfid"])
    history = workflows.history(visit.visitor, workflow.id)
    version = history.find(visit.text("version") or None)
    return {"workflow": workflow, "tree": version_tree(visit, workflow, history, version)}


def _run(visit: Visit) -> Response:
    """One job for all that a version shows and each output that it names, or for one `output`."""
    service, visitor, wfid = visit.service, visit.visitor, visit.path["wfid"]
    version, flow = visit.text("version") or None, visit.text("workflow") or None
    named = _output_names(service.workflows.source(visitor, wfid, version), flow)
    outputs = [visit.text("output")] if visit.text("output") else [EVERYTHING, *named]
    references = [
        service.jobs.ask(visitor, wfid, version=version, workflow=flow, output=output)
        for output in outputs[:_MOST_OUTPUTS]
    ]
    return json_response(service.jobs.start(visitor, references).to_json())


def _output_names(source: Source, flow: str | None) -> list[str]:
    """As far as they can be told without running anything."""
    if source.version.pipeline is not None:
        names = junctions(source.version.pipeline, "outputs")
    elif function := workflow_names(source).get(chosen_workflow(source, flow) or ""):
        last = function.body[-1]
        returned = last.value if isinstance(last, ast.Return) else None
        keys = returned.keys if isinstance(returned, ast.Dict) else None
        names = [str(key.value) for key in keys or () if isinstance(key, ast.Constant)]
        names += [VALUE] * (keys is None and _is_one_call(returned))
    else:
        names = []
    return [name for name in dict.fromkeys(names) if name.isidentifier()]


def _is_one_call(returned: ast.expr | None) -> bool:
    return isinstance(returned, ast.Call) and ast.unparse(returned.func) != "dict"


def _results(visit: Visit) -> Response:
    """A job's results. A figure is shown once, though it may also be a named output."""
    results, visitor = visit.service.results, visit.visitor
    job = visit.service.jobs.get(visitor, visit.text("job"))
    found = [item["result"] for item in job.results if item["result"]]
    shown: list[dict[str, Any]] = []
    for made in (results.get(visitor, visit.path["wfid"], result) for result in found):
        outputs, name = made.result.outputs, made.result.selection
        is_repeat = any(item["name"] == EVERYTHING for item in shown) and all(
            isinstance(output, Image) for output in outputs
        )
        if outputs and not is_repeat:
            outputs_shown = shown_outputs(results.viewable(visitor, made))
            shown.append({"name": name, "page": made.page, "outputs": outputs_shown})
    return visit.render("builder/results.html", results=shown, failed=job.error is not None)
