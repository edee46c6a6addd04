"""Figures and drawings, and the addresses under /media/ at which old callers fetch them.

A client saves a download under the last part of its address, and shows every file in the folder.
So that part says which figure it is and nothing of its content: a newer one replaces the older.
"""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from vt_publish.answers import Target
from vt_publish.images import on_white
from vt_publish_client import parts
from vt_publish_server.access import Refusal
from vt_publish_server.old.callers import Caller, Later, caller_of
from vt_publish_server.service.jobs import made_by
from vt_publish_server.service.rates import turn
from vt_publish_server.web import content_response, file_response

T = TypeVar("T")

MEDIA = "/media/"

_PAPER = Target(formats=("png", "jpg", "pdf"), pages=False)
_converting = threading.Semaphore(2)


def routes() -> list[BaseRoute]:
    return [
        Route(MEDIA + "figures/{wfid}/{file}/{name}.{format}", _stored),
        Route(MEDIA + "workflows/graph_{wfid}_{version}.{format}", _drawn),
        Route(MEDIA + "vistrails/graph_{wfid}.{format}", _drawn),
    ]


@dataclass(frozen=True, slots=True)
class Picture:
    path: str  # Under MEDIA.
    read: Callable[[], bytes]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def stored_picture(
    caller: Caller, wfid: int, file: str, stem: str, *, pdf: bool = False
) -> Picture:
    """`file` is a result's file, by its name in the store. With `pdf`, its address gives a PDF."""
    return Picture(
        f"figures/{wfid}/{file}/{stem}.{'pdf' if pdf else file.partition('.')[2]}",
        lambda: caller.service.results.file(caller.visitor, wfid, file).read_bytes(),
    )


def drawing(caller: Caller, wfid: str, version: str | None, format: str) -> Picture:
    """A version's pipeline. For None, the version tree."""
    number = caller.workflow(wfid).id
    path = f"vistrails/graph_{number}.{format}"
    if version is not None:
        version = caller.version(wfid, version)
        path = f"workflows/graph_{number}_{version}.{format}"
    content = caller.service.workflows.drawing(
        caller.visitor, number, version, tree=version is None, format=format
    )
    return Picture(path, lambda: content)


def figures(
    caller: Caller,
    wfid: str,
    version: str,
    format: str,
    answer: Callable[[list[Picture]], T],
    *,
    force: bool = False,
    aliases: Mapping[str, str] | None = None,
) -> Later[T]:
    """Run a version if it is stale, and `answer` with its figures. Unknown aliases are ignored."""
    service, visitor = caller.service, caller.visitor
    version, params = caller.version(wfid, version), {}
    if aliases:
        known = {item.name for item in service.workflows.parameters(visitor, wfid, version)}
        params = {name: text for name, text in aliases.items() if name in known}
    reference = service.jobs.ask(visitor, wfid, version=version, params=params, format=format)
    job = service.jobs.start(visitor, [reference], _PAPER, force=force)

    def collect() -> T:
        made = made_by(job)
        files = [
            names[parts.required_rendition(image, reference, _PAPER)]
            for image, names in zip(parts.images(made.result.outputs), made.pictures, strict=True)
        ]
        return answer(
            [
                stored_picture(
                    caller, made.workflow, file, f"figure-{place:03}", pdf=format == "pdf"
                )
                for place, file in enumerate(files, 1)
            ]
        )

    return Later(job, collect)


def _stored(request: Request) -> Response:
    caller, asked = caller_of(request), request.path_params
    path = caller.service.results.file(caller.visitor, asked["wfid"], asked["file"])
    sha256, _, format = asked["file"].partition(".")
    if asked["format"] == "pdf" and format in ("png", "jpg"):
        with turn(caller.visitor, _converting):
            return file_response(request, _as_pdf(path), f"{sha256}.pdf", lasting=True)
    return file_response(request, path, asked["file"], lasting=True)


def _as_pdf(bitmap: Path) -> bytes:
    """A VTK scene is only a bitmap, and the original gave it as a PDF all the same."""
    from PIL import Image

    content = io.BytesIO()
    with Image.open(bitmap) as image:
        page = on_white(image)
        dpi = image.info.get("dpi", (72,))[0] or 72
    page.save(
        content, "PDF", resolution=dpi, quality=95, subsampling=0, creationDate=None, modDate=None
    )
    return content.getvalue()


def _drawn(request: Request) -> Response:
    asked = request.path_params
    if (format := asked["format"]) not in ("png", "pdf"):
        raise Refusal(404, "a drawing here is png or pdf")
    content = drawing(caller_of(request), asked["wfid"], asked.get("version"), format).read()
    return content_response(request, content, format)
