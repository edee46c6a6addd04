"""Starting a run from a form, following it, and cancelling it.

The page's script asks for JSON and shows progress beside the form. Without the script, the same
addresses give a page that reloads itself.
"""

from __future__ import annotations

from dataclasses import replace
from operator import itemgetter
from typing import Any

from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish_server.access import Refusal
from vt_publish_server.pages.controls import typed_values
from vt_publish_server.pages.rendering import Visit, address, page, see
from vt_publish_server.service.queue import UNFINISHED, Job
from vt_publish_server.web import json_response

_STATES = {"queued": "Waiting for its turn…", "running": "Running…", "done": "Done."}
_ENDINGS = {
    "cancelled": "The run was cancelled.",
    "interrupted": "The server stopped during the run. Run it again.",
}
_OPTIONS = ("output", "value", "cell", "workflow", "args")
_LOG_LENGTH = 4000


def routes() -> list[BaseRoute]:
    return [
        page("/workflows/{wfid}/runs", _start, "POST"),
        page("/jobs/{job}", _follow),
        page("/jobs/{job}/cancel", _cancel, "POST"),
    ]


def start_run(visit: Visit, wfid: str | int, options: dict[str, Any], onward: str = "") -> Response:
    """Run the form's version and parameters. It ends at the result's page, or at `onward`."""
    service, visitor, version = visit.service, visit.visitor, visit.text("version") or None
    visitor = replace(visitor, link=visit.text("link"))
    parameters = service.workflows.parameters(visitor, wfid, version, options.get("workflow"))
    params = typed_values(visit, parameters)
    reference = service.jobs.ask(visitor, wfid, version=version, params=params, **options)
    job = service.jobs.start(visitor, [reference])
    return _progress(visit, job, onward) if visit.wants_json else see(_address(job, onward))


def _start(visit: Visit) -> Response:
    options = {name: text for name in _OPTIONS if (text := visit.text(name).strip())}
    return start_run(visit, visit.path["wfid"], options, visit.onward(""))


def _follow(visit: Visit) -> Response:
    job = visit.service.jobs.get(visit.visitor, visit.path["job"])
    return _progress(visit, job, visit.onward(""))


def _cancel(visit: Visit) -> Response:
    job, onward = visit.service.jobs.cancel(visit.visitor, visit.path["job"]), visit.onward("")
    if not (job.finished or job.cancelled.is_set()):
        raise Refusal(409, "others asked for the same run, so it goes on for them")
    return _progress(visit, job, onward) if visit.wants_json else see(_address(job, onward))


def _address(job: Job, onward: str, ending: str = "") -> str:
    return address(f"/jobs/{job.id}{ending}", next=onward)


def _progress(visit: Visit, job: Job, onward: str) -> Response:
    report = job.to_json()
    state, target = report["state"], None
    error = None if state in _ENDINGS else report["error"]
    if state == "done" and (result := next(filter(itemgetter("result"), report["results"]), None)):
        target = address(onward, result=result["result"]) if onward else result["link"]
    progress = {
        "status": "" if error else (_STATES | _ENDINGS).get(state, ""),
        "active": state in UNFINISHED,
        "log": "\n".join(report["progress"])[-_LOG_LENGTH:],
        "error": error,
        "next": target,
        "follow": _address(job, onward),
        "cancel": _address(job, onward, "/cancel"),
    }
    if visit.wants_json:
        return json_response(progress, headers={"Cache-Control": "no-store"})
    return see(target) if target else visit.render("job.html", job=report, progress=progress)
