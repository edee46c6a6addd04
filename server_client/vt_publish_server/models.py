"""What the service hands to routes and pages. Only `to_json` may be shown to a visitor."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vt_publish.errors import VtError
from vt_publish.outputs import Image, Value
from vt_publish.references import Display
from vt_publish.results import Entry, Result, digest
from vt_publish.value_paths import value_path

if TYPE_CHECKING:
    from vt_publish_client.remote.wire import Reply

WORKSPACE = "workspace"  # The kind of an author's files that are here only to be run.


@dataclass(frozen=True, slots=True, kw_only=True)
class Workflow:
    id: int
    name: str
    source: str  # A path in its project.
    kind: str  # "script", "notebook", "workflow", "vistrail", "pipeline" or WORKSPACE.
    owner: str
    created: str
    updated: str
    description: str
    public: bool
    opened: dict[str, dict[str, Any]]  # What anyone may set: perhaps with min, max or choices.
    outputs: list[str]  # What anyone may ask for, besides its figures and declared outputs.
    environment: str
    latest: str  # A version's id.
    versions: int
    thumbnail: str | None
    project: Path = field(repr=False)
    is_local: bool = field(repr=False)  # The project is an author's own.

    @property
    def page(self) -> str:
        return f"/workflows/{self.id}"

    @property
    def terms(self) -> str:
        """Changes with what is open."""
        return digest(self.opened, self.outputs)

    def is_open_under(self, terms: str | None) -> bool:
        """Whether anyone may see what has these `Made.terms`, once the workflow is public."""
        return terms == "" or terms == self.terms

    def to_json(self) -> dict[str, Any]:
        shown = {item.name: getattr(self, item.name) for item in fields(self) if item.repr}
        return {**shown, "page": self.page}


@dataclass(frozen=True, slots=True)
class Page:
    items: list[Workflow]
    next: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Parameter:
    name: str
    type: str  # "bool", "int", "float", "str", "date", "color" or "literal".
    default: str = ""  # A Python literal, if it has a default.
    choices: tuple[Any, ...] = ()
    min: float | None = None
    max: float | None = None
    opened: bool = False
    settable: bool = False  # By the visitor who asked.

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    author: str
    date: str
    text: str
    version: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Made:
    """A result that the server has given out, and keeps."""

    workflow: int
    version: str
    number: int | None
    entry: Entry
    author: str = ""
    date: str = ""
    # Under which `Workflow.terms` anyone could ask for it: "" under any, and None under none.
    terms: str | None = None
    cited: bool = False  # A member's document or command has it, so it is never dropped.
    key: str = ""  # Lets those who have its link see it, as far as the `displays` show it.
    displays: tuple[Display, ...] = (Display(),)

    @property
    def result(self) -> Result:
        return self.entry.result

    @property
    def id(self) -> str:
        return self.result.id

    @property
    def page(self) -> str:
        return f"/workflows/{self.workflow}/results/{self.id}" + f"-{self.key}" * bool(self.key)

    @property
    def options(self) -> dict[str, str]:
        """With the version and the parameters, these ask for it again."""
        result = self.result
        is_named = value_path(result.selection) or re.fullmatch(r"\d+(\.\w+)?|\*", result.selection)
        is_expression = not is_named and any(isinstance(item, Value) for item in result.outputs)
        named = {
            "value" if is_expression else "output": result.selection,
            "cell": result.cell,
            "workflow": result.flow,
        }
        return {name: value for name, value in named.items() if value}

    @property
    def pictures(self) -> list[dict[str, str]]:
        """For each picture, the name of its file in each rendition."""
        return [
            {name: f"{sha256}.{name.partition('@')[0]}" for name, sha256 in output.files.items()}
            for output in self.result.outputs
            if isinstance(output, Image)
        ]

    @property
    def files(self) -> list[str]:
        return [name for picture in self.pictures for name in picture.values()]

    @property
    def thumbnail(self) -> str | None:
        return next((name for name in self.files if not name.endswith(".pdf")), None)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.result.summary(),
            "wfid": self.workflow,
            "version": self.version,
            "number": self.number,
            "author": self.author,
            "date": self.date,
            "link": self.page,
            "outputs": self.result.to_json()["outputs"],
            "images": [
                {kind: file_address(self.workflow, name) for kind, name in picture.items()}
                for picture in self.pictures
            ],
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """What became of one reference."""

    reply: Reply
    made: Made | None = None
    sizes: dict[str, int] = field(default_factory=dict)  # Of its files, by name.

    @property
    def error(self) -> VtError | None:
        return self.reply.error

    def to_json(self) -> dict[str, Any]:
        made = self.made
        return {
            "wfid": made and made.workflow,
            "result": made and made.id,
            "version": made and made.version,
            "number": made and made.number,
            "link": made and made.page,
            "error": self.error and self.error.to_json(),
        }


def file_address(workflow: int, name: str) -> str:
    return f"/api/workflows/{workflow}/files/{name}"
