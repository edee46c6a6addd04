"""The local pages of `vt-publish open DOC`: a document's results, and choosing another for one.

The server knows no kind of document. `open` hands it a command that lists and rewrites one.
"""

from __future__ import annotations

import contextlib
import json
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route

from vt_publish.errors import VtError
from vt_publish.literals import literal
from vt_publish.results import digest
from vt_publish_server.access import Refusal
from vt_publish_server.models import Parameter, Workflow, file_address
from vt_publish_server.pages.controls import controls, typed_values
from vt_publish_server.pages.outputs import shown_outputs
from vt_publish_server.pages.rendering import Visit, address, page, see
from vt_publish_server.pages.runs import start_run
from vt_publish_server.pages.snippets import portable
from vt_publish_server.pages.workflows import version_tree
from vt_publish_server.streams import read_json
from vt_publish_server.web import service_of, visitor_of

_ENTRY = "/documents/{key}/{number:int}"


@dataclass(slots=True)
class Document:
    path: str
    command: list[str]
    environ: dict[str, str] = field(repr=False)
    listing: dict[str, Any] = field(default_factory=dict)  # As last shown.

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def page(self) -> str:
        return f"/documents/{digest(self.path)}"

    def call(self, choice: dict[str, Any] | None = None) -> dict[str, Any]:
        done = subprocess.run(
            self.command,
            input=json.dumps(choice).encode(),
            env=self.environ,
            cwd=Path(self.path).anchor,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            detail = done.stderr.decode(errors="replace")[-2000:]
            raise VtError(f"{self.name} could not be read", "internal", detail=detail)
        reply: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
        if "error" in reply:
            raise VtError.from_json(reply["error"])
        return reply


_documents: dict[str, Document] = {}  # By page. A local server has one project and one user.


def routes() -> list[BaseRoute]:
    return [
        Route("/documents", _receive, methods=["POST"]),
        page("/sources", _source),
        page("/documents/{key}", _list),
        page(_ENTRY, _choose),
        page(_ENTRY, _write, "POST"),
        page(f"{_ENTRY}/preview", _preview, "POST"),
        page(f"{_ENTRY}/picture", _picture),
    ]


def opened_documents(visit: Visit) -> list[Document]:
    return [] if visit.visitor.anonymous else list(_documents.values())


async def _receive(request: Request) -> Response:
    if not service_of(request).local:
        raise Refusal(404, "there is no such page")
    visitor_of(request).require("publish")
    document = await read_json(request, lambda data: Document(**data))
    _documents[document.page] = document
    return JSONResponse({"page": document.page})


def _document(visit: Visit) -> Document:
    visit.visitor.require("publish")
    if (document := _documents.get(f"/documents/{visit.path['key']}")) is None:
        raise Refusal(404, "no such document is open", "Open it with: vt-publish open DOC")
    return document


def _entry(visit: Visit, document: Document) -> dict[str, Any]:
    document.listing = document.listing or document.call()
    for entry in document.listing["entries"]:
        if entry["number"] == visit.path["number"]:
            return dict(entry)
    raise Refusal(404, f"{document.name} has no such result")


def _workflow(visit: Visit, name: str | None) -> Workflow | None:
    """None for one that is on a shared server, or that has never run."""
    try:
        return _local(visit, name) if name and not name.isdecimal() else None
    except Refusal:
        return None


def _source(visit: Visit) -> Response:
    return see(_local(visit, visit.text("name")).page)


def _local(visit: Visit, name: str) -> Workflow:
    return visit.service.workflows.get(visit.visitor, name)


def _list(visit: Visit) -> Response:
    document = _document(visit)
    document.listing = document.call()
    entries = [_with_addresses(visit, document, entry) for entry in document.listing["entries"]]
    return visit.render("document.html", document=document, entries=entries)


def _with_addresses(visit: Visit, document: Document, entry: dict[str, Any]) -> dict[str, Any]:
    """A paper keeps its figures as PDF, for which the run may have a form that browsers show."""
    results, link, image = visit.service.results, entry["link"], None
    if entry["picture"] and not entry["picture"].endswith(".pdf"):
        image = address(f"{document.page}/{entry['number']}/picture", result=entry["result"])
    with contextlib.suppress(Refusal):
        made = results.viewable(visit.visitor, results.find(visit.visitor, entry["result"] or ""))
        link = made.page
        image = image or (made.thumbnail and file_address(made.workflow, made.thumbnail))
    return {**entry, "link": link, "image": image}


def _picture(visit: Visit) -> Response:
    path = Path(_entry(visit, _document(visit))["picture"] or "")
    if not path.is_file():
        raise Refusal(404, "the result has no picture")
    return FileResponse(path, headers={"Content-Security-Policy": "sandbox"})


def _parameters(
    visit: Visit, entry: dict[str, Any], workflow: Workflow | None, version: str | None
) -> tuple[list[Parameter], list[Parameter]]:
    """The version's own, and those that only the document names."""
    flow, workflows = entry["options"].get("workflow"), visit.service.workflows
    own = workflows.parameters(visit.visitor, workflow.id, version, flow) if workflow else []
    others = entry["params"].keys() - {item.name for item in own}
    return own, [Parameter(name=name, type="literal", settable=True) for name in sorted(others)]


def _choose(visit: Visit) -> Response:
    document, service = _document(visit), visit.service
    entry = _entry(visit, document)
    workflow, version, literals = _workflow(visit, entry["source"]), None, entry["params"]
    context: dict[str, Any] = {}
    if workflow:
        history = service.workflows.history(visit.visitor, workflow.id)
        try:
            current = history.find(entry["version"], tag=entry["tag"])
        except VtError:  # Choosing another is the way to mend that.
            current = None
        version = history.find(visit.text("version") or current)
        tree = version_tree(visit, workflow, history, version)
        context = {"history": history, "version": version, "current": current, "tree": tree}
        if visit.text("result"):
            made = service.results.get(visit.visitor, workflow.id, visit.text("result"))
            literals = made.result.params
            context["preview"] = shown_outputs(service.results.viewable(visit.visitor, made))
    own, others = _parameters(visit, entry, workflow, version)
    return visit.render(
        "choice.html",
        document=document,
        entry=_with_addresses(visit, document, entry),
        workflow=workflow,
        controls=controls([*own, *others], literals),
        **context,
    )


def _preview(visit: Visit) -> Response:
    """Run what the form says, and come back to the form with the result."""
    document = _document(visit)
    entry = _entry(visit, document)
    workflow = _local(visit, entry["source"] or "")
    options = {**entry["options"], "args": shlex.join(entry["args"])}
    chosen = {name: visit.text(name) for name in ("version", "pin")}
    onward = address(f"{document.page}/{entry['number']}", **chosen)
    return start_run(visit, workflow.id, options, onward)


def _write(visit: Visit) -> Response:
    document = _document(visit)
    entry = _entry(visit, document)
    workflow, version = _workflow(visit, entry["source"]), visit.text("version").strip() or None
    own, others = _parameters(visit, entry, workflow, version)
    params = {name: literal(text) for name, text in typed_values(visit, others).items()}
    if workflow:
        values, flow = typed_values(visit, own, entry["params"]), entry["options"].get("workflow")
        options = {"workflow": flow} if flow else {}
        asked = visit.service.jobs.ask(
            visit.visitor, workflow.id, version=version, params=values, **options
        )
        params |= dict(asked.params)
    pin, _, tag = visit.text("pin").partition(":")
    if not workflow and version and version == entry["tag"]:  # One field takes either.
        pin, tag = "tag", version
    choice = {
        "number": entry["number"],
        "mark": visit.text("mark"),
        "version": version if pin == "version" else None,
        "tag": tag or None,
        "params": {name: portable(text) for name, text in params.items()},
    }
    document.call(choice)
    target = f"{address(document.page, written=entry['number'])}#result-{entry['number']}"
    return JSONResponse({"next": target}) if visit.wants_json else see(target)
