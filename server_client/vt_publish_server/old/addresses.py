"""The pages that the original's two LaTeX clients call, and its other PHP pages.

The clients probe a page with a bare HEAD, and take any status but 200 for a wrong address. They
download every link that they find in a reply, and hand an error's text to TeX as it is.
"""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from vt_publish.errors import VtError
from vt_publish.sources import vistrails
from vt_publish_server.access import Refusal, status_of
from vt_publish_server.guards import retry_header
from vt_publish_server.old import documents, media
from vt_publish_server.old.callers import Caller, Later, caller_of, given, is_true, settled, wording
from vt_publish_server.web import base_url

_FOLDERS = ("", "/extensions")  # Where the original's site had the pages.
_TEX_ESCAPE = re.compile(rb"(?i)(\\|%5C)(?=%)")  # For getvtl, the client leaves each % as \%.
_HARMLESS = str.maketrans("<>{}\\%#^~", "()()/    ")  # Neither a tag, nor anything to TeX.
_NO_TOKEN = "The old LaTeX clients send no token, so a workflow has to be public for them."


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    caller: Caller
    fields: dict[str, str]  # Of the path and the query, by their names in lower case.

    def text(self, name: str) -> str:
        return given(self.fields.get(name.casefold(), ""))

    def flag(self, name: str) -> bool:
        return is_true(self.text(name))

    def version(self) -> str:
        return self.caller.version(self.text("vt"), self.text("version"), self.text("tag"))

    def address(self, picture: media.Picture) -> str:
        return base_url(self.request) + media.MEDIA + picture.path


Answer = Response | Later[Response]


def routes() -> list[BaseRoute]:
    pages: dict[str, Callable[[Visit], Answer]] = {
        "run_vistrails": _run,
        "download": _download,
        "get_db_vistrail_list": _list,
        "get_vt_xml": _vistrail,
        "get_wf_xml": _workflow,
        "get_wf_pdf": _workflow_pdf,
    }
    generated = {
        "workflows/generate_visualization": _visualization,
        "workflows/generate_pipeline": _pipeline,
        "generate_provenance": _provenance,
    }
    return [
        *(
            _page(
                f"{folder}/{name}.php",
                handler,
                runs=handler is _run,
                fails_with_200=handler is _run,
            )
            for folder in _FOLDERS
            for name, handler in pages.items()
        ),
        *(
            _page(f"/vistrails/{name}_{word}/{{vt}}/", partial(handler, format=format), runs=True)
            for name, handler in generated.items()
            for word, format in (("image", "png"), ("pdf", "pdf"))
        ),
        Route("/vistrails/workflows/details/{wfid}/", _details),
        Route("/vistrails/details/{wfid}/", _details),
    ]


def _page(
    path: str, handler: Callable[[Visit], Answer], *, runs: bool, fails_with_200: bool = False
) -> Route:
    async def serve(request: Request) -> Response:
        query = QueryParams(_TEX_ESCAPE.sub(b"", request.scope["query_string"]))
        fields = {name.casefold(): text for name, text in {**query, **request.path_params}.items()}
        if request.method == "HEAD" and not fields:
            return Response()
        visit = Visit(request, caller_of(request, runs=runs), fields)
        try:
            return await settled(lambda: handler(visit))
        except VtError as error:
            status = 200 if fails_with_200 else status_of(error)
            return PlainTextResponse(_error_text(error), status, retry_header(error))

    return Route(path, serve)


def _error_text(error: VtError) -> str:
    text = f"{error.message}. {_NO_TOKEN}" if status_of(error) == 401 else wording(error)
    printable = "".join(c if c.isprintable() else " " for c in text[:1000].translate(_HARMLESS))
    return f"ERROR: {' '.join(printable.split())}\n"


def _run(visit: Visit) -> Answer:
    caller, wfid, format = visit.caller, visit.text("vt"), "pdf" if visit.flag("pdf") else "png"
    if visit.flag("showtree"):
        return _tags(visit, [media.drawing(caller, wfid, None, format)])
    _check_no_tag_was_lost(visit)
    if visit.flag("showworkflow"):
        return _tags(visit, [media.drawing(caller, wfid, visit.version(), format)])
    answer = partial(_tags, visit)
    return media.figures(
        caller, wfid, visit.version(), format, answer, force=visit.flag("buildalways")
    )


def _check_no_tag_was_lost(visit: Visit) -> None:
    """For `tag=`, the client sends only an empty version. The latest could be the wrong figure."""
    if "version" not in visit.fields or visit.text("version") or visit.text("tag"):
        return
    history = visit.caller.history(visit.text("vt"))
    if any(tag.version != history.head for tag in history.tags.values()):
        tags = (f"{name} is {history.public(tag.version)}" for name, tag in history.tags.items())
        remedy = f"Add version= to the options. The latest is {history.public(history.find())}"
        message = "the request names no version, and this client does not send tag="
        raise Refusal(400, message, f"{', '.join([remedy, *tags])}.")


def _addresses(visit: Visit, pictures: list[media.Picture]) -> list[str]:
    if not pictures:
        raise Refusal(404, "the workflow ran, and made no figure", code="no-image")
    return [visit.address(picture) for picture in pictures]


def _tags(visit: Visit, pictures: list[media.Picture]) -> Response:
    lines = [
        f'<a href="{address}">{picture.name}</a>\n'
        if address.endswith(".pdf")
        else f'<img src="{address}" alt="{picture.name}" />\n'
        for picture, address in zip(
            pictures, map(html.escape, _addresses(visit, pictures)), strict=True
        )
    ]
    return HTMLResponse("".join(lines))


def _download(visit: Visit) -> Response:
    """A .vtl. The figure showed `version`, so here that beats `tag`."""
    caller, wfid, asked = visit.caller, visit.text("getvt"), visit.text("version")
    workflow, tag = caller.workflow(wfid), visit.text("tag")
    version = caller.version(wfid, asked, "" if asked else tag)
    is_pipeline = documents.is_pipeline(caller.history(wfid))
    if not is_pipeline and "text/html" in visit.request.headers.get("accept", ""):
        return RedirectResponse(f"{workflow.page}?version={version}", 302)  # A reader clicked.
    attributes: dict[str, object] = {
        "database": visit.text("db"),
        "host": visit.text("host"),
        "port": visit.text("port") or "3306",
        "vtid": workflow.id,
        **{name: visit.flag(name) for name in ("execute", "showSpreadsheetOnly", "forceDB")},
    }
    embeds, whole = is_pipeline and visit.flag("embedWorkflow"), visit.flag("includeFullTree")
    if not embeds or whole or visit.flag("forceDB"):  # A version on its own has another number.
        attributes |= {"version": version if asked or tag else "", "tag": tag}
    content = None
    if embeds and whole:
        content = documents.bundle(caller, wfid)
    elif embeds:
        content = documents.one_version_xml(caller, wfid, version)
    stem = re.sub(r"(?a)\W+", "_", workflow.name)
    headers = {
        "Content-Type": "text/vistrails",
        "Content-Disposition": f"attachment;filename={stem}_{version}.vtl",
    }
    return Response(vistrails.write_link(attributes, content), headers=headers)


def _list(visit: Visit) -> Response:
    return _xml(documents.rows_xml(visit.caller))


def _vistrail(visit: Visit) -> Response:
    return _xml(documents.vistrail_xml(visit.caller, visit.text("vt")))


def _workflow(visit: Visit) -> Response:
    return _xml(documents.workflow_xml(visit.caller, visit.text("vt"), visit.version()))


def _xml(content: bytes) -> Response:
    return Response(content, media_type="text/xml")


def _workflow_pdf(visit: Visit) -> Response:
    return _commas(visit, [media.drawing(visit.caller, visit.text("vt"), visit.version(), "pdf")])


def _commas(visit: Visit, pictures: list[media.Picture]) -> Response:
    return PlainTextResponse(",".join(_addresses(visit, pictures)))


def _visualization(visit: Visit, format: str) -> Answer:
    return media.figures(visit.caller, visit.text("vt"), "", format, partial(_commas, visit))


def _pipeline(visit: Visit, format: str) -> Answer:
    return _commas(visit, [media.drawing(visit.caller, visit.text("vt"), "", format)])


def _provenance(visit: Visit, format: str) -> Answer:
    return _commas(visit, [media.drawing(visit.caller, visit.text("vt"), None, format)])


def _details(request: Request) -> Response:
    """The same for every id. The page that it leads to says what the visitor may know."""
    return RedirectResponse(f"/workflows/{quote(request.path_params['wfid'], safe='')}", 302)
