"""The routes for the spreadsheet and for sweeps. Pillow and pypdf load when they are needed."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from vt_publish.sources.flows import workflow_names
from vt_publish.sweeps.dimensions import MOST_DIMENSIONS, MOST_POINTS
from vt_publish_server.access import Refusal
from vt_publish_server.api.endpoints import JSON, Api, Call
from vt_publish_server.api.shapes import BYTES, OBJECT, TEXT, many
from vt_publish_server.pages.spreadsheet.views import view
from vt_publish_server.schemas import TRUTH, array, nullable, record, text, whole
from vt_publish_server.service.spreadsheet import cells
from vt_publish_server.service.spreadsheet.offers import ASKED, Asked, is_camera, offer
from vt_publish_server.web import MEDIA_TYPES, base_url, finished

api = Api()

_MOST_AT_ONCE = 200
_PLACE = whole(1, 1000)
_OUTCOME = {"result": text(200), "error": text(2000)}
_DIMENSIONS = array({**array(text(20_000), 2), "minItems": 2}, MOST_DIMENSIONS)
_SWEEP_FILES = {
    **{kind: MEDIA_TYPES[kind] for kind in ("png", "pdf")},
    "gif": "image/gif",
    "csv": "text/csv",
}
_PRINTED_CELL = record(
    *("title", "caption", "wfid", "row", "column", "rows", "columns"),
    **dict.fromkeys(("row", "column", "rows", "columns"), _PLACE),
    **_OUTCOME,
    title=text(),
    caption=text(),
    wfid=whole(),
    part=whole(),
)
_PRINTED_SHEET = record("name", "cells", name=text(), cells=array(_PRINTED_CELL, MOST_POINTS))


@api("GET", "/api/spreadsheet", right="read", reply=record(revision=whole(), book=nullable(OBJECT)))
def get_spreadsheet(call: Call) -> object:
    """The sheets that are kept for this token."""
    return call.service.books.load(call.visitor)


@api(
    "PUT",
    "/api/spreadsheet",
    right="read",
    body=record("revision", "book", revision=whole(), book=OBJECT),
    reply=record(revision=whole()),
)
def keep_spreadsheet(call: Call) -> object:
    """Replace them. It is refused with 409 unless `revision` is still the current one."""
    return {"revision": call.service.books.save(call.visitor, **call.body)}


@api(
    "POST",
    "/api/spreadsheet/pdf",
    body=record("sheets", sheets={**array(_PRINTED_SHEET, MOST_POINTS), "minItems": 1}),
    gives=MEDIA_TYPES["pdf"],
    reply=BYTES,
)
def print_spreadsheet(call: Call) -> Response:
    """Stored results in grids, a page for each sheet. `part` chooses one output, from 0."""
    from vt_publish_server.service.spreadsheet.printing import print_sheets

    content = print_sheets(call.service, call.visitor, call.body["sheets"], base_url(call.request))
    return Response(content, media_type=MEDIA_TYPES["pdf"])


@api(
    "POST",
    "/api/cells",
    body=record("cells", cells=array(ASKED, _MOST_AT_ONCE)),
    reply=record(cells=many(OBJECT)),
)
def run_cells(call: Call) -> Response:
    """Each cell's fresh outputs, or its error. Parameters are text, as typed in a form.

    Blank lines come before the JSON while the cells run. Closing the connection cancels the runs
    that nobody else waits for.
    """
    service, visitor = call.service, call.visitor
    batch = cells.Batch(service, visitor, [Asked(**item) for item in call.body["cells"]])

    def reply() -> str:
        return json.dumps({"cells": [view(service, visitor, item) for item in batch.answers()]})

    async def content() -> AsyncIterator[str]:
        if job := batch.job:
            over = asyncio.ensure_future(finished(job))
            try:
                while not (await asyncio.wait([over], timeout=1))[0]:
                    yield "\n"
            finally:
                over.cancel()
                asyncio.get_running_loop().run_in_executor(None, service.jobs.leave, visitor, job)
        yield await run_in_threadpool(reply)

    return StreamingResponse(content(), media_type=JSON)


@api(
    "POST",
    "/api/cells/offer",
    body=ASKED,
    reply=record(parameters=many(OBJECT), tags=many(TEXT), workflows=many(TEXT)),
)
def get_offer(call: Call) -> object:
    """What this visitor may set in a cell's version, a vistrail's ports included."""
    found = offer(call.service, call.visitor, Asked(**call.body))
    return {
        "parameters": [
            {**item.to_json(), "label": found.labels.get(name, name)}
            for name, item in found.parameters.items()
            if item.settable and not is_camera(name)
        ],
        "tags": sorted(found.history.tags),
        "workflows": list(workflow_names(found.source)),
    }


@api(
    "POST",
    "/api/cells/versions",
    right="publish",
    body=record("cell", "tag", cell=ASKED, tag=text(200), move=TRUTH),
    reply=record(version=TEXT),
)
def save_cell(call: Call) -> object:
    """Save a cell as a tagged version that has its parameters and camera written in."""
    asked, move = Asked(**call.body["cell"]), call.body.get("move", False)
    return {"version": cells.save(call.service, call.visitor, asked, call.body["tag"], move=move)}


@api(
    "POST",
    "/api/sweeps",
    body=record("cell", "dimensions", cell=ASKED, dimensions=_DIMENSIONS),
    reply=record(sheets=many(OBJECT)),
)
def plan_sweep(call: Call) -> object:
    """A sweep's points, as cells on sheets. A dimension is a name and its values. Nothing runs."""
    from vt_publish_server.service.spreadsheet.sweeps import plan

    fixed = Asked(**call.body["cell"])
    return {"sheets": plan(call.service, call.visitor, fixed, call.body["dimensions"])}


@api(
    "POST",
    "/api/sweeps/file.{format}",
    body=record(
        *("wfid", "dimensions", "points"),
        wfid=whole(),
        dimensions=_DIMENSIONS,
        points=array(record(**_OUTCOME), MOST_POINTS),
    ),
    gives="*/*",
    reply=BYTES,
)
def get_sweep_file(call: Call) -> Response:
    """The stored results of a sweep's points as a grid (png, pdf), an animation (gif) or csv."""
    from vt_publish_server.service.spreadsheet.sweeps import file

    if (kind := call["format"]) not in _SWEEP_FILES:
        raise Refusal(404, f"the formats are {', '.join(_SWEEP_FILES)}")
    wfid, typed, points = (call.body[name] for name in ("wfid", "dimensions", "points"))
    content = file(call.service, call.visitor, wfid, typed, points, kind)
    return Response(content, media_type=_SWEEP_FILES[kind])
