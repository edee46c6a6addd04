"""The result of a sweep in a document: a table or pictures, made of its points' results.

A grid is never judged itself. It is stale if a point is, and its entry's `plan` covers all that it
shows, so a stored grid is used exactly when making it again would give the same.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from vt_publish import display
from vt_publish.errors import VtError
from vt_publish.outputs import Image, Output, Table, Value, output_to_json
from vt_publish.references import Reference
from vt_publish.results import Entry, Record, digest, plain_literal
from vt_publish.store.folder import image_name, images_of
from vt_publish.sweeps import cells, dimensions, tables
from vt_publish_client import parts
from vt_publish_client.resolution import Resolution
from vt_publish_client.verdicts import Verdict

_LARGEST = (6.0, 8.0)  # Inches. At its own size a grid fits on a page.
_MOST_NAMED = 5

Outputs = tuple[Output, ...] | None  # Of one point. None if it failed.


def grid_verdict(reference: Reference, points: list[Verdict], resolution: Resolution) -> Verdict:
    first, folder = points[0].plan, resolution.folder
    slot = digest("sweep", reference.sweep, [point.plan.slot for point in points])
    plan = replace(first, reference=reference, slot=slot, landmarks=(), earlier=None)
    if first.reference.pinned and not reference.pinned:  # It is of several versions.
        plan = replace(plan, source=None)
    verdict = Verdict(
        plan=plan,
        previous=folder.by_slot.get(slot),
        points=points,
        reasons=_reasons(reference, points),
        warnings=list(dict.fromkeys(text for point in points for text in point.warnings)),
        notices=list(dict.fromkeys(text for point in points for text in point.notices)),
        error=_error(reference, points),
        held=any(point.held for point in points),
    )
    is_awaited = any(
        not point.entry and (not point.error or not resolution.running) for point in points
    )
    if is_awaited or not any(point.entry for point in points):
        return verdict
    try:
        _Grid(verdict, resolution).settle()
    except VtError as error:
        verdict.error = verdict.error or error
    return verdict


def _reasons(reference: Reference, points: Sequence[Verdict]) -> list[str]:
    """Each once, with its points unless it is true of all."""
    places: dict[str, list[int]] = {}
    for place, point in enumerate(points):
        for reason in point.reasons:
            places.setdefault(reason, []).append(place)
    return [
        reason if len(found) == len(points) else f"{reason} ({_some(reference, found)})"
        for reason, found in list(places.items())[:_MOST_NAMED]
    ]


def _some(reference: Reference, places: Sequence[int]) -> str:
    points = dimensions.points(dimensions.varying(reference.sweep))
    named = "; ".join(
        ", ".join(f"{name}={dimensions.shown(value)}" for name, value in points[place].items())
        for place in places[:_MOST_NAMED]
    )
    return named + (f"; and {len(places) - _MOST_NAMED} more" if places[_MOST_NAMED:] else "")


def _error(reference: Reference, points: Sequence[Verdict]) -> VtError | None:
    failed = {place: point.error for place, point in enumerate(points) if point.error}
    if not failed:
        return None
    error = next(iter(failed.values()))
    if len(failed) == len(points):
        return error
    count = f"{len(failed)} of {len(points)} points"
    which = f"{count} ({_some(reference, list(failed))})"
    return VtError.from_json({**error.to_json(), "message": f"at {which}: {error.message}"})


def _server_link(point: Verdict) -> str:
    return point.entry.served.link if point.entry and point.entry.served else ""


class _Grid:
    def __init__(self, verdict: Verdict, resolution: Resolution) -> None:
        self.verdict, self.resolution, self.points = verdict, resolution, verdict.points
        self.reference = verdict.plan.reference
        self.results = [point.entry.result if point.entry else None for point in self.points]
        self.outputs: list[Outputs] = [item.outputs if item else None for item in self.results]
        wanted = parts.renditions(self.points[0].plan.reference, resolution.target)
        had = parts.forms(verdict.previous)
        self.renditions = sorted({*wanted, *had}) if wanted or had else ["png"]

    def settle(self) -> None:
        """Give the verdict its entry: the stored one, else a new one."""
        verdict, folder = self.verdict, self.resolution.folder
        table = self._table()
        shows = output_to_json(table) if table else [self._shown(n) for n in self.renditions]
        ids = [result and result.id for result in self.results]
        plan = digest(self.reference.sweep, ids, shows, [item.id for item in self._witnesses()])
        stored = verdict.previous
        is_unchecked = any(point.state == "unchecked" for point in self.points)
        if not (
            stored
            and stored.plan == plan
            and all(folder.has(name, sha256) for name, sha256 in images_of(stored).items())
        ):
            if self.resolution.build.look:
                news = "a newer result is ready" if stored else "it has not been built"
                verdict.reasons = verdict.reasons or [news]
                return
            verdict.entry = self._entry(plan, (table,) if table else self._pictures())
            verdict.fetched = not any(point.from_store for point in self.points)
        else:
            verdict.entry, verdict.folder = stored, folder
        verdict.state = "unchecked" if is_unchecked else "fresh"

    def _witnesses(self) -> tuple[Record, ...]:
        found = (record for p in self.points if p.entry for record in p.entry.witnesses)
        return tuple({record.id: record for record in found}.values())

    def _entry(self, plan: str, outputs: tuple[Output, ...]) -> Entry:
        reference, made = self.reference, [result for result in self.results if result]
        name = digest("sweep", reference.sweep, [result and result.id for result in self.results])
        record = Record(
            id=name,
            key=name,
            language="sweep",
            inputs=tuple(sorted({item for result in made for item in result.inputs})),
            packages={key: text for result in made for key, text in result.packages.items()},
        )
        listed = tuple(
            {
                "params": {key: plain_literal(value) for key, value in point.items()},
                "version": result and (result.number or result.version),
                "result": result and result.id,
                **({"link": link} if (link := _server_link(verdict)) else {}),
            }
            for point, result, verdict in zip(
                dimensions.points(reference.sweep), self.results, self.points, strict=True
            )
        )
        result = replace(
            made[0],
            id=name,
            records=(record,),
            outputs=outputs,
            params=dict(reference.params),
            sweep=dimensions.as_text(reference.sweep),
            points=listed,
        )
        served = next(point.entry.served for point in self.points if point.entry)
        return Entry(
            slot=self.verdict.plan.slot,
            plan=plan,
            result=result,
            witnesses=self._witnesses(),
            served=served and replace(served, link=""),
        )

    def _table(self) -> Table | None:
        """If every point gives one value, or every point one table."""
        single = [outputs[0] if outputs else None for outputs in self.outputs]
        if any(len(outputs) != 1 for outputs in self.outputs if outputs is not None):
            return None
        values = [item if isinstance(item, Value) else None for item in single]
        if values == single:
            return tables.of_values(self.reference.sweep, values, self.reference.output or "value")
        frames = [item if isinstance(item, Table) else None for item in single]
        if frames != single:
            return None
        look = [self.reference.display]
        cut = [item and display.shown_part(item, look) for item in frames]
        omitted = {name for item in cut if item for name in item.omitted} - {"index"}
        return replace(tables.of_tables(self.reference.sweep, cut), omitted=tuple(omitted))

    def _shown(self, rendition: str) -> object:
        return rendition, [
            outputs
            and [
                item.files.get(cells.nearest(item, rendition) or "")
                if isinstance(item, Image)
                else cells.text_of(item)
                for item in outputs
            ]
            for outputs in self.outputs
        ]

    def _pictures(self) -> tuple[Image, ...]:
        """One for each sheet."""
        from vt_publish.sweeps import layout, painting

        if not any(self.outputs):
            return ()
        files: dict[int, dict[str, str]] = {}
        sizes: dict[int, tuple[float, float]] = {}
        failed = layout.Cell(text="failed", failed=True)  # Why is private: it may name paths.
        for rendition in self.renditions:
            made = [
                failed if outputs is None else cells.cell(outputs, rendition, self._reader(point))
                for point, outputs in zip(self.points, self.outputs, strict=True)
            ]
            size = layout.cell_size(made)
            for place, sheet in enumerate(layout.sheets(self.reference.sweep, made)):
                page = layout.arrange([sheet], size=size)
                scale = min(1, _LARGEST[0] / page.width, _LARGEST[1] / page.height)
                content = painting.paint(page, rendition.partition("@")[0], scale)
                files.setdefault(place, {})[rendition] = self.resolution.build.store.put(content)
                sizes.setdefault(
                    place, (round(page.width * scale, 3), round(page.height * scale, 3))
                )
        return tuple(
            Image(files=files[place], width=width, height=height)
            for place, (width, height) in sizes.items()
        )

    def _reader(self, point: Verdict) -> Callable[[str, str], bytes | None]:
        folder, store = point.folder or self.resolution.folder, self.resolution.build.store

        def read(rendition: str, sha256: str) -> bytes | None:
            return store.read(sha256) or folder.image(image_name(rendition, sha256), sha256)

        return read
