"""A result as it was found in a published file. Anyone may have written any of it.

`Label` is the checked form of what `labels.label_of` writes.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
from msgspec import Meta

from vt_publish import labels
from vt_publish.answers import Target
from vt_publish.errors import VtError
from vt_publish.image_labels import format_of
from vt_publish.memo import per_object
from vt_publish.references import EVERYTHING, FIGURES, MAX_DPI, Display
from vt_publish.workflows.versions import public_version

MOST_RESULTS = 100_000
_LARGEST_FILE = 1 << 30
_LONGEST_LABEL = 16 << 20

_Name = Annotated[str, Meta(max_length=4096)]


class Read(msgspec.Struct, frozen=True):
    path: _Name
    sha256: Annotated[str, Meta(max_length=64)]


class Point(msgspec.Struct, frozen=True):
    """One cell of a sweep's grid. It has no result if it failed."""

    params: dict[_Name, Any]
    version: _Name | int | None
    result: _Name | None


class Label(msgspec.Struct, frozen=True, kw_only=True):
    result: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    workflow: _Name
    version: _Name | int
    params: dict[_Name, Any]
    inputs: tuple[Read, ...]
    packages: dict[_Name, _Name]
    shows: Literal["figure", "table", "value", "output"]
    more_inputs: Annotated[int, Meta(ge=1)] | None = None  # How many are not listed.
    wfid: int | None = None
    number: int | None = None
    sweep: str = ""
    points: tuple[Point, ...] = ()
    cell: _Name | None = None
    flow: _Name | None = None
    selection: _Name = ""
    args: tuple[str, ...] = ()
    spec: _Name = ""
    image: Literal["pdf", "png", "svg", "jpg"] | None = None
    dpi: Annotated[int, Meta(ge=1, le=MAX_DPI)] | None = None
    columns: tuple[str, ...] | None = None
    index: bool | None = None
    formats: tuple[tuple[str, _Name], ...] = ()
    na: str | None = None
    picture: Annotated[int, Meta(ge=0)] | None = None

    @property
    def display(self) -> Display:
        same = {name: getattr(self, name) for name in ("spec", "dpi", "columns", "index", "na")}
        return Display(format=self.image, formats=self.formats, **same)

    @property
    def title(self) -> str:
        """As in "value mean of stats.py"."""
        is_named = self.selection not in ("", EVERYTHING, FIGURES)
        name = (f" {self.selection}" + f":{self.spec}" * bool(self.spec)) * is_named
        where = [self.workflow, self.flow, self.cell and f"cell {self.cell}"]
        return f"{self.shows}{name} of {' '.join(filter(None, where))}"

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(self, inputs=()))
        data["inputs"] = _listed(self.inputs)
        data["version"] = public_version(str(self.version))
        always = ("params", "inputs", "packages")
        return {k: v for k, v in data.items() if k in always or v not in (None, "", (), [])}


class Figure(NamedTuple):
    """One file of a picture."""

    content: bytes | None  # None if it could not be had; `problem` says why.
    rendition: str = ""  # Which of `Picture.others` it is, if not the main one.
    problem: str = ""


class Macro(NamedTuple):
    """What \\vtset defined."""

    name: str
    text: str
    use: Literal["", "printed", "rounded"] = ""  # As far as the paper's source is there to tell.


@dataclass(slots=True, kw_only=True)
class Found:
    place: str
    file: str = ""  # In a site's folder.
    page: int | None = None
    slide: int | None = None
    heading: str = ""
    label: Label | None = None
    problem: str = ""  # Why there is no label.
    linked: str | None = None  # The result's id, if only its link is left.
    sources: dict[str, str] = field(default_factory=dict)  # Code that the file carries.

    # What is shown there:
    host: Literal["pdf", "office", "web", "image"]
    target: Target
    parts: tuple[int, ...] | None = None  # Which of the result's parts, if not all.
    texts: list[str] = field(default_factory=list)  # Values, printed text and cells, in order.
    pictures: list[list[Figure]] = field(default_factory=list)
    around: str | None = None  # Where typeset text stands, unless it is among `texts` as written.
    raw: bool = False  # All its text went to TeX as it was, to be set in some unmarked place.
    macro: Macro | None = None
    faults: list[str] = field(default_factory=list)  # What is wrong, whatever the code gives.
    remarks: list[str] = field(default_factory=list)  # Why it is at best equal.

    @property
    def id(self) -> str | None:
        return self.label.result if self.label else self.linked

    def labelled(self, text: str | bytes, shared: Mapping[str, Any] | None = None) -> Self:
        """Take the label from JSON, with the fields that the file keeps apart from it."""
        try:
            self.label = checked({**(shared or {}), **parse(text)})
        except ValueError as error:
            self.problem = str(error)
        return self

    @classmethod
    def alone(cls, label: str, image: bytes) -> Found:
        target = Target(formats=(format_of(image),), pages=False)
        found = cls(place="the image", host="image", target=target, pictures=[[Figure(image)]])
        return found.labelled(label)

    def to_json(self) -> dict[str, Any]:
        unknown: dict[str, Any] = {"result": self.linked, "workflow": None, "version": None}
        unknown |= {"params": {}, "inputs": [], "packages": {}}
        where = {name: getattr(self, name) for name in ("file", "page", "slide", "heading")}
        return {
            **(self.label.to_json() if self.label else {**unknown, "problem": self.problem}),
            "place": self.place,
            **{name: value for name, value in where.items() if value},
        }


def parse(text: str | bytes) -> dict[str, Any]:
    """A JSON object. Raises ValueError, in words for the reader."""
    if len(text) > _LONGEST_LABEL:
        raise damaged("it is too long")
    try:
        data = msgspec.json.decode(text)
        if isinstance(data, dict):
            return data
    except (ValueError, RecursionError):
        pass
    raise damaged("it cannot be read")


def checked(data: dict[str, Any]) -> Label:
    version = data.get("format")
    if type(version) is int and version > labels.FORMAT:
        raise ValueError("its label was written by a newer release; upgrade vt-publish")
    try:
        rest = {**data, "inputs": []}
        label = msgspec.convert(rest, Label)
        label = msgspec.structs.replace(label, inputs=_reads(data.get("inputs")))
        if version != labels.FORMAT or data.get("check") != labels.checksum(data):
            raise ValueError("it does not match its checksum")
        json.dumps(rest, indent=1)  # Deep nesting fails here, and not in a report.
    except (ValueError, RecursionError) as error:
        raise damaged(str(error)[:200]) from None
    return label


@per_object
def _reads(inputs: Any) -> tuple[Read, ...]:
    return msgspec.convert(inputs, tuple[Read, ...])


@per_object
def _listed(inputs: tuple[Read, ...]) -> Any:
    return msgspec.to_builtins(inputs)


def damaged(why: str) -> ValueError:
    return ValueError(f"its label is damaged or forged: {why}")


def read_file(path: Path) -> bytes:
    if path.stat().st_size > _LARGEST_FILE:
        raise too_large(f"is larger than {_LARGEST_FILE >> 30} GB")
    return path.read_bytes()


def too_large(fact: str) -> VtError:
    return VtError(f"the file {fact}", "too-large", "Split it, and name each part.")


def printable(text: object) -> str:
    """A stranger's text for a terminal: on one line, with nothing that moves the cursor."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
