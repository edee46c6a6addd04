"""The Python API: run a source and get its result, open its history, or hold a session."""

from __future__ import annotations

import html
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vt_publish import display, image_labels
from vt_publish.answers import Target
from vt_publish.errors import Location
from vt_publish.errors import VtError as VtError
from vt_publish.files import write_if_changed
from vt_publish.html_tables import html_table
from vt_publish.images import data_address
from vt_publish.literals import python_literal
from vt_publish.outputs import Image, Table, Text, plain_value
from vt_publish.project import find_project, private_folder
from vt_publish.references import FIGURES, PRINTED, Display, Reference, make_reference
from vt_publish.results import Result
from vt_publish.store.folder import image_name
from vt_publish.workflows.versions import public_version
from vt_publish_client import Build, parts
from vt_publish_client.connection import Listener
from vt_publish_client.recording import record_versions
from vt_publish_client.remote.shared import is_foreign
from vt_publish_client.resolution import Resolution
from vt_publish_client.sessions import Session as Session
from vt_publish_client.sessions import StrPath
from vt_publish_client.verdicts import Verdict

if TYPE_CHECKING:
    from vt_publish.editing import WorkflowHistory

_TARGET = Target(formats=("png", "pdf", "svg", "jpg"), pages=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult:
    """What `run` gives. It shows itself in Jupyter."""

    result: str
    workflow: str
    version: int | str  # A number in a vistrail and on a shared server, else an id.
    images: list[Path]
    stdout: str
    value: Any = None  # Of `output`. A table is {"columns": [...], "index": [...], "data": [...]}.
    params: dict[str, Any] = field(default_factory=dict)
    inputs: list[dict[str, str]] = field(default_factory=list)
    executed: list[str] = field(default_factory=list)  # Empty if it all came from the cache.
    warnings: list[str] = field(default_factory=list)
    wfid: int | None = None  # On the shared server that ran it.
    link: str | None = None  # Its page there.
    _table: Table | None = field(default=None, repr=False)

    def to_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in self.__slots__ if name != "_table"}
        return {**data, "images": [str(path) for path in self.images]}

    def _repr_html_(self) -> str:
        pieces = []
        for path in self.images:
            kind = {".svg": "svg+xml", ".jpg": "jpeg"}.get(path.suffix, path.suffix[1:])
            pieces.append(f'<img src="{data_address(kind, path.read_bytes())}">')
        if self._table is not None:
            pieces.append(html_table(display.lay_out(self._table, Display())))
        elif text := self.stdout if self.value is None else str(self.value):
            pieces.append(f"<pre>{html.escape(text)}</pre>")
        return "\n".join(pieces)


def run(
    source: StrPath | int,
    *,
    params: Mapping[str, Any] | None = None,
    output: str | int | None = None,
    cell: str | int | None = None,
    version: int | str | None = None,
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
    build = running_build(source, project, force=force, listener=listener)
    literals = ", ".join(
        f"{name}={python_literal(name, value)}" for name, value in (params or {}).items()
    )
    options = run_options(
        args,
        cell=cell,
        version=version,
        tag=tag,
        workflow=workflow,
        kernel=kernel,
        timeout=timeout,
        format=format,
        dpi=dpi,
        params=literals,
    )
    options |= {"showworkflow": str(showworkflow), "showtree": str(showtree)}
    references = [
        source_reference(source, build, {**options, "output": f"{{{name}}}"})
        for name in (FIGURES if output is None else output, PRINTED)
    ]
    chosen, printed = resolve_all(build, references)
    return run_result(build, chosen, printed, out=out)


def project_of(source: StrPath | int, project: StrPath | None) -> StrPath:
    """The one that is named, else a file's own, else the working folder's."""
    return project or find_project(str(source) if os.path.isfile(str(source)) else ".")


def running_build(
    source: StrPath | int,
    project: StrPath | None,
    *,
    force: bool = False,
    listener: Listener | None = None,
) -> Build:
    """One that runs code even in a project that is `frozen`: that setting is about documents."""
    build = Build(project_of(source, project), force=force, listener=listener)
    build.frozen = False
    return build


def run_options(args: Sequence[str], **given: object) -> dict[str, str]:
    """Arguments as a reference's options would have them. None is left out."""
    given["args"] = shlex.join(args)
    return {name: f"{{{value}}}" for name, value in given.items() if value is not None}


def resolve_all(build: Build, references: Sequence[Reference]) -> list[Verdict | VtError]:
    """Bring many references up to date in one batch. A failure is an outcome, and is not raised."""
    resolution = Resolution(build, None, _TARGET)
    outcomes = resolution.resolve(references)
    record_versions(
        resolution, [item for item in outcomes if isinstance(item, Verdict)], whole=False
    )
    return outcomes


def run_result(
    build: Build,
    chosen: Verdict | VtError,
    printed: Verdict | VtError | None = None,
    *,
    out: StrPath | None = None,
) -> RunResult:
    """Raises if `chosen` failed. What was `printed` may have: an unrelated module can raise."""
    if isinstance(chosen, VtError):
        raise chosen
    if chosen.error:
        raise chosen.error
    assert chosen.entry is not None
    main, plan = chosen.entry.result, chosen.plan
    others = [item for item in main.outputs if not isinstance(item, Image)]
    texts = printed.entry.result.outputs if isinstance(printed, Verdict) and printed.entry else ()
    summary = main.summary()
    return RunResult(
        result=main.id,
        workflow=main.workflow,
        version=public_version(plan.version) if main.number is None else main.number,
        images=_write_images(main, plan.reference, build, out),
        stdout="".join(item.text for item in texts if isinstance(item, Text)),
        value=plain_value(others[-1]) if others else None,
        params=summary["params"],
        inputs=summary["inputs"],
        executed=build.executed,
        warnings=chosen.warnings,
        wfid=main.wfid,
        link=(chosen.entry.served and chosen.entry.served.link) or None,
        _table=next((item for item in others if isinstance(item, Table)), None),
    )


def history(source: StrPath | int, *, project: StrPath | None = None) -> WorkflowHistory:
    """The version tree of a file or of a named workflow. A new name starts an empty pipeline.

    A number that the settings do not name is a workflow on the shared server.
    """
    from vt_publish.editing import WorkflowHistory

    name = str(source)
    build = Build(project_of(source, project), look=True)
    catalogue = build.catalogue()
    reference = source_reference(source, build, {})
    if name.isdecimal() and build.settings.server and is_foreign(reference, catalogue):
        from vt_publish_client.remote.workflows import SharedCatalogue

        catalogue = SharedCatalogue(build, name)
        version = catalogue.source(reference).version
        return WorkflowHistory(catalogue, version.workflow, is_pipeline=not version.files)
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


def _write_images(
    result: Result, reference: Reference, build: Build, out: StrPath | None
) -> list[Path]:
    """In `out` they are numbered, and in the cache named by their content."""
    folder = Path(os.path.abspath(out or private_folder(build.settings.project, "cache", "images")))
    paths = []
    for number, image in enumerate(parts.images(result.outputs), 1):
        rendition = parts.required_rendition(image, reference, _TARGET)
        path = folder / image_name(rendition, image.files[rendition])
        paths.append(path.with_stem(f"{Path(result.workflow).stem}-{number}") if out else path)
        content = build.store.path(image.files[rendition]).read_bytes()
        if out and build.settings.provenance != "none":
            content = image_labels.labelled(content, result, number - 1, rendition)
        write_if_changed(paths[-1], content)
    return paths
