"""From a result's record to the references and files that will make it again.

A record does not say in which folder or kernel its code ran, but its steps' keys cover all that.
So the likely ways are planned in turn, and the one that gives the recorded keys is the right one.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from vt_publish.code import code_digest
from vt_publish.errors import Location, VtError
from vt_publish.freshness import module_digest
from vt_publish.planning import Planner
from vt_publish.provenance.bundles import is_plain
from vt_publish.provenance.editions import archived, in_project
from vt_publish.references import Dimension, Kind, Reference, make_reference
from vt_publish.results import Entry, Input, Record, Result, ancestry, digest
from vt_publish.tracing.found import Found, Label
from vt_publish.tracing.records import Records
from vt_publish.workflows.steps import Context, Step, make_step
from vt_publish.workflows.versions import Version
from vt_publish_client.sweeps import expand

_FLAGS = [
    frozenset(flags) for flags in ((), ["raises"], ["keepfigures"], ["raises", "keepfigures"])
]


@dataclass(slots=True, kw_only=True)
class Recipe:
    """Paths are those of the real project."""

    entry: Entry
    references: list[Reference]  # The cells before it, then its own.
    versions: list[Version] = field(default_factory=list)  # A sweep may go over several.
    tags: dict[str, Version] = field(default_factory=dict)  # Those that it names.
    inputs: list[Input] = field(default_factory=list)
    files: dict[Path, tuple[str, Path]] = field(default_factory=dict)  # Hash, and a file with it.
    notes: list[str] = field(default_factory=list)

    @property
    def code(self) -> set[str]:
        """The files that its versions supply."""
        return {path for version in self.versions for path in version.files}


def lacking(fact: str) -> VtError:
    return VtError(fact, "not-reproducible")


def recipe_for(found: Found, entry: Entry, records: Records) -> Recipe:
    """Raises if something that it needs is not at hand."""
    label, result = found.label, entry.result
    assert label is not None
    if result.inline:
        recipe = Recipe(entry=entry, references=_cells(entry, label, records))
    else:
        recipe = _source(entry, found, records)
    if result.wfid is None:
        _add_files(recipe, records)
    return recipe


def claimed_entry(label: Label) -> Entry:
    """What the label alone says. Use it only on the user's word that the file can be trusted."""
    if label.more_inputs:
        raise lacking("its label lists only some of its inputs")
    paths = [label.workflow, *(item.path for item in label.inputs)]
    if outside := [path for path in paths if not is_plain(path)]:
        raise lacking(f"its label names a path outside the project, {outside[0]}")
    inputs = tuple(Input("file", item.path, item.sha256) for item in label.inputs)
    result = Result(
        id=label.result,
        workflow=label.workflow,
        version=str(label.version),
        records=(Record(id="", key="", inputs=inputs, packages=label.packages),),
        outputs=(),
        params={name: repr(value) for name, value in label.params.items()},
        args=label.args,
        cell=label.cell,
        flow=label.flow,
        selection=label.selection,
        wfid=label.wfid,
        number=label.number,
        sweep=label.sweep,
    )
    return Entry(slot="", plan="", result=result, witnesses=())


def _reference(result: Result, label: Label, folder: Path, kind: Kind) -> Reference:
    is_value = label.shows == "value" and bool(result.selection)
    is_value &= not re.fullmatch(r"\d+\.\w+", result.selection)  # A vistrail's MODULE_ID.PORT.
    return Reference(
        kind="value" if is_value else kind,
        origin=Location(result.workflow),
        folder=folder,
        code=result.selection if is_value else "",
        output=None if is_value else result.selection or None,
        display=label.display,
    )


def _source(entry: Entry, found: Found, records: Records) -> Recipe:
    result, label = entry.result, found.label
    assert label is not None
    if result.is_drawing and result.drawing != "showworkflow":  # A stage lacks the whole history.
        raise lacking(f"the drawing that {result.drawing} made is not stored here")
    wanted = replace(
        _reference(result, label, records.project, "source"),
        cell=result.cell,
        workflow=result.flow,
        params=tuple(sorted(result.params.items())),
        args=result.args,
        sweep=_sweep(result),
        flags=frozenset([result.drawing] * result.is_drawing),
        trusted=not (found.host == "office" and result.selection[:1].isupper()),  # It forgives.
    )
    if result.wfid is not None:
        if result.is_drawing:
            raise lacking("the drawing that the shared server made is not stored here")
        if not records.build.settings.server:
            raise lacking(f"it is wfid {result.wfid} of a shared server, and none is configured")
        number = str(result.number or result.version)
        return Recipe(
            entry=entry, references=[replace(wanted, wfid=str(result.wfid), version=number)]
        )
    if not entry.plan and result.workflow in found.sources and all(map(is_plain, found.sources)):
        carried = Version(workflow=result.workflow, id=digest(found.sources), files=found.sources)
        reference = replace(wanted, filename=result.workflow, version=carried.id)
        return Recipe(entry=entry, references=[reference], versions=[carried])
    for reference in _sources(wanted, result, records):
        with contextlib.suppress(VtError):
            if recipe := _planned(reference, entry, records):
                if not result.sweep and recipe.versions[0].id != str(label.version):
                    recipe.notes.append(
                        f"it ran version {recipe.versions[0].id}, which has the same steps"
                    )
                return recipe
    raise lacking(f"version {result.version} of {result.workflow} is not in this project")


def _sweep(result: Result) -> tuple[Dimension, ...]:
    options = {"wfid": "-", "sweep": f"{{{result.sweep}}}" if result.sweep else ""}
    return make_reference(options, origin=Location(result.workflow), folder=Path()).sweep


def _planned(reference: Reference, entry: Entry, records: Records) -> Recipe | None:
    """If this reference has the recorded steps. Its version is then fixed."""
    planner = Planner(records.catalogue)
    points = expand(reference, records.catalogue) if reference.sweep else [reference]
    plans = [planner.plan(point) for point in points]
    chosen = [(plan.reference.tag, plan.source.version) for plan in plans if plan.source]
    versions = list({version.id: version for _, version in chosen}.values())
    fits = _has_steps(entry, planner, versions) if entry.plan else plans[0].reference.pinned
    if not fits or (plans[0].dot and entry.result.records[0].id != digest(plans[0].dot)):
        return None
    if not plans[0].reference.pinned:
        reference = replace(reference, version=versions[0].id)
    tags = {tag: version for tag, version in chosen if tag}
    return Recipe(entry=entry, references=[reference], versions=versions, tags=tags)


def _sources(wanted: Reference, result: Result, records: Records) -> Iterator[Reference]:
    """A clone may lack the version that first made a result, and have a later one that does."""
    query = "SELECT workflow FROM versions WHERE id = ? AND workflow LIKE '../%'"
    outside = [row[0] for row in records.store.index.query(query, result.version)]
    versions = dict.fromkeys([result.version, *(str(point["version"]) for point in result.points)])
    for kernel in _kernels():
        for name, version in itertools.product([result.workflow, *outside], [*versions, None]):
            is_pipeline = name in records.catalogue.pipelines()
            source = {"wfid" if is_pipeline else "filename": name}
            yield replace(wanted, version=version, kernel=kernel, **source)


def _kernels() -> Iterator[str | None]:
    yield None
    from jupyter_client.kernelspec import find_kernel_specs

    yield from dict.fromkeys(["ir", *find_kernel_specs()])


def _has_steps(entry: Entry, planner: Planner, versions: list[Version]) -> bool:
    """The step that fetches a value has another key in an Office file, and so is left out."""
    selection = entry.result.selection
    steps = ancestry(entry.witnesses)
    own = [step for step in steps if not (selection and step.parent and step in entry.witnesses)]
    last = [step for step in steps if step not in own and step.code not in ("", selection)]
    modules = {(path, code_digest(text)) for item in versions for path, text in item.files.items()}
    paths = {path for path, _ in modules}
    read = (item for item in entry.result.inputs if item.kind == "module" and item.path in paths)
    return all(step.key in planner.steps for step in (*own, *last)) and all(
        (item.path, item.detail) in modules for item in read
    )


def _cells(entry: Entry, label: Label, records: Records) -> list[Reference]:
    result, steps = entry.result, ancestry(entry.witnesses)
    for kernel in _kernels():
        for folder in _folders(result.workflow, records.project):
            context = Context(folder=folder, kernel=kernel)
            if (blocks := _blocks(steps, context, result.selection)) is None:
                continue
            kind: Kind = "figure" if label.shows == "figure" else "cell"
            own = _reference(result, label, records.project / folder, kind)
            own = replace(own, kernel=kernel, session=digest(result.id, repr(label.display)))
            hidden = replace(
                own, kind="cell", output=None, display=replace(own.display, show="none")
            )
            cells = [replace(hidden, code=code, flags=flags) for code, flags in blocks]
            if own.kind == "value":
                return [*cells, own]
            return [*cells[:-1], replace(own, code=cells[-1].code, flags=cells[-1].flags)]
    raise lacking(f"the project's record has not the code that stood in {result.workflow}")


def _blocks(
    steps: list[Record], context: Context, selection: str
) -> list[tuple[str, frozenset[str]]] | None:
    """The code and flags of each cell, if they have the recorded keys in this context."""
    blocks: list[tuple[str, frozenset[str]]] = []
    parent: Step | None = None
    for record in steps:
        value = make_step(parent, "value", selection, context, label="", origin=None)
        if record.key == value.key:
            break
        for flags in _FLAGS:
            options = {"may_raise": "raises" in flags, "keep_figures": "keepfigures" in flags}
            step = make_step(parent, "cell", record.code, context, label="", origin=None, **options)
            if step.key == record.key:
                blocks.append((record.code, flags))
                parent = step
                break
        else:
            return None
    return blocks


def _folders(document: str, project: Path) -> Iterator[str]:
    yield from (folder.as_posix() for folder in Path(document).parents)
    for folder, names, _ in os.walk(project):
        names[:] = [name for name in names if not re.match(r"\.|_build$|node_modules$|venv$", name)]
        yield Path(folder).relative_to(project).as_posix()


def _add_files(recipe: Recipe, records: Records) -> None:
    """Those of later steps, which merely have to run, may be today's."""
    entry, project = recipe.entry, records.project
    steps = ancestry([*entry.result.records, *entry.witnesses])
    needed = set(entry.result.inputs)
    recipe.inputs = sorted(
        {item for step in steps for item in step.inputs}, key=needed.__contains__
    )
    pinned = recipe.code
    for item in recipe.inputs:
        content = archived(item, records.store)
        if item.kind == "outside":
            for path in _outside(item, steps, recipe, records) if content else ():
                recipe.files[path] = item.sha256, content or path
        elif item.kind == "stored" and not content:
            raise lacking(f'version {item.detail} of the stored data "{item.path}" is not here')
        elif item.kind == "file" or (item.kind == "module" and item.path not in pinned):
            path = Path(os.path.normpath(project / item.path))
            content = in_project(item, records.disk) or content
            if not content and item.kind == "module" and path.is_file():
                content = path if module_digest(str(path)) == item.detail else None
            if content:
                recipe.files[path] = item.sha256, content
            elif item in needed:
                state = "has changed" if path.exists() else "is not here"
                raise lacking(f"{item.path} {state}, and no copy of what was read is archived")


def _outside(item: Input, steps: list[Record], recipe: Recipe, records: Records) -> set[Path]:
    """Where it lay: only the author's own runs know. Failing those, where the code says."""
    runs = (run for step in steps for run in records.store.runs_of_record(step.id))
    known = {Path(own.path) for run in runs for own in run.private if own.sha256 == item.sha256}
    folder = (records.project / recipe.entry.result.workflow).parent
    pattern = rf"""["'](\.\./(?:[^"'\n]*/)?{re.escape(item.path)})["']"""
    named = (name for step in steps for name in re.findall(pattern, step.code))
    return known or {Path(os.path.normpath(folder / name)) for name in named}
