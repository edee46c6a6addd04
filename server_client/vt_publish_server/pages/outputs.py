"""A result's outputs, as the `show_outputs` macro takes them. HTML is only ever framed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from vt_publish import display
from vt_publish.html_tables import html_table
from vt_publish.outputs import Image, Table, Text, Value
from vt_publish.references import Display
from vt_publish_server.models import Made, file_address
from vt_publish_server.pages.rendering import Visit

_VIEWABLE = ("png", "svg", "jpg")
_PIXELS_PER_INCH = 110  # Figures are drawn for print, and look small at a screen's 96.


def shown_outputs(made: Made) -> list[dict[str, Any]]:
    """Pass what `results.viewable` gives, so that each figure has a form for browsers."""
    return list(_shown(made))


def result_cards(visit: Visit, results: list[Made]) -> list[dict[str, Any]]:
    """For the `result_list` macro: each with a picture or a few words. Figures come first."""
    cards = []
    for made in (made for made in results if made.result.outputs):
        name = made.thumbnail or visit.service.results.viewable(visit.visitor, made).thumbnail
        first = made.result.outputs[0]
        text = first.text if isinstance(first, Value) else type(first).__name__.lower()
        picture = name and file_address(made.workflow, name)
        cards.append({"made": made, "picture": picture, "text": text})
    return sorted(cards, key=lambda card: not card["picture"])


def _shown(made: Made) -> Iterator[dict[str, Any]]:
    for number, output in enumerate(made.result.outputs):
        frame = f"/api{made.page}/outputs/{number}.html"
        if isinstance(output, Image):
            yield {
                "frame": frame if output.html else None,
                "picture": _picture(made, output),
                "width": output.width and round(output.width * _PIXELS_PER_INCH),
                "files": _files(made, output),
                "name": next(iter(output.names), ""),
                "problem": output.problem,
            }
        elif isinstance(output, Table):
            table = Markup(html_table(display.lay_out(output, Display())))
            yield {"table": table, "files": {"csv": f"{made.page}/tables/{number}.csv"}}
        elif isinstance(output, Value):
            yield {"value" if len(output.text) < 60 else "text": output.text}
        elif isinstance(output, Text):
            yield {"frame": frame} if output.type == "html" else {"text": output.text}


def _files(made: Made, image: Image) -> dict[str, str]:
    """An address for each format."""
    kinds = {name.partition("@")[0]: sha256 for name, sha256 in sorted(image.files.items())}
    return {kind: file_address(made.workflow, f"{sha256}.{kind}") for kind, sha256 in kinds.items()}


def _picture(made: Made, image: Image) -> str | None:
    files = _files(made, image)
    return next((files[kind] for kind in _VIEWABLE if kind in files), None)
