"""The Python API for running a source over lists and ranges of parameters."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, overload

from vt_publish import api, display
from vt_publish.errors import VtError
from vt_publish.files import write_if_changed
from vt_publish.html_tables import html_table
from vt_publish.images import data_address
from vt_publish.literals import python_literal
from vt_publish.outputs import Text, Value
from vt_publish.references import FIGURES, PRINTED, Dimension, Display, Reference
from vt_publish.results import Result, plain_literal
from vt_publish.sweeps import dimensions, tables
from vt_publish.sweeps.exports import Export, Outcome
from vt_publish_client import Build, sweeps
from vt_publish_client.connection import Listener
from vt_publish_client.sessions import StrPath
from vt_publish_client.verdicts import Verdict

# With these the whole sweep is wrong, if every point has the same.
_MISTAKES = ("unknown-", "bad-", "missing-file", "no-code")


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    """One combination of values. If it failed, it has only `params` and `error`."""

    params: dict[str, Any]
    images: list[Path] = field(default_factory=list)
    value: Any = None
    stdout: str = ""
    result: str | None = None
    version: int | str | None = None
    error: VtError | None = None
    warnings: list[str] = field(default_factory=list)
    made: Result | None = field(default=None, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in self.__slots__ if name != "made"}
        error = self.error.to_json() if self.error else None
        return {**data, "images": [str(path) for path in self.images], "error": error}


class Sweep(Sequence[Point]):
    """Its points, with the last dimension varying fastest. It shows itself in Jupyter."""

    def __init__(self, reference: Reference, points: list[Point], build: Build) -> None:
        self.dimensions, self.points = reference.sweep, points
        self.failed = [point for point in points if point.error]
        self.warnings = list(dict.fromkeys(text for point in points for text in point.warnings))
        if not any(
            item.images or item.stdout or item.error or item.value is not None for item in points
        ):
            self.warnings.append("it showed and printed nothing: name a value as the output")
        self.executed = build.executed  # Empty if it all came from the cache.
        self._name = "value" if reference.output in (None, FIGURES) else str(reference.output)
        self._export = Export(reference.sweep, list(map(_outcome, points)), build.store.read)

    @overload
    def __getitem__(self, place: int) -> Point: ...
    @overload
    def __getitem__(self, place: slice) -> list[Point]: ...
    def __getitem__(self, place: int | slice) -> Point | list[Point]:
        return self.points[place]

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<Sweep of {len(self)} points, of which {len(self.failed)} failed>"

    def to_json(self) -> list[dict[str, Any]]:
        return [point.to_json() for point in self]

    def grid(self, format: str = "png") -> bytes:
        """All points in one labelled picture. A PDF has a page for each sheet."""
        return self._export.grid(format)

    def animation(self, format: str = "gif") -> bytes:
        """A frame for each value of the last dimension."""
        return self._export.animation(format)

    def csv(self) -> str:
        return self._export.csv()

    def save(self, path: StrPath) -> Path:
        """Write the grid (.png, .pdf, .jpg), the animation (.gif, .webp) or the values (.csv)."""
        path = Path(os.path.abspath(path))
        write_if_changed(path, self._export.file(path.suffix[1:].lower()))
        return path

    def _repr_html_(self) -> str:
        firsts = [point.made.outputs[:1] if point.made else () for point in self]
        values = [next((i for i in found if isinstance(i, Value)), None) for found in firsts]
        if not self.failed and all(values):
            table = tables.of_values(self.dimensions, values, self._name)
            return html_table(display.lay_out(table, Display()))
        is_film = len(dimensions.varying(self.dimensions)) == dimensions.MOST_DIMENSIONS
        kind, content = ("gif", self.animation()) if is_film else ("png", self.grid())
        return f'<img src="{data_address(kind, content)}">'


def sweep(
    source: StrPath | int,
    params: Mapping[str, Any],
    *,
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
    listener: Listener | None = None,
) -> Sweep:
    """Run a source for every combination of values, except those whose results are still fresh.

    A list, tuple, range or array is a dimension, and any other value is fixed. A point that fails
    has its `error`, and only a mistake in the whole sweep raises `VtError`.
    """
    build = api.running_build(source, project, force=force, listener=listener)
    which = {"cell": cell, "version": version, "tag": tag, "workflow": workflow, "kernel": kernel}
    how = {"timeout": timeout, "format": format, "dpi": dpi}
    options = api.run_options(args, **which, **how, output=FIGURES if output is None else output)
    reference = replace(api.source_reference(source, build, options), sweep=_dimensions(params))
    asked = sweeps.expand(reference, build.catalogue())
    return run_points(reference, asked, build, out)


def run_points(
    reference: Reference, asked: Sequence[Reference], build: Build, out: StrPath | None = None
) -> Sweep:
    """Resolve the references that a sweep has been expanded to, in one batch."""
    printed = [replace(item, output=PRINTED) for item in asked]
    outcomes = api.resolve_all(build, [*asked, *printed])
    points = []
    for place, literals in enumerate(dimensions.points(reference.sweep)):
        params = {name: plain_literal(value) for name, value in literals.items()}
        chosen, folder = (
            outcomes[place],
            out and Path(out, _folder_name(place, literals, len(asked))),
        )
        try:
            run = api.run_result(build, chosen, outcomes[len(asked) + place], out=folder)
        except VtError as error:
            points.append(Point(params=params, error=error))
            continue
        assert isinstance(chosen, Verdict) and chosen.entry is not None
        shared = ("images", "value", "stdout", "result", "version", "warnings")
        own = {name: getattr(run, name) for name in shared}
        points.append(Point(params=params, made=chosen.entry.result, **own))
    errors = {point.error and (point.error.code, point.error.message) for point in points}
    if (first := points[0].error) and len(errors) == 1 and first.code.startswith(_MISTAKES):
        raise first
    return Sweep(reference, points, build)


def _dimensions(params: Mapping[str, Any]) -> tuple[Dimension, ...]:
    def values(given: Any) -> Collection[Any]:
        is_one = isinstance(given, str | bytes | Mapping) or getattr(given, "ndim", 1) == 0
        if is_one or not isinstance(given, Iterable):
            return [given]
        if isinstance(given, Collection):
            return given
        return list(itertools.islice(given, dimensions.MOST_POINTS + 1))

    lists = {name: values(given) for name, given in params.items()}
    dimensions.check_size([(name, len(items)) for name, items in lists.items()])
    return tuple(
        (name, tuple(dict.fromkeys(python_literal(name, item) for item in items)))
        for name, items in lists.items()
    )


def _folder_name(place: int, literals: Mapping[str, str], count: int) -> str:
    """Its number keeps it apart from those whose values only look alike in a file name."""
    words = (re.sub(r"[^\w.+-]", "_", dimensions.shown(value))[:24] for value in literals.values())
    return "-".join([f"{place + 1:0{len(str(count))}}", *words])[:100].rstrip(".")


def _outcome(point: Point) -> Outcome:
    """One with no figure or value has what it printed."""
    outputs = point.made.outputs if point.made else ()
    return point.error or outputs or [Text(type="printed", text=point.stdout.strip())]
