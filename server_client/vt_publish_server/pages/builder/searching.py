"""The query pages: over one history, and over all the workflows that the visitor may read."""

from __future__ import annotations

import re
from typing import Any

from markupsafe import Markup
from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish.errors import VtError
from vt_publish.exploration.drawings import graph_dot
from vt_publish.exploration.examples import fragment
from vt_publish.exploration.search import Query
from vt_publish.workflows.drawings import pipeline_dot
from vt_publish_server.access import status_of
from vt_publish_server.pages.rendering import Visit, page
from vt_publish_server.pages.workflows import version_tree

# `of`, `like` and `modules` name a workflow, its version, and the modules that are the example.
_FIELDS = ("q", "example", "of", "like", "modules")


def routes() -> list[BaseRoute]:
    return [page("/query", _everywhere), page("/workflows/{wfid}/query", _in_history)]


def _everywhere(visit: Visit) -> Response:
    context = _asked(visit)
    if query := context["query"]:
        after = visit.text("after") or None
        context["search"] = visit.service.exploring.query_all(visit.visitor, query, after)
    return _render(visit, "builder/query_all.html", context)


def _in_history(visit: Visit) -> Response:
    service, visitor = visit.service, visit.visitor
    workflow = service.workflows.get(visitor, visit.path["wfid"])
    history, context = service.workflows.history(visitor, workflow.id), _asked(visit)
    matches = None
    try:
        if context["query"]:
            findings = service.exploring.query(visitor, workflow.id, context["query"])
            history, matches = findings.history, findings.matches
    except VtError as error:
        context["error"] = error
    marked = {match.node.id for match in matches or ()}
    version = history.find(visit.text("version") or (matches[-1].node.id if matches else None))
    if matches:
        context["drawing"] = _svg(visit, graph_dot(history, version, matches))
    context |= {"workflow": workflow, "history": history, "matches": matches, "marked": marked}
    context["tree"] = version_tree(visit, workflow, history, version, marked)
    return _render(visit, "builder/query.html", context)


def _asked(visit: Visit) -> dict[str, Any]:
    """The form's fields, and the query that they make or the error in them."""
    fields = {name: visit.text(name).strip() for name in _FIELDS}
    context: dict[str, Any] = {"fields": fields, "query": None, "error": None}
    try:
        example = fragment(fields["example"], "example") if fields["example"] else None
        if example is None and fields["modules"]:
            ids = {int(text) for text in re.findall(r"[0-9]{1,18}", fields["modules"])}
            source = (fields["of"], fields["like"] or None)
            example = visit.service.exploring.example(visit.visitor, *source, ids)
            context["drawn_example"] = _svg(visit, pipeline_dot(example))
        if fields["q"] or example:
            context["query"] = Query(fields["q"], example)
    except VtError as error:
        line = error.location and error.location.line
        message = f"{error.message} of line {line}" if line else error.message
        context["error"] = VtError(message, error.code, error.remedy, None, error.detail)
    return context


def _svg(visit: Visit, dot: str) -> Markup:
    return Markup(visit.service.workflows.drawer.element(visit.visitor, dot))


def _render(visit: Visit, template: str, context: dict[str, Any]) -> Response:
    status = status_of(context["error"]) if context["error"] else 200
    return visit.render(template, status=status, **context)
