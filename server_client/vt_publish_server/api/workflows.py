"""The routes for workflows: publishing them, reading them, and what is said about them."""

from __future__ import annotations

import contextlib
import json
from dataclasses import asdict
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from vt_publish_client.remote.exchange import Package
from vt_publish_server.access import RIGHTS, Refusal
from vt_publish_server.api import shapes
from vt_publish_server.api.endpoints import Api, Call
from vt_publish_server.api.shapes import BYTES, OBJECT, TEXT, VERSION, WORKFLOW, many
from vt_publish_server.schemas import SHA256, TRUTH, array, mapping, nullable, record, text, whole
from vt_publish_server.service.workflows import MOST_TEXT, OPENED, OUTPUTS
from vt_publish_server.web import content_response

api = Api()

_ONE = "/api/workflows/{wfid}"
_RAW = "application/octet-stream"
_PUBLIC = {None: None, "true": True, "false": False}


def version_in(body: dict[str, Any], key: str = "version") -> str | None:
    return None if body.get(key) is None else str(body[key])


@api("GET", "/api/me", reply=record(name=TEXT, rights=many(TEXT), server=TEXT))
async def identify(call: Call) -> object:
    """The name and rights of the token that was sent, and the id of this server's store."""
    return {
        "name": call.visitor.name,
        "rights": [right for right in RIGHTS if call.visitor.may(right)],
        "server": call.service.id,
    }


@api(
    "GET",
    "/api/workflows",
    query={"q": "Words, or their starts", "after": "An earlier page's next", "limit": "Up to 200"},
    reply=record(items=many(WORKFLOW), next=nullable(TEXT)),
)
def search(call: Call) -> object:
    """List or search the workflows, newest first."""
    page = call.service.workflows.search(
        call.visitor,
        call.query("q") or "",
        after=call.query("after"),
        limit=call.number("limit", 24),
    )
    return {"items": [item.to_json() for item in page.items], "next": page.next}


@api(
    "POST",
    "/api/workflows",
    right="publish",
    body=shapes.shape_of(Package),
    parse=Package.from_json,
)
def publish(call: Call) -> object:
    """Publish a workflow with its history, or merge new versions into it."""
    return call.service.publishing.publish(call.visitor, call.body)


@api(
    "POST",
    "/api/uploads",
    right="publish",
    takes=_RAW,
    body=BYTES,
    query={"filename": "Required", "name": "Its name here", "public": "true or false"},
    reply=WORKFLOW,
)
async def upload(call: Call) -> object:
    """Publish one script, notebook or vistrail as it was saved.

    With the name of a workflow that is there, it becomes that one's latest version.
    """
    if not (filename := call.query("filename")) or call.query("public") not in _PUBLIC:
        raise Refusal(400, "give ?filename=NAME, and for public, true or false")
    workflow = await run_in_threadpool(
        call.service.publishing.upload,
        call.visitor,
        filename,
        await call.request.body(),
        name=call.query("name"),
        public=_PUBLIC[call.query("public")],
    )
    return workflow.to_json()


@api(
    "POST",
    "/api/blobs/missing",
    right="publish",
    body=record("sha256", sha256=array(SHA256, 100_000), format=whole()),
    reply=record(missing=many(SHA256)),
)
def missing_files(call: Call) -> object:
    """Which of these files must still be uploaded, before a request can name them."""
    return {"missing": call.service.storage.missing(call.visitor, call.body["sha256"])}


@api("PUT", "/api/blobs/{sha256}", right="publish", takes=_RAW, body=BYTES)
async def put_file(call: Call) -> object:
    """Upload a file of data under its hash. It is kept for a day, for a request to name."""
    with contextlib.ExitStack() as stack:
        receiving = call.service.storage.receiving(call.visitor, call["sha256"])
        write = await run_in_threadpool(stack.enter_context, receiving)
        async for chunk in call.request.stream():
            await run_in_threadpool(write, chunk)
        await run_in_threadpool(stack.close)
    return {}


@api("GET", _ONE, reply=WORKFLOW)
def get_workflow(call: Call) -> object:
    """One workflow, by its number or its name."""
    return call.service.workflows.get(call.visitor, call["wfid"]).to_json()


@api(
    "PATCH",
    _ONE,
    right="publish",
    body=record(
        public=TRUTH,
        opened=OPENED,
        outputs=OUTPUTS,
        description=text(MOST_TEXT),
        environment=text(),
    ),
    reply=WORKFLOW,
)
def configure(call: Call) -> object:
    """Open it to the public or close it, open parameters and outputs, or choose its Python."""
    return call.service.workflows.configure(call.visitor, call["wfid"], **call.body).to_json()


@api("DELETE", _ONE, right="publish", reply=WORKFLOW)
def remove(call: Call) -> object:
    """Remove it, with its history, results and comments."""
    return call.service.workflows.remove(call.visitor, call["wfid"]).to_json()


@api("GET", f"{_ONE}/history", reply=shapes.shape_of(Package))
def get_history(call: Call) -> Response:
    """Every version, with its number, notes and tags. Honours If-None-Match."""
    package = call.service.publishing.package(call.visitor, call["wfid"])
    return content_response(call.request, json.dumps(package.to_json()).encode(), "json")


@api(
    "GET",
    f"{_ONE}/versions/{{version:path}}",
    query={"workflow": "One of a file's workflows"},
    reply=shapes.STORED_VERSION,
)
def get_version(call: Call) -> object:
    """A version's code, pipeline and parameters. Name it by number, id or tag."""
    workflows, flow = call.service.workflows, call.query("workflow")
    version = workflows.source(call.visitor, call["wfid"], call["version"]).version
    asked = (call.visitor, call["wfid"], version.id, flow)
    return {
        "id": version.id,
        "number": workflows.history(*asked[:2]).nodes[version.id].number,
        "files": version.files,
        "pipeline": workflows.pipeline(*asked),
        "parameters": [item.to_json() for item in workflows.parameters(*asked)],
    }


@api(
    "GET",
    f"{_ONE}/outputs",
    right="read",
    query={"version": "By default the latest", "workflow": "One of a file's workflows"},
    reply=nullable(record(figures=many(many(TEXT)), tables=many(TEXT), values=many(TEXT))),
)
def list_outputs(call: Call) -> object:
    """The names that output= can take, or null unless the version has a fresh run."""
    chosen = (call.query("version"), call.query("workflow"))
    return call.service.inspecting.outputs(call.visitor, call["wfid"], *chosen)


@api("GET", f"{_ONE}/log", right="read", reply=many(OBJECT))
def get_log(call: Call) -> object:
    """Each step that has run, with its modules, oldest first."""
    return call.service.inspecting.log(call.visitor, call["wfid"])


@api(
    "POST",
    f"{_ONE}/versions",
    right="publish",
    body=record(parent=VERSION, files=mapping(TEXT), pipeline=OBJECT, note=text(MOST_TEXT)),
    reply=record(id=TEXT, number=nullable(whole())),
)
def commit(call: Call) -> object:
    """Add a version after `parent`, with some files replaced or with another pipeline."""
    given = {**call.body, "parent": version_in(call.body, "parent")}
    name = call.service.publishing.commit(call.visitor, call["wfid"], **given)
    history = call.service.workflows.history(call.visitor, call["wfid"])
    return {"id": name, "number": history.nodes[name].number}


@api(
    "POST",
    f"{_ONE}/tags",
    right="publish",
    body=record("name", name=text(200), version=VERSION, move=TRUTH, format=whole()),
)
def tag(call: Call) -> object:
    """Name a version. `move` takes the name from another."""
    version, move = version_in(call.body), call.body.get("move", False)
    call.service.workflows.tag(call.visitor, call["wfid"], version, call.body["name"], move=move)
    return {}


@api("DELETE", f"{_ONE}/tags/{{name:path}}", right="publish")
def untag(call: Call) -> object:
    """Remove a tag."""
    call.service.workflows.untag(call.visitor, call["wfid"], call["name"])
    return {}


@api(
    "POST",
    f"{_ONE}/notes",
    right="publish",
    body=record("notes", notes=text(MOST_TEXT), version=VERSION, format=whole()),
)
def note(call: Call) -> object:
    """Describe a version."""
    version = version_in(call.body)
    call.service.workflows.note(call.visitor, call["wfid"], version, call.body["notes"])
    return {}


@api("GET", f"{_ONE}/comments", reply=many(shapes.COMMENT))
def list_comments(call: Call) -> object:
    """The comments, oldest first."""
    return [asdict(item) for item in call.service.workflows.comments(call.visitor, call["wfid"])]


@api(
    "POST",
    f"{_ONE}/comments",
    right="read",
    body=record("text", text=text(MOST_TEXT), version=VERSION),
    reply=shapes.COMMENT,
)
def comment(call: Call) -> object:
    """Add a comment, under the token's name."""
    said = (call.body["text"], version_in(call.body))
    return asdict(call.service.workflows.comment(call.visitor, call["wfid"], *said))


@api("DELETE", f"{_ONE}/comments/{{id}}", right="read")
def uncomment(call: Call) -> object:
    """Remove one's own comment, or with the right to publish, any."""
    call.service.workflows.uncomment(call.visitor, call["wfid"], call["id"])
    return {}
