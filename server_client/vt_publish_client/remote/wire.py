"""A batch of references as it goes to a shared server, and the replies as they come back.

Each `from_json` checks all that it is given, and raises `VtError`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from vt_publish.answers import Target
from vt_publish.errors import Location, VtError
from vt_publish.literals import literal
from vt_publish.outputs import Image
from vt_publish.references import FLAGS, IMAGE_FORMATS, MAX_DPI, Display, Reference
from vt_publish.results import Entry, Record, ancestry, digest
from vt_publish.store.folder import Kept, images_of
from vt_publish_client.remote import checks
from vt_publish_client.remote.checks import Id, Route, Sha256

if TYPE_CHECKING:
    from vt_publish.planning import Plan

MOST_ASKS = 20_000
MOST_IMAGE_BYTES = 512 << 20

_RENDITION = re.compile(rf"({'|'.join(IMAGE_FORMATS)})(@[0-9]{{1,4}})?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Ask:
    """One reference. Its folder and its origin's file are relative to the project."""

    reference: Reference
    is_shared: bool = True  # It names a workflow of the server, not something in the workspace.
    force: bool = False
    have: str = ""  # The `stamp` of the caller's copy, if that would do.
    had: bool = False  # The caller has some earlier result, which `hold` keeps.
    forms: tuple[str, ...] = ()  # Those of its earlier pictures: see `parts.forms`.


@dataclass(frozen=True, slots=True, kw_only=True)
class Workspace:
    """What `run = "server"` needs of the caller's project."""

    id: Id
    files: dict[str, Sha256] = field(default_factory=dict)
    versions: list[dict[str, Any]] = field(default_factory=list)  # Each a `Kept`.
    mirrors: dict[str, str] = field(default_factory=dict)

    def kept(self) -> list[Kept]:
        return [Kept.from_json(data) for data in self.versions]


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    build: Annotated[str, msgspec.Meta(max_length=64)]  # What is forced runs once for each.
    asks: tuple[Ask, ...]
    target: Target = field(default_factory=Target)
    look: bool = False  # Run nothing.
    workspace: Workspace | None = None

    def to_json(self) -> dict[str, Any]:
        return {"format": checks.FORMAT, **checks.plain(self)}

    @classmethod
    def from_json(cls, data: Any) -> Query:
        with checks.reading("the request"):
            checks.check_format(data)
            if (count := len(data["asks"])) > MOST_ASKS:
                message = f"the request has {count:,} references, and the limit is {MOST_ASKS:,}"
                raise VtError(message, "too-large", "Divide the document, or make a sweep smaller.")
            query = checks.convert(data, cls)
            target, workspace = query.target, query.workspace
            if {*target.formats, target.fallback or "png"} - {*IMAGE_FORMATS}:
                raise ValueError("the target has an unknown format")
            if not 1 <= (target.dense or 1) <= MAX_DPI:
                raise ValueError("the target's dpi is out of range")
            if workspace is not None:
                checks.check_paths(*workspace.files)
                checks.check_paths(*workspace.mirrors.values())
                for version in (kept.version for kept in workspace.kept()):
                    checks.check_fields(version)
                    checks.check_paths(version.workflow, *version.files)
            elif not all(ask.is_shared for ask in query.asks):
                raise ValueError("it has no workspace")
            return replace(query, asks=tuple(map(_checked_ask, query.asks)))


def _checked_ask(ask: Ask) -> Ask:
    reference, display = ask.reference, ask.reference.display
    paths = (reference.folder.as_posix(), reference.origin.file, reference.filename)
    for path in paths:
        if path and path != ".":
            checks.check_paths(path)
    if ask.is_shared and (
        not reference.wfid
        or reference.filename
        or reference.inputs
        or reference.kind not in ("source", "value")
    ):
        raise ValueError("a reference to a shared workflow has a wfid, and no files or cells")
    if reference.flags - {*FLAGS} or display.format not in (None, *IMAGE_FORMATS):
        raise ValueError("a reference has an unknown flag or format")
    if not 1 <= (1 if display.dpi is None else display.dpi) <= MAX_DPI:
        raise ValueError("a reference's dpi is out of range")
    if reference.timeout is not None and not 0 < reference.timeout < 1e10:
        raise ValueError("a reference's timeout is out of range")
    # A parameter is written into the code, so it must be nothing but a literal.
    params = tuple(sorted({name: literal(value) for name, value in reference.params}.items()))
    return replace(ask, reference=replace(reference, params=params))


def stamp(entry: Entry) -> str:
    """Covers all that a document keeps of a result, but for the names of its version."""
    result = replace(entry.result, version="", number=None)
    steps = [step.to_json() for step in ancestry([*entry.witnesses, *result.records])]
    return digest(result.to_json(), steps, entry.landmarks)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """The answer to one `Ask`."""

    entry: Entry | None = None  # Cut to what is shown. None if the caller has it, or there is none.
    stamp: str = ""  # Empty if there is no result: it failed, or it is stale and was not run.
    version: str = ""
    number: int | None = None
    page: Route = ""  # The result's page on the server.
    code: str = ""  # For `show=code`.
    files: dict[str, str] = field(default_factory=dict)  # For `embedworkflow`.
    reasons: tuple[str, ...] = ()  # Why it is stale, or why it ran.
    warnings: tuple[str, ...] = ()
    error: VtError | None = None

    # These stay on the server.
    whole: Entry | None = None
    plan: Plan | None = None
    displays: tuple[Display, ...] = ()  # Of all the references that share the result.

    notices: tuple[str, ...] = ()  # The client adds these.

    @property
    def images(self) -> list[str]:
        """The hashes of the files that the caller may want."""
        return [*images_of(self.entry).values()] if self.entry else []

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in _REPLY_FIELDS},
            "entry": self.entry and self.entry.to_json(),
            "error": self.error and self.error.to_json(),
        }

    @classmethod
    def from_json(cls, data: Any, records: Mapping[str, Record]) -> Reply:
        entry = data["entry"] and _checked_entry(Entry.from_json(data["entry"], records))
        fields = {name: checks.convert(data[name], kind) for name, kind in _REPLY_FIELDS.items()}
        return cls(entry=entry, error=data["error"] and read_error(data["error"]), **fields)


_REPLY_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("stamp", "version", "code"), str),
    **dict.fromkeys(("reasons", "warnings"), tuple[str, ...]),
    "number": int | None,
    "page": Route,
    "files": dict[str, str],
}


def read_error(data: Any) -> VtError:
    texts = (checks.convert(data.get(key, ""), str) for key in ("message", "code", "remedy"))
    message, code, remedy = texts
    location = checks.convert(data["location"], Location) if data.get("location") else None
    return VtError(message, code, remedy, location, checks.convert(data.get("detail", ""), str))


def _checked_entry(entry: Entry) -> Entry:
    """Its id, hashes and formats become the names of files."""
    result = entry.result
    checks.check_fields(entry, "result", "witnesses")
    checks.check_fields(result, "records", "outputs")
    msgspec.convert(result.id, Id)
    checks.check_paths(result.workflow)
    for output in result.outputs:
        checks.check_fields(output)
        for rendition, sha256 in output.files.items() if isinstance(output, Image) else ():
            msgspec.convert(sha256, Sha256)
            if not _RENDITION.fullmatch(rendition):
                raise ValueError(f"{rendition!r} is no format of a picture")
    return replace(entry, served=None)


@dataclass(frozen=True, slots=True)
class Download:
    size: Annotated[int, msgspec.Meta(ge=0, le=MOST_IMAGE_BYTES)]
    path: Route


@dataclass(frozen=True, slots=True)
class Replies:
    replies: list[Reply]  # One for each ask, in order.
    files: dict[str, Download]  # By hash, for all the replies' images.

    def to_json(self) -> dict[str, Any]:
        entries = [reply.entry for reply in self.replies if reply.entry]
        last = (step for entry in entries for step in (*entry.witnesses, *entry.result.records))
        return {
            "format": checks.FORMAT,
            "steps": [step.to_json() for step in ancestry(last)],
            "replies": [reply.to_json() for reply in self.replies],
            "files": checks.plain(self.files),
        }

    @classmethod
    def from_json(cls, data: Any) -> Replies:
        with checks.reading("the server's reply"):
            checks.check_format(data)
            records: dict[str, Record] = {}
            for step in data["steps"]:
                parent = None if step["parent"] is None else records[step["parent"]]
                record = records[step["id"]] = Record.from_json(step, parent)
                checks.check_fields(record, "parent")
            replies = [Reply.from_json(reply, records) for reply in data["replies"]]
            files = checks.convert(data["files"], dict[Sha256, Download])
            if any(sha256 not in files for reply in replies for sha256 in reply.images):
                raise ValueError("it does not say where a picture is")
            return cls(replies, files)
