"""Starting a run from a form, following it, and cancelling it.

The page's script asks for JSON and shows progress beside the form. Without the script, the same
addresses give a page that reloads itself.
"""

from __future__ import annotations

from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute

from vt_publish_server.service.queue import Job
from vt_publish_server.pages.controls import typed_values
from vt_publish_server.pages.rendering import Visit, address, page, see

_STATES = {"queued": "Waiting for its turn…", "running": "Running…", "done": "Done."}
_ENDINGS = {
    "cancelled": "The run was cancelled.",
    "interrupted": "The server stopped during the run. Run it again.",
}
_LOG_LENGTH = 4000


def routes() -> list[BaseRoute]:
    return [
        page("/workflows/{wfid}/runs", _start, "POST"),
        page("/jobs/{job}", _follow),
        page("/jobs/{job}/cancel", _cancel, "POST"),
    ]


def _start(visit: Visit) -> Response:
    service, visitor, wfid = visit.service, visit.visitor, visit.path["wfid"]
    version = visit.text("version") or None
    names = ("output", "cell", "workflow", "args", "showworkflow", "showtree")
    options = {name: text for name in names if (text := visit.text(name).strip())}
    parameters = service.workflows.parameters(visitor, wfid, version, options.get("workflow"))
    params = typed_values(visit, parameters)
    reference = service.jobs.ask(visitor, wfid, version=version, params=params, **options)
    job = service.jobs.start(visitor, [reference])
    return _progress(visit, job) if visit.wants_json else see(_address(visit, job))


def _follow(visit: Visit) -> Response:
    return _progress(visit, visit.service.jobs.get(visit.visitor, visit.path["job"]))


def _cancel(visit: Visit) -> Response:
    job = visit.service.jobs.get(visit.visitor, visit.path["job"])
    visit.service.jobs.cancel(visit.visitor, job.id)
    return _progress(visit, job) if visit.wants_json else see(_address(visit, job))


def _address(visit: Visit, job: Job, ending: str = "") -> str:
    return address(f"/jobs/{job.id}{ending}", next=visit.onward(""))


def _progress(visit: Visit, job: Job) -> Response:
    """With `next`, a finished run leads there, and not to its result's own page."""
    report = job.to_json()
    state = report["state"]
    result = next((item for item in report["results"] if item["result"]), None)
    error = None if state in _ENDINGS else report["error"]
    target = None
    if state == "done" and result and not error:
        onward = visit.onward("")
        target = address(onward, result=result["result"]) if onward else result["link"]
    progress = {
        "status": "" if error else (_STATES | _ENDINGS).get(state, ""),
        "active": state in ("queued", "running"),
        "log": "\n".join(report["progress"])[-_LOG_LENGTH:],
        "error": error,
        "next": target,
        "follow": _address(visit, job),
        "cancel": _address(visit, job, "/cancel"),
    }
    if visit.wants_json:
        return JSONResponse(progress, headers={"Cache-Control": "no-store"})
    return see(target) if target else visit.render("job.html", job=report, progress=progress)
