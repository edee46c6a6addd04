"""A job asks for one selection from some steps. A batch is what the client sends the server."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from vt_publish.errors import Location
from vt_publish.workflows.steps import Context, Step


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    targets: tuple[str, ...]  # The keys of the steps whose outputs are on offer, in order.
    state: str | None  # The step whose variables are on offer.
    output: str | None = None
    is_value: bool = False
    evaluate: str | None = None  # The step that gets `output` if the run did not keep it.
    whole: bool = False  # The targets are all of a source, not one cell.
    figure: bool = False  # The target is there to draw.
    hidden: bool = False  # It must run, but nothing of it is shown.
    forgiving: bool = False  # An editor may have capitalised the name.
    renditions: tuple[str, ...] = ()
    spec: str = ""
    inputs: tuple[str, ...] = ()  # Declared files, as absolute paths.
    inputs_of: str | None = None  # The step that they are declared for.
    forced: tuple[str, ...] = ()  # Steps that must run in this build, with all after them.
    timeout: float | None = None
    scratch: bool = False  # Run in a scratch view.
    pinned: dict[str, str] = field(default_factory=dict)  # The files of an old version.


@dataclass(frozen=True, slots=True, kw_only=True)
class Caller:
    """A warm server runs each request as its caller would have."""

    python: str
    environ: dict[str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    build: str  # What is forced runs once for each build.
    caller: Caller
    steps: dict[str, Step]
    jobs: tuple[Job, ...]
    archive_limit: int  # Bytes.

    def to_json(self) -> dict[str, Any]:
        """`asdict` takes five times as long, as it copies every value."""
        steps = {
            key: _fields(step)
            | {"context": _fields(step.context), "origin": step.origin and _fields(step.origin)}
            for key, step in self.steps.items()
        }
        jobs = tuple(map(_fields, self.jobs))
        return _fields(self) | {"caller": _fields(self.caller), "steps": steps, "jobs": jobs}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Batch:
        return cls(
            build=str(data["build"]),
            archive_limit=int(data["archive_limit"]),
            caller=Caller(**data["caller"]),
            steps={key: _step(step) for key, step in data["steps"].items()},
            jobs=tuple(Job(**_tuples(job)) for job in data["jobs"]),
        )


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def _tuples(data: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}


def _step(data: dict[str, Any]) -> Step:
    origin = data["origin"] and Location(**data["origin"])
    return Step(**{**data, "context": Context(**_tuples(data["context"])), "origin": origin})
