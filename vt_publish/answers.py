"""What an adapter gets back for each reference, and what it reports for each document."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from vt_publish.errors import VtError
from vt_publish.outputs import Text
from vt_publish.references import Reference
from vt_publish.results import Result

State = Literal["fresh", "stale", "unchecked"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Picture:
    """An image file in the document's results folder, named by its content."""

    path: Path | None  # None only for an interactive chart that could not be drawn.
    format: str
    width: float | None  # In inches.
    height: float | None
    others: dict[str, Path] = field(default_factory=dict)  # Further renditions asked for.
    html: str = ""  # An interactive form, if the target takes one.


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    span: int = 1  # In columns.


@dataclass(frozen=True, slots=True, kw_only=True)
class Grid:
    """A table with every option applied, as plain text that the adapter must escape."""

    header: tuple[tuple[Heading, ...], ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[bool, ...]  # For each column: whether to align it right.
    stubs: int = 0  # How many leading columns come from the index.
    caption: str = ""


# A value arrives as Text of type "plain", or "latex" with `plain` if it has a typeset form.
Part: TypeAlias = Picture | Grid | Text


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """What a kind of document can show."""

    formats: tuple[str, ...] = ("png", "jpg")  # The first is the default.
    fallback: str | None = None  # A format to give as well when the picture has another.
    dense: int | None = None  # A dpi at which to give PNG figures as well, as "png@200".
    interactive: bool = False  # It can show HTML with scripts.
    pages: bool = True  # Write provenance pages into the results folder.


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """A reference with its result, its error, or both.

    With an error, `result` and `parts` are the earlier ones if there are any, and stale.
    """

    reference: Reference
    state: State
    result: Result | None = None
    parts: tuple[Part, ...] = ()  # Ready to embed. Empty if `show=` hides the output.
    code: str = ""  # What `show=code` lists: its own code as it stands now.
    link: str | None = None  # A URL, or the page's path relative to the document's folder.
    on_server: bool = False  # The link is to the page of the shared server that ran it.
    notices: tuple[str, ...] = ()  # News that is no fault: a shared workflow has moved on.
    reasons: tuple[str, ...] = ()  # Why it is stale or unchecked, or why it was made again.
    warnings: tuple[str, ...] = ()
    error: VtError | None = None
    before: tuple[Part, ...] | None = None  # The parts that it had until now, if they differ.
    points: tuple[Answer, ...] = ()  # For a sweep: the answer for each of its cells.

    @property
    def pinned(self) -> bool:
        """Whether it shows only named versions, and so does not follow edits."""
        return all(answer.reference.pinned for answer in self.points or [self])

    @property
    def text(self) -> str:
        """A value as it is printed."""
        return plain_text(self.parts)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """The options of `vt-publish build` that concern an adapter."""

    output: Path | None = None
    results_only: bool = False
    engine: str | None = None  # LaTeX.
    head_start: Any = None  # LaTeX: a pass that began before the adapter was loaded.
    overwrite: bool = False  # Office: replace text that someone typed over a result.
    track: bool = False  # Word: write changes as revisions.


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """What became of one document."""

    document: Path
    answers: tuple[Answer, ...] = ()
    errors: tuple[VtError, ...] = ()  # Those that no answer carries: syntax, TeX, typed-over text.
    notes: tuple[str, ...] = ()  # Further lines for the author.
    output: Path | None = None  # The finished file or folder.
    written: bool = False  # Whether this build changed it.


def plain_text(parts: tuple[Part, ...]) -> str:
    return "".join(part.plain or part.text for part in parts if isinstance(part, Text))
