"""The routes for editing a workflow, and for comparing and searching its versions."""

from __future__ import annotations

import functools

from vt_publish.exploration.examples import fragment
from vt_publish.exploration.search import Query
from vt_publish_client.remote import checks
from vt_publish_server.api.endpoints import Api, Call
from vt_publish_server.api.shapes import OBJECT, TEXT, VERSION, WORKFLOW, many, shape_of
from vt_publish_server.api.workflows import version_in
from vt_publish_server.schemas import TRUTH, mapping, nullable, record, text, whole
from vt_publish_server.service.building.actions import Action
from vt_publish_server.service.exploring import Search

api = Api()

_ONE = "/api/workflows/{wfid}"
_VERSION = f"{_ONE}/versions/{{version}}"
_CANVAS = record(
    **dict.fromkeys(("version", "name", "svg"), TEXT),
    **dict.fromkeys(("is_latest", "may_be_latest"), TRUTH),
    **dict.fromkeys(("tags", "workflows"), many(TEXT)),
    parent=nullable(TEXT),
    modules=many(record(id=whole(), name=TEXT)),
    connections=many({"type": "array"}),
    files=mapping(TEXT),
    cells=nullable(many(OBJECT)),
    module=nullable(whole()),
)


def _action(data: object) -> Action:
    with checks.reading("the action"):
        return checks.convert(data, Action)


@api(
    "POST",
    "/api/pipelines",
    right="publish",
    body=record("name", name=text(200), vistrail=TRUTH),
    reply=WORKFLOW,
)
def start_pipeline(call: Call) -> object:
    """Start an empty pipeline: of Python modules, or with `vistrail`, of VisTrails modules."""
    return call.service.building.start(call.visitor, **call.body).to_json()


@api("GET", f"{_VERSION}/canvas", reply=_CANVAS)
def get_canvas(call: Call) -> object:
    """A version as the builder shows it: a drawing of its pipeline, or its code."""
    return call.service.building.canvas(call.visitor, call["wfid"], call["version"])


@api(
    "GET",
    f"{_VERSION}/palette",
    right="publish",
    reply=record(modules=many(record(package=TEXT, name=TEXT, doc=TEXT)), problems=many(TEXT)),
)
def get_palette(call: Call) -> object:
    """The modules that can be added to a version."""
    return call.service.building.palette(call.visitor, call["wfid"], call["version"])


@api("GET", f"{_VERSION}/modules/{{id}}", reply=OBJECT)
def get_module(call: Call) -> object:
    """A module's ports, what is on them, and the outputs that could feed them."""
    return call.service.building.module(call.visitor, call["wfid"], call["version"], call["id"])


@api(
    "POST",
    f"{_VERSION}/edits",
    right="publish",
    body=shape_of(Action),
    parse=_action,
    reply=_CANVAS,
)
def edit(call: Call) -> object:
    """Make a version from this one, by one action."""
    return call.service.building.edit(call.visitor, call["wfid"], call["version"], call.body)


@api("POST", f"{_VERSION}/latest", right="publish", reply=_CANVAS)
def make_latest(call: Call) -> object:
    """Make this the version that a reference gets if it names none."""
    named = (call.visitor, call["wfid"], call["version"])
    call.service.building.make_latest(*named)
    return call.service.building.canvas(*named)


@api(
    "GET",
    f"{_ONE}/diff",
    query={
        "a": "By default the version before b",
        "b": "By default the latest",
        "workflow": "One of a file's",
    },
    reply=OBJECT,
)
def diff(call: Call) -> object:
    """How version b differs from a, as `vt-publish diff --json` gives it."""
    chosen = map(call.query, ("a", "b", "workflow"))
    return call.service.exploring.diff(call.visitor, call["wfid"], *chosen).to_json()


@api(
    "POST",
    f"{_ONE}/analogies",
    right="publish",
    body=record("a", "b", a=VERSION, b=VERSION, c=VERSION),
    reply=record(
        version=VERSION,
        parent=VERSION,
        **dict.fromkeys(("carried", "skipped", "warnings"), many(TEXT)),
    ),
)
def analogy(call: Call) -> object:
    """Make a version that is to c, by default the latest, as b is to a."""
    a, b, c = map(functools.partial(version_in, call.body), "abc")
    return call.service.exploring.analogy(call.visitor, call["wfid"], a or "", b or "", c)


@api(
    "GET",
    "/api/query",
    query={
        "q": "Words, user:NAME, tag:*, year>2020 and so on",
        "example": "A fragment of a workflow, in Python",
        "wfid": "By default, all that may be read",
        "after": "An earlier reply's next",
    },
    reply=record(
        items=many(record(wfid=whole(), workflow=TEXT, version=VERSION, modules=many(whole()))),
        next=nullable(TEXT),
        problems=many(TEXT),
    ),
)
def query(call: Call) -> object:
    """The versions that match. While there is a `next`, more workflows are left to search."""
    exploring, example = call.service.exploring, call.query("example")
    wanted = Query(call.query("q") or "", fragment(example, "example") if example else None)
    if wfid := call.query("wfid"):
        search = Search([exploring.query(call.visitor, wfid, wanted)], 1, None, [])
    else:
        search = exploring.query_all(call.visitor, wanted, call.query("after"))
    items = [
        {
            "wfid": found.workflow.id,
            "workflow": found.workflow.name,
            "version": found.history.public(match.node.id),
            "modules": match.modules,
        }
        for found in search.found
        for match in found.matches
    ]
    return {"items": items, "next": search.next, "problems": search.problems}
