"""What the page is told of a cell: its labels, and its outputs or its error."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from vt_publish.errors import VtError
from vt_publish.outputs import Image
from vt_publish_server.access import Visitor
from vt_publish_server.models import Made
from vt_publish_server.pages.outputs import shown_outputs
from vt_publish_server.service import Service
from vt_publish_server.service.spreadsheet.cells import Answer
from vt_publish_server.service.spreadsheet.offers import Offer


def view(service: Service, visitor: Visitor, answer: Answer) -> dict[str, Any]:
    offer, made, error = answer.offer, answer.made, answer.error
    found: dict[str, Any] = {}
    if offer is not None:
        history = offer.history
        found |= {
            "name": offer.workflow.name,
            "version": str(history.public(offer.version)),
            "tags": history.tags_of(offer.version),
            "is_older": offer.version != history.head and not history.is_vistrail,
        }
    if offer is not None and made is not None:
        try:
            outputs = _outputs(service, visitor, offer, made)
            name = made.page.rpartition("/")[2]  # By which the result can be fetched again.
            found |= {"result": name, "link": made.page, "outputs": outputs}
        except VtError as failure:  # The workflow was removed meanwhile.
            error = failure
    if error is not None:
        found["error"] = {**error.to_json(), **({} if service.local else {"location": None})}
    return found


def _outputs(service: Service, visitor: Visitor, offer: Offer, made: Made) -> list[dict[str, Any]]:
    shown = shown_outputs(made)
    for item, output in zip(shown, made.result.outputs, strict=True):
        if isinstance(output, Image):
            item["place"] = output.cell
            if output.module in offer.views and "png" in output.files:
                item["camera"] = _camera(service, visitor, made, output)
    return shown


def _camera(service: Service, visitor: Visitor, made: Made, image: Image) -> dict[str, Any] | None:
    """A VTK cell notes in its picture which camera it used."""
    from PIL import Image as Pillow

    path = service.results.file(visitor, made.workflow, f"{image.files['png']}.png")
    with contextlib.suppress(OSError, KeyError, ValueError), Pillow.open(path) as picture:
        camera = {**json.loads(picture.info["camera"]), "module": image.module}
        json.dumps(camera, allow_nan=False)
        return camera
    return None
