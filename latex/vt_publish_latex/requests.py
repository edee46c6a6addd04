"""What TeX reports of a pass, and the references that it stands for.

vistrails.sty writes records of `name text` lines, each opened by `begin KIND`. TeX alone makes
the keys, so they mean the same when there is no Python to ask.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from vt_publish.errors import Location, VtError
from vt_publish.references import Kind, Reference, make_reference

GRAPHICS_OPTIONS = ("scale", "angle", "trim", "page", "clip", "keepaspectratio")
_SWITCHES = ("latex", "long")
_KINDS: dict[str, Kind] = {"source": "source", "cell": "cell", "figure": "figure"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """One use of \\vistrail, \\vtvalue, \\vtset or a code environment.

    A value's kind is "value" where it stands, "moved" in the auxiliary file that this pass wrote,
    and "echo" when read back from an earlier pass's.
    """

    kind: str
    token: str = ""  # An echo, as it stands in its file.
    key: str = ""  # Covers what decides the result.
    variant: str = ""  # Covers the display options that we apply.
    alias: str = ""  # Covers the text exactly as written.
    chain: str = ""  # For the document's own code: "SESSION/KEY" of the cell before it.
    options: str = ""
    expression: str = ""
    code: tuple[str, ...] = ()
    file: str = ""  # Empty for the main file.
    line: int = 0  # The last line that TeX had read.
    frame: str = ""  # "LINE FILE" where the latest beamer frame ended.
    context: str = ""  # Or "preamble", "math", "box", "column", "page".
    width: str = ""  # Of the line.
    stamp: str = ""  # Of the stored entry that TeX used.

    @property
    def entry(self) -> tuple[str, str]:
        return self.key, self.variant

    @property
    def steers(self) -> bool:
        """Whether its result can decide what else TeX comes to read."""
        return self.kind == "set" or "latex" in self.options.casefold()


@dataclass(frozen=True, slots=True)
class Reading:
    """One pass over a document."""

    text: str = ""
    requests: tuple[Request, ...] = ()
    refused: tuple[Request, ...] = ()  # Code environments that TeX could not read verbatim.
    chapters: dict[str, str] = field(default_factory=dict)  # The state after each \include.
    skipped: dict[str, str] = field(default_factory=dict)  # The same, as the index gave it.
    unread: tuple[str, ...] = ()  # The names of those skipped.
    settings: dict[str, str] = field(default_factory=dict)
    complete: bool = False

    def wanted(self) -> list[Request]:
        """Each request once, in document order, with every value after the cell it is bound to."""
        first: dict[str, Request] = {}
        for kinds in (("source", "cell", "figure", "value", "set"), ("moved",)):
            for request in self.requests:
                if request.kind in kinds:
                    first.setdefault(request.alias, request)
        order: list[list[Request]] = [[]]
        after = {"": order[0]}
        current: dict[str, str] = {}
        for request in first.values():
            session, _, cell = request.chain.partition("/")
            if cell != current.get(session, ""):  # A running head or a list has brought it here.
                after.get(cell, []).append(request)
                continue
            if request.kind == "cell":
                current[session] = request.key
                order.append(after.setdefault(request.key, []))
            order[-1].append(request)
        return [request for requests in order for request in requests]

    def gist(self) -> tuple[object, ...]:
        """Equal for two passes that ask for the same."""
        asked = [(item.alias, item.code, item.context) for item in self.wanted()]
        return asked, self.chapters, list(self.skipped), self.settings, self.refused


def parse_reading(text: str) -> Reading:
    requests: list[Request] = []
    refused: list[Request] = []
    complete = False
    states: dict[str, dict[str, str]] = {"chapter": {}, "skipped": {}}
    settings: dict[str, str] = {}
    unread = []
    for record in f"\n{text}".split("\nbegin ")[1:]:
        kind, *lines = record.rstrip("\n").split("\n")
        pairs = [line.partition(" ")[::2] for line in lines]
        fields = dict(pairs)
        if kind in ("reference", "refused"):
            code = tuple(line for name, line in pairs if name == "code")
            fields.pop("code", None)
            line = int(fields.pop("line", 0))
            request = Request(**{"kind": "", **fields}, code=code, line=line)
            (requests if kind == "reference" else refused).append(request)
        elif kind in states:
            states[kind][fields["key"]] = fields["state"]
            unread += [fields["name"]] * (kind == "skipped")
        elif kind == "settings":
            settings = fields
        complete = kind == "end"
    return Reading(
        text,
        tuple(requests),
        tuple(refused),
        states["chapter"],
        states["skipped"],
        tuple(unread),
        settings,
        complete,
    )


def confirm_echoes(report: str, written: Iterable[Path]) -> str:
    """Count the echoes that this pass wrote again, such as revtex's footnotes among references."""
    echo = re.compile(r"^kind echo\ntoken (.+)$", re.MULTILINE)
    if not echo.search(report):
        return report
    text = b"".join(path.read_bytes() for path in written if path.is_file())
    return echo.sub(lambda found: "kind moved" if found[1].encode() in text else found[0], report)


def unescape(text: str) -> str:
    r"""What the author means by `\%`, `\_` and their like. TeX also doubles each `#` it writes."""
    return re.sub(r"\\([%#&$_{}])|(#)#", lambda found: found[1] or found[2], text)


def switch(reference: Reference, name: str) -> bool | None:
    """One of our own yes-or-no options, or None if it is not given."""
    value = dict(reference.display.extra).get(name)
    return (
        None if value is None else value.strip("{ }").casefold() not in ("false", "no", "off", "0")
    )


def is_shouted(request: Request) -> bool:
    """Whether it may be a value that TeX has put into capitals."""
    return request.kind in ("value", "moved") and (request.options + request.expression).isupper()


def as_typed(request: Request, document: Path) -> Request:
    r"""Undo the \uppercase of a class's headings, which changes a value before we can see it."""
    if not is_shouted(request):
        return request
    options, expression = (
        r"\s*".join(map(re.escape, text.split())) for text in (request.options, request.expression)
    )
    call = re.compile(rf"\\vtvalue\s*\[?\s*({options})\s*\]?\s*\{{\s*({expression})\s*\}}", re.I)
    for path in (_source(document, request.file), document):
        with contextlib.suppress(OSError):
            spellings = set(call.findall(path.read_text(encoding="utf-8", errors="replace")))
            if len(spellings) == 1:
                options, expression = spellings.pop()
                return replace(request, options=options, expression=expression)
            if spellings:
                break
    return request


def to_reference(request: Request, document: Path, main: str = "") -> Reference:
    """A subfile on its own names its `main` file, from which paths start."""
    request = as_typed(request, document)
    origin = locate(request, document)
    code = dedent(request.code) if request.code else unescape(request.expression)
    if re.search("[\udc80-\udcff]", code + request.options):
        raise VtError("the file is not UTF-8", "encoding", "Save it as UTF-8.", origin)
    reference = make_reference(
        unescape(request.options),
        origin=origin,
        folder=Path(os.path.normpath((document.parent / main).parent)) if main else document.parent,
        kind=_KINDS.get(request.kind, "value"),
        code=code,
        code_line=origin.line and origin.line + bool(request.code),
        extra=(*GRAPHICS_OPTIONS, *_SWITCHES),
    )
    if request.kind == "cell" and request.context == "preamble" and not switch(reference, "latex"):
        return replace(reference, display=replace(reference.display, show="none"))
    return reference


def refusal(request: Request, document: Path) -> VtError:
    name = f"vt{request.kind}"
    return VtError(
        f"TeX cannot read the code of this {name} as it is written",
        "not-verbatim",
        "In beamer, write \\begin{frame}[fragile]. Elsewhere, start the code on a new line,\n"
        f"and take {name} out of the argument of any command.",
        locate(request, document),
    )


def dedent(lines: Iterable[str]) -> str:
    """Remove the margin of the first line of code. Comments may stand further left."""
    lines = list(lines)
    first = next((line for line in lines if line.strip() and line.strip()[0] != "#"), "")
    margin = first[: len(first) - len(first.lstrip(" \t"))]
    return "\n".join(line.removeprefix(margin) for line in lines)


def locate(request: Request, document: Path) -> Location:
    """Where the author wrote it. For a code environment, the line before its code."""
    if request.kind == "moved":
        return Location(str(document))
    if not request.file.endswith(".vrb"):
        line = request.line - (
            len(request.code) + 1 if request.kind in ("cell", "figure") and request.key else 0
        )
        return Location(str(_source(document, request.file)), line)
    # beamer reads a fragile frame from a copy, whose last line is the one before \end{frame}.
    end, _, name = request.frame.partition(" ")
    path, line = _source(document, name), int(end or 1)
    clue = request.code or (request.expression or request.options.partition("\\")[0],)
    with contextlib.suppress(OSError):
        lines = path.read_text(encoding="utf-8", errors="replace").split("\n")[:line]
        for at in reversed(range(len(lines) - len(clue) + 1)):
            if all(piece.strip() in lines[at + step] for step, piece in enumerate(clue)):
                return Location(str(path), at + (not request.code))
    return Location(str(path), line)


def _source(document: Path, name: str) -> Path:
    return document.parent / name if name else document
