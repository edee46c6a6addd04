"""A finished sweep as one file: a grid, an animation, or its values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vt_publish.errors import VtError
from vt_publish.outputs import Image, Output, Table, plain_value
from vt_publish.results import plain_literal
from vt_publish.sweeps import cells, tables
from vt_publish.sweeps.dimensions import Dimension, points

if TYPE_CHECKING:
    from vt_publish.sweeps.layout import Cell

GRID_FORMATS = ("png", "pdf", "jpg")
ANIMATION_FORMATS = ("gif", "png", "webp")

Outcome = Sequence[Output] | VtError


@dataclass(frozen=True, slots=True)
class Export:
    dimensions: Sequence[Dimension]
    outcomes: Sequence[Outcome]  # Of each point, in order.
    read: Callable[[str], bytes | None]  # An image file, by its hash.

    def file(self, kind: str) -> bytes:
        """What a file's suffix stands for."""
        if _checked(kind, (*GRID_FORMATS, "gif", "webp", "csv")) == "csv":
            return self.csv().encode()
        return self.grid(kind) if kind in GRID_FORMATS else self.animation(kind)

    def grid(self, kind: str) -> bytes:
        from vt_publish.sweeps import layout, painting, pdf

        made = self._cells(_checked(kind, GRID_FORMATS))
        sheets, size = layout.sheets(self.dimensions, made), layout.cell_size(made)
        if kind == "pdf":
            return pdf.pdf([layout.arrange([sheet], size=size) for sheet in sheets])
        return painting.paint(layout.arrange(sheets), kind)

    def animation(self, kind: str) -> bytes:
        from vt_publish.sweeps import layout, painting

        frames = layout.frames(self.dimensions, self._cells("png"))
        return painting.animation(frames, _checked(kind, ANIMATION_FORMATS))

    def csv(self) -> str:
        """A line for each point, or for each row of its table. Errors come last."""
        pairs = zip(points(self.dimensions), self.outcomes, strict=True)
        return tables.csv_text((row for pair in pairs for row in _rows(*pair)), last="error")

    def _cells(self, rendition: str) -> list[Cell]:
        return [cell_of(outcome, self.read, rendition) for outcome in self.outcomes]


def cell_of(outcome: Outcome, read: Callable[[str], bytes | None], rendition: str = "png") -> Cell:
    from vt_publish.sweeps.layout import Cell

    if isinstance(outcome, VtError):
        return Cell(text=f"failed\n{outcome.message}", failed=True)
    return cells.cell(outcome, rendition, lambda _, sha256: read(sha256))


def _rows(point: dict[str, str], outcome: Outcome) -> Iterator[dict[str, Any]]:
    parts: list[dict[str, Any]] = [{"value": None}]
    if isinstance(outcome, VtError):
        parts = [{"error": outcome.message}]
    elif others := [output for output in outcome if not isinstance(output, Image)]:
        last = others[-1]
        parts = tables.records(last) if isinstance(last, Table) else [{"value": plain_value(last)}]
    params = {name: plain_literal(value) for name, value in point.items()}
    for part in parts or [{}]:
        yield params | {name + " (result)" * (name in point): item for name, item in part.items()}


def _checked(kind: str, formats: Sequence[str]) -> str:
    if kind not in formats:
        remedy = f"Use one of {', '.join(formats)}."
        raise VtError(f'a sweep cannot be written as "{kind}" here', "bad-option", remedy)
    return kind
