"""The Python API for comparing, carrying over and searching versions."""

from __future__ import annotations

import html
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vt_publish import api
from vt_publish.editing import Drawing, Edit
from vt_publish.errors import VtError
from vt_publish.exploration.carrying import carry
from vt_publish.exploration.comparison import Comparison, compare
from vt_publish.exploration.drawings import comparison_dot, graph_dot
from vt_publish.exploration.examples import fragment
from vt_publish.exploration.search import Match, Query
from vt_publish.opening import open_source
from vt_publish.provenance.differences import Difference, differences
from vt_publish.references import FIGURES
from vt_publish.sweeping import Sweep, run_points
from vt_publish.workflows.drawings import tree_dot
from vt_publish.workflows.pipelines import Pipeline
from vt_publish.workflows.versions import History
from vt_publish_client import Build
from vt_publish_client.connection import Listener
from vt_publish_client.sessions import StrPath
from vt_publish_client.trials import objector

Name = str | int  # A version's number, id or tag.


@dataclass(frozen=True, slots=True)
class Results:
    """Two versions' results, and how their making differs. It shows itself in Jupyter."""

    points: Sweep  # Of the two.
    differences: list[Difference]

    def to_json(self) -> dict[str, Any]:
        found = [item._asdict() for item in self.differences]
        return {"results": self.points.to_json(), "differences": found}

    def save(self, path: StrPath) -> Path:
        """Side by side, as .png, .pdf or .jpg; or in turn, as .gif."""
        return self.points.save(path)

    def __str__(self) -> str:
        if failed := self.points.failed:
            return "\n".join(f"Version {point.params['version']} failed." for point in failed)
        if not self.differences:
            return "Their results were made alike."
        return "\n  ".join(["In the making of their results:", *map(str, self.differences)])

    def _repr_html_(self) -> str:
        return f"{self.points._repr_html_()}<pre>{html.escape(str(self))}</pre>"


@dataclass(frozen=True, slots=True)
class Diff:
    """It prints as text, and shows itself in Jupyter."""

    comparison: Comparison
    _source: str = field(repr=False)
    _workflow: str | None = field(repr=False)
    _project: Path = field(repr=False)
    _names: list[tuple[Name, Name]] = field(repr=False)  # As each was given, and its version.

    def results(
        self, output: str | int | None = None, *, listener: Listener | None = None
    ) -> Results:
        """Run both versions, unless their results are still fresh."""
        build = api.running_build(self._source, self._project, listener=listener)
        base = api.source_reference(self._source, build, {})
        base = replace(base, workflow=self._workflow, output=str(output or FIGURES))
        asked = [replace(base, version=str(version)) for _, version in self._names]
        labels = tuple(repr(name) for name, _ in self._names)
        both = run_points(replace(base, sweep=(("version", labels),)), asked, build)
        old, new = (point.made for point in both)
        return Results(both, differences(old, new) if old and new else [])

    def to_json(self) -> dict[str, Any]:
        return self.comparison.to_json()

    def draw(self) -> Drawing:
        return Drawing(comparison_dot(self.comparison))

    def __str__(self) -> str:
        return str(self.comparison)

    def _repr_html_(self) -> str:
        return f"{self.draw()._repr_svg_()}<pre>{html.escape(str(self))}</pre>"


@dataclass(frozen=True, slots=True, kw_only=True)
class Analogy:
    workflow: str
    version: Name  # The new one.
    parent: Name
    carried: list[str]
    skipped: list[str]  # What could not be carried over, and why.
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Found:
    """A version that matches. `modules` are the ids of those that made it match."""

    workflow: str
    version: Name
    tags: list[str]
    user: str
    date: str
    notes: str
    modules: list[int]
    _history: History = field(repr=False, compare=False)
    _matches: list[Match] = field(repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__ if name[0] != "_"}

    def draw(self) -> Drawing:
        """Its graph, with the match marked."""
        version = self._history.find(str(self.version))
        return Drawing(graph_dot(self._history, version, self._matches))

    def draw_tree(self) -> Drawing:
        """Its history, with every match marked."""
        ids = {match.node.id for match in self._matches}
        return Drawing(tree_dot(self._history, "", ids))


def diff(
    source: StrPath | int,
    a: Name,
    b: Name | None = None,
    *,
    workflow: str | None = None,
    project: StrPath | None = None,
) -> Diff:
    """How version `b`, by default the latest, differs from `a`. Nothing runs."""
    build = _build(source, project)
    history = open_source(build, str(source)).history
    first, second = _find(history, a), _find(history, b)
    names = [(a, history.public(first)), ("latest" if b is None else b, history.public(second))]
    comparison = compare(history, first, second, workflow)
    return Diff(comparison, str(source), workflow, build.settings.project, names)


def analogy(
    source: StrPath | int,
    a: Name,
    b: Name,
    *,
    apply: Name | None = None,
    tag: str | None = None,
    project: StrPath | None = None,
) -> Analogy:
    """Make a version that is to `apply`, by default the latest, as `b` is to `a`.

    No file changes, and the latest version stays the latest. Raises `VtError`.
    """
    opened = open_source(_build(source, project), str(source))
    history = opened.history
    first, second, third = (_find(history, name) for name in (a, b, apply))
    if tag in history.tags:
        raise VtError(f'the tag "{tag}" is taken', "tag-taken", "Choose another name.")
    made = carry(history, first, second, third, objector(opened.build))
    if made.version.id not in history.nodes:
        history.add(made.version, third).notes = f"By analogy with the change from {a} to {b}"
        opened.store.save(history, made.version.id, head=False)
    if tag is not None:
        opened.store.tag(history, made.version.id, tag)
    return Analogy(
        workflow=history.workflow,
        version=history.public(made.version.id),
        parent=history.public(third),
        carried=made.carried,
        skipped=made.skipped,
        warnings=made.warnings,
    )


def query(
    source: StrPath | int | None = None,
    text: str = "",
    *,
    example: str | Edit | Pipeline | None = None,
    pruned: bool = False,
    project: StrPath | None = None,
) -> list[Found]:
    """The versions of a source, or of every workflow in the project, that match. Nothing runs.

    An `example` is Python that wires some modules, or a pipeline.
    """
    pattern = fragment(example) if isinstance(example, str) else example
    wanted = Query(text, pattern.pipeline if isinstance(pattern, Edit) else pattern)
    build = _build(source or ".", project)
    found = []
    for history, runs in _searched(build, source, wanted):
        matches = wanted.search(history, runs, pruned=pruned)
        found += [
            Found(
                history.workflow,
                history.public(match.node.id),
                history.tags_of(match.node.id),
                match.node.user,
                match.node.date,
                match.node.notes,
                match.modules,
                history,
                matches,
            )
            for match in matches
        ]
    return found


def _searched(
    build: Build, source: StrPath | int | None, wanted: Query
) -> list[tuple[History, list[dict[str, Any]]]]:
    """Each history with its run log. Without a token, only `log:` asks a server for that."""
    if not source:
        return [(history, build.store.log(history.workflow)) for history in _histories(build)]
    opened = open_source(build, str(source))
    is_open = not opened.shared or build.calls.server.token
    needs_log = any(term.field == "log" for term in wanted.terms)
    return [(opened.history, opened.runs() if is_open or needs_log else [])]


def _histories(build: Build) -> Iterator[History]:
    """One that can no longer be read must not hide the others."""
    catalogue = build.catalogue()
    for name in catalogue.workflows():
        try:
            yield catalogue.history(name)
        except VtError:
            yield catalogue.histories.load(name)


def _build(source: StrPath | int, project: StrPath | None) -> Build:
    return Build(api.project_of(source, project), look=True)


def _find(history: History, name: Name | None) -> str:
    return history.find(None if name is None else str(name))
