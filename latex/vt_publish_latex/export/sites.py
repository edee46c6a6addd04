"""Pairing the commands found in the source with the requests that TeX reported for them."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from vt_publish.answers import Answer
from vt_publish.errors import Location, VtError
from vt_publish_latex.export.scanning import Site
from vt_publish_latex.paper import Results
from vt_publish_latex.requests import Request, as_typed, locate, unescape

_KINDS = {"vistrail": "source", "crowdlabs": "source", "vtvalue": "value", "vtset": "set"}


def spelling(options: str, expression: str) -> str:
    """The same for a reference as typed and as TeX reports it, unless it holds a macro."""
    return re.sub(r"\s", "", unescape(f"{options}|{expression}"))


def has_macro(site: Site) -> bool:
    text = site.options + (site.argument if site.name != "vistrail" else "")
    return bool(re.search(r"(?<!\\)#\d|\\(?!(line|text|column)(width|height)\b)[a-zA-Z@]", text))


class Pairing:
    def __init__(self, document: Path, results: Results) -> None:
        self.document = document
        self.answers: dict[str, Answer] = {item.alias: answer for item, answer in results.answers}
        self.requests = [
            request
            for request in results.reading.requests
            if request.alias in self.answers and request.kind != "echo"
        ]
        self._by_place: dict[Location, list[Request]] = defaultdict(list)
        self._by_text: dict[tuple[str, str], list[Request]] = defaultdict(list)
        for request in self.requests:
            self._by_place[locate(request, document)].append(request)
            if request.kind not in ("cell", "figure"):
                self._by_text[self.text_of(request)].append(request)

    def text_of(self, request: Request) -> tuple[str, str]:
        request = as_typed(request, self.document)
        kind = "value" if request.kind == "moved" else request.kind
        return kind, spelling(request.options, request.expression)

    def by_place(self, site: Site, path: Path) -> Request | None:
        """For a command that TeX reports on its own line. None if TeX never came to it."""
        kind = _KINDS.get(site.name) or site.name.removeprefix("vt")
        place = Location(str(path), site.line)
        found = [request for request in self._by_place[place] if request.kind == kind]
        if len({request.entry for request in found}) > 1:
            raise ambiguous(site, path)
        return found[0] if found else None

    def by_text(self, site: Site, path: Path) -> list[Request]:
        """The requests with this command's text, the likeliest first.

        TeX reports a command in an argument where that argument ends, so never before its line.
        """
        expression = "" if site.name == "vistrail" else site.argument
        found = self._by_text[_KINDS[site.name], spelling(site.options, expression)]

        def distance(request: Request) -> tuple[bool, int]:
            place = locate(request, self.document)
            ahead = (place.line or 0) - site.line
            return (False, ahead) if place.file == str(path) and ahead >= 0 else (True, 0)

        return sorted(found, key=distance) if len(found) > 1 else found


def not_found(request: Request, document: Path) -> VtError:
    return VtError(
        "the export cannot find this reference in the source",
        "export",
        "Write it out in full, not through an environment or a \\let of your own.",
        locate(request, document),
    )


def ambiguous(site: Site, path: Path) -> VtError:
    return VtError(
        f"this {site.name} has several results, so no one text can replace it",
        "export",
        "Write it out at each place where it is used, or export with --to overleaf.",
        Location(str(path), site.line),
    )
