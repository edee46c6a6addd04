"""The gallery of workflows, and adding one to it."""

from __future__ import annotations

from starlette.datastructures import UploadFile
from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish.errors import VtError
from vt_publish_server.access import status_of
from vt_publish_server.pages.documents import opened_documents
from vt_publish_server.pages.rendering import Visit, page, see


def routes() -> list[BaseRoute]:
    return [page("/", _gallery), page("/upload", _form), page("/upload", _upload, "POST")]


def _gallery(visit: Visit) -> Response:
    query, after = visit.text("q").strip(), visit.text("after") or None
    found = visit.service.workflows.search(visit.visitor, query, after=after)
    documents = opened_documents(visit)
    return visit.render("gallery.html", found=found, query=query, after=after, documents=documents)


def _form(visit: Visit) -> Response:
    visit.visitor.require("publish")
    return visit.render("upload.html")


def _upload(visit: Visit) -> Response:
    visit.visitor.require("publish")
    file = visit.form.get("file")
    try:
        if not isinstance(file, UploadFile) or not file.filename:
            raise VtError("no file was chosen", "request", "Choose one, and upload again.")
        workflow = visit.service.publishing.upload(
            visit.visitor,
            file.filename,
            file.file.read(),
            name=visit.text("name").strip() or None,
            public=bool(visit.text("public")) or None,
            description=visit.text("description").strip() or None,
        )
    except VtError as error:
        return visit.render("upload.html", status=status_of(error), error=error)
    return see(workflow.page)
