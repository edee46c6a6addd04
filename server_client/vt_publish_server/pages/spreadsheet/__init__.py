"""The spreadsheet's page, and the fields of its dialogs. Its script fills it, through the API."""

from __future__ import annotations

import contextlib
import json

from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish.errors import VtError
from vt_publish_server.access import Refusal
from vt_publish_server.pages.controls import Control, controls
from vt_publish_server.pages.rendering import Visit, page
from vt_publish_server.schemas import array, check
from vt_publish_server.service.spreadsheet.offers import ASKED, Asked, is_camera, offer


def routes() -> list[BaseRoute]:
    return [page("/spreadsheet", _spreadsheet), page("/spreadsheet/fields", _fields, "POST")]


def _spreadsheet(visit: Visit) -> Response:
    if visit.service.local:
        visit.visitor.require("read")
    return visit.render("spreadsheet/page.html")


def _fields(visit: Visit) -> Response:
    """A control for each parameter that any of these cells has, with its value in the first.

    A port is named by its module's id, which means nothing in another workflow.
    """
    cells, fields, labels, names = _cells(visit), dict[str, Control](), dict[str, str](), []
    is_one_workflow = len({asked.wfid for asked in cells}) == 1
    for asked in cells:
        found, literals = offer(visit.service, visit.visitor, asked), dict[str, str]()
        for name, text in asked.params.items():
            with contextlib.suppress(VtError):  # Its default shows, for the visitor to mend it.
                literals |= found.literals({name: text})
        for item in controls(list(found.parameters.values()), literals):
            name = item.parameter.name
            if not is_camera(name) and (is_one_workflow or name not in found.labels):
                fields.setdefault(name, item)
        labels |= found.labels
        names.append(list(found.parameters))
    named = [item for name, item in fields.items() if name not in labels]
    ports = [item for name, item in fields.items() if name in labels]
    return visit.render(
        "spreadsheet/fields.html", named=named, ports=ports, labels=labels, names=names
    )


def _cells(visit: Visit) -> list[Asked]:
    try:
        data = json.loads(visit.text("cells"))
    except (ValueError, RecursionError):
        raise Refusal(400, "cells must be JSON") from None
    check(data, array(ASKED, 200))
    return [Asked(**item) for item in data]
