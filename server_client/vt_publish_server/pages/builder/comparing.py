"""The pages on which versions are picked from the tree: to compare two, or to make an analogy."""

from __future__ import annotations

from typing import Any

from markupsafe import Markup
from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish.errors import VtError
from vt_publish.exploration.comparison import Comparison
from vt_publish.exploration.drawings import comparison_dot
from vt_publish.provenance.differences import differences
from vt_publish.references import EVERYTHING
from vt_publish.sources.flows import workflow_names
from vt_publish_server.access import status_of
from vt_publish_server.models import Made, Workflow
from vt_publish_server.pages.outputs import shown_outputs
from vt_publish_server.pages.rendering import Visit, page
from vt_publish_server.pages.workflows import version_tree


def routes() -> list[BaseRoute]:
    return [
        page("/workflows/{wfid}/diff", _diff),
        page("/workflows/{wfid}/analogy", _analogy),
        page("/workflows/{wfid}/analogy", _analogy, "POST"),
    ]


def _picked(visit: Visit, slots: str) -> dict[str, Any]:
    """What both templates need. A row of the tree links with `version`, which is the last slot.

    By default that is the latest, B is the last, and A is the version before B.
    """
    workflows = visit.service.workflows
    workflow = workflows.get(visit.visitor, visit.path["wfid"])
    history = workflows.history(visit.visitor, workflow.id)
    typed = {slot: visit.text(slot).strip() for slot in slots}
    typed[slots[-1]] = visit.text("version") or typed[slots[-1]]
    ids: dict[str, str] = {}
    error = None
    for slot in reversed(slots):
        before = history.nodes[ids["b"]].parent if slot == "a" else None
        ids[slot] = before or history.find(next(iter(ids.values()), None))
        try:
            ids[slot] = history.find(typed[slot]) if typed[slot] else ids[slot]
        except VtError as unknown:
            error = unknown
    names = {slot: typed[slot] or str(history.public(ids[slot])) for slot in slots}
    return {
        "workflow": workflow,
        "history": history,
        "ids": ids,
        "names": names,
        "error": error,
        "tree": version_tree(visit, workflow, history, ids[slots[-1]], ids.values()),
    }


def _compared(visit: Visit, a: str, b: str, flow: str | None = None) -> dict[str, Any]:
    comparison = visit.service.exploring.diff(visit.visitor, visit.path["wfid"], a, b, flow)
    return {
        "comparison": comparison,
        "is_same": not (comparison.graph or comparison.code),
        "settings": comparison.graph.settings(),
        "drawing": _drawing(visit, comparison),
    }


def _drawing(visit: Visit, comparison: Comparison) -> Markup | None:
    """One box, as a plain script has, would say nothing."""
    graph = comparison.graph
    is_code = any(module["package"] == "vt-publish" for module in graph.new.values())
    if len(graph.new) + len(graph.removed) <= is_code:
        return None
    return Markup(visit.service.workflows.drawer.element(visit.visitor, comparison_dot(comparison)))


def _diff(visit: Visit) -> Response:
    context = _picked(visit, "ab")
    if error := context["error"]:
        return visit.render("builder/diff.html", status=status_of(error), **context)
    workflow, ids, workflows = context["workflow"], context["ids"], visit.service.workflows
    flows = list(workflow_names(workflows.source(visit.visitor, workflow.id, ids["b"])))
    flow = (visit.text("workflow") or flows[0]) if len(flows) > 1 else None
    results = {slot: _result(visit, workflow, slot, ids[slot], flow) for slot in "ab"}
    old, new = results.values()
    return visit.render(
        "builder/diff.html",
        **context,
        change=_compared(visit, ids["a"], ids["b"], flow),
        flows=flows,
        flow=flow,
        results=results,
        outputs={slot: shown_outputs(made) for slot, made in results.items() if made},
        differences=differences(old.result, new.result) if old and new else None,
        may_run=workflows.may_run(visit.visitor, workflow),
    )


def _result(
    visit: Visit, workflow: Workflow, slot: str, version: str, flow: str | None
) -> Made | None:
    """The one that a run from this page gave, else the version's newest with its own parameters."""
    results = visit.service.results
    named = visit.text("result") if visit.text("ran") == slot else visit.text(f"result_{slot}")
    if named:
        return results.viewable(visit.visitor, results.get(visit.visitor, workflow.id, named))
    for made in results.recent(visit.visitor, workflow.id, version):
        result = made.result
        is_whole = result.selection in ("", EVERYTHING) and not (result.params or result.cell)
        is_drawing = all(step.language == "dot" for step in result.records)
        if is_whole and result.outputs and not is_drawing and flow in (None, result.flow):
            return results.viewable(visit.visitor, made)
    return None


def _analogy(visit: Visit) -> Response:
    context = _picked(visit, "abc")
    ids = context["ids"]
    if visit.request.method == "POST" and not context["error"]:
        visit.visitor.require("publish")
        versions = (ids[slot] for slot in "abc")
        try:
            made = visit.service.exploring.analogy(visit.visitor, visit.path["wfid"], *versions)
        except VtError as error:
            context["error"] = error
        else:
            outcome = _compared(visit, ids["c"], str(made["version"]))
            context = _picked(visit, "abc") | {"made": made, "change": outcome}
    if not (context["error"] or "made" in context):
        context["change"] = _compared(visit, ids["a"], ids["b"])
    status = status_of(context["error"]) if context["error"] else 200
    return visit.render("builder/analogy.html", status=status, **context)
