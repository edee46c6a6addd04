"""The Python API: run a source and get its result, or run cells in a live session."""

from __future__ import annotations

import ast
import base64
import contextlib
import html
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from vt_publish import display
from vt_publish.answers import Target
from vt_publish.catalogue import Catalogue
from vt_publish.errors import Location
from vt_publish.errors import VtError as VtError
from vt_publish.files import write_if_changed
from vt_publish.outputs import Image, Output, Table, Text, Value, output_from_json
from vt_publish.project import find_project, private_folder
from vt_publish.references import FIGURES, PRINTED, Display, Reference, make_reference
from vt_publish.store.folder import image_name
from vt_publish_client import Build, parts
from vt_publish_client.connection import Connection, Unreachable
from vt_publish_client.local import connect
from vt_publish_client.resolution import Resolution
from vt_publish_client.verdicts import Verdict

if TYPE_CHECKING:
    from vt_publish.editing import WorkflowHistory

Listener = Callable[[dict[str, Any]], None]
StrPath = str | os.PathLike[str]

_TARGET = Target(formats=("png", "pdf", "svg", "jpg"), pages=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult:
    """What `run` gives. It shows itself in Jupyter."""

    result: str
    workflow: str
    version: str
    images: list[Path]
    stdout: str
    value: Any = None  # Of `output`. A table is {"columns": [...], "index": [...], "data": [...]}.
    params: dict[str, Any] = field(default_factory=dict)
    inputs: list[dict[str, str]] = field(default_factory=list)
    executed: list[str] = field(default_factory=list)  # Empty if it all came from the cache.
    warnings: list[str] = field(default_factory=list)
    _table: Table | None = field(default=None, repr=False)

    def to_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in self.__slots__ if name != "_table"}
        return {**data, "images": [str(path) for path in self.images]}

    def _repr_html_(self) -> str:
        pieces = []
        for path in self.images:
            kind = {".svg": "svg+xml", ".jpg": "jpeg"}.get(path.suffix, path.suffix[1:])
            data = base64.b64encode(path.read_bytes()).decode()
            pieces.append(f'<img src="data:image/{kind};base64,{data}">')
        if self._table is not None:
            grid = display.lay_out(self._table, Display())
            rows = [
                [f'<th colspan="{h.span}">{html.escape(h.text)}</th>' for h in row]
                for row in grid.header
            ]
            rows += [[f"<td>{html.escape(cell)}</td>" for cell in row] for row in grid.rows]
            pieces.append(
                "<table>" + "".join(f"<tr>{''.join(row)}</tr>" for row in rows) + "</table>"
            )
        elif text := self.stdout if self.value is None else str(self.value):
            pieces.append(f"<pre>{html.escape(text)}</pre>")
        return "\n".join(pieces)


def run(
    source: StrPath | int,
    *,
    params: Mapping[str, Any] | None = None,
    output: str | int | None = None,
    cell: str | int | None = None,
    version: str | None = None,
    tag: str | None = None,
    workflow: str | None = None,
    args: Sequence[str] = (),
    kernel: str | None = None,
    timeout: float | None = None,
    format: str | None = None,
    dpi: int | None = None,
    out: StrPath | None = None,
    project: StrPath | None = None,
    force: bool = False,
    showworkflow: bool = False,
    showtree: bool = False,
    listener: Listener | None = None,
) -> RunResult:
    """Run a file or a named workflow, unless its stored result is still fresh.

    Images are written to `out`, by default a cache folder. Raises `VtError`.
    """
    build = Build(
        project or find_project(str(source) if os.path.isfile(str(source)) else "."),
        force=force,
        listener=listener,
    )
    build.frozen = False  # That setting is about documents.
    literals = ", ".join(
        f"{name}={_literal(name, value)}" for name, value in (params or {}).items()
    )
    given = {
        "cell": cell,
        "version": version,
        "tag": tag,
        "workflow": workflow,
        "kernel": kernel,
        "timeout": timeout,
        "format": format,
        "dpi": dpi,
    }
    options = {name: f"{{{value}}}" for name, value in given.items() if value is not None}
    options |= {"params": f"{{{literals}}}", "args": f"{{{shlex.join(args)}}}"}
    options |= {"showworkflow": str(showworkflow), "showtree": str(showtree)}
    references = [
        source_reference(source, build, {**options, "output": f"{{{name}}}"})
        for name in (FIGURES if output is None else output, PRINTED)
    ]
    verdicts = _fresh(build, references)
    main, printed = (verdict.entry.result for verdict in verdicts if verdict.entry)
    plan = verdicts[0].plan
    assert plan.source is not None
    folder = Path(os.path.abspath(out or private_folder(build.settings.project, "cache", "images")))
    images = []
    for number, image in enumerate((item for item in main.outputs if isinstance(item, Image)), 1):
        rendition = parts.required_rendition(image, references[0], _TARGET)
        name = image_name(rendition, image.files[rendition])
        images.append(
            folder / (f"{plan.source.path.stem}-{number}{Path(name).suffix}" if out else name)
        )
        write_if_changed(images[-1], build.store.path(image.files[rendition]).read_bytes())
    others = [item for item in main.outputs if not isinstance(item, Image)]
    summary = main.summary()
    return RunResult(
        result=main.id,
        workflow=main.workflow,
        version=plan.version,
        images=images,
        stdout="".join(item.text for item in printed.outputs if isinstance(item, Text)),
        value=_plain(others[-1]) if others else None,
        params=summary["params"],
        inputs=summary["inputs"],
        executed=build.executed,
        warnings=verdicts[0].warnings,
        _table=next((item for item in others if isinstance(item, Table)), None),
    )


def history(source: StrPath, *, project: StrPath | None = None) -> WorkflowHistory:
    """The version tree of a file or of a named workflow. A new name starts an empty pipeline."""
    from vt_publish.editing import WorkflowHistory

    build = Build(project or find_project(source if os.path.isfile(source) else "."), look=True)
    catalogue = Catalogue(build.settings, build.store, build.disk)
    reference = source_reference(source, build, {})
    if reference.wfid and reference.wfid not in build.settings.workflows:
        if not re.fullmatch(r"\w[\w -]*", reference.wfid):
            raise VtError(
                f'"{source}" cannot name a pipeline',
                "bad-name",
                "Use letters, digits, spaces and dashes.",
            )
        return WorkflowHistory(catalogue, reference.wfid, is_pipeline=True)
    version = catalogue.source(reference).version
    catalogue.record(version)
    return WorkflowHistory(catalogue, version.workflow, is_pipeline=False)


def source_reference(source: StrPath | int, build: Build, options: Mapping[str, str]) -> Reference:
    """A reference to what the command line calls SOURCE: a file, or else a workflow's name."""
    name = str(source)
    is_file = os.path.isfile(name) or (
        name not in build.settings.workflows and bool(Path(name).suffix)
    )
    reference = make_reference({**options, "wfid": "-"}, origin=Location(name), folder=Path.cwd())
    return replace(reference, filename=name if is_file else None, wfid=None if is_file else name)


def _fresh(build: Build, references: list[Reference]) -> list[Verdict]:
    verdicts, resolution = [], Resolution(build, None, _TARGET)
    for outcome in resolution.resolve(references):
        if isinstance(outcome, VtError):
            raise outcome
        if outcome.error is not None:
            raise outcome.error
        verdicts.append(outcome)
    resolution.record_versions(verdicts, whole=False)
    return verdicts


def _literal(name: str, value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    text = repr(os.fspath(value) if isinstance(value, os.PathLike) else value)
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        remedy = "Pass numbers, strings, or lists and dicts of them."
        raise VtError(
            f"the parameter {name} is not a literal: {text[:80]}", "bad-option", remedy
        ) from None
    return text


def _plain(output: Output) -> Any:
    if isinstance(output, Table):

        def rows(columns: Sequence[dict[str, Any]]) -> list[list[Any]]:
            return [
                list(map(_cell, row))
                for row in zip(*(item["cells"] for item in columns), strict=True)
            ]

        def unnested(items: list[list[Any]]) -> list[Any]:
            return [item[0] if len(item) == 1 else item for item in items]

        names = unnested([column["labels"] for column in output.columns])
        return {
            "columns": names,
            "index": unnested(rows(output.index)),
            "data": rows(output.columns),
        }
    if isinstance(output, Value):
        return _cell(output.scalar) if output.items is None else output.items
    return output.text if isinstance(output, Text) else None


def _cell(scalar: Any) -> Any:
    return (
        (None if scalar == ["float", "nan"] else scalar[1]) if isinstance(scalar, list) else scalar
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class CellRun:
    state: str  # "complete", "error" or "cancelled".
    outputs: list[dict[str, Any]] = field(default_factory=list)  # As a notebook stores them.
    execution_count: int | None = None
    error: VtError | None = None
    text: str = ""  # What it printed and showed.
    tables: list[dict[str, Any]] = field(default_factory=list)
    artifacts: list[str] = field(default_factory=list)  # For `Session.artifact`.
    warnings: list[str] = field(default_factory=list)


class Session:
    """A named kernel on the project's server. Its state lasts from one call to the next."""

    def __init__(
        self,
        name: str = "default",
        *,
        folder: StrPath = ".",
        project: StrPath | None = None,
        kernel: str | None = None,
        mode: str | None = None,
    ) -> None:
        self.name, self.kernel, self.mode = name, kernel, mode
        self.folder = os.path.realpath(folder)
        self._build = Build(project or find_project(self.folder))
        self._path = f"/api/sessions/{quote(name, safe='')}"

    def run(
        self,
        cells: str | Iterable[str],
        *,
        reset: bool = False,
        mode: str | None = None,
        timeout: float | None = None,
        keep_going: Iterable[int] = (),
        listener: Listener | None = None,
    ) -> list[CellRun]:
        """Run cells in order, up to the first that fails unless its number is in `keep_going`."""
        caller = self._build.caller()
        body = {
            "cells": [cells] if isinstance(cells, str) else list(cells),
            "reset": reset,
            "mode": mode or self.mode,
            "timeout": timeout,
            "keep_going": list(keep_going),
            "kernel": self.kernel,
            "folder": self.folder,
            "python": caller.python,
            "environ": caller.environ,
        }
        with self._server() as server:
            reports = server.call(f"{self._path}/cells", body, listener)
        for report in reports:
            report["error"] = VtError.from_json(report["error"]) if report.get("error") else None
            report["tables"] = [
                _plain(output_from_json(table)) for table in report.get("tables", ())
            ]
        return [CellRun(**report) for report in reports]

    def artifact(self, name: str) -> Path:
        """The file that holds the whole of an output that was cut short."""
        return find_artifact(self._build, name)

    def close(self) -> None:
        with self._server() as server:
            server.request("DELETE", self._path).close()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _server(self) -> Iterator[Connection]:
        try:
            with contextlib.closing(
                connect(self._build.settings.project, self._build.caller())
            ) as server:
                yield server
        except Unreachable:
            raise VtError(
                "the local server went away", "server", "Run the session's cells again."
            ) from None


def find_artifact(build: Build, name: str) -> Path:
    if (path := build.store.find(name)) is None:
        raise VtError(
            f'there is no artifact "{name}"',
            "unknown-artifact",
            "Copy its name from the notice, in the same project.",
        )
    return path
