"""Results and the records of how they were made. All of it may be published.

Nothing here holds an absolute path, a user, a date or an environment value, nor a host outside a
link, so the same run gives the same bytes anywhere. What must stay private is in `store.runs`.
"""

from __future__ import annotations

import ast
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from vt_publish.memo import per_object
from vt_publish.outputs import Output, output_from_json, output_to_json


def digest(*parts: Any, length: int = 16) -> str:
    """A short id made from JSON-like content."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


class Input(NamedTuple):
    """One thing that a run looked at.

    file      `sha256` covers the bytes; `detail` the bytes with Unix line ends, if that differs
    module    local code: as a file, but `detail` covers the code without comments
    folder    `sha256` covers the names in it; `detail` is "count/pattern/!left out/..."
    absent    looked for, and not there
    present   found, and not read; `detail` is "folder", or its size if the code asked for that
    outside   a file outside the project; `path` is only its base name
    stored    stored data; `path` is its name, and `detail` its version
    uncached  a workflow's module that runs in every build; `path` is its name
    failed    a workflow's module that raised, though others gave their results
    variable  an environment variable; `path` is its name
    """

    kind: str
    path: str  # Relative to the project, with forward slashes.
    sha256: str = ""
    detail: str = ""


class Module(NamedTuple):
    """One of the workflow's modules behind an output."""

    name: str
    upstream: tuple[int, ...] = ()  # Positions in `Record.modules`.
    reads: tuple[str, ...] = ()  # The paths of its inputs.


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """What one step ran and read. Steps that ran before it are reached through `parent`."""

    id: str  # Covers the key, the parent's id and what was read.
    key: str  # Covers the code, the steps before it, the folder and the kernel.
    parent: Record | None = field(default=None, compare=False, repr=False)
    code: str = ""
    language: str = "python"
    inputs: tuple[Input, ...] = ()
    written: tuple[str, ...] = ()  # Paths in the project.
    packages: dict[str, str] = field(default_factory=dict)  # New in this step; "python" too.
    sample: str = ""  # Tells apart two runs that read the same and came out differently.
    modules: tuple[Module, ...] = ()  # For an output of a dataflow workflow.

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "key": self.key,
            "parent": self.parent and self.parent.id,
            "code": self.code,
            "language": self.language,
            "inputs": self.inputs,
            "written": self.written,
            "packages": self.packages,
            "sample": self.sample,
            **({"modules": self.modules} if self.modules else {}),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any], parent: Record | None) -> Record:
        inputs = tuple(Input(*item) for item in data["inputs"])
        modules = tuple(
            Module(name, tuple(upstream), tuple(reads))
            for name, upstream, reads in data.get("modules", ())
        )
        parts = {"inputs": inputs, "written": tuple(data["written"]), "modules": modules}
        return cls(**{**data, **parts, "parent": parent})


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """What one reference gets."""

    id: str  # Covers the records' ids and the selection.
    workflow: str  # A file's path in the project, or the document that holds the code.
    version: str
    records: tuple[Record, ...]  # The steps that made the outputs. Usually there is one.
    outputs: tuple[Output, ...]
    params: dict[str, str] = field(default_factory=dict)  # Values are Python literals.
    args: tuple[str, ...] = ()
    cell: str | None = None
    flow: str | None = None  # The dataflow workflow, in a file that has them.
    selection: str = ""  # The output's name or the value's expression.
    inline: bool = False  # The code stands in the document itself.
    wfid: int | None = None  # On a shared server. Its paths are then not this project's.
    number: int | None = None  # What that server calls the version.
    sweep: str = ""  # For a grid: its dimensions, as they would stand in `sweep={...}`.
    # Its cells: "params", "version", "result" (None if it failed), and "link" if on a server.
    points: tuple[dict[str, Any], ...] = ()

    @property
    def steps(self) -> list[Record]:
        """Every step behind this result, in the order of running."""
        return ancestry(self.records)

    @property
    def inputs(self) -> tuple[Input, ...]:
        """All that the steps behind this result looked at, each once."""
        return _inputs(*self.records)

    @property
    def files(self) -> tuple[Input, ...]:
        """The inputs that are files with a hash: data, local modules and outside files."""
        return _files(*self.records)

    @property
    def packages(self) -> dict[str, str]:
        return dict(_packages(*self.records))

    @property
    def is_drawing(self) -> bool:
        """Whether it draws a pipeline or a version tree, and no code made it."""
        return bool(self.drawing)

    @property
    def drawing(self) -> str:
        """The option that drew it, if it is a drawing."""
        drawn = (record for record in self.records if record.language == "dot")
        return next((record.sample or "showworkflow" for record in drawn), "")

    @property
    def content(self) -> str:
        """Changes with the id or any output. The id alone misses a new random sample."""
        return digest(self.id, [output_to_json(output) for output in self.outputs])

    def summary(self) -> dict[str, Any]:
        """How the result was made, without code: for reports, and for documents to carry.

        The results of one run share its "inputs" and "packages", so do not change those.
        """
        return {
            "result": self.id,
            "workflow": self.workflow,
            "version": self.version,
            "params": {name: plain_literal(value) for name, value in self.params.items()},
            "inputs": _listed_files(*self.records),
            "packages": _packages(*self.records),
            **self._shared(),
            **self._grid(),
        }

    def _grid(self) -> dict[str, Any]:
        return {"sweep": self.sweep, "points": list(self.points)} if self.sweep else {}

    def _shared(self) -> dict[str, int | None]:
        return {} if self.wfid is None else {"wfid": self.wfid, "number": self.number}

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "workflow": self.workflow,
            "version": self.version,
            "records": [record.id for record in self.records],
            "outputs": [output_to_json(output) for output in self.outputs],
            "params": self.params,
            "args": self.args,
            "cell": self.cell,
            "flow": self.flow,
            "selection": self.selection,
            "inline": self.inline,
            **self._shared(),
            **self._grid(),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any], records: Mapping[str, Record]) -> Result:
        outputs = tuple(map(output_from_json, data["outputs"]))
        made_by = tuple(records[name] for name in data["records"])
        parts = {"records": made_by, "outputs": outputs, "args": tuple(data["args"])}
        return cls(**{**data, **parts, "points": tuple(data.get("points", ()))})


@dataclass(frozen=True, slots=True, kw_only=True)
class Served:
    """What a document keeps about a result from a shared server, to be built without it."""

    server: str = ""  # A digest of its address.
    link: str = ""  # The result's page there, if the document links to it.
    code: str = ""  # What `show=code` lists.
    files: dict[str, str] = field(default_factory=dict)  # What `embedworkflow` embeds.


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A result as a document keeps it, with what is needed to tell whether it is still true."""

    slot: str  # Which reference it answers, whatever the code says by now.
    plan: str  # The steps and the selection that it was made from.
    result: Result
    witnesses: tuple[Record, ...]  # The last steps that had to run to make the selection.
    landmarks: tuple[str, ...] = ()  # For a numbered selection: a digest of each thing numbered.
    served: Served | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "slot": self.slot,
            "plan": self.plan,
            "result": self.result.to_json(),
            "witnesses": [record.id for record in self.witnesses],
            "landmarks": self.landmarks,
            **({"served": asdict(self.served)} if self.served else {}),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any], records: Mapping[str, Record]) -> Entry:
        return cls(
            slot=data["slot"],
            plan=data["plan"],
            result=Result.from_json(data["result"], records),
            witnesses=tuple(records[name] for name in data["witnesses"]),
            landmarks=tuple(data["landmarks"]),
            served=Served(**data["served"]) if "served" in data else None,
        )


def ancestry(records: Iterable[Record]) -> list[Record]:
    """These records and all before them, each once, parents first."""
    found: dict[str, Record] = {}
    for last in records:
        record: Record | None = last
        chain = []
        while record is not None and record.id not in found:
            chain.append(record)
            record = record.parent
        found.update((item.id, item) for item in reversed(chain))
    return list(found.values())


@per_object
def _inputs(*records: Record) -> tuple[Input, ...]:
    return tuple(sorted({item for step in ancestry(records) for item in step.inputs}))


@per_object
def _files(*records: Record) -> tuple[Input, ...]:
    kinds = ("file", "module", "outside", "stored")
    return tuple(item for item in _inputs(*records) if item.kind in kinds)


@per_object
def _listed_files(*records: Record) -> list[dict[str, str]]:
    return [{"path": item.path, "sha256": item.sha256} for item in _files(*records)]


@per_object
def _packages(*records: Record) -> dict[str, str]:
    return dict(sorted(item for step in ancestry(records) for item in step.packages.items()))


def plain_literal(literal: str) -> Any:
    """A parameter as JSON holds it, or as written if JSON cannot."""
    try:
        return json.loads(json.dumps(ast.literal_eval(literal), allow_nan=False))
    except (TypeError, ValueError):
        return literal
