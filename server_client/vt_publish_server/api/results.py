"""The routes for results: asking for them, following their jobs, and fetching their files."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, Response

from vt_publish.outputs import Image, Text
from vt_publish.references import IMAGE_FORMATS, MAX_DPI, Reference
from vt_publish_client import parts
from vt_publish_client.remote.wire import Download, Query, Replies
from vt_publish_server.access import Refusal, explain_to_visitors, not_found
from vt_publish_server.api import shapes
from vt_publish_server.api.endpoints import Api, Call
from vt_publish_server.api.shapes import BYTES, EVENTS, JOB, RESULT, TEXT, VERSION, many
from vt_publish_server.models import file_address
from vt_publish_server.schemas import TRUTH, mapping, record, text, whole
from vt_publish_server.service.jobs import WEB, made_by
from vt_publish_server.service.queue import Job
from vt_publish_server.streams import Emit, event_stream
from vt_publish_server.web import (
    SANDBOXED_HTML,
    content_response,
    file_response,
    finished,
    json_response,
)

api = Api()

_PATIENCE = 2  # Seconds.
_ONE = "/api/workflows/{wfid}"
_CHOOSING = {
    "version": "A number or an id; by default the latest",
    "tag": "A tag",
    "workflow": "One of a file's workflows",
}
_SELECTING = {**_CHOOSING, "output": "As in a document", "cell": "As in a document", "dpi": "Dots"}


@api("GET", f"{_ONE}/files/{{name}}", gives="image/*", reply=BYTES)
async def get_file(call: Call) -> Response:
    """A file of one of the workflow's results. It never changes. Honours If-None-Match."""
    # Two look-ups by key cost less than handing them to a thread.
    path = call.service.results.file(call.visitor, call["wfid"], call["name"])
    return file_response(call.request, path, call["name"], lasting=True)


@api(
    "GET",
    f"{_ONE}/image.{{format}}",
    query={**_SELECTING, "n": "Which picture, from 1", "p.NAME": "A parameter's value"},
    gives="image/*",
    reply=BYTES,
)
async def get_image(call: Call) -> Response:
    """A stable address for a figure: png, svg, pdf or jpg. It runs first if it is stale."""
    jobs, query = call.service.jobs, call.request.query_params

    def start() -> tuple[Reference, Job]:
        params = {key[2:]: value for key, value in query.items() if key.startswith("p.")}
        options = {name: query.get(name) for name in _SELECTING}
        reference = jobs.ask(
            call.visitor, call["wfid"], params=params, format=call["format"], **options
        )
        return reference, jobs.start(call.visitor, [reference])

    reference, job = await run_in_threadpool(start)
    made, number = made_by(await finished(job)), call.number("n", 1)
    if not 0 < number <= len(made.pictures):
        raise Refusal(404, f"the result has {len(made.pictures)} pictures", code="no-image")
    image = parts.images(made.result.outputs)[number - 1]
    name = made.pictures[number - 1][parts.required_rendition(image, reference, WEB)]
    path = call.service.results.file(call.visitor, made.workflow, name)
    return file_response(call.request, path, name)


@api("GET", f"{_ONE}/graph.{{format}}", query=_CHOOSING, gives="image/*", reply=BYTES)
def get_graph(call: Call) -> Response:
    """A drawing of a version's pipeline."""
    return _drawing(call, tree=False)


@api("GET", f"{_ONE}/tree.{{format}}", query=_CHOOSING, gives="image/*", reply=BYTES)
def get_tree(call: Call) -> Response:
    """A drawing of the version tree."""
    return _drawing(call, tree=True)


def _drawing(call: Call, *, tree: bool) -> Response:
    if (kind := call["format"]) not in IMAGE_FORMATS:
        raise Refusal(404, f"the formats are {', '.join(IMAGE_FORMATS)}")
    version, flow = call.query("tag") or call.query("version"), call.query("workflow")
    content = call.service.workflows.drawing(
        call.visitor, call["wfid"], version, tree=tree, format=kind, flow=flow
    )
    return content_response(call.request, content, kind)


@api("GET", f"{_ONE}/results", query={"limit": "By default 50"}, reply=many(RESULT))
def list_results(call: Call) -> object:
    """The workflow's results, newest first."""
    found = call.service.results.recent(call.visitor, call["wfid"], limit=call.number("limit", 50))
    return [made.to_json() for made in found]


@api("GET", f"{_ONE}/results/{{id}}", reply=RESULT)
def get_result(call: Call) -> object:
    """A result: its outputs, the addresses of its pictures, and how it was made."""
    results = call.service.results
    made = results.get(call.visitor, call["wfid"], call["id"])
    return results.viewable(call.visitor, made).to_json()


@api("GET", f"{_ONE}/results/{{id}}/outputs/{{n}}.html", gives="text/html", reply=TEXT)
def get_html(call: Call) -> Response:
    """An output that is HTML, by its place from 0. It is sandboxed, to show in a frame."""
    outputs = call.service.results.get(call.visitor, call["wfid"], call["id"]).result.outputs
    output = {str(place): item for place, item in enumerate(outputs)}.get(call["n"])
    html = output.html if isinstance(output, Image) else ""
    html = output.text if isinstance(output, Text) and output.type == "html" else html
    if not html:
        raise not_found(call.visitor, "output")
    return HTMLResponse(html.encode(errors="replace"), headers=SANDBOXED_HTML)


@api(
    "POST",
    f"{_ONE}/runs",
    body=record(
        **dict.fromkeys(("version", "output", "cell"), VERSION),
        tag=text(200),
        workflow=text(200),
        params=mapping({}),
        format={"enum": IMAGE_FORMATS},
        dpi=whole(1, MAX_DPI),
        force=TRUTH,
    ),
    reply=JOB,
)
def run(call: Call) -> Response:
    """Ask for a result. 200 means that the job is done, and 202 that it is on its way."""
    jobs, force = call.service.jobs, call.body.pop("force", False)
    job = jobs.start(call.visitor, [jobs.ask(call.visitor, call["wfid"], **call.body)], force=force)
    if job.error and not job.started:
        raise job.error
    return json_response(job.to_json(), 200 if job.finished else 202)


@api(
    "POST",
    "/api/results",
    body=shapes.shape_of(Query),
    parse=Query.from_json,
    gives=EVENTS,
    reply=TEXT,
)
async def answer(call: Call) -> Response:
    """Answer all the references of a document, with events as lines of JSON.

    The last event is `done`, with the replies, or `failed`. Closing the connection cancels the
    runs that nobody else waits for. A workspace needs the right to publish.
    """
    jobs, loop = call.service.jobs, asyncio.get_running_loop()
    starting = asyncio.ensure_future(run_in_threadpool(jobs.answer, call.visitor, call.body))
    # Checking a huge input can outlast the caller's time-out, so the reply does not wait long.
    await asyncio.wait([starting], timeout=_PATIENCE)
    if starting.done():
        starting.result()  # A refusal that is known by now gets its own status.

    def subscribe(emit: Emit) -> Callable[[], None]:
        stops: list[Callable[[], None]] = []

        def translate(event: dict[str, Any]) -> None:
            is_last = event["event"] == "done"
            emit({**event, "result": _replies(starting.result())} if is_last else event)

        def follow(started: asyncio.Future[Job]) -> None:
            try:
                stops.append(started.result().follow(translate))
            except Exception as failure:
                emit({"event": "failed", "error": explain_to_visitors(failure).to_json()})

        def leave(started: asyncio.Future[Job]) -> None:
            for stop in stops:
                stop()
                if not (job := started.result()).finished:
                    loop.run_in_executor(None, jobs.leave, call.visitor, job)

        starting.add_done_callback(follow)
        return lambda: starting.add_done_callback(leave)

    return event_stream(call.request, subscribe)


def _replies(job: Job) -> dict[str, Any]:
    files = {
        name[:64]: Download(size, file_address(outcome.made.workflow, name))
        for outcome in job.outcomes
        if outcome.made
        for name, size in outcome.sizes.items()
        if name[:64] in outcome.reply.images
    }
    return Replies([outcome.reply for outcome in job.outcomes], files).to_json()


@api("GET", "/api/jobs", query={"wfid": "One workflow", "limit": "By default 50"}, reply=many(JOB))
def list_jobs(call: Call) -> object:
    """The jobs that had to run, newest first."""
    return call.service.jobs.recent(call.visitor, call.query("wfid"), call.number("limit", 50))


@api("GET", "/api/jobs/{id}", reply=JOB)
def get_job(call: Call) -> object:
    """A job's state, and once it has ended, its results or its error."""
    return call.service.jobs.get(call.visitor, call["id"]).to_json()


@api("GET", "/api/jobs/{id}/events", gives=EVENTS, reply=TEXT)
def follow_job(call: Call) -> Response:
    """A job's progress as lines of JSON, until `done` or `failed`. Leaving does not cancel it."""
    return event_stream(call.request, call.service.jobs.get(call.visitor, call["id"]).follow)


@api("DELETE", "/api/jobs/{id}", reply=JOB)
def cancel_job(call: Call) -> object:
    """Cancel a job. Without the right to publish, it goes on for others who asked for it."""
    return call.service.jobs.cancel(call.visitor, call["id"]).to_json()
