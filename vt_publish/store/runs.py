"""One execution of one step, as the private store keeps it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vt_publish.results import Input

# In the place of a written file's hash. The empty string is for a file that was removed.
APPENDED = "appended"  # A log, which nobody owns.
CREATED = "created"  # A folder that the step made, and so left with only its own files.


def is_hash(written: str) -> bool:
    """Whether a step left a file of its own at a path that it wrote to."""
    return written not in ("", APPENDED, CREATED)


def leaves_files(writes: Mapping[str, str]) -> bool:
    return any(written != APPENDED for written in writes.values())


def shown_files(shown: list[dict[str, Any]]) -> Iterator[str | None]:
    for item in shown:
        yield from (item.get("artifact"), *item["output"].get("files", {}).values())


def needs_a_view(writes: Mapping[str, str], project: Path) -> bool:
    """Whether what follows a module would look for these in its own scratch view.

    Temporary files that are gone again do not count, nor what really lies outside the project.
    """

    def is_really_so(name: str, left: str) -> bool:
        real = project / name
        if not left:
            return real.is_dir() or not real.exists()
        return left == APPENDED or (Path(name).is_absolute() and real.exists())

    return not all(is_really_so(name, left) for name, left in writes.items())


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    token: str  # Covers all that is known of the state it left. A child is good only for one token.
    after: str  # The token of the run that it followed, or "".
    key: str
    build: str
    epoch: str  # The build that first made this state. A replay that matches it keeps it.
    record: dict[str, Any]  # The JSON of its `results.Record`.
    private: tuple[Input, ...] = ()  # Inputs that are never published: see `freshness`.
    writes: dict[str, str] = field(default_factory=dict)  # Hash by path, as it left them.
    repeated: bool = False  # It was not the step's first run in that build.
    scratch: bool = False  # Its writes went to a scratch view.
    # Each is the JSON of an output, with notes for selecting: see `engine.selection`.
    shown: list[dict[str, Any]] = field(default_factory=list)
    variables: str | None = None  # The stored file that holds them: see `runtime.values`.
    value: dict[str, Any] | None = None  # For a value step.
    flow: dict[str, Any] | None = None  # For a workflow's steps: see `engine.dataflow`.
    specs: tuple[str, ...] = ()  # The formats that it was asked to apply.
    warnings: tuple[str, ...] = ()

    @property
    def inputs(self) -> list[Input]:
        return [*(Input(*item) for item in self.record["inputs"]), *self.private]

    @property
    def files(self) -> set[str]:
        """The stored files that hold what it showed, and its variables."""
        return set(filter(None, (self.variables, *shown_files(self.shown))))

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Run:
        private = tuple(Input(*item) for item in data["private"])
        lists = {name: tuple(data[name]) for name in ("specs", "warnings")}
        return cls(**{**data, **lists, "private": private})
